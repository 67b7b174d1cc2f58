//! Visiting and changing the items of a schema or a row, inside all lists and structs.

use crate::{Field, Kind, Locate, Result, Schema, Type, Value};

/// Whether `test` holds for one of `fields`, or for a field of a struct among them.
pub fn any_field(fields: &[Field], test: &impl Fn(&Field) -> bool) -> bool {
    fields.iter().any(|field| {
        test(field) || matches!(field.item().kind(), Kind::Struct(inner) if any_field(inner.fields(), test))
    })
}

/// `schema` with `change` applied to every field. A struct's own fields are changed before it.
pub fn map_fields(schema: &Schema, change: &impl Fn(&Field) -> Field) -> Result<Schema> {
    let fields = schema.fields().iter().map(|field| match field.item().kind() {
        Kind::Struct(inner) => Ok(change(&field.with_fields(map_fields(inner, change)?))),
        _ => Ok(change(field)),
    });
    Schema::new(schema.name(), fields.collect::<Result<Vec<_>>>()?)
}

/// What a tensor, image or label becomes, or `None` to leave it. Nulls are never offered.
pub type Change<'c> = dyn Fn(Type<'_>, &Value<'_>) -> Result<Option<Value<'static>>> + 'c;

/// Applies `change` throughout a checked row.
pub fn change_row(schema: &Schema, row: &mut Value<'_>, change: &Change<'_>) -> Result<()> {
    let Value::Struct(values) = row else { return Ok(()) };
    values
        .iter_mut()
        .zip(schema.fields())
        .try_for_each(|(value, field)| change_value(field.ty(), value, change).in_field(field.name()))
}

/// Applies `change` throughout a checked value.
pub fn change_value(ty: Type<'_>, value: &mut Value<'_>, change: &Change<'_>) -> Result<()> {
    match (ty.kind(), &mut *value) {
        (_, Value::Null) => Ok(()),
        (Kind::Struct(schema), _) => change_row(schema, value, change),
        (Kind::List { item, .. }, Value::List(items)) => items
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, value)| change_value(item, value, change).at_index(index)),
        _ => {
            if let Some(changed) = change(ty, value)? {
                *value = changed;
            }
            Ok(())
        }
    }
}
