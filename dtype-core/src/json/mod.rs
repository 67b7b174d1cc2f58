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
//! This spelling drops a NaN's sign and payload, and the sizes behind an empty axis that nothing else
//! shows. All else reads back bit for bit.
//!
//! ```
//! # use dtype_core as dtype;
//! use dtype::{Rounding, Schema, json};
//!
//! let schema = Schema::from_json(r#"{"fields": [{"name": "xy", "dtype": "float32", "shape": [2]}]}"#)?;
//! let row = json::parse_row(&schema, r#"{"xy": [0.1, 2]}"#, Rounding::Exact)?;
//!
//! let mut text = Vec::new();
//! json::write_row(&schema, &row, &mut text)?;
//! assert_eq!(text, br#"{"xy":[0.1,2.0]}"#);
//! # Ok::<(), dtype_core::Error>(())
//! ```

pub(crate) mod by_column;
pub(crate) mod by_field;
mod digits;
mod empty_axes;
mod floats;
mod iso8601;
mod layout;
mod number;
mod numbers;
mod parse;
mod parse_element;
mod scan;
mod schema;
mod serde_forms;
mod text;
mod verbatim;
mod write;

pub use parse::{parse_row, parse_value};
pub use write::{stream_row, stream_value, write_row, write_value};
