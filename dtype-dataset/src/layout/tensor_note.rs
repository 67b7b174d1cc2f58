//! Arrow's extension types for tensors.

use arrow_schema::Field as ArrowField;
use dtype_core::__private::{Buffer, Dims, element_count, strided};
use dtype_core::{DType, Error, ErrorKind, Result};

/// What an extension type says of a list.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TensorNote {
    /// `arrow.fixed_shape_tensor`
    Flat(FlatTensor),
    /// Hugging Face's `Array2D` to `Array5D`: a list for each axis.
    Nested(Vec<Option<usize>>),
}

/// One flat list of the `stored` shape, whose axis `permutation[i]` is the tensor's axis `i`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FlatTensor {
    pub(crate) stored: Vec<usize>,
    permutation: Vec<usize>,
}

impl TensorNote {
    pub(crate) fn of(field: &ArrowField) -> Option<Self> {
        let note: serde_json::Value = serde_json::from_str(field.extension_type_metadata()?).ok()?;
        let sizes = |list: &serde_json::Value| serde_json::from_value::<Vec<usize>>(list.clone()).ok();
        match field.extension_type_name()? {
            "arrow.fixed_shape_tensor" => {
                let stored = sizes(&note["shape"])?;
                // The Rust implementation of Arrow adds an `s` to the name in the specification.
                let permutation = sizes(&note["permutation"])
                    .or_else(|| sizes(&note["permutations"]))
                    .unwrap_or_else(|| (0..stored.len()).collect());
                let is_valid = element_count(&stored).is_ok()
                    && permutation.len() == stored.len()
                    && (0..stored.len()).all(|axis| permutation.contains(&axis));
                is_valid.then_some(Self::Flat(FlatTensor { stored, permutation }))
            }
            name if name.starts_with("datasets.features.features.Array") => {
                serde_json::from_value(note[0].clone()).ok().map(Self::Nested)
            }
            _ => None,
        }
    }
}

impl FlatTensor {
    pub(crate) fn shape(&self) -> Dims {
        self.permutation.iter().map(|&axis| self.stored[axis]).collect()
    }

    pub(crate) fn is_permuted(&self) -> bool {
        !self.permutation.is_sorted()
    }

    /// The stored elements of one tensor, in the C order of its [`shape`](Self::shape).
    pub(crate) fn to_c_order(&self, dtype: DType, elements: &[u8]) -> Result<Buffer> {
        if dtype.size().is_none() {
            return Err(Error::new(ErrorKind::Unsupported, "cannot read a permuted tensor of strings"));
        }
        let strides = strided::strides(&self.stored, (0..self.stored.len()).rev());
        let strides: Dims = self.permutation.iter().map(|&axis| strides[axis]).collect();
        Ok(strided::to_c_order(dtype, elements, &self.shape(), &strides))
    }
}
