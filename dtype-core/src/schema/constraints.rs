//! `finite` and `range`: which elements a field admits.
//!
//! Elements compare by their *rank* among the values of their dtype. An integer is its own rank, and a float's is its
//! bits with the sign applied. So NaNs lie beyond the infinities, and one comparison of integers serves every dtype.

use std::fmt::{self, Display};
use std::ops::{Bound, RangeInclusive};

use super::fault::{Aspect, Fault};
use crate::{DType, Rounding, Scalar};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Constraints {
    pub(crate) is_finite: bool,
    /// The ranks of the least and of the largest element that the range admits.
    least: Option<i128>,
    most: Option<i128>,
    /// The range was given by the float after `most`.
    excludes_end: bool,
    has_unfit_bound: bool,
}

/// A bound of a range as both kinds of number, and whether it was written as an integer.
#[derive(Clone, Copy)]
pub struct Number(pub f64, pub i128, pub bool);

/// The bits of a float's mantissa and exponent, and the rank of its largest finite value.
const fn float_format(dtype: DType) -> Option<(u32, u32, i128)> {
    Some(match dtype {
        DType::F64 => (52, 11, f64::MAX.to_bits() as i128),
        DType::F32 => (23, 8, f32::MAX.to_bits() as i128),
        DType::F16 => (10, 5, 0x7bff),
        DType::BF16 => (7, 8, 0x7f7f),
        DType::F8E5M2 => (2, 5, 0x7b),
        DType::F8E4M3FN => (3, 4, 0x7e),
        _ => return None,
    })
}

/// The least and the largest rank of a finite value.
const fn finite_ranks(dtype: DType) -> Option<(i128, i128)> {
    match (dtype, dtype.size(), float_format(dtype)) {
        (.., Some((.., largest))) => Some((-largest, largest)),
        (DType::I8 | DType::I16 | DType::I32 | DType::I64, Some(size), _) => {
            Some((-1 << (8 * size - 1), (1 << (8 * size - 1)) - 1))
        }
        (DType::U8 | DType::U16 | DType::U32 | DType::U64, Some(size), _) => Some((0, (1 << (8 * size)) - 1)),
        _ => None,
    }
}

impl Number {
    pub(super) fn of(scalar: Scalar) -> Self {
        let widened = |dtype| scalar.cast(dtype, Rounding::Exact).ok();
        let signed = widened(DType::I64).and_then(|wide| wide.get::<i64>()).map(i128::from);
        let whole = signed.or_else(|| widened(DType::U64)?.get::<u64>().map(i128::from));
        let float = widened(DType::F64).and_then(|wide| wide.get()).unwrap_or(f64::NAN);
        whole.map_or(Self(float, float as i128, false), |whole| {
            Self(whole as f64, whole, !Constraints::is_float(scalar.dtype()))
        })
    }

    /// A float is rounded to the nearest of the dtype, as a literal is. An integer must stay as it is.
    const fn rank(self, dtype: DType) -> Option<i128> {
        const fn power_of_two(exponent: i64) -> f64 {
            f64::from_bits(((exponent + 1023) as u64) << 52)
        }
        let Self(float, whole, is_integer) = self;
        let (rank, rounded) = match float_format(dtype) {
            _ if !float.is_finite() => return None,
            None => {
                return if whole as f64 == float && whole.unsigned_abs() <= 1 << 64 {
                    Some(whole)
                } else {
                    None
                };
            }
            Some((52, ..)) => (float.abs().to_bits() as i128, float.abs()),
            Some((mantissa, exponent_bits, _)) => {
                let (least, own) =
                    (2 - (1 << (exponent_bits - 1)), (float.abs().to_bits() >> 52) as i64 - 1023);
                let exponent = if own < least { least } else { own };
                let step = power_of_two(exponent - mantissa as i64);
                let steps = (float.abs() / step).round_ties_even();
                ((((exponent - least) as i128) << mantissa) + steps as i128, steps * step)
            }
        };
        if is_integer && rounded as u128 != whole.unsigned_abs() || rank == 0 && float != 0. {
            return None;
        }
        Some(if float < 0. { -rank } else { rank })
    }
}

impl Constraints {
    pub(super) const NONE: Self =
        Self { is_finite: false, least: None, most: None, excludes_end: false, has_unfit_bound: false };

    #[inline]
    pub(crate) const fn are_given(&self) -> bool {
        self.is_finite || self.has_range()
    }

    #[inline]
    const fn has_range(&self) -> bool {
        self.least.is_some() || self.most.is_some() || self.has_unfit_bound
    }

