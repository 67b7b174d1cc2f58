//! The image fields of a schema, and the image files in a row.

use dtype::__private::{NamedAxes, any_field, change_row, decode_image};
use dtype::{DType, Field, Kind, Limits, Result, Schema, Value, image};

/// Whether reading `field` yields image files, at any depth.
pub(crate) fn holds_files(field: &Field) -> bool {
    any_field(std::slice::from_ref(field), &Field::stays_encoded)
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
    change_row(schema, row, &|ty, value| {
        let Value::Encoded(file) = value else { return Ok(None) };
        Ok(Some(match ty.kind() {
            Kind::Image => image::pixels(file, limits)?.into(),
            // The field decides on the channels.
            _ => {
                let field = ty.field().clone().keep_encoded(false);
                decode_image(field.item(), file.bytes(), &mut NamedAxes::default(), limits)?.into_owned()
            }
        }))
    })
}
