//! The dtype for numbers that are known only as text.

use super::floats::survives_f64;
use super::number::Number;
use crate::DType;

/// What some numbers need of a dtype that is to change none of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct NumberRange {
    /// One has a point or an exponent.
    has_float: bool,
    has_not_finite: bool,
    has_negative: bool,
    exceeds_i64: bool,
    exceeds_u64: bool,
    exceeds_f64: bool,
    whole_digits: i64,
    places: i64,
}

impl NumberRange {
    /// Adds `text` if all of it is a number as JSON spells one, and says whether it is.
    #[inline]
    pub fn add_text(&mut self, text: &str) -> bool {
        Number::scan(text)
            .filter(|number| number.text.len() == text.len())
            .map(|number| self.add(&number))
            .is_some()
    }

    /// Adds NaN or an infinity.
    pub fn add_not_finite(&mut self) {
        self.has_not_finite = true;
    }

    #[inline(always)]
    pub(super) fn add(&mut self, number: &Number<'_>) {
        self.has_float |= !number.is_integer;
        self.has_negative |= number.is_negative();
        if number.is_integer && number.mantissa > i64::MAX as u64 {
            self.exceeds_i64 |= number.text.parse::<i64>().is_err();
            self.exceeds_u64 |= number.text.parse::<u64>().is_err();
        }
        self.exceeds_f64 = self.exceeds_f64 || !survives_f64(number);
        let digits = match number.mantissa {
            u64::MAX => number.digits() as i64,
            short => short.checked_ilog10().map_or(0, |log| log + 1).into(),
        };
        self.whole_digits = self.whole_digits.max(digits + i64::from(number.last_place));
        self.places = self.places.max(-i64::from(number.last_place));
    }

    /// Adds all numbers of `other`.
    pub fn merge(&mut self, other: Self) {
        self.has_float |= other.has_float;
        self.has_not_finite |= other.has_not_finite;
        self.has_negative |= other.has_negative;
        self.exceeds_i64 |= other.exceeds_i64;
        self.exceeds_u64 |= other.exceeds_u64;
        self.exceeds_f64 |= other.exceeds_f64;
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.places = self.places.max(other.places);
    }

    /// The first of `int64`, `uint64`, `float64` and a decimal that holds them all. Integers alone are never floats.
    pub fn dtype(&self) -> Option<DType> {
        let (are_whole, digits) = (!self.has_float && !self.has_not_finite, self.whole_digits + self.places);
        Some(match digits {
            _ if are_whole && !self.exceeds_i64 => DType::I64,
            _ if are_whole && !self.exceeds_u64 && !self.has_negative => DType::U64,
            _ if !are_whole && !self.exceeds_f64 => DType::F64,
            1..=38 if !self.has_not_finite => {
                DType::Decimal { precision: digits as u8, scale: self.places as u8 }
            }
            _ => return None,
        })
    }
}
