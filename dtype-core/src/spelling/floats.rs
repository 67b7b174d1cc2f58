//! Floats of every width as decimal text, and when such a text fits one.

use std::cmp::Ordering;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::number::Number;
use crate::DType;
use crate::cast::{narrow_one, widen_one};

/// The value of a float of 8 or 16 bits.
#[inline]
pub(super) fn widen(dtype: DType, bits: u16) -> f32 {
    widen_one(dtype, bits).expect("a float of 8 or 16 bits")
}

/// The `f32` whose shortest text is also the shortest that reads back as this narrower float.
#[inline]
pub(super) fn shortest(dtype: DType, bits: u16) -> f32 {
    macro_rules! table {
        ($patterns:literal) => {{
            static TABLE: [AtomicU32; $patterns] = [const { AtomicU32::new(0) }; $patterns];
            &TABLE[usize::from(bits)]
        }};
    }
    let known = match dtype {
        DType::F16 => table!(65_536),
        DType::BF16 => table!(65_536),
        DType::F8E4M3FN => table!(256),
        _ => table!(256),
    };
    if bits != 0 && known.load(Relaxed) == 0 {
        known.store(search_shortest(dtype, bits).to_bits(), Relaxed);
    }
    f32::from_bits(known.load(Relaxed))
}

#[cold]
fn search_shortest(dtype: DType, bits: u16) -> f32 {
    let value = f64::from(widen(dtype, bits));
    if value == 0.0 || !value.is_finite() {
        return value as f32;
    }
    // The gap above a power of two is twice the gap below, so the nearest short text may not read back while the next
    // one up does. Try both.
    let reach = (value - f64::from(widen(dtype, bits - 1))) * 0.5;
    (0..5)
        .flat_map(|places| [value, value + reach].map(|near| format!("{near:.places$e}")))
        .filter_map(|text| text.parse::<f64>().ok())
        .find(|&candidate| narrow_one(dtype, candidate) == Some(bits))
        .unwrap_or(value) as f32
}

/// The shortest text of a finite `f32`, also for a reader that goes through `f64`, as Python does.
#[inline]
pub(super) fn format_f32(number: f32, buffer: &mut zmij::Buffer) -> &str {
    // The only `f32` whose shortest text gives its neighbour when parsed as `f64` and narrowed.
    match number.to_bits() {
        0x15ae_43fd => "7.0385307e-26",
        0x95ae_43fd => "-7.0385307e-26",
        _ => buffer.format_finite(number),
    }
}

/// All powers of five that fit in 64 bits.
pub(super) const POWERS_OF_FIVE: [u64; 28] = {
    let (mut powers, mut exponent) = ([1; 28], 1);
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 5;
        exponent += 1;
    }
    powers
};

/// `10^-n`, each within two roundings of the exact value.
const TENTHS: [f64; 28] = {
    let (mut powers, mut exponent) = ([1.0; 28], 1);
    while exponent < powers.len() {
        powers[exponent] = 1.0 / (POWERS_OF_FIVE[exponent] as f64 * (1u32 << exponent) as f64);
        exponent += 1;
    }
    powers
};

/// For a number that is `mantissa / 10^places`: the places, and five to that power.
#[inline(always)]
fn as_fraction(number: &Number<'_>) -> Option<(u32, u64)> {
    let places =
        u32::try_from(-i64::from(number.last_place)).ok().filter(|_| number.mantissa < 10u64.pow(18))?;
    Some((places, *POWERS_OF_FIVE.get(places as usize)?))
}

/// The `f32` nearest to `number`; infinite on overflow.
#[inline(always)]
pub(super) fn nearest_f32(number: &Number<'_>) -> f32 {
    const DROPPED_BITS: u64 = (1 << 29) - 1;
    if let Some((places, _)) = as_fraction(number) {
        // `near` is off by at most four `f64` ulps, which matters only close to a tie between two `f32`s.
        let near = number.mantissa as i64 as f64 * TENTHS[places as usize];
        if (near.to_bits() & DROPPED_BITS).abs_diff(DROPPED_BITS / 2) > 8 {
            return f32::from_bits((near as f32).to_bits() | u32::from(number.is_negative()) << 31);
        }
    }
    number.text.parse().expect("JSON's numbers are among Rust's")
}

