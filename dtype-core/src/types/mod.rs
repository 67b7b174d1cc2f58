//! Element types: the table, and the Rust types that stand in it.

mod bytes;
pub(crate) mod calendar;
mod decimal;
mod element;
mod table;
mod time;
mod time_conversions;

pub use bytes::Bytes;
pub(crate) use decimal::check_decimal;
pub use decimal::{Decimal, format_decimal, parse_decimal};
pub use element::Element;
pub use table::{DType, XlaType};
pub use time::{Datetime, TimeStep, TimeUnit, Timedelta, unit};
#[cfg(any(feature = "chrono", feature = "jiff"))]
pub(crate) use time_conversions::out_of_range;
