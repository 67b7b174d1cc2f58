//! Element types, schemas, values and the rule book of [dtype](https://docs.rs/dtype).
//!
//! A [`Schema`] says what a row holds, a [`Value`] is a row or a part of one, and [`FieldType`]
//! converts Rust types to and from values. Most programs use these through the `dtype` crate.

#[cfg(target_endian = "big")]
compile_error!("dtype supports little-endian targets only");

mod cast;
mod error;
mod field_type;
pub mod json;
mod rules;
mod schema;
mod terminal;
mod types;
mod value;
mod walk;

pub use float8::{F8E4M3, F8E5M2};
pub use half::{bf16, f16};
pub use ndarray;
pub use num_complex::Complex;

pub use cast::{Cast, Preset, Rounding};
pub use error::{Error, ErrorKind, FieldPath, Result};
pub use field_type::{ColumnType, FieldRef, FieldType, Unischema, UnischemaOwned, validate};
pub use schema::{Axis, AxisName, Codec, Field, Kind, Name, Schema, Shape, Type};
pub use types::{Bytes, DType, Datetime, Decimal, Element, TimeStep, TimeUnit, Timedelta, XlaType, unit};
pub use value::{EncodedImage, ImageFormat, ImageHeader, Scalar, Tensor, Value};

/// What generated code and the other dtype crates call. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::cast::{can_cast, cast_elements};
    pub use crate::field_type::glue::*;
    pub use crate::json::by_column::{Cells, ColumnWriter};
    pub use crate::json::by_field::{SeekSink, parse_fields};
    pub use crate::rules::*;
    pub use crate::schema::{
        Aspect, Attributes, Declared, Item, MAX_LIST_DEPTH, MAX_RANK, MAX_STRUCT_DEPTH, TypeInfo,
    };
    pub use crate::terminal::{Escaped, is_obeyed};
    pub use crate::types::{format_decimal, parse_decimal};
    pub use crate::value::{
        Buffer, Data, Dims, Elements, TensorView, dimension, element_count, memory, strided,
    };
    pub use crate::walk::*;
}
