//! What the text of a cell stands for.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use dtype_core::spelling::{NumberRange, Parser, fit_number};

use crate::{DType, Field, Kind, Result, Rounding, Value, err};

/// How tools write a null in a column of numbers. In a column of text, these are text.
fn is_null_word(cell: &str) -> bool {
    matches!(cell, "" | "NA" | "N/A" | "n/a" | "#N/A" | "NULL" | "null" | "\\N")
}

fn as_bool(cell: &str) -> Option<bool> {
    match cell {
        "true" | "True" | "TRUE" => Some(true),
        "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn as_not_finite(cell: &str) -> Option<&'static str> {
    match cell {
        "NaN" | "nan" => Some("NaN"),
        "inf" | "Inf" | "Infinity" => Some("Infinity"),
        "-inf" | "-Inf" | "-Infinity" => Some("-Infinity"),
        _ => None,
    }
}

/// Spreadsheets separate cells by semicolons where the comma is the decimal mark. There a point may group thousands.
fn has_decimal_comma(delimiter: u8) -> bool {
    delimiter == b';'
}

/// Whether `cell` is as `1.234`.
fn may_be_grouped(cell: &str) -> bool {
    let parts = cell.trim_start_matches('-').split_once('.');
    parts.is_some_and(|(whole, rest)| {
        matches!(whole.as_bytes(), [b'1'..=b'9', ..]) && whole.len() <= 3 && rest.len() == 3
    })
}

/// A number as JSON spells it.
#[inline]
fn as_json(cell: &str, delimiter: u8) -> Cow<'_, str> {
    match cell.as_bytes() {
        [b'.', ..] | [b'-', b'.', ..] => cell.replacen('.', "0.", 1).into(),
        _ if has_decimal_comma(delimiter) && cell.contains(',') => cell.replacen(',', ".", 1).into(),
        _ => cell.into(),
    }
}

/// What the cells of one column have in common.
#[derive(Clone, Copy, Default)]
pub(super) struct Column {
    has_empty: bool,
    has_null_word: bool,
    has_bool: bool,
    has_text: bool,
    has_number: bool,
    numbers: NumberRange,
    /// Where a point may group thousands: one looks so, and one cannot be that.
    has_grouping_point: bool,
    has_decimal_point: bool,
    has_decimal_comma: bool,
}

impl Column {
    #[inline]
    pub(super) fn add(&mut self, cell: &str, delimiter: u8) {
        self.has_empty |= cell.is_empty();
        if self.has_text {
            return;
        }
        let cell = cell.trim_ascii();
        if self.numbers.add_text(&as_json(cell, delimiter)) {
            self.has_number = true;
            if has_decimal_comma(delimiter) {
                self.has_grouping_point |= may_be_grouped(cell);
                self.has_decimal_point |= cell.contains('.') && !may_be_grouped(cell);
                self.has_decimal_comma |= cell.contains(',');
            }
        } else if is_null_word(cell) {
            self.has_null_word = true;
        } else if as_bool(cell).is_some() {
            self.has_bool = true;
        } else if as_not_finite(cell).is_some() {
            self.numbers.add_not_finite();
        } else {
            self.has_text = true;
        }
    }

    /// For the rows of a file that lacks the column.
    pub(super) fn add_absent(&mut self) {
        (self.has_empty, self.has_null_word) = (true, true);
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.has_empty |= other.has_empty;
        self.has_null_word |= other.has_null_word;
        self.has_bool |= other.has_bool;
        self.has_text |= other.has_text;
        self.has_number |= other.has_number;
        self.numbers.merge(other.numbers);
        self.has_grouping_point |= other.has_grouping_point;
        self.has_decimal_point |= other.has_decimal_point;
        self.has_decimal_comma |= other.has_decimal_comma;
    }

    /// Text, unless another dtype holds every cell beyond doubt.
    pub(super) fn field(&self, name: &str) -> Field {
        let has_point = self.has_grouping_point || self.has_decimal_point;
        let is_doubtful = has_point && (self.has_decimal_comma || !self.has_decimal_point);
        let dtype = match (self.has_bool, self.has_number) {
            _ if self.has_text || is_doubtful => None,
            (true, false) => Some(DType::Bool).filter(|_| self.numbers.dtype() == Some(DType::I64)),
            (false, true) => self.numbers.dtype(),
            _ => None,
        };
        let field = Field::scalar(name, dtype.unwrap_or(DType::Str));
        if self.has_empty || dtype.is_some() && self.has_null_word { field.nullable() } else { field }
    }
}

