//! Element types: the table, and the Rust types that stand in it.

mod bytes;
mod decimal;
mod element;
mod table;
mod time;

pub use bytes::Bytes;
pub use decimal::{Decimal, check_decimal, format_decimal, parse_decimal};
pub use element::Element;
pub use table::{DType, XlaType};
pub use time::{Datetime, TimeStep, TimeUnit, Timedelta, unit};
