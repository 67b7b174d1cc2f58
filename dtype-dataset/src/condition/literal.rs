//! A literal among the values of a column, exactly.
//!
//! Every number, time and `bool` has a rank, an integer that orders as SQL orders the values.

use std::cmp::Ordering;

use dtype_core::spelling::Parser;
use dtype_core::{DType, Field, Result, Rounding, Value, err};

use super::parse::Literal;
use crate::schema::{is_integer, is_time};
use crate::table::is_float;

/// A place among the ranks: at `rank`, or between that and the next.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) rank: i128,
    pub(super) is_exact: bool,
}

impl Place {
    /// How the value of `rank` compares with it.
    #[inline]
    pub(super) fn ordering_of(self, rank: i128) -> Ordering {
        rank.cmp(&self.rank).then(if self.is_exact { Ordering::Equal } else { Ordering::Less })
    }
}

/// Both zeros are equal, and NaN is the greatest and equal to itself.
#[inline]
pub(super) fn float_rank(value: f64) -> i128 {
    let magnitude = i128::from(value.abs().to_bits());
    if value.is_nan() {
        1 << 64
    } else if value < 0.0 {
        -magnitude
    } else {
        magnitude
    }
}

/// Where `literal`, which is not null, lies among the values of `field`.
pub(super) fn place(literal: &Literal, field: &Field, dtype: DType) -> Result<Place> {
    let exactly = |rank| Place { rank, is_exact: true };
    match (literal, dtype) {
        (Literal::Bool(value), DType::Bool) => Ok(exactly((*value).into())),
        (Literal::Number(text), DType::Decimal { scale, .. }) => Ok(scaled(text, scale)),
        (Literal::Number(text), _) if is_integer(dtype) || dtype == DType::Bool => Ok(scaled(text, 0)),
        (Literal::Number(text), _) if is_float(dtype) => Ok(among_floats(text, dtype)),
        (Literal::Text(text), _)
            if is_float(dtype) && text.parse::<f64>().is_ok_and(|value| !value.is_finite()) =>
        {
            Ok(exactly(float_rank(text.parse().unwrap_or(f64::NAN))))
        }
        (Literal::Text(text), _) if is_time(dtype) => {
            let bare = Field::scalar("", dtype).with_zone(field.zone());
            match Parser::new(&serde_json::Value::from(&**text).to_string(), Rounding::Exact)
                .whole_value(bare.ty())?
            {
                Value::Scalar(time) => Ok(exactly(bytemuck::pod_read_unaligned::<i64>(time.bytes()).into())),
                _ => unreachable!("a time is a scalar"),
            }
        }
        _ => Err(mismatch(literal, field)),
    }
}

pub(super) fn mismatch(literal: &Literal, field: &Field) -> dtype_core::Error {
    let literal = match literal {
        Literal::Null => "null".into(),
        Literal::Bool(value) => value.to_string(),
        Literal::Number(text) => format!("the number {text}"),
        Literal::Text(text) => format!("the text '{text}'"),
    };
    err!(Usage, "cannot compare {} with {literal}", field.ty())
}

/// The number `text` times ten to the `scale`. One beyond all values of any column is clamped.
fn scaled(text: &str, scale: u8) -> Place {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) =
        mantissa.trim_start_matches('-').split_once('.').unwrap_or((mantissa.trim_start_matches('-'), ""));
    let exponent = exponent.parse::<f64>().map_or(0, |exponent| exponent as i32);
    let point = whole.len() as i64 + i64::from(exponent) + i64::from(scale);
    let (mut magnitude, mut is_exact, mut position) = (0i128, true, 0);
    for digit in whole.bytes().chain(fraction.bytes()).map(|digit| i128::from(digit - b'0')) {
        if position < point {
            magnitude = magnitude.saturating_mul(10).saturating_add(digit);
        } else {
            is_exact &= digit == 0;
        }
        position += 1;
    }
    magnitude = (position..point).take(40).fold(magnitude, |magnitude, _| magnitude.saturating_mul(10));
    Place {
        rank: if text.starts_with('-') { -magnitude - i128::from(!is_exact) } else { magnitude },
        is_exact,
    }
}

/// A number that fits `dtype` as JSON does, such as `0.1`, is that value. Any other lies where it is.
fn among_floats(text: &str, dtype: DType) -> Place {
    let (nearest, whole) = (text.parse::<f64>().unwrap_or(f64::NAN), scaled(text, 0));
    let beside = |is_below: bool| Place { rank: float_rank(nearest) - i128::from(is_below), is_exact: false };
    if nearest.is_infinite() {
        return beside(nearest > 0.0);
    }
    if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
        && whole.rank.unsigned_abs() < i128::MAX as u128
    {
        return match whole.rank.cmp(&(nearest as i128)) {
            Ordering::Equal => Place { rank: float_rank(nearest), is_exact: true },
            ordering => beside(ordering.is_lt()),
        };
    }
    let (field, spelled) = (Field::scalar("", dtype), format!("{nearest:?}"));
    let own = match Parser::new(&spelled, Rounding::Exact).whole_value(field.ty()) {
        Ok(Value::Scalar(own)) => own.cast(DType::F64, Rounding::Exact).ok().and_then(|own| own.get()),
        _ => None,
    };
    Place { rank: float_rank(own.unwrap_or(nearest)), is_exact: true }
}
