//! The image fields of a schema, and the image files in a row.

use dtype::__private::NamedAxes;
use dtype::{DType, Field, Kind, Limits, Result, Schema, Type, Value, image};

/// Whether reading `field` yields image files, at any depth.
pub(crate) fn holds_files(field: &Field) -> bool {
    match field.item().kind() {
        Kind::Struct(inner) => inner.fields().iter().any(holds_files),
        _ => field.stays_encoded(),
    }
}

/// `wanted`, reading as files the images that a source of the schema `stored` holds as files.
pub(crate) fn kept_as_files(wanted: &Schema, stored: &Schema) -> Result<Schema> {
    let keep = |field: &Field| {
        let Some(found) = stored.field(field.name()) else { return Ok(field.clone()) };
        Ok(match (field.item().kind(), found.item().kind()) {
            (Kind::Struct(wanted), Kind::Struct(stored)) => {
                field.clone().with_item(Field::structure("", kept_as_files(wanted, stored)?))
            }
            _ if field.codec().is_image()
                && (found.codec().is_image() || found.dtype() == Some(DType::Bytes)) =>
            {
                field.clone().keep_encoded(true)
            }
            _ => field.clone(),
        })
    };
    Schema::new(wanted.name(), wanted.fields().iter().map(keep).collect::<Result<Vec<_>>>()?)
}

/// Puts its pixels in the place of each image file of `row`.
pub(crate) fn decode_all(schema: &Schema, row: &mut Value<'_>, limits: &Limits) -> Result<()> {
    let Value::Struct(values) = row else { return Ok(()) };
    schema.fields().iter().zip(values).try_for_each(|(field, value)| {
        decode_in(field.ty(), value, limits).map_err(|error| error.in_field(field.name()))
    })
}

fn decode_in(ty: Type<'_>, value: &mut Value<'_>, limits: &Limits) -> Result<()> {
    match (ty.kind(), &mut *value) {
        (Kind::Struct(schema), _) => decode_all(schema, value, limits)?,
        (Kind::List { item, .. }, Value::List(items)) => {
            for (index, value) in items.iter_mut().enumerate() {
                decode_in(item, value, limits).map_err(|error| error.at_index(index))?;
            }
        }
        (Kind::Image, Value::Encoded(file)) => *value = image::pixels(file, limits)?.into(),
        // The field decides on the channels.
        (_, Value::Encoded(file)) => {
            let field = ty.field().clone().keep_encoded(false);
            *value =
                image::decode(field.item(), file.bytes(), &mut NamedAxes::default(), limits)?.into_owned();
        }
        _ => {}
    }
    Ok(())
}
