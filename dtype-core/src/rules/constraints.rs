//! Holding elements against `finite` and `range`.

use crate::schema::Constraints;
use crate::value::{Dims, TensorView};
use crate::{Error, Field, Scalar, err};

/// The position of the first of these elements that the constraints of `field` refuse.
#[inline]
pub fn first_refused(field: &Field, bytes: &[u8]) -> Option<usize> {
    let whole = field.dtype().filter(|_| field.has_constraints())?;
    let (dtype, ranks) = (whole.component(), field.constraints().admitted(whole.component()));
    let (least, span) = (*ranks.start() as u64, (ranks.end() - ranks.start()) as u64);
    let search = match (dtype.size()?, Constraints::is_float(dtype)) {
        (1, is_float) => [search_8::<false>, search_8::<true>][usize::from(is_float)],
        (2, is_float) => [search_16::<false>, search_16::<true>][usize::from(is_float)],
        (4, is_float) => [search_32::<false>, search_32::<true>][usize::from(is_float)],
        (_, is_float) => [search_64::<false>, search_64::<true>][usize::from(is_float)],
    };
    search(bytes, least, span).map(|position| position / if dtype == whole { 1 } else { 2 })
}

macro_rules! searches {
    ($($name:ident $signed:ty, $unsigned:ty;)*) => {$(
        #[multiversion::multiversion(targets = "simd")]
        fn $name<const IS_FLOAT: bool>(bytes: &[u8], least: u64, span: u64) -> Option<usize> {
            // Below `least` the distance wraps around, so that one comparison serves both ends.
            let distances = bytes.as_chunks().0.iter().map(|element| {
                let bits = <$signed>::from_le_bytes(*element);
                let rank = if IS_FLOAT && bits < 0 { <$signed>::MIN.wrapping_sub(bits) } else { bits };
                (rank as $unsigned).wrapping_sub(least as $unsigned)
            });
            if distances.clone().fold(0, Ord::max) <= span as $unsigned {
                return None;
            }
            distances.into_iter().position(|distance| distance > span as $unsigned)
        }
    )*};
}

searches! {
    search_8 i8, u8;
    search_16 i16, u16;
    search_32 i32, u32;
    search_64 i64, u64;
}

/// The error for the element at `position` of a tensor's `bytes`.
#[cold]
pub(super) fn refusal(field: &Field, tensor: TensorView<'_>, bytes: &[u8], position: usize) -> Error {
    let size = tensor.dtype.size().unwrap_or(0);
    let found = Scalar::from_bytes(tensor.dtype, &bytes[position * size..][..size]);
    let finite = if field.is_finite() { "finite " } else { "" };
    let range = field.range().map_or(String::new(), |range| format!(" in {range}"));
    let (mut index, mut rest) = (Dims::from_slice(tensor.shape), position);
    let rank = index.len();
    for axis in (0..rank).map(|axis| if tensor.fortran { axis } else { rank - 1 - axis }) {
        (index[axis], rest) = (rest % tensor.shape[axis], rest / tensor.shape[axis]);
    }
    let error = err!(Value, "expected a {finite}number{range}, found {found}");
    index.into_iter().rev().fold(error, Error::at_index)
}
