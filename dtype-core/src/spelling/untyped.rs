//! Numbers that have no dtype of their own, as Python's. One fits where its JSON text would.

use super::Parser;
use crate::{DType, Result, Rounding, Scalar};

/// `number` as a numeric `dtype`. So `0.1` fits `float32`, and `0.1 + 0.2` does not.
///
/// # Errors
/// Fails if the shortest text of the number would change.
#[inline]
pub fn fit_float(number: f64, dtype: DType, rounding: Rounding) -> Result<Scalar> {
    match dtype {
        DType::F64 => Ok(Scalar::new(number)),
        DType::F32 if f64::from(number as f32) == number => Ok(Scalar::new(number as f32)),
        _ if number.is_nan() => fit_number("NaN", dtype, rounding),
        _ if number.is_infinite() => fit_number(&"-Infinity"[usize::from(number > 0.0)..], dtype, rounding),
        // A large float is a whole number, but not always the one that its shortest text spells.
        _ if number.abs() >= 1e15
            && let Ok(exact) = Scalar::new(number).cast(dtype, Rounding::Exact) =>
        {
            Ok(exact)
        }
        _ => fit_number(zmij::Buffer::new().format_finite(number), dtype, rounding),
    }
}

/// `number` as a numeric `dtype`.
///
/// # Errors
/// Fails if it would change.
#[inline]
pub fn fit_integer(number: i64, dtype: DType, rounding: Rounding) -> Result<Scalar> {
    let exact = match dtype {
        DType::I64 => Some(Scalar::new(number)),
        DType::I32 => i32::try_from(number).ok().map(Scalar::new),
        DType::U16 => u16::try_from(number).ok().map(Scalar::new),
        DType::U8 => u8::try_from(number).ok().map(Scalar::new),
        _ => None,
    };
    exact.map_or_else(|| fit_number(itoa::Buffer::new().format(number), dtype, rounding), Ok)
}

/// The number that `text` spells, as a numeric `dtype`.
///
/// # Errors
/// Fails if it would change.
pub fn fit_number(text: &str, dtype: DType, rounding: Rounding) -> Result<Scalar> {
    let mut parser = Parser::new(text, rounding);
    let real = parser.scalar(dtype.component())?;
    parser.scanner.finish()?;
    if real.dtype() == dtype { Ok(real) } else { real.cast(dtype, Rounding::Exact) }
}
