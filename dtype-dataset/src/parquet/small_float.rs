//! Floats of 8 and 16 bits, which Parquet holds as `FLOAT`s.

use std::sync::LazyLock;

use dtype_core::raw::{Buffer, cast_elements};
use dtype_core::{DType, Error, Result, Rounding};

use super::{Physical, plain};
use crate::table::Values;

/// An exact cast that also undoes our widening of small floats bit for bit, NaNs included.
pub(crate) fn cast_exactly(
    from: DType,
    to: DType,
    source: &[u8],
    target: &mut Buffer,
) -> Result<(), (usize, Error)> {
    if from == DType::F32 && matches!(to, DType::F16 | DType::BF16 | DType::F8E4M3FN | DType::F8E5M2) {
        let mut narrow = Values::new(to);
        if plain::decode(Physical::Float, source, source.len() / 4, &mut narrow).is_ok() {
            target.extend(narrow.bytes.bytes());
            return Ok(());
        }
    }
    cast_elements(from, to, Rounding::Exact, source, target)
}

/// A float of 8 or 16 bits that is stored as a `FLOAT`. Unlike a cast, these conversions keep
/// every bit of a NaN.
#[derive(Clone, Copy)]
pub(super) enum SmallFloat {
    Brain,
    /// `float8_e5m2` is the upper byte of a `float16`.
    Half {
        dropped_bits: u32,
    },
    E4M3,
}

/// The `f32` bits of each non-negative `float8_e4m3fn`, in rising order.
static E4M3: LazyLock<[u32; 128]> = LazyLock::new(|| {
    std::array::from_fn(|pattern| match (pattern as u32 >> 3, pattern as u32 & 7) {
        (15, 7) => f32::NAN.to_bits(),
        (0, mantissa) => (mantissa as f32 / 512.0).to_bits(),
        (exponent, mantissa) => (exponent + 120) << 23 | mantissa << 20,
    })
});

impl SmallFloat {
    pub(super) fn of(dtype: DType) -> Self {
        match dtype {
            DType::BF16 => Self::Brain,
            DType::F8E4M3FN => Self::E4M3,
            DType::F8E5M2 => Self::Half { dropped_bits: 8 },
            _ => Self::Half { dropped_bits: 0 },
        }
    }

    #[inline]
    pub(super) fn widen(self, pattern: u16) -> u32 {
        let pattern = u32::from(pattern);
        match self {
            Self::Brain => pattern << 16,
            Self::E4M3 => (pattern & 0x80) << 24 | E4M3[pattern as usize & 0x7f],
            Self::Half { dropped_bits } => {
                let (sign, magnitude) = (pattern << dropped_bits & 0x8000, pattern << dropped_bits & 0x7fff);
                sign << 16
                    | match magnitude {
                        ..0x400 => (magnitude as f32 / 16_777_216.0).to_bits(),
                        0x7c00.. => 0x7f80_0000 | magnitude << 13,
                        _ => (magnitude << 13) + (112 << 23),
                    }
            }
        }
    }

    /// The inverse of `widen`; arbitrary for bits that `widen` never gives.
    #[inline]
    pub(super) fn narrow(self, bits: u32) -> u16 {
        let magnitude = bits & 0x7fff_ffff;
        (match self {
            Self::Brain => bits >> 16,
            Self::E4M3 => bits >> 24 & 0x80 | E4M3.partition_point(|known| *known < magnitude) as u32 & 0x7f,
            Self::Half { dropped_bits } => {
                let half = match magnitude {
                    ..0x3880_0000 => (f32::from_bits(magnitude) * 16_777_216.0) as u32,
                    0x7f80_0000.. => magnitude >> 13,
                    _ => (magnitude - (112 << 23)) >> 13,
                };
                (bits >> 16 & 0x8000 | half & 0x7fff) >> dropped_bits
            }
        }) as u16
    }
}

#[cfg(test)]
mod tests {
    use dtype_core::{F8E4M3, F8E5M2, bf16, f16};

    use super::*;

    #[test]
    fn small_floats_widen_to_their_value_and_come_back_bit_for_bit() {
        type Widen = fn(u16) -> f32;
        let formats: [(DType, u16, Widen); 4] = [
            (DType::F16, u16::MAX, |bits| f16::from_bits(bits).to_f32()),
            (DType::BF16, u16::MAX, |bits| bf16::from_bits(bits).to_f32()),
            (DType::F8E4M3FN, 255, |bits| F8E4M3::from_bits(bits as u8).to_f32()),
            (DType::F8E5M2, 255, |bits| F8E5M2::from_bits(bits as u8).to_f32()),
        ];
        for (dtype, last, value) in formats {
            for pattern in 0..=last {
                let wide = f32::from_bits(SmallFloat::of(dtype).widen(pattern));
                assert!(
                    wide == value(pattern) || wide.is_nan() && value(pattern).is_nan(),
                    "{dtype} {pattern:#x}"
                );
                assert_eq!(SmallFloat::of(dtype).narrow(wide.to_bits()), pattern, "{dtype}");
            }
        }
    }
}
