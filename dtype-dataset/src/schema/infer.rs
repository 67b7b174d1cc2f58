//! A schema from the values that it must hold.

use dtype_core::{Axis, Field, Kind, Locate, Result, Schema, err};

use super::{is_null_type, merge, null_type};

/// The field of a null, whose real type [`common`] takes from the other field.
pub fn null() -> Field {
    null_type("").nullable()
}

/// A list of any length of `items`, each of which is the field of one item. Numbers of one shape make a tensor.
///
/// # Errors
/// Fails if no field holds all items.
pub fn list(items: impl IntoIterator<Item = Result<Field>>) -> Result<Field> {
    let mut all = null_type("");
    for (index, item) in items.into_iter().enumerate() {
        all = item.and_then(|item| common(&all, &item)).at_index(index)?;
    }
    Ok(all.in_list(Axis::Any))
}

/// A field that holds the values of both: sizes that differ become wildcards, and numbers get a wider dtype.
///
/// # Errors
/// Fails if there is none.
pub fn common(known: &Field, new: &Field) -> Result<Field> {
    merge(known, new).ok_or_else(|| {
        if let (Kind::Struct(known), Kind::Struct(new)) = (known.item().kind(), new.item().kind()) {
            let clash = |field: &Field| common(field, new.field(field.name())?).in_field(field.name()).err();
            if let Some(error) = known.fields().iter().find_map(clash) {
                return error;
            }
        }
        err!(DType, "expected {}, as before, found {}", known.ty().kind(), new.ty().kind())
    })
}

/// The schema of rows whose [`common`] field is the struct `row`.
///
/// # Errors
/// Fails if some field has had only nulls or empty lists.
pub fn schema(row: &Field) -> Result<Schema> {
    fn check(field: &Field) -> Result<()> {
        match field.item().kind() {
            Kind::Struct(inner) => {
                inner.fields().iter().try_for_each(|field| check(field).in_field(field.name()))
            }
            _ if is_null_type(field.item()) => Err(err!(
                Schema,
                "found only nulls and empty lists, which tell no type; give the option `schema`"
            )),
            _ => Ok(()),
        }
    }
    let Kind::Struct(fields) = row.ty().kind() else {
        return Err(err!(DType, "expected rows with named fields, found {}", row.ty().kind()));
    };
    check(row).and_then(|()| Schema::new("Row", fields.fields().to_vec()))
}
