//! The dtypes and the header of safetensors.

use dtype_core::{DType, Error, Result, err};
use safetensors::Dtype;

const DTYPES: [(DType, Dtype); 16] = [
    (DType::Bool, Dtype::BOOL),
    (DType::U8, Dtype::U8),
    (DType::U16, Dtype::U16),
    (DType::U32, Dtype::U32),
    (DType::U64, Dtype::U64),
    (DType::I8, Dtype::I8),
    (DType::I16, Dtype::I16),
    (DType::I32, Dtype::I32),
    (DType::I64, Dtype::I64),
    (DType::F8E4M3FN, Dtype::F8_E4M3),
    (DType::F8E5M2, Dtype::F8_E5M2),
    (DType::F16, Dtype::F16),
    (DType::BF16, Dtype::BF16),
    (DType::F32, Dtype::F32),
    (DType::F64, Dtype::F64),
    (DType::C64, Dtype::C64),
];

pub(crate) fn stored_dtype(dtype: DType) -> Result<Dtype> {
    let found = DTYPES.into_iter().find(|(own, _)| *own == dtype);
    found.map(|(_, stored)| stored).ok_or_else(|| err!(Unsupported, "safetensors has no type for {dtype}"))
}

pub(super) fn dtype_of(stored: Dtype) -> Result<DType> {
    let found = DTYPES.into_iter().find(|(_, own)| *own == stored);
    found.map(|(dtype, _)| dtype).ok_or_else(|| err!(Unsupported, "dtype has no type for {stored:?}"))
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    err!(Format, "the safetensors file is damaged: {cause}")
}

#[cfg(feature = "arrays")]
pub(crate) use in_files::{header, tensors_in};

/// The crate reads and writes whole files in memory. These use only its header.
#[cfg(feature = "arrays")]
mod in_files {
    use std::cmp::Reverse;
    use std::fs::File;
    use std::ops::Range;

    use dtype_core::raw::{Dims, memory};
    use dtype_core::{DType, Result, err};
    use safetensors::tensor::{Metadata, TensorInfo};

    use super::{damaged, dtype_of, stored_dtype};
    use crate::Limits;
    use crate::file::read_at;

    /// A tensor's name, its dtype and shape, and where its bytes lie.
    type Entry = (String, Result<(DType, Vec<usize>)>, Range<u64>);

    /// The tensors of a file, by name.
    pub(crate) fn tensors_in(file: &File, limits: &Limits) -> Result<Vec<Entry>> {
        let (mut prefix, file_len) = ([0; 8], file.metadata()?.len());
        read_at(file, 0, &mut prefix)?;
        let len = u64::from_le_bytes(prefix);
        let data_len = (file_len - 8).checked_sub(len).ok_or_else(|| damaged("it ends within its header"))?;
        limits.check_metadata("the header", len)?;
        let mut text = memory::try_zeroed(len as usize)?;
        read_at(file, 8, &mut text)?;
        let header: Metadata = serde_json::from_slice(&text).map_err(damaged)?;
        if header.data_len() as u64 != data_len {
            return Err(damaged(format_args!(
                "expected {} bytes of data, found {data_len}",
                header.data_len()
            )));
        }
        let mut tensors = Vec::from_iter(header.tensors().into_iter().map(|(name, info)| {
            let [start, end] =
                [info.data_offsets.0, info.data_offsets.1].map(|offset| 8 + len + offset as u64);
            (name, dtype_of(info.dtype).map(|dtype| (dtype, info.shape.clone())), start..end)
        }));
        tensors.sort_by(|left, right| left.0.cmp(&right.0));
        Ok(tensors)
    }

    /// All bytes before the data, and the order of the tensors' data, in which each is aligned.
    pub(crate) fn header<'n>(
        tensors: impl Iterator<Item = (&'n str, (DType, Dims))>,
    ) -> Result<(Vec<u8>, Vec<usize>)> {
        let mut tensors = Vec::from_iter(tensors.enumerate());
        tensors.sort_by_key(|(_, (_, (dtype, _)))| Reverse(dtype.size()));
        let (mut infos, mut end) = (Vec::new(), 0);
        for (_, (name, (dtype, shape))) in &tensors {
            if *name == "__metadata__" {
                return Err(err!(Schema, "safetensors keeps the name `{name}` for itself"));
            }
            let start = end;
            end += shape.iter().product::<usize>() * dtype.size().unwrap_or(0);
            infos.push((
                name.to_string(),
                TensorInfo {
                    dtype: stored_dtype(*dtype)?,
                    shape: shape.to_vec(),
                    data_offsets: (start, end),
                },
            ));
        }
        let mut text = serde_json::to_vec(&Metadata::new(None, infos).map_err(damaged)?).map_err(damaged)?;
        text.resize(text.len().next_multiple_of(8), b' ');
        Ok((
            [&(text.len() as u64).to_le_bytes(), &text[..]].concat(),
            tensors.into_iter().map(|(index, _)| index).collect(),
        ))
    }
}
