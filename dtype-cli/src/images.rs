//! The image fields of a schema, and the image files in a row.

use dtype::__private::{NamedAxes, any_field, change_row, decode_image, with_item};
use dtype::{DType, Dataset, Field, Kind, Limits, Result, Schema, Value, image};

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

/// The fields of `schema` whose images have Hugging Face's `path` beside them, as the first rows show.
pub(crate) fn with_paths<'s>(dataset: &Dataset, schema: &'s Schema) -> impl Iterator<Item = &'s str> {
    /// The field with nothing in it but the paths.
    fn paths(field: &Field) -> Result<Field> {
        let members = match field.item().kind() {
            Kind::Struct(inner) => {
                inner.fields().iter().filter(|field| holds_files(field)).map(paths).collect()
            }
            _ => Ok(vec![Field::scalar("path", DType::Str).nullable()]),
        };
        Ok(with_item(field, Field::structure("", Schema::new("", members?)?)))
    }
    fn has_text(value: &Value<'_>) -> bool {
        match value {
            Value::List(values) | Value::Struct(values) => values.iter().any(has_text),
            _ => matches!(value, Value::Text(_)),
        }
    }
    let first_rows =
        |field: &Field| dataset.read_with(&Schema::new("", [paths(field)?])?)?.take(0..dataset.len().min(16));
    // Images that are stored in another way cannot be read as such a struct.
    let has_paths = move |field: &&Field| first_rows(field).is_ok_and(|rows| rows.iter().any(has_text));
    schema.fields().iter().filter(|field| holds_files(field)).filter(has_paths).map(Field::name)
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
