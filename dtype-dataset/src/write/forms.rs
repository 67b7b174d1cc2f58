//! The forms that a row takes on its way into a file.

use std::sync::Arc;

use dtype_core::walk::{any_field, change_row, map_fields};
use dtype_core::{Codec, DType, Error, ErrorKind, Field, Kind, Result, Schema, Type, Value};

use super::destination::Destination;
use crate::interop::storable_schema;
use crate::schema::{FileSchema, Remap, check_zones, evolution, stored_time};
use crate::table::encoded_cell;

pub(super) struct Forms {
    /// From the writer's order of fields and labels to the dataset's.
    pub(super) remap: Remap,
    /// The fields in the dataset's order, with the codecs that encode them.
    pub(super) target: Schema,
    /// What a row group holds: `bytes` in place of each encoded cell.
    pub(super) staged: Schema,
    /// What the footer says.
    pub(super) stored: Schema,
    pub(super) file: Arc<FileSchema>,
    pub(super) version: u32,
    /// Whether `staged` differs from `target`.
    pub(super) has_encoded_cells: bool,
    /// The dataset, or Petastorm's codecs, may refuse rows that fit the writer's schema.
    pub(super) has_more_rules: bool,
    /// Some field has times of which its stored type cannot hold all.
    pub(super) has_bounded_times: bool,
    /// Labels are text there, and images bare bytes.
    pub(super) is_petastorm: bool,
}

impl Forms {
    /// For rows of `schema` that join `destination`.
    pub(super) fn new(schema: &Schema, destination: &Destination, is_petastorm: bool) -> Result<Self> {
        let Some((existing, version)) = &destination.stored else {
            return Self::with(schema, None, destination.version(), is_petastorm);
        };
        let remap = Remap::new(schema, existing).or_else(|error| {
            let older = destination.evolved.as_ref().and_then(|evolved| evolution::remap(schema, existing, &evolved.dropped_from(schema)).ok());
            older.ok_or_else(|| {
                let hint = "the rows have a newer schema; `evolve` the dataset to it, or append with the option `evolve`";
                let hint = evolution::remap(existing, schema, &[]).is_ok().then(|| Error::new(ErrorKind::Schema, hint));
                destination.locate(Error::all([error].into_iter().chain(hint)).expect_err("there is an error"))
            })
        })?;
        Self::with(schema, Some((existing, remap)), *version, is_petastorm)
    }

    /// `existing` is the stored schema that the rows join, and how they get there.
    pub(super) fn with(
        schema: &Schema,
        existing: Option<(&Schema, Remap)>,
        version: u32,
        is_petastorm: bool,
    ) -> Result<Self> {
        let (existing, remap) =
            existing.map_or((None, Remap::Nothing), |(existing, remap)| (Some(existing), remap));
        let target = match existing {
            Some(existing) => with_our_codecs(existing, schema)?,
            None if is_petastorm => storable_schema(schema)?,
            None => schema.clone(),
        };
        check_zones(&target)?;
        let without_defaults = map_fields(&target, &|field| field.clone().with_default(None))?;
        let staged = map_fields(&without_defaults, &|field| match field.item().kind() {
            Kind::Label(_) if is_petastorm => field.with_item(Field::scalar("", DType::Str)),
            _ if field.codec().is_image() && !is_petastorm => field.with_item(image_parts()),
            _ if field.codec() != Codec::Native => field.with_item(Field::scalar("", DType::Bytes)),
            _ => field.clone(),
        })?;
        // Defaults, aliases and `Encoded` say how one program reads, not what the data is.
        let as_stored = |field: &Field| {
            field
                .clone()
                .with_default(None)
                .with_aliases([""; 0])
                .keep_encoded(matches!(field.item().kind(), Kind::Image))
        };
        let stored = existing
            .cloned()
            .map_or_else(|| map_fields(if is_petastorm { &staged } else { &target }, &as_stored), Ok)?;
        let is_encoded = |field: &Field| {
            field.codec() != Codec::Native || is_petastorm && matches!(field.item().kind(), Kind::Label(_))
        };
        let is_bounded = |field: &Field| field.dtype().is_some_and(|dtype| stored_time(dtype).1.is_some());
        Ok(Self {
            file: Arc::new(FileSchema::new(&stored, version)?),
            has_encoded_cells: any_field(target.fields(), &is_encoded),
            has_bounded_times: version > 1 && any_field(staged.fields(), &is_bounded),
            has_more_rules: is_petastorm
                || matches!(remap, Remap::Evolved(_))
                || !has_rules_of(&target, schema),
            version,
            remap,
            target,
            staged,
            stored,
            is_petastorm,
        })
    }

