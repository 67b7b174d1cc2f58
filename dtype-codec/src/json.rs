//! Rows as JSON, spelled as `dtype cat` prints them.
//!
//! | Value | JSON |
//! | --- | --- |
//! | Tensor | Nested lists in C order; rank 0 is the bare element |
//! | Integer | Exact |
//! | Float | The shortest text that reads back the same; `"NaN"`, `"Infinity"`, `"-Infinity"` |
//! | Complex | `[re, im]` |
//! | Bytes | Base64 |
//! | Decimal | A string |
//! | Datetime | An ISO 8601 string, in UTC with a `Z` if the field has a zone; `"NaT"` |
//! | Timedelta | A count of its unit; `"NaT"` |
//! | Label | Its name |
//! | Struct | An object |
//!
//! This spelling drops a NaN's sign and payload, and any size after an empty axis that neither the schema nor another
//! field gives. All else reads back bit for bit.
//!
//! ```
//! use dtype::{Rounding, Schema, json};
//!
//! let schema = Schema::from_json(r#"{"fields": [{"name": "xy", "dtype": "float32", "shape": [2]}]}"#)?;
//! let row = json::parse_row(&schema, r#"{"xy": [0.1, 2]}"#, Rounding::Exact)?;
//!
//! let mut text = Vec::new();
//! json::write_row(&schema, &row, &mut text)?;
//! assert_eq!(text, br#"{"xy":[0.1,2.0]}"#);
//! # Ok::<(), dtype::Error>(())
//! ```

use std::io::Write;

use dtype_core::spelling::{Parser, Printer, SPILL_BYTES};
use dtype_core::{Result, Rounding, Schema, Type, Value};

use crate::bytes::all_or_nothing;

/// Reads one object as a checked row. Strings without escapes borrow from `text`.
///
/// Keys may come in any order, and an absent one takes [`Field::when_absent`](dtype_core::Field::when_absent).
/// Integers, decimals and times are always exact. Under [`Rounding::Exact`] a float must agree with
/// every digit given: `0.1` fits `float32`, and `16777217` does not. `float64` takes the value
/// nearest to a number with a point or an exponent, unless that is 0 and the number is not.
///
/// # Errors
/// Fails on invalid JSON, an unknown or repeated key, ragged lists, and a value that does not fit.
pub fn parse_row<'a>(schema: &Schema, text: &'a str, rounding: Rounding) -> Result<Value<'a>> {
    Parser::new(text, rounding).whole_struct(schema)
}

/// Reads one checked value.
///
/// # Errors
/// As for [`parse_row`].
pub fn parse_value<'a>(ty: Type<'_>, text: &'a str, rounding: Rounding) -> Result<Value<'a>> {
    Parser::new(text, rounding).whole_value(ty)
}

/// Appends a row as one object, without a line break.
///
/// Tensors print as they are, whatever their fields declare, so decoded pixels may stand in an
/// image field.
///
/// # Errors
/// Fails, and appends nothing, if the row's structs, lists or labels are not the schema's, if it
/// holds a [`Value::Encoded`], or if an empty tensor would print as over 2²⁴ empty lists.
pub fn write_row(schema: &Schema, row: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    all_or_nothing(out, |out| Printer::new(out).members(schema, row))
}

/// Appends one value.
///
/// # Errors
/// As for [`write_row`].
pub fn write_value(ty: Type<'_>, value: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    all_or_nothing(out, |out| Printer::new(out).value(ty, value))
}

/// [`write_row`] in pieces, so that the text of a huge tensor is never in memory at once.
///
/// # Errors
/// As for [`write_row`], before anything is written, and if `sink` fails.
pub fn stream_row(schema: &Schema, row: &Value<'_>, sink: &mut dyn Write) -> Result<()> {
    stream(sink, |printer| printer.members(schema, row))
}

/// [`write_value`] in pieces.
///
/// # Errors
/// As for [`stream_row`].
pub fn stream_value(ty: Type<'_>, value: &Value<'_>, sink: &mut dyn Write) -> Result<()> {
    stream(sink, |printer| printer.value(ty, value))
}

/// A first pass looks for errors, so that a row is never half written. Text that fits the buffer needs no second pass.
fn stream(sink: &mut dyn Write, print: impl Fn(&mut Printer<'_>) -> Result<()>) -> Result<()> {
    let (text, mut is_long) = (&mut Vec::with_capacity(SPILL_BYTES / 48), false);
    print(&mut Printer::spilling(text, &mut |_| {
        is_long = true;
        Ok(false)
    }))?;
    if is_long {
        text.clear();
        print(&mut Printer::spilling(text, &mut |piece| Ok(sink.write_all(piece).map(|()| true)?)))?;
    }
    Ok(sink.write_all(text)?)
}
