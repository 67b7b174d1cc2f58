//! One field, encoded and decoded apart from its row.

use dtype_core::rules::NamedAxes;
use dtype_core::{Codec, DType, Field, FieldRef, FieldType, Kind, Locate, Result, Unischema, Value};

use crate::bytes::all_or_nothing;
use crate::{Limits, cell, row};

/// Checks one value against `field` and appends it to `out` as a file of its own.
///
/// | Field | File | In Petastorm |
/// | --- | --- | --- |
/// | A tensor, scalar or label | An `.npy` | `NdarrayCodec` |
/// | With `codec = npz` | An `.npz` with the member `arr.npy` | `CompressedNdarrayCodec` |
/// | With an image codec | A PNG or JPEG | `CompressedImageCodec` |
/// | A null, list, struct or plain `Bytes` | A row whose one field is `arr` | |
///
/// # Errors
/// Fails if the field is invalid or the value does not fit it. `out` is then as it was.
pub fn encode_field(field: &Field, value: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    let locate = |error: dtype_core::Error| error.in_field(field.name());
    field.check_declaration().map_err(locate)?;
    field.check(value)?;
    let is_cell = match field.ty().kind() {
        Kind::List { .. } | Kind::Struct(_) => false,
        Kind::Tensor { dtype: DType::Bytes, shape } if shape.is_empty() && field.codec() == Codec::Native => {
            false
        }
        _ => !matches!(value, Value::Null),
    };
    let encode = if is_cell { cell::encode } else { row::encode_lone };
    all_or_nothing(out, |out| encode(field.ty(), value, out)).map_err(locate)
}

/// Reads what [`encode_field`] or one of Petastorm's codecs wrote. Any tensor field reads both
/// `.npy` and `.npz`.
///
/// # Errors
/// Fails if the field is invalid, or `bytes` are damaged or do not fit it.
pub fn decode_field<'a>(field: &Field, bytes: &'a [u8], limits: &Limits) -> Result<Value<'a>> {
    field
        .check_declaration()
        .and_then(|()| cell::decode(field.ty(), bytes, &mut NamedAxes::default(), limits))
        .in_field(field.name())
}

/// [`encode_field`] for a field of a derived struct.
///
/// # Errors
/// As [`encode_field`].
///
/// # Examples
/// ```
/// #[derive(dtype::Unischema)]
/// struct Scan {
///     #[unischema(codec = npz)]
///     ranges: Vec<f32>,
/// }
///
/// # fn main() -> dtype::Result<()> {
/// let mut cell = Vec::new();
/// dtype::encode_field_of(Scan::FIELDS.ranges, &vec![0.5; 1000], &mut cell)?;
/// assert!(cell.len() < 400);
/// assert_eq!(dtype::decode_field_of(Scan::FIELDS.ranges, &cell)?, [0.5; 1000]);
/// # Ok(())
/// # }
/// ```
pub fn encode_field_of<'a, T: Unischema, F: FieldType<'a>>(
    field: FieldRef<T, F>,
    value: &F,
    out: &mut Vec<u8>,
) -> Result<()> {
    encode_field(field.field(), &value.to_value(), out)
}

/// [`decode_field`] for a field of a derived struct, under the default [`Limits`].
///
/// # Errors
/// As [`decode_field`].
pub fn decode_field_of<'a, T: Unischema, F: FieldType<'a>>(
    field: FieldRef<T, F>,
    bytes: &'a [u8],
) -> Result<F> {
    let field = field.field();
    F::from_value(decode_field(field, bytes, &Limits::default())?).in_field(field.name())
}