    /// A checked row of `target` as one of `staged`.
    pub(super) fn encode<'a>(&self, row: &'a Value<'_>) -> Result<Value<'a>> {
        let change = |ty: Type<'_>, value: &Value<'_>| match (value, ty.kind()) {
            (Value::Label(index), Kind::Label(names)) if self.is_petastorm => {
                Ok(Some(names[*index].to_string().into()))
            }
            (Value::Encoded(file), Kind::Tensor { shape, .. })
                if shape.len() == 2 && self.is_petastorm && file.header().has_palette =>
            {
                Err(dtype_core::err!(
                    Unsupported,
                    "Petastorm would give this palette's colours in place of its indices; write the pixels"
                ))
            }
            (Value::Encoded(_), _) => Ok(None),
            _ if ty.field().codec().is_image() && self.is_petastorm => encoded_cell(ty, value).map(Some),
            _ => staged_cell(ty, value),
        };
        let mut row = row.borrowed();
        change_row(&self.target, &mut row, &change).map(|()| row)
    }
}

/// A checked item as a row group holds it, if it has a codec.
pub(super) fn staged_cell(ty: Type<'_>, value: &Value<'_>) -> Result<Option<Value<'static>>> {
    match ty.field().codec() {
        Codec::Native => Ok(None),
        codec if codec.is_image() => Ok(Some(Value::Struct(vec![encoded_cell(ty, value)?, Value::Null]))),
        _ => encoded_cell(ty, value).map(Some),
    }
}

/// An image as a row group holds it, which is how Hugging Face stores one.
pub(super) fn image_parts() -> Field {
    let parts = [Field::scalar("bytes", DType::Bytes), Field::scalar("path", DType::Str).nullable()];
    Field::structure("", Schema::new("", parts).expect("the parts are valid fields"))
}

/// `existing`, with the JPEG qualities of `ours`.
fn with_our_codecs(existing: &Schema, ours: &Schema) -> Result<Schema> {
    let fields = existing.fields().iter().map(|field| {
        let Some(ours) = evolution::predecessor(ours, field).map(|index| &ours.fields()[index]) else {
            return Ok(field.clone());
        };
        Ok(match (field.item().kind(), ours.item().kind()) {
            (Kind::Struct(existing), Kind::Struct(ours)) => {
                field.with_fields(with_our_codecs(existing, ours)?)
            }
            _ => field.clone().with_codec(ours.codec()),
        })
    });
    Schema::new(existing.name(), fields.collect::<Result<Vec<_>>>()?)
}

/// Whether `ours` has all the constraints and enums of `stored`.
pub(super) fn has_rules_of(stored: &Schema, ours: &Schema) -> bool {
    let rules = |field: &Field| (field.is_finite(), field.range(), field.is_enum());
    stored.fields().iter().all(|field| {
        ours.field(field.name()).is_some_and(|own| {
            (rules(field) == rules(own) || !field.has_value_rules())
                && match (field.item().kind(), own.item().kind()) {
                    (Kind::Struct(stored), Kind::Struct(ours)) => has_rules_of(stored, ours),
                    _ => true,
                }
        })
    })
}
