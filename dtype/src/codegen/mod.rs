//! Source code whose types read the data of a given schema.

mod enums;
mod names;
mod python;
mod rust;

pub use python::python_source;
pub use rust::rust_source;
