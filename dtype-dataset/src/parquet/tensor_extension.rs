//! Lists that their writer declares to be tensors.

use dtype_core::raw::{Buffer, Dims, strided};
use dtype_core::{DType, Result, err};

/// What an extension type says of a list.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TensorExtension {
    /// All tensors have one shape, and are stored flat.
    Flat(FlatTensor),
    /// Hugging Face's `Array2D` to `Array5D`: a list for each axis.
    Nested(Vec<Option<usize>>),
    /// The list is the member `data` of a struct, whose other members give each tensor's shape.
    Shaped(ShapedTensor),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ShapedTensor {
    /// The members that hold the sizes: one list, or an integer for each axis.
    pub(crate) size_members: &'static [&'static str],
    /// The sizes that all tensors have as stored. `None` if the type does not tell the rank.
    pub(crate) stored: Option<Vec<Option<usize>>>,
    /// As in [`FlatTensor`]. Empty if the axes are stored in order.
    pub(crate) permutation: Vec<usize>,
}

impl ShapedTensor {
    /// The member that holds the elements.
    pub(crate) const DATA: &str = "data";

    /// For each axis of a tensor of this rank, the stored axis that it is.
    pub(crate) fn permutation(&self, rank: usize) -> Vec<usize> {
        if self.permutation.is_empty() { (0..rank).collect() } else { self.permutation.clone() }
    }
}

/// A tensor stored as one flat list of shape `stored`. The tensor's axis `i` is the stored axis `permutation[i]`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FlatTensor {
    pub(crate) stored: Vec<usize>,
    pub(crate) permutation: Vec<usize>,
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
            return Err(err!(Unsupported, "cannot read a permuted tensor of strings"));
        }
        let strides = strided::strides(&self.stored, (0..self.stored.len()).rev());
        let strides: Dims = self.permutation.iter().map(|&axis| strides[axis]).collect();
        Ok(strided::to_c_order(dtype, elements, &self.shape(), &strides))
    }
}
