//! How large a row's fields will be, so that one that is too large is refused before it joins others.

use dtype_core::{Codec, Kind, Result, Schema, Type, Value, err};

use crate::table::Tensors;

/// A field of one row lies in one page, and a page holds 2 GiB with its levels.
pub(crate) const MOST_FIELD_BYTES: usize = 1 << 30;

/// About the most that a checked value takes, in memory or as a cell before any compression.
fn unencoded_bytes(ty: Type<'_>, value: &Value<'_>) -> usize {
    let bytes = match (value, ty.kind(), value.view()) {
        (.., Some(tensor)) if ty.field().codec() == Codec::Native => Tensors::weight_of(tensor),
        (.., Some(tensor)) => dtype_codec::cell::most_bytes(tensor),
        (Value::Encoded(image), ..) => image.bytes().len(),
        (Value::List(values), Kind::List { item, .. }, _) => {
            values.iter().map(|value| unencoded_bytes(item, value)).fold(0, usize::saturating_add)
        }
        (Value::Struct(values), Kind::Struct(schema), _) => {
            field_sizes(schema, values).fold(0, usize::saturating_add)
        }
        _ => 0,
    };
    bytes.saturating_add(size_of::<Value<'_>>())
}

/// The [`unencoded_bytes`] of each field of a row.
pub(crate) fn field_sizes(schema: &Schema, values: &[Value<'_>]) -> impl Iterator<Item = usize> {
    schema.fields().iter().zip(values).map(|(field, value)| unencoded_bytes(field.ty(), value))
}

/// Gives the sum of `sizes`.
pub(crate) fn check_field_sizes(schema: &Schema, sizes: impl Iterator<Item = usize>) -> Result<usize> {
    schema.fields().iter().zip(sizes).try_fold(0, |sum, (field, bytes)| {
        if bytes <= MOST_FIELD_BYTES {
            return Ok(sum + bytes);
        }
        Err(err!(Limit, "expected at most {MOST_FIELD_BYTES} bytes in one field of one row, found {bytes}")
            .in_field(field.name()))
    })
}
