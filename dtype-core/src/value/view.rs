//! A borrowed tensor, the form in which codecs take values.

use std::borrow::Cow;

use super::{Data, Tensor};
use crate::DType;

/// A tensor or scalar, borrowed.
#[derive(Clone, Copy, Debug)]
pub struct TensorView<'v> {
    /// The element type.
    pub dtype: DType,
    /// The sizes.
    pub shape: &'v [usize],
    /// The first axis varies fastest. Never set where that equals C order.
    pub fortran: bool,
    /// The elements, in that order.
    pub elements: Elements<'v>,
}

/// A tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Elements<'v> {
    /// Little-endian elements of fixed size, at any address.
    Raw(&'v [u8]),
    /// `str`
    Texts(&'v [Cow<'v, str>]),
    /// `bytes`
    Blobs(&'v [Cow<'v, [u8]>]),
}

impl<'v> TensorView<'v> {
    /// A tensor that borrows the same elements.
    pub fn to_tensor(self) -> Tensor<'v> {
        let data = match self.elements {
            Elements::Raw(bytes) => Data::Borrowed(bytes),
            Elements::Texts(texts) => Data::Texts(texts.iter().map(|text| Cow::Borrowed(&**text)).collect()),
            Elements::Blobs(blobs) => Data::Blobs(blobs.iter().map(|blob| Cow::Borrowed(&**blob)).collect()),
        };
        Tensor::from_data_unchecked(self.dtype, self.shape, self.fortran, data)
    }

    /// Calls `then` with this tensor in C order, which costs a copy only if it is not.
    #[inline]
    pub fn in_c_order<R>(self, then: impl FnOnce(TensorView<'_>) -> R) -> R {
        if self.fortran { then(self.to_tensor().into_c_order().as_view()) } else { then(self) }
    }
}
