//! What reading and writing an array a few rows at a time needs of the format.

use std::fs::File;

use dtype_core::raw::{Dims, Elements};
use dtype_core::{DType, Result};

use super::write::{element_size, write_typestr};
use super::{Header, elements, header, load};
use crate::Limits;

impl Header {
    pub(crate) fn of_file(file: &File, limits: &Limits) -> Result<Self> {
        load::header(file, file.metadata()?.len(), limits)
    }

    /// For elements in C order that have no header before them.
    #[cfg(feature = "safetensors")]
    pub(crate) fn bare(dtype: DType, shape: &[usize]) -> Result<Self> {
        use super::descr::{Descr, Plain};

        let descr =
            Descr::Plain(Plain { dtype: Some(dtype), size: element_size(dtype, 0), big_endian: false });
        Ok(Self { data_len: descr.bytes_of(shape)?, descr, fortran: false, shape: shape.into(), len: 0 })
    }

    /// The header of so many of its rows.
    pub(crate) fn of_rows(&self, rows: usize) -> Result<Self> {
        let shape: Dims = [rows].iter().chain(&self.shape[1..]).copied().collect();
        Ok(Self { data_len: self.descr.bytes_of(&shape)?, shape, ..self.clone() })
    }

    /// The size of an element, if the rows are interleaved because the first axis is the fastest.
    pub(crate) fn interleaved_size(&self) -> Option<usize> {
        (self.fortran && self.shape.len() > 1 && self.data_len > 0).then(|| self.descr.size())
    }
}

/// The header of an array in C order. Strings have `width` characters.
pub(crate) fn header_of(dtype: DType, width: usize, shape: &[usize]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    header::write(&mut out, |out| write_typestr(out, dtype, width), false, shape, 0).map(|()| out)
}

/// Appends one string of an array of strings of `width` characters.
pub(crate) fn write_text(text: &str, width: usize, out: &mut Vec<u8>) -> Result<()> {
    out.reserve(element_size(DType::Str, width));
    elements::write(out, DType::Str, Elements::Texts(&[text.into()]), width)
}
