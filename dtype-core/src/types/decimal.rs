//! Exact decimal numbers.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use bytemuck::{Pod, Zeroable};

use crate::{Error, Result, err};

/// A decimal number of at most `P` digits, `S` of them after the point. `P` is at most 38.
///
/// ```
/// let price: dtype::Decimal<6, 2> = "12.5".parse()?;
/// assert_eq!((price.unscaled(), price.to_string().as_str()), (1250, "12.50"));
/// assert!("12.505".parse::<dtype::Decimal<6, 2>>().is_err());
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Decimal<const P: u8, const S: u8>(i128);

impl<const P: u8, const S: u8> Decimal<P, S> {
    /// The number `unscaled × 10^-S`.
    ///
    /// # Errors
    /// Fails if it has more than `P` digits.
    pub fn new(unscaled: i128) -> Result<Self> {
        check_decimal(unscaled, P, S).map(|()| Self(unscaled))
    }

    /// The number times `10^S`.
    pub const fn unscaled(self) -> i128 {
        self.0
    }
}

impl<const P: u8, const S: u8> Display for Decimal<P, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format_decimal(self.0, S))
    }
}

impl<const P: u8, const S: u8> Debug for Decimal<P, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl<const P: u8, const S: u8> FromStr for Decimal<P, S> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_decimal(text, P, S).map(Self)
    }
}

/// Fails if `unscaled` has more than `precision` digits.
pub(crate) fn check_decimal(unscaled: i128, precision: u8, scale: u8) -> Result<()> {
    match 10u128.checked_pow(precision.into()) {
        Some(bound) if unscaled.unsigned_abs() >= bound => {
            Err(unfit(&format_decimal(unscaled, scale), precision, scale))
        }
        _ => Ok(()),
    }
}

/// `unscaled × 10^-scale` in plain notation, with all `scale` places.
pub fn format_decimal(unscaled: i128, scale: u8) -> String {
    let scale = usize::from(scale);
    let digits = format!("{:0width$}", unscaled.unsigned_abs(), width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let sign = if unscaled < 0 { "-" } else { "" };
    let point = if scale > 0 { "." } else { "" };
    format!("{sign}{whole}{point}{fraction}")
}

/// The unscaled value of `text`, such as `-1.50` or `15E-1`, if the type holds it exactly.
pub fn parse_decimal(text: &str, precision: u8, scale: u8) -> Result<i128> {
    let exact = || {
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        fraction.bytes().all(|c| c.is_ascii_digit()).then_some(())?;
        let exponent: i32 = exponent.parse().ok()?;
        let digits = format!("{whole}{fraction}");
        let significant = digits.trim_end_matches('0');
        if matches!(significant, "" | "-" | "+") {
            return (significant != digits).then_some(0);
        }
        let shift = i64::from(exponent) + i64::from(scale) - i64::try_from(fraction.len()).ok()?
            + i64::try_from(digits.len() - significant.len()).ok()?;
        significant.parse::<i128>().ok()?.checked_mul(10i128.checked_pow(shift.try_into().ok()?)?)
    };
    let unscaled = exact().ok_or_else(|| match text.parse::<f64>() {
        Ok(_) => unfit(text, precision, scale),
        Err(_) => refusal(text, precision, scale, "which is not a number"),
    })?;
    check_decimal(unscaled, precision, scale).map(|()| unscaled)
}

fn unfit(found: &str, precision: u8, scale: u8) -> Error {
    refusal(found, precision, scale, "which it cannot hold exactly")
}

fn refusal(found: &str, precision: u8, scale: u8, why: &str) -> Error {
    let found = crate::error::excerpt(found);
    err!(Value, "expected decimal({precision}, {scale}), found {found:?}, {why}")
}
