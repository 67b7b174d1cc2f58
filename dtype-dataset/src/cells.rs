//! Changing the items of a row between values and the cells that store them.

use dtype_core::{Kind, Result, Schema, Type, Value};

/// What an item becomes, or `None` to leave it. Nulls are never offered.
pub(crate) type Change<'c> = dyn Fn(Type<'_>, &Value<'_>) -> Result<Option<Value<'static>>> + 'c;

/// Applies `change` to each tensor, image and label of a checked row.
pub(crate) fn change_items(schema: &Schema, row: &mut Value<'_>, change: &Change<'_>) -> Result<()> {
    let Value::Struct(values) = row else { return Ok(()) };
    values.iter_mut().zip(schema.fields()).try_for_each(|(value, field)| {
        change_value(field.ty(), value, change).map_err(|error| error.in_field(field.name()))
    })
}

fn change_value(ty: Type<'_>, value: &mut Value<'_>, change: &Change<'_>) -> Result<()> {
    match (ty.kind(), &mut *value) {
        (_, Value::Null) => Ok(()),
        (Kind::Struct(schema), _) => change_items(schema, value, change),
        (Kind::List { item, .. }, Value::List(items)) => {
            items.iter_mut().enumerate().try_for_each(|(index, value)| {
                change_value(item, value, change).map_err(|error| error.at_index(index))
            })
        }
        _ => {
            if let Some(changed) = change(ty, value)? {
                *value = changed;
            }
            Ok(())
        }
    }
}

/// The cell of an item whose field has a codec, as bytes.
pub(crate) fn encode(ty: Type<'_>, value: &Value<'_>) -> Result<Value<'static>> {
    let mut bytes = Vec::new();
    dtype_codec::cell::encode(ty, value, &mut bytes)?;
    Ok(Value::Bytes(bytes.into()))
}