/// How one file spells its numbers.
pub(super) struct Spelling {
    delimiter: u8,
    pub(super) rounding: Rounding,
    /// Whether some number so far was as `1,5`.
    has_comma: AtomicBool,
    /// Whether one was as `1.234`.
    has_point: AtomicBool,
}

impl Spelling {
    pub(super) fn new(delimiter: u8, rounding: Rounding) -> Self {
        Self { delimiter, rounding, has_comma: false.into(), has_point: false.into() }
    }

    /// Whether each cell that is JSON for `field`, or is empty, means what it does there.
    pub(super) fn agrees_with_json(&self, field: &Field) -> bool {
        let is_plain = |dtype: DType| dtype.is_numeric() || matches!(dtype, DType::Bool | DType::Str);
        !has_decimal_comma(self.delimiter)
            && field.default_value().is_none()
            && matches!(field.ty().kind(), Kind::Tensor { dtype, shape } if shape.is_empty() && is_plain(dtype))
    }

    /// Fails if a point may group thousands, and either `dtype` has no fractions or the file has decimal commas.
    fn check_point(&self, cell: &str, dtype: DType) -> Result<()> {
        let advice = "save it without grouping";
        if may_be_grouped(cell) && fit_number("0.5", dtype, Rounding::Exact).is_err() {
            return Err(err!(
                Value,
                "expected {dtype}, found {cell}, whose point may group thousands; {advice}"
            ));
        }
        let (own, other) = match cell {
            _ if cell.contains(',') => (&self.has_comma, &self.has_point),
            _ if may_be_grouped(cell) => (&self.has_point, &self.has_comma),
            _ => return Ok(()),
        };
        if !own.load(Ordering::SeqCst) && NumberRange::default().add_text(&as_json(cell, self.delimiter)) {
            own.store(true, Ordering::SeqCst);
        }
        if own.load(Ordering::SeqCst) && other.load(Ordering::SeqCst) {
            return Err(err!(
                Value,
                "found {cell} in a file that has both decimal commas and points as in 1.234; {advice}"
            ));
        }
        Ok(())
    }

    fn number(&self, cell: &str, dtype: DType) -> Result<Value<'static>> {
        if has_decimal_comma(self.delimiter) {
            self.check_point(cell, dtype)?;
        }
        let number = as_not_finite(cell).map_or_else(|| as_json(cell, self.delimiter), Cow::from);
        fit_number(&number, dtype, self.rounding).map(Value::Scalar).map_err(|error| {
            if NumberRange::default().add_text(&number) {
                error
            } else {
                err!(DType, "expected {dtype}, found {cell:?}")
            }
        })
    }
}

/// The value of `cell` in `field`. A tensor, a list or a struct is spelled as in JSON.
pub(super) fn value<'c>(field: &Field, cell: &'c str, spelling: &Spelling) -> Result<Value<'c>> {
    let (ty, trimmed) = (field.ty(), cell.trim_ascii());
    let parse = |text: &str| Parser::new(text, spelling.rounding).whole_value(ty).map(Value::into_owned);
    let dtype = match ty.kind() {
        Kind::Tensor { dtype, shape } if shape.is_empty() => Some(dtype),
        _ => None,
    };
    match (dtype, ty.kind()) {
        (Some(DType::Str), _) => {
            Ok(if cell.is_empty() && ty.is_nullable() { Value::Null } else { cell.into() })
        }
        (_, Kind::Label(_)) if let Ok(label) = ty.label(cell) => Ok(label),
        _ if is_null_word(trimmed) => {
            field.when_absent().map_err(|_| err!(Null, "expected {ty}, found the cell {cell:?}"))
        }
        (_, Kind::Label(_)) => ty.label(trimmed),
        (Some(DType::Bool), _) => {
            let truth = as_bool(trimmed)
                .or(["0", "1"].iter().position(|digit| *digit == trimmed).map(|bit| bit == 1));
            truth.map(Value::from).ok_or_else(|| err!(DType, "expected true or false, found {cell:?}"))
        }
        (Some(DType::Bytes | DType::Datetime(_)), _) => parse(&serde_json::Value::from(trimmed).to_string()),
        (Some(DType::Timedelta(_)), _) => {
            parse(trimmed).or_else(|_| parse(&serde_json::Value::from(trimmed).to_string()))
        }
        (Some(dtype), _) => spelling.number(trimmed, dtype),
        (None, _) => parse(trimmed),
    }
}
