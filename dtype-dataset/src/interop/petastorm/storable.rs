//! Which fields Petastorm can read without changing a value, and in which form.

use dtype_core::{Axis, Codec, DType, Error, Field, Kind, Result, Schema, Shape, err};
use unicode_ident::{is_xid_continue, is_xid_start};
use unicode_normalization::is_nfkc;

/// Python's keywords, and `self`, since Petastorm passes a row to a method as keyword arguments.
const RESERVED: &str = "False None True and as assert async await break class continue def del elif else \
    except finally for from global if import in is lambda nonlocal not or pass raise return try while with \
    yield self __debug__";

/// `schema` as Petastorm's layout stores it. Both schemas take the same row values.
///
/// A tensor with the native codec becomes an `.npy` cell, and so does a scalar that Petastorm would alter when reading
/// a plain column. An image of any kind is narrowed to 8-bit RGB. Labels stay, and are stored as text.
///
/// # Errors
/// Lists every field that Petastorm cannot hold.
pub fn storable_schema(schema: &Schema) -> Result<Schema> {
    let (mut fields, mut refusals) = (Vec::new(), Vec::new());
    for field in schema.fields() {
        match storable_field(field) {
            Ok(field) => fields.push(field),
            Err(reason) => {
                let error = err!(Unsupported, "Petastorm cannot hold {reason}");
                refusals.push(error.in_field(field.name()));
            }
        }
    }
    Error::all(refusals)?;
    Schema::new(schema.name(), fields)
}

/// Whether `name` is valid for a named tuple or its field. Petastorm's rows are named tuples.
pub(super) fn is_python_name(name: &str) -> bool {
    // Python normalizes identifiers to NFKC, after which a name in another form would not be found.
    name.starts_with(is_xid_start)
        && name.chars().all(is_xid_continue)
        && is_nfkc(name)
        && RESERVED.split(' ').all(|reserved| reserved != name)
}

fn storable_field(field: &Field) -> Result<Field, String> {
    if !is_python_name(field.name()) {
        return Err("this name; rename it to a Python identifier that is not a keyword or `self`, and does \
                    not start with `_`"
            .into());
    }
    let (dtype, shape) = match field.ty().kind() {
        Kind::Tensor { dtype, shape } => (dtype, shape),
        Kind::Label(_) => return Ok(field.clone()),
        Kind::Image => {
            let rgb = [Axis::Any, Axis::Any, Axis::Fixed(3)].into_iter().collect();
            let item = Field::tensor("", DType::U8, rgb).with_codec(field.codec()).keep_encoded(true);
            return Ok(field.clone().with_item(item));
        }
        Kind::Struct(_) => return Err("a nested struct; move its fields into the row".into()),
        Kind::List { .. } => return Err(format!("a {}; use a tensor, such as `Array1`", field.ty().kind())),
    };
    let codec = match (dtype, field.codec()) {
        (DType::BF16 | DType::F8E4M3FN | DType::F8E5M2, _) => {
            return Err(format!("{dtype}, which NumPy alone lacks; cast it to float32"));
        }
        _ if field.zone().is_some() => return Err("a time zone; remove it to store the times in UTC".into()),
        (DType::Decimal { .. }, _) if !shape.is_empty() => return Err("a tensor of decimals".into()),
        (_, Codec::Native) if shape.is_empty() && survives_a_column(dtype, field.is_nullable()) => {
            Codec::Native
        }
        (_, Codec::Native) => Codec::Npy,
        (_, codec) if codec.is_image() => image_codec(field, shape)?,
        (_, codec) => codec,
    };
    let item = Field::tensor("", dtype, shape.clone()).with_codec(codec).keep_encoded(field.stays_encoded());
    Ok(field.clone().with_item(item))
}

/// Petastorm reads columns through pandas, which turns a number column with nulls into floats and NaN,
/// and cuts times to microseconds.
fn survives_a_column(dtype: DType, is_nullable: bool) -> bool {
    match dtype {
        DType::Bool | DType::Str | DType::Bytes | DType::Decimal { .. } => true,
        DType::F16 | DType::C64 | DType::C128 => false,
        _ => dtype.is_numeric() && !is_nullable,
    }
}

fn image_codec(field: &Field, shape: &Shape) -> Result<Codec, String> {
    let is_grey_or_rgb = matches!(shape.axes(), [_, _] | [_, _, Axis::Fixed(3)]);
    let is_unsigned = matches!(field.dtype(), Some(DType::U8 | DType::U16));
    match (field.codec(), field.stays_encoded()) {
        (_, true) if field.converts_to_rgb() => {
            Err("files that need `convert = rgb`; write their decoded pixels instead".into())
        }
        _ if field.is_upright() => {
            Err("an `upright` image; give a schema that decodes it and lacks that attribute".into())
        }
        (_, true) if !is_unsigned => Err("TIFF files; write their decoded pixels instead".into()),
        (Codec::Image, false) => Ok(if is_grey_or_rgb && is_unsigned { Codec::Png } else { Codec::Npz }),
        (codec, _) if is_grey_or_rgb => Ok(codec),
        _ => Err(format!("an image of shape {shape}, only [_, _] or [_, _, 3]; store its pixels with `npz`")),
    }
}
