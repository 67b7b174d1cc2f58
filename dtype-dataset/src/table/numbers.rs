//! Elements of any dtype as plain numbers, for comparing and summing up.

use std::borrow::Cow;
use std::ops::Range;

use dtype_core::raw::{Buffer, cast_elements};
use dtype_core::{DType, Rounding};

use super::Values;

/// `$body` with `$slice` as the elements, if they are counts: integers, `bool`, times or decimals.
macro_rules! with_integers {
    ($values:expr, $elements:expr, $slice:ident => $body:expr) => {
        with_integers!($values, $elements, $slice, $body; DType::I8 => i8, DType::I16 => i16, DType::I32 => i32,
            DType::I64 | DType::Datetime(_) | DType::Timedelta(_) => i64, DType::U8 | DType::Bool => u8,
            DType::U16 => u16, DType::U32 => u32, DType::U64 => u64, DType::Decimal { .. } => i128)
    };
    ($values:expr, $elements:expr, $slice:ident, $body:expr; $($dtype:pat => $rust:ty),*) => {
        match $values.dtype {
            $($dtype => {
                let $slice = &$values.typed::<$rust>()[$elements];
                $body
            })*
            _ => None,
        }
    };
}

fn widen(integer: impl Into<i128>) -> i128 {
    integer.into()
}

pub(crate) fn is_float(dtype: DType) -> bool {
    matches!(dtype, DType::F16 | DType::BF16 | DType::F32 | DType::F64 | DType::F8E4M3FN | DType::F8E5M2)
}

impl Values {
    /// The elements, if they are counts.
    pub(crate) fn as_integers(&self, elements: Range<usize>) -> Option<Vec<i128>> {
        with_integers!(self, elements, slice => Some(slice.iter().copied().map(widen).collect()))
    }

    /// The least and the greatest, if there are elements and they are counts.
    pub(crate) fn integer_extremes(&self, elements: Range<usize>) -> Option<[i128; 2]> {
        with_integers!(self, elements, slice => {
            slice.iter().copied().min().zip(slice.iter().copied().max()).map(|(least, most)| [least, most].map(widen))
        })
    }

    pub(crate) fn string_extremes(&self, mut elements: Range<usize>) -> Option<[&[u8]; 2]> {
        let first = self.string(elements.next()?);
        let strings = elements.map(|index| self.string(index));
        Some(strings.fold([first; 2], |[least, most], string| {
            // The first byte mostly decides, and saves a call.
            let is_inside = least.first() < string.first() && string.first() < most.first();
            if is_inside { [least, most] } else { [least.min(string), most.max(string)] }
        }))
    }

    /// The nearest `f64` of each element, if they are real numbers or `bool`.
    pub(crate) fn as_floats(&self, elements: Range<usize>) -> Option<Cow<'_, [f64]>> {
        let from = match self.dtype {
            DType::F64 => return Some(Cow::Borrowed(&self.typed()[elements])),
            DType::Bool => DType::U8,
            DType::Decimal { scale, .. } => {
                let unit = 10f64.powi(scale.into());
                return Some(
                    self.typed::<i128>()[elements].iter().map(|count| *count as f64 / unit).collect(),
                );
            }
            DType::Datetime(_)
            | DType::Timedelta(_)
            | DType::C64
            | DType::C128
            | DType::Str
            | DType::Bytes => return None,
            dtype => dtype,
        };
        let mut floats = Buffer::new(DType::F64);
        cast_elements(from, DType::F64, Rounding::Nearest, self.raw(elements), &mut floats).ok()?;
        Some(Cow::Owned(floats.into_vec()))
    }
}
