//! Branch-free loops between Rust's own number types, written so that the compiler vectorises them.

use bytemuck::Pod;
use multiversion::multiversion;

use super::Rounding;
use crate::DType;
use crate::value::memory::{Spare, write_spare};

/// Casts all of the first slice into the second. Gives the bytes written if every value fits.
pub(super) type Kernel = for<'t> fn(&[u8], &'t mut Spare, Rounding) -> Option<&'t [u8]>;

/// The cast of one value.
pub(super) struct Outcome<T> {
    /// The nearest `T`; anything if that is out of range.
    pub(super) value: T,
    pub(super) in_range: bool,
    pub(super) exact: bool,
}

impl<T> Outcome<T> {
    #[inline(always)]
    pub(super) fn exact_if(fits: bool, value: T) -> Self {
        Self { value, in_range: fits, exact: true }
    }
}

/// The loop of every kernel.
#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn map<'t, S: Pod, T: Pod, F: Fn(S) -> Outcome<T>>(
    source: &[u8],
    target: &'t mut Spare,
    rounding: Rounding,
    cast: F,
) -> Option<&'t [u8]> {
    let target = &mut target[..source.len() / size_of::<S>() * size_of::<T>()];
    // A flag of the element's width vectorises best. With its own loop, `Nearest` never computes `exact`.
    macro_rules! run {
        ($flags:ty, |$outcome:ident| $fits:expr) => {{
            let mut unfit: $flags = 0;
            let values = source.chunks_exact(size_of::<S>()).map(
                #[inline(always)]
                |element| {
                    let $outcome = cast(bytemuck::pod_read_unaligned(element));
                    unfit |= <$flags>::from(!($fits));
                    $outcome.value
                },
            );
            Some(write_spare(target, values)).filter(|_| unfit == 0)
        }};
    }
    match (rounding, size_of::<S>()) {
        (Rounding::Exact, 8..) => run!(u64, |outcome| outcome.in_range & outcome.exact),
        (Rounding::Exact, _) => run!(u32, |outcome| outcome.in_range & outcome.exact),
        (Rounding::Nearest, 8..) => run!(u64, |outcome| outcome.in_range),
        (Rounding::Nearest, _) => run!(u32, |outcome| outcome.in_range),
    }
}

trait CastTo<T>: Pod {
    fn cast_to(self) -> Outcome<T>;
}

/// A `bool` as a target: an integer from 0 to 1.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(transparent)]
struct Bit(u8);

/// An `f32` rounded to odd: its last bit is set if the value was inexact. Rounding it again, to at least two bits
/// fewer, then gives the correctly rounded result, which rounding twice to nearest does not.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(transparent)]
struct OddF32(u32);

macro_rules! casts {
    ([$($from:ty),*] => $to:tt, $body:tt) => { $(casts!(@one $from => $to, $body);)* };
    (@one $from:ty => [$($to:ty),*], $body:tt) => { $(casts!(@impl $from, $to, $body);)* };
    (@impl $from:ty, $to:ty, { |$x:ident: $S:ident| -> $T:ident $body:block }) => {
        impl CastTo<$to> for $from {
            #[inline(always)]
            #[allow(clippy::unnecessary_cast, clippy::useless_conversion, reason = "needed for other pairs")]
            #[allow(clippy::unnecessary_fallible_conversions, reason = "needed for other pairs")]
            fn cast_to(self) -> Outcome<$to> {
                type $S = $from;
                type $T = $to;
                let $x: $S = self;
                let outcome: Outcome<$T> = $body;
                outcome
            }
        }
    };
}

casts!([i8, i16, i32, i64, u8, u16, u32, u64] => [i8, i16, i32, i64, u8, u16, u32, u64], {
    |x: S| -> T { Outcome::exact_if(T::try_from(x).is_ok(), x as T) }
});

casts!([i8, i16, i32, i64, u8, u16, u32, u64] => [f32, f64], {
    |x: S| -> T {
        // Exact if the set bits span no more than the mantissa.
        let magnitude = x.abs_diff(0);
        let lowest_bit = magnitude & magnitude.wrapping_neg();
        let exact = magnitude.unbounded_shr(T::MANTISSA_DIGITS) <= lowest_bit.wrapping_sub(1);
        Outcome { value: x as T, in_range: true, exact }
    }
});

casts!([f32, f64] => [i8, i16, i32, i64, u8, u16, u32, u64], {
    |x: S| -> T {
        let whole = x.round_ties_even();
        // Both bounds are powers of two, and so exact.
        let in_range = (whole >= T::MIN as S) & (whole < (T::MAX as u128 + 1) as S);
        let value = match (size_of::<S>(), size_of::<T>()) {
            (4, ..=2) => (whole as f32 + (3 << 22) as f32).to_bits() as T,
            (_, ..=4) => low_bits(whole as f64) as T,
            _ => {
                const HALF: f64 = (1u64 << 32) as f64;
                let high = (whole as f64 / HALF).floor();
                (low_bits(high) << 32 | low_bits(whole as f64 - high * HALF)) as T
            }
        };
        Outcome { value, in_range, exact: whole == x }
    }
});

