//! Serialized XLA `LiteralProto`s: an array for a tensor, and a tuple for a struct.
//!
//! ```
//! use dtype::xla;
//! use dtype::ndarray::{Array2, array};
//!
//! let mut literal = Vec::new();
//! xla::encode(&array![[1u8, 2, 3], [4, 5, 6]], &mut literal)?;
//! assert_eq!(xla::decode::<Array2<u8>>(&literal)?[[1, 0]], 4);
//! assert!(xla::decode::<Array2<i8>>(&literal).is_err());
//! # Ok::<(), dtype::Error>(())
//! ```

mod read;
mod shape;
mod write;

use dtype_core::rules::{NamedAxes, check_value};
use dtype_core::{DType, Field, FieldType, Locate, Result, Schema, Tensor, Type, Value};
pub use shape::XlaShape;

/// The numbers of `LiteralProto`'s fields. Those of its data are in the table of dtypes.
const SHAPE_FIELD: u32 = 1;
const TUPLE_FIELD: u32 = 10;
const DYNAMIC_SIZES_FIELD: u32 = 34;

/// Appends the literal of a number, an array or a derived struct, in C order.
///
/// # Errors
/// Fails, and appends nothing, if a field has no XLA type or a value does not fit its field.
pub fn encode<'a, T: FieldType<'a>>(value: &T, out: &mut Vec<u8>) -> Result<()> {
    match value.to_value() {
        value if T::INFO.any_rank => write::Literal::of(&value)?.append_to(out),
        value => encode_checked(T::INFO.to_field().ty(), &value, out),
    }
}

/// Reads a literal in any layout as a number, an array or a derived struct.
///
/// # Errors
/// Fails if the literal is damaged or does not fit `T`. Nothing is cast.
pub fn decode<'a, T: FieldType<'a>>(bytes: &'a [u8]) -> Result<T> {
    T::from_value(if T::INFO.any_rank {
        decode_tensor(bytes)?.into()
    } else {
        decode_checked(T::INFO.to_field().ty(), bytes)?
    })
}

/// Appends the literal of a tensor, with its axes in the order `minor_to_major`, fastest first.
/// `[1, 0]` is C order.
///
/// # Errors
/// Fails if the dtype has no XLA type, or `minor_to_major` does not name each axis once.
pub fn encode_tensor(tensor: &Tensor<'_>, minor_to_major: &[usize], out: &mut Vec<u8>) -> Result<()> {
    write::Literal::array(tensor.as_view(), minor_to_major)?.append_to(out)
}

/// Reads an array literal of any type and shape. The tensor borrows from `bytes` where it can.
///
/// # Errors
/// Fails if the literal is damaged, a tuple, or of a type that has no dtype.
pub fn decode_tensor(bytes: &[u8]) -> Result<Tensor<'_>> {
    read::Literal::parse(bytes)?.tensor(|_, _| Ok(()))
}

/// Appends the literal of one field's value, which is checked against the field.
///
/// # Errors
/// Fails as [`encode`] does.
pub fn encode_field(field: &Field, value: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    encode_checked(field.ty(), value, out).in_field(field.name())
}

/// Reads a literal as one field's value.
///
/// # Errors
/// Fails as [`decode`] does.
pub fn decode_field<'a>(field: &Field, bytes: &'a [u8]) -> Result<Value<'a>> {
    decode_checked(field.ty(), bytes).in_field(field.name())
}

/// Appends the tuple literal of a row, whose elements are its fields in order.
///
/// # Errors
/// Fails as [`encode`] does.
pub fn encode_row(schema: &Schema, row: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    XlaShape::of_row(schema)?;
    schema.check(row)?;
    write::Literal::of(row)?.append_to(out)
}

/// Reads a tuple literal as a row. A tuple has no names, so its elements match fields by position.
///
/// # Errors
/// Fails as [`decode`] does.
pub fn decode_row<'a>(schema: &Schema, bytes: &'a [u8]) -> Result<Value<'a>> {
    XlaShape::of_row(schema)?;
    read::Literal::parse(bytes)?.row(schema)
}

/// Whether elements are stored as varints. All others are stored as they lie in memory, which for
/// a `bool` is also its varint.
fn is_varint(dtype: DType) -> bool {
    matches!(dtype, DType::I32 | DType::I64 | DType::U32 | DType::U64)
}

fn encode_checked(ty: Type<'_>, value: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    XlaShape::of_type(ty)?;
    check_value(ty, value, &mut NamedAxes::default())?;
    write::Literal::of(value)?.append_to(out)
}

fn decode_checked<'a>(ty: Type<'_>, bytes: &'a [u8]) -> Result<Value<'a>> {
    XlaShape::of_type(ty)?;
    read::Literal::parse(bytes)?.value(ty, &mut NamedAxes::default())
}
