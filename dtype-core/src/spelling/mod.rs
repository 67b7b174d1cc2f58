//! How a value is spelled in JSON. A schema's defaults need this, and the JSON codec builds its rows on it.

mod digits;
mod empty_axes;
mod floats;
pub(crate) mod iso8601;
mod number;
mod number_range;
mod numbers;
mod observed;
mod parse;
mod parse_element;
mod print;
mod scan;
mod text;
mod untyped;
mod verbatim;

pub use number_range::NumberRange;
pub use numbers::{Run, print_elements};
pub use observed::{Observed, Place};
pub use parse::Parser;
pub(crate) use parse::parse_default;
pub use print::{Printer, SPILL_BYTES};
pub use text::{escape, quote};
pub use untyped::{fit_float, fit_integer, fit_number};
