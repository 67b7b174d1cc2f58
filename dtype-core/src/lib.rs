//! Element types, schemas, values and the rule book of [dtype](https://docs.rs/dtype).
//!
//! A [`Schema`] says what a row holds, a [`Value`] is a row or a part of one, and [`FieldType`]
//! converts Rust types to and from values. Most programs use these through the `dtype` crate.
//! The public modules are what a codec is written with.

#[cfg(target_endian = "big")]
compile_error!("dtype supports little-endian targets only");

mod cast;
mod error;
mod field_type;
mod hash;
pub mod rules;
mod schema;
pub mod spelling;
pub mod terminal;
pub mod typed;
mod types;
mod value;
pub mod walk;

pub use cast::{Cast, Preset, Rounding};
pub use error::{Error, ErrorKind, FieldPath, Locate, Result};
pub use field_type::{Adapter, ColumnType, FieldRef, FieldType, Unischema, UnischemaOwned, validate};
pub use float8::{F8E4M3, F8E5M2};
pub use half::{bf16, f16};
pub use ndarray;
pub use num_complex::Complex;
pub use schema::{Axis, AxisName, Bounds, Codec, Field, Kind, Name, Schema, Shape, Type};
pub use types::{Bytes, DType, Datetime, Decimal, Element, TimeStep, TimeUnit, Timedelta, XlaType, unit};
pub use value::{EncodedImage, ImageFormat, ImageHeader, Scalar, Tensor, Value};

/// Tensors as untyped bytes: their buffers, memory orders and casts.
pub mod raw {
    pub use crate::cast::{can_cast, cast_elements};
    pub use crate::hash::hash;
    pub use crate::types::{format_decimal, parse_decimal};
    pub use crate::value::{
        Buffer, BufferPart, Data, Dims, Elements, Padding, TensorView, dimension, element_count, memory, pad,
        strided,
    };
}

/// What the derive's generated code calls. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::field_type::adapter::{Adapted, AdaptsInside, With};
    pub use crate::field_type::generated::{
        FieldReader, Flatten, GenericField, HasDefault, Variant, assert_type, field_ref, label_index,
        label_names, schema,
    };
    pub use crate::schema::{Aspect, Declared, Flattened, Item, Number, TypeInfo, aliased};
    pub use crate::typed::{Record, Sink, Source};
}