/// The bits of the float of 8 or 16 bits that is nearest to `number`; `None` on overflow.
pub(super) fn nearest_narrow(dtype: DType, number: &Number<'_>) -> Option<u16> {
    let wide = number.nearest().abs();
    let narrow =
        |magnitude: f64| narrow_one(dtype, if number.is_negative() { -magnitude } else { magnitude });
    // Only an `f64` with few bits can lie halfway between two narrow floats.
    if wide.to_bits().trailing_zeros() < 40
        || wide == 0.0
        || narrow(wide.next_down()) == narrow(wide.next_up())
    {
        return narrow(wide);
    }
    // Parsing may have rounded `number` onto the tie, so compare their digits. 200 digits print a tie exactly.
    let tie = format!("{wide:.200e}");
    narrow(match number.significant().cmp(&Number::scan(&tie)?.significant()) {
        Ordering::Less => wide.next_down(),
        Ordering::Equal => wide,
        Ordering::Greater => wide.next_up(),
    })
}

/// Whether `stored` is exactly the integer `number`.
#[inline]
pub(super) fn holds_integer(number: &Number<'_>, stored: f64) -> bool {
    match number.mantissa {
        ..1_000_000_000_000_000 => stored.abs() == number.mantissa as f64,
        _ => format!("{stored:.0}") == number.text,
    }
}

/// Whether `stored` agrees with every digit of `number`, or `number` is its shortest text.
#[inline(always)]
pub(super) fn agrees(number: &Number<'_>, stored: f32, shortest: impl FnOnce() -> f32) -> bool {
    if number.is_integer {
        holds_integer(number, stored.into())
    } else {
        is_within_half_a_digit(number, stored) || agrees_as_text(number, stored.into(), shortest())
    }
}

/// A fast check in integer arithmetic, which settles nearly all numbers. `false` means undecided.
#[inline(always)]
fn is_within_half_a_digit(number: &Number<'_>, stored: f32) -> bool {
    let (Some((places, fives)), true) = (as_fraction(number), stored.is_normal()) else {
        return number.mantissa == 0;
    };
    // `stored × 10^places` is `scaled × 2^exponent`, and close to the mantissa, so nothing overflows.
    let bits = stored.abs().to_bits();
    let scaled = u128::from(bits & 0x7f_ffff | 0x80_0000) * u128::from(fives);
    let exponent = (bits >> 23) as i32 - 150 + places as i32;
    let (given, shift) = (u128::from(number.mantissa), exponent.unsigned_abs());
    if exponent >= 0 { scaled << shift == given } else { scaled.abs_diff(given << shift) <= 1 << (shift - 1) }
}

fn agrees_as_text(number: &Number<'_>, stored: f64, shortest: f32) -> bool {
    let given = number.significant();
    let equals = |text: &str| Number::scan(text).is_some_and(|other| other.significant() == given);
    let mut buffer = zmij::Buffer::new();
    // Accept the shortest text, which at a power of two may not be the nearest. Trailing zeros would claim more
    // precision, so they rule this out, except in a whole number, which Polars spells out and ends with `.0`.
    let is_padded = given.len() < number.digits() && !number.text.ends_with(".0");
    if !is_padded && (equals(buffer.format_finite(shortest)) || equals(buffer.format_finite(stored))) {
        return true;
    }
    // Accept any text of up to 17 digits that parses to the same `f64`, as tools that widen to `f64` print.
    if given.len() <= 17 && number.nearest() == stored && stored != 0.0 {
        return true;
    }
    // 150 digits print any `f32` exactly.
    let printed = |digits: usize| format!("{stored:.*e}", digits.clamp(1, 150) - 1);
    equals(&printed(number.digits()))
        || Number::scan(&printed(150))
            .is_some_and(|exact| exact.significant().ties_to(&given, number.digits()))
}

/// Whether the nearest `f64` keeps every digit of `number`, or has it as its shortest text.
#[inline]
pub(super) fn survives_f64(number: &Number<'_>) -> bool {
    if number.mantissa < 10u64.pow(15) && number.last_place.unsigned_abs() < 290 {
        return true;
    }
    let stored = number.nearest().abs();
    if number.is_integer {
        return holds_integer(number, number.nearest());
    }
    // As in `is_within_half_a_digit`.
    if let Some((places, fives)) = as_fraction(number)
        && let shift @ 1..=64 = 1075 - (stored.to_bits() >> 52) as i32 - places as i32
    {
        let scaled = u128::from(stored.to_bits() & ((1 << 52) - 1) | 1 << 52) * u128::from(fives);
        if scaled.abs_diff(u128::from(number.mantissa) << shift) <= 1 << (shift - 1) {
            return true;
        }
    }
    let given = number.significant();
    let equals = |text: &str| Number::scan(text).is_some_and(|other| other.significant() == given);
    stored.is_finite()
        && (equals(zmij::Buffer::new().format_finite(stored))
            || equals(&format!("{stored:.*e}", number.digits().clamp(1, 800) - 1)))
}
