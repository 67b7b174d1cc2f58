//! Floats of 8 and 16 bits, to and from `f32`.
//!
//! The `float8` crate saturates, and neither it nor `half` says whether a conversion was exact.

use std::mem::MaybeUninit;

use bytemuck::{Pod, bytes_of};

use super::Rounding;
use super::kernels::{Kernel, Outcome, map};
use crate::DType;
use crate::value::memory::Spare;

/// The kernels to and from `f32`, if `dtype` is a small float.
pub(super) fn kernels(dtype: DType) -> Option<(Kernel, Kernel)> {
    Some(match dtype {
        DType::F16 => Format::<5, 10, true>::kernels::<u16>(),
        DType::BF16 => Format::<8, 7, true>::kernels::<u16>(),
        DType::F8E4M3FN => Format::<4, 3, false>::kernels::<u8>(),
        DType::F8E5M2 => Format::<5, 2, true>::kernels::<u8>(),
        _ => return None,
    })
}

/// Decodes the bits of a 16-bit or 8-bit float; `None` if `dtype` is neither.
pub(crate) fn widen_one(dtype: DType, bits: u16) -> Option<f32> {
    run_once(kernels(dtype)?.0, &bytes_of(&bits)[..dtype.size()?]).map(f32::from_bits)
}

/// The bits of the small float nearest to `number`; `None` on overflow.
pub(crate) fn narrow_one(dtype: DType, number: f64) -> Option<u16> {
    let odd = run_once(super::kernels::to_odd_f32(DType::F64), bytes_of(&number))?;
    run_once(kernels(dtype)?.1, bytes_of(&odd)).map(|bits| bits as u16)
}

/// The bits that `kernel` gives for one element.
fn run_once(kernel: Kernel, element: &[u8]) -> Option<u32> {
    let target = &mut [MaybeUninit::uninit(); 4];
    Some(
        kernel(element, target, Rounding::Nearest)?
            .iter()
            .rfold(0, |bits, byte| bits << 8 | u32::from(*byte)),
    )
}

trait Code: Pod + Into<u32> {
    fn truncate(bits: u32) -> Self;
}

impl Code for u8 {
    #[inline(always)]
    fn truncate(bits: u32) -> Self {
        bits as Self
    }
}

impl Code for u16 {
    #[inline(always)]
    fn truncate(bits: u32) -> Self {
        bits as Self
    }
}

/// A float format, by its numbers of exponent and mantissa bits. Without infinities, only all ones is a NaN.
struct Format<const EXPONENT: u32, const MANTISSA: u32, const HAS_INFINITY: bool>;

impl<const EXPONENT: u32, const MANTISSA: u32, const HAS_INFINITY: bool>
    Format<EXPONENT, MANTISSA, HAS_INFINITY>
{
    const SIGN_BIT: u32 = EXPONENT + MANTISSA;
    const MAGNITUDE: u32 = (1 << Self::SIGN_BIT) - 1;
    /// The code after that of the largest finite value.
    const PAST_FINITE: u32 =
        if HAS_INFINITY { Self::MAGNITUDE >> MANTISSA << MANTISSA } else { Self::MAGNITUDE };
    const NAN: u32 = Self::PAST_FINITE | 1 << (MANTISSA - 1);
    /// How many more mantissa bits `f32` has.
    const SHIFT: u32 = 23 - MANTISSA;
    /// The difference of the exponents' biases, in an `f32`'s bits. Zero for bfloat16.
    const REBIAS: u32 = (128 - (1 << (EXPONENT - 1))) << 23;
    const SMALLEST_NORMAL: u32 = Self::REBIAS + (1 << 23);
    /// The `f32` whose ulp is this format's smallest subnormal, so that adding it rounds a value to a subnormal.
    const SUBNORMAL_BASE: f32 = f32::from_bits(Self::SMALLEST_NORMAL + (Self::SHIFT << 23));

    fn kernels<C: Code>() -> (Kernel, Kernel) {
        (Self::widen_all::<C>, Self::narrow_all::<C>)
    }

    fn widen_all<'t, C: Code>(source: &[u8], target: &'t mut Spare, rounding: Rounding) -> Option<&'t [u8]> {
        map(
            source,
            target,
            rounding,
            #[inline(always)]
            |code: C| Outcome::exact_if(true, Self::widen(code.into())),
        )
    }

    fn narrow_all<'t, C: Code>(source: &[u8], target: &'t mut Spare, rounding: Rounding) -> Option<&'t [u8]> {
        map(
            source,
            target,
            rounding,
            #[inline(always)]
            |bits| Self::narrow::<C>(bits),
        )
    }

    #[inline(always)]
    fn widen(code: u32) -> u32 {
        if Self::REBIAS == 0 {
            return code << Self::SHIFT;
        }
        let magnitude = code & Self::MAGNITUDE;
        let base = Self::SUBNORMAL_BASE;
        let bits = if magnitude >= Self::PAST_FINITE {
            magnitude << Self::SHIFT | f32::INFINITY.to_bits()
        } else if magnitude >> MANTISSA == 0 {
            (f32::from_bits(base.to_bits() | magnitude) - base).to_bits()
        } else {
            (magnitude << Self::SHIFT) + Self::REBIAS
        };
        bits | code >> Self::SIGN_BIT << 31
    }

    #[inline(always)]
    fn narrow<C: Code>(bits: u32) -> Outcome<C> {
        let magnitude = bits & (u32::MAX >> 1);
        let (rounded, exact) = if Self::REBIAS != 0 && magnitude < Self::SMALLEST_NORMAL {
            let (small, base) = (f32::from_bits(magnitude), Self::SUBNORMAL_BASE);
            ((small + base).to_bits() - base.to_bits(), small + base - base == small)
        } else {
            let to_even = (1 << (Self::SHIFT - 1)) - 1 + (magnitude >> Self::SHIFT & 1);
            ((magnitude - Self::REBIAS + to_even) >> Self::SHIFT, magnitude << (32 - Self::SHIFT) == 0)
        };
        let (is_nan, is_infinite) =
            (magnitude > f32::INFINITY.to_bits(), magnitude == f32::INFINITY.to_bits());
        let code = if is_nan { Self::NAN } else { rounded.min(Self::PAST_FINITE) };
        Outcome {
            value: C::truncate(code | bits >> 31 << Self::SIGN_BIT),
            in_range: (rounded < Self::PAST_FINITE) | is_nan | (is_infinite & HAS_INFINITY),
            exact: exact | is_nan,
        }
    }
}