    /// Narrows the range.
    pub(super) const fn within(
        mut self,
        dtype: Option<DType>,
        start: Bound<Number>,
        end: Bound<Number>,
    ) -> Self {
        /// `Err` if the dtype cannot hold it. An excluded bound moves by `inwards`.
        const fn rank(dtype: Option<DType>, bound: Bound<Number>, inwards: i128) -> Result<Option<i128>, ()> {
            let (number, step) = match bound {
                Bound::Unbounded => return Ok(None),
                Bound::Included(number) => (number, 0),
                Bound::Excluded(number) => (number, inwards),
            };
            let Some(dtype) = dtype else { return Err(()) };
            match (number.rank(dtype), finite_ranks(dtype)) {
                (Some(rank), Some((least, most))) if least <= rank + step && rank + step <= most => {
                    Ok(Some(rank + step))
                }
                _ => Err(()),
            }
        }
        let (Ok(least), Ok(most)) = (rank(dtype, start, 1), rank(dtype, end, -1)) else {
            return Self { has_unfit_bound: true, ..self };
        };
        if let Some(least) = least
            && !matches!(self.least, Some(own) if own >= least)
        {
            self.least = Some(least);
        }
        if let (Some(most), Some(dtype)) = (most, dtype)
            && !matches!(self.most, Some(own) if own <= most)
        {
            let has_next = matches!(float_format(dtype), Some((.., largest)) if most < largest);
            (self.most, self.excludes_end) = (Some(most), has_next && matches!(end, Bound::Excluded(_)));
        }
        self
    }

    pub(super) const fn fault(&self, dtype: Option<DType>, is_image: bool) -> Option<Fault> {
        let dtype = if let Some(dtype) = dtype { dtype } else { DType::Bool };
        let (aspect, message) = match (self.least, self.most) {
            _ if self.is_finite && float_format(dtype.component()).is_none() => {
                (Aspect::Finite, "only floats and complex numbers can be `finite`; remove it")
            }
            _ if !self.has_range() => return None,
            _ if finite_ranks(dtype).is_none() => {
                (Aspect::Range, "only integers and floats have a `range`; remove it")
            }
            _ if is_image => (
                Aspect::Range,
                "image files are copied without being decoded, so they have no `range`; remove it or the codec",
            ),
            _ if self.has_unfit_bound => (
                Aspect::Range,
                "the field's dtype cannot hold a bound of this range; change it, or leave that end open",
            ),
            (Some(least), Some(most)) if least > most => {
                (Aspect::Range, "this range is empty; the lower bound comes first")
            }
            _ => return None,
        };
        Some(Fault::new(aspect, message))
    }

    /// The ranks that real elements of `dtype` may have.
    #[inline]
    pub(crate) fn admitted(&self, dtype: DType) -> RangeInclusive<i128> {
        let (least, most) = finite_ranks(dtype).unwrap_or((0, 0));
        let infinity = i128::from(!self.is_finite && Self::is_float(dtype) && dtype != DType::F8E4M3FN);
        self.least.unwrap_or(least - infinity)..=self.most.unwrap_or(most + infinity)
    }

    pub(crate) fn is_float(dtype: DType) -> bool {
        float_format(dtype).is_some()
    }

    pub(crate) fn range(&self, dtype: Option<DType>) -> Option<Bounds> {
        let dtype = dtype.filter(|_| self.least.or(self.most).is_some())?;
        let size = dtype.size()?;
        let value = |rank: i128| {
            let bits = if rank < 0 && Self::is_float(dtype) { -rank | 1 << (8 * size - 1) } else { rank };
            Scalar::from_bytes(dtype, &bits.to_le_bytes()[..size])
        };
        let most = self.most.map(|most| value(most + i128::from(self.excludes_end)));
        Some(Bounds { start: self.least.map(value), end: most, excludes_end: self.excludes_end })
    }
}

/// The numbers that a field admits. It prints as Rust's ranges are written: `-1.0..=1.0`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bounds {
    /// The least.
    pub start: Option<Scalar>,
    /// The largest, or with `excludes_end` the least that is too large.
    pub end: Option<Scalar>,
    /// Only a range of floats has this; one of integers ends at its largest.
    pub excludes_end: bool,
}

impl Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [start, end] =
            [self.start, self.end].map(|bound| bound.map_or(String::new(), |bound| bound.to_string()));
        write!(f, "{start}..{}{end}", if self.excludes_end || self.end.is_none() { "" } else { "=" })
    }
}