/// The low 32 bits of a whole number under 2^51. The addition shifts them into the low bits of the mantissa. An `as`
/// cast would saturate, which does not vectorise.
#[inline(always)]
fn low_bits(whole: f64) -> u64 {
    (whole + (3u64 << 51) as f64).to_bits() & u64::from(u32::MAX)
}

casts!([f32, f64] => [f32, f64], {
    |x: S| -> T {
        let value = x as T;
        // Halfway from the largest `f32` to the next power of two.
        const OVERFLOWS: f64 = f32::MAX as f64 + (1u128 << 103) as f64;
        let overflows = size_of::<T>() < size_of::<S>() && (x.abs() as f64 >= OVERFLOWS) & (x.abs() < S::INFINITY);
        Outcome { value, in_range: !overflows, exact: (value as S == x) | x.is_nan() }
    }
});

casts!([i8, i16, i32, i64, u8, u16, u32, u64, f32, f64] => [Bit], {
    |x: S| -> T {
        let Outcome::<u8> { value, in_range, exact } = x.cast_to();
        Outcome { value: Bit(value), in_range: in_range & (value <= 1), exact }
    }
});

casts!([i8, i16, u8, u16, f32] => [OddF32], {
    |x: S| -> T { Outcome::exact_if(true, OddF32((x as f32).to_bits())) }
});

casts!([i32, u32, f64] => [OddF32], {
    |x: S| -> T {
        let (x, near) = (x as f64, x as f64 as f32);
        let toward_zero = near.to_bits() - u32::from(f64::from(near).abs() > x.abs());
        Outcome::exact_if(true, OddF32(toward_zero | u32::from(f64::from(near) != x)))
    }
});

casts!([i64, u64] => [OddF32], {
    |x: S| -> T {
        // Past 53 bits, fold the lowest 11 into one sticky bit, so that the conversion to `f64` is exact.
        let folded = if x.abs_diff(0) >> 53 == 0 { x } else { (x | ((x & 0x7ff) + 0x7ff)) & !0x7ff };
        (folded as f64).cast_to()
    }
});

fn kernel<'t, S: CastTo<T>, T: Pod>(
    source: &[u8],
    target: &'t mut Spare,
    rounding: Rounding,
) -> Option<&'t [u8]> {
    map(
        source,
        target,
        rounding,
        #[inline(always)]
        |x: S| x.cast_to(),
    )
}

/// `$body` with `$T` as the Rust type of `$dtype`, and `$bool` for `bool`.
macro_rules! with_type {
    ($dtype:expr, $bool:ty, $T:ident => $body:expr) => {
        with_type!(@arms $dtype, $T, $body, Bool $bool, I8 i8, I16 i16, I32 i32, I64 i64,
            U8 u8, U16 u16, U32 u32, U64 u64, F32 f32, F64 f64)
    };
    (@arms $dtype:expr, $T:ident, $body:expr, $($name:ident $type:ty),*) => {
        match $dtype {
            $(DType::$name => { type $T = $type; $body })*
            other => unreachable!("{other} is cast by way of another type"),
        }
    };
}

pub(super) fn between(from: DType, to: DType) -> Kernel {
    with_type!(from, u8, S => with_type!(to, Bit, T => kernel::<S, T>))
}

pub(super) fn to_odd_f32(from: DType) -> Kernel {
    with_type!(from, u8, S => kernel::<S, OddF32>)
}

/// Refuses a number with an imaginary part, whatever the rounding.
pub(super) fn real_part(component: DType) -> Kernel {
    fn kernel<'t, F: Pod + Default + PartialEq>(
        from: &[u8],
        to: &'t mut Spare,
        rounding: Rounding,
    ) -> Option<&'t [u8]> {
        map(from, to, rounding, |[re, im]: [F; 2]| Outcome::exact_if(im == F::default(), re))
    }
    if component == DType::F32 { kernel::<f32> } else { kernel::<f64> }
}

pub(super) fn with_zero_imaginary(component: DType) -> Kernel {
    fn kernel<'t, F: Pod + Default>(from: &[u8], to: &'t mut Spare, rounding: Rounding) -> Option<&'t [u8]> {
        map(from, to, rounding, |re: F| Outcome::exact_if(true, [re, F::default()]))
    }
    if component == DType::F32 { kernel::<f32> } else { kernel::<f64> }
}
