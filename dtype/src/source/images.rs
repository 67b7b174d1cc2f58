//! The image fields of a schema, and the image files in a row.

use dtype_codec::cell;
use dtype_core::rules::NamedAxes;
use dtype_core::walk::{any_field, change_row, map_fields};

use super::format::RowSource;
use crate::{DType, Field, Kind, Limits, Result, Schema, Value, err, image};

/// Whether reading `field` yields image files, at any depth.
pub(crate) fn holds_files(field: &Field) -> bool {
    any_field(std::slice::from_ref(field), &Field::stays_encoded)
}

/// `wanted`, reading as files the images that a source of the schema `stored` holds as files. With
/// `inherits_upright`, those that the source turns upright stay so, and thus keep their pixels.
pub(crate) fn kept_as_files(wanted: &Schema, stored: &Schema, inherits_upright: bool) -> Result<Schema> {
    let keep = |field: &Field| {
        let Some(found) = stored.field(field.name()) else { return Ok(field.clone()) };
        Ok(match (field.item().kind(), found.item().kind()) {
            (Kind::Struct(wanted), Kind::Struct(stored)) => {
                field.with_fields(kept_as_files(wanted, stored, inherits_upright)?)
            }
            _ if field.codec().is_image()
                && (found.codec().is_image() || found.dtype() == Some(DType::Bytes)) =>
            {
                field
                    .clone()
                    .keep_encoded(true)
                    .with_upright(field.is_upright() || inherits_upright && found.is_upright())
            }
            _ => field.clone(),
        })
    };
    Schema::new(wanted.name(), wanted.fields().iter().map(keep).collect::<Result<Vec<_>>>()?)
}

/// `schema` with a struct of `bytes` and `path` for each image file, in the columns that `source` stores so.
pub(crate) fn with_paths(source: &dyn RowSource, schema: &Schema) -> Result<Schema> {
    let parts =
        [Field::scalar("bytes", DType::Bytes).nullable(), Field::scalar("path", DType::Str).nullable()];
    let parts = Field::structure("", Schema::new("", parts)?);
    let column = |field: &Field| {
        let alone = Schema::new("", [field.clone()])?;
        let split = map_fields(&alone, &|field| {
            if field.stays_encoded() { field.with_item(parts.clone()) } else { field.clone() }
        })?;
        let is_stored = holds_files(field) && source.has_column(&split);
        Ok(if is_stored { split } else { alone }.fields()[0].clone())
    };
    Schema::new(schema.name(), schema.fields().iter().map(column).collect::<Result<Vec<_>>>()?)
}

/// Turns a row of [`with_paths`] into one of `schema`.
pub(crate) fn join_paths(schema: &Schema, row: &mut Value<'_>) -> Result<()> {
    change_row(schema, row, &|_, value| {
        let Value::Struct(parts) = value else { return Ok(None) };
        let Value::Bytes(bytes) = &parts[0] else {
            return Err(err!(Missing, "the image is only a path, and paths are never fetched"));
        };
        Ok(Some(image::open(bytes.to_vec())?.with_path(parts[1].as_str()).into()))
    })
}

/// Puts its pixels in the place of each image file of `row`.
pub(crate) fn decode_all(schema: &Schema, row: &mut Value<'_>, limits: &Limits) -> Result<()> {
    change_row(schema, row, &|ty, value| {
        let Value::Encoded(file) = value else { return Ok(None) };
        Ok(Some(match ty.kind() {
            Kind::Image => {
                image::pixels(&image::open(file.bytes())?.with_upright(ty.field().is_upright()), limits)?
                    .into()
            }
            // The field decides on the channels.
            _ => {
                let field = ty.field().clone().keep_encoded(false);
                cell::decode_image(field.item(), file.bytes(), &mut NamedAxes::default(), limits)?
                    .into_owned()
            }
        }))
    })
}
