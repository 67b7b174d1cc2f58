//! Floats of every width as decimal text, and when such a text fits one.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::scan::Number;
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
    // A power of two reaches further out than in, so the nearest text may miss where the next hits.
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
    // The only `f32` whose shortest text rounds to its neighbour on that way.
    match number.to_bits() {
        0x15ae_43fd => "7.0385307e-26",
        0x95ae_43fd => "-7.0385307e-26",
        _ => buffer.format_finite(number),
    }
}

/// The `f32` nearest to `number`, whose nearest `f64` is `wide`.
#[inline]
pub(super) fn nearest_f32(number: &Number<'_>, wide: f64) -> f32 {
    // Rounding twice can differ only where the first rounding lands halfway between two `f32`.
    let may_be_halfway = wide.to_bits().trailing_zeros() >= 28 && f64::from(wide as f32) != wide;
    if may_be_halfway { number.text.parse().unwrap_or(wide as f32) } else { wide as f32 }
}

/// Whether `stored` is exactly the integer `number`, whose nearest `f64` is `wide`.
#[inline]
pub(super) fn holds_integer(number: &Number<'_>, wide: f64, stored: f64) -> bool {
    stored == wide && (number.digits <= 15 || format!("{stored:.0}") == number.text)
}

/// Whether `stored` agrees with every digit of `number`, or is what `number` is the shortest text of.
#[inline]
pub(super) fn agrees(number: &Number<'_>, wide: f64, stored: f64, shortest: impl FnOnce() -> f32) -> bool {
    if number.is_integer {
        return holds_integer(number, wide, stored);
    }
    // With so few digits, the error of `wide` is far too small to matter.
    if number.digits <= 13 && (stored - wide).abs() < 0.49 * 10f64.powi(number.last_place.max(-400)) {
        return true;
    }
    let given = number.significant();
    let equals = |text: &str| Number::scan(text).is_some_and(|other| other.significant() == given);
    let mut buffer = zmij::Buffer::new();
    if (stored == wide && equals(buffer.format_finite(stored))) || equals(buffer.format_finite(shortest())) {
        return true;
    }
    // An `f32` ends within 150 digits.
    let printed = |digits: usize| format!("{stored:.*e}", digits.clamp(1, 150) - 1);
    equals(&printed(number.digits))
        || Number::scan(&printed(150))
            .is_some_and(|exact| exact.significant().is_tie_for(&given, number.digits))
}
