//! What the workers do to rows once they are read and checked.

use std::sync::Arc;

use dtype_codec::{Limits, image, npy};
use dtype_core::raw::can_cast;
use dtype_core::walk::any_field;
use dtype_core::{DType, Error, Field, Kind, Preset, Result, Rounding, Schema, Type, err};

use crate::table::cast::{Rule, cast, preset_rule};
use crate::table::{Body, ColumnData, Faults, Pool, Table, Values, lift_to_list};

const JAX_HINT: &str = "JAX holds 32 bits, so set `jax_enable_x64`, cast the field or leave it out";

#[derive(Clone)]
pub(crate) enum Change {
    Preset {
        field: String,
        preset: Preset,
    },
    DecodeImages(Limits),
    Cast {
        field: String,
        dtype: DType,
        rounding: Rounding,
    },
    #[cfg(feature = "image")]
    PrepareImages {
        field: String,
        ops: image::ImageOps,
        limits: Limits,
    },
    /// Takes fields out of their structs. Each of these fields comes with its path of names.
    Unnest(Vec<(Field, Vec<String>)>),
}

/// The seed for the random changes to each row of a table.
pub(super) type Seeds<'a> = &'a dyn Fn(usize) -> u64;

/// A change, and the schemas of the rows before and after it.
#[derive(Clone)]
pub(crate) struct Step {
    pub(super) change: Change,
    before: Arc<Schema>,
    pub(super) after: Arc<Schema>,
}

impl Change {
    /// The field that it changes, if it is only one.
    pub(super) fn field(&self) -> Option<&str> {
        match self {
            Self::DecodeImages(_) | Self::Unnest(_) => None,
            #[cfg(feature = "image")]
            Self::PrepareImages { field, .. } => Some(field),
            Self::Preset { field, .. } | Self::Cast { field, .. } => Some(field),
        }
    }
}

impl Step {
    pub(super) fn new(change: Change, before: Arc<Schema>) -> Result<Self> {
        let after = match &change {
            Change::Preset { field, preset } => {
                let mut fields = before.fields().to_vec();
                fields[before.require(field)?] =
                    preset.cast_schema(&before.select([field])?)?.fields()[0].clone();
                Schema::new(before.name(), fields)?
            }
            Change::DecodeImages(_) => Schema::clone(&before),
            Change::Unnest(fields) => {
                Schema::new(before.name(), fields.iter().map(|(field, _)| field.clone()))?
            }
            #[cfg(feature = "image")]
            Change::PrepareImages { field: name, ops, .. } => {
                let mut fields = before.fields().to_vec();
                let field = &mut fields[before.require(name)?];
                *field = field.with_item(ops.prepared_field(field).map_err(|error| error.in_field(name))?);
                Schema::new(before.name(), fields)?
            }
            Change::Cast { field: name, dtype, .. } => {
                let mut fields = before.fields().to_vec();
                let field = &mut fields[before.require(name)?];
                if field.stays_encoded() || !field.dtype().is_some_and(|own| can_cast(own, *dtype)) {
                    return Err(
                        err!(DType, "there is no cast from {} to {dtype}", field.item()).in_field(name)
                    );
                }
                let zone = field.zone().filter(|_| matches!(dtype, DType::Datetime(_)));
                *field = field.with_item(Field::tensor("", *dtype, field.shape().clone()).with_zone(zone));
                Schema::new(before.name(), fields)?
            }
        };
        Ok(Self { change, before, after: Arc::new(after) })
    }

    /// Whether it makes pixels of image files.
    pub(super) fn decodes(&self) -> bool {
        match &self.change {
            Change::DecodeImages(_) => {
                any_field(self.before.fields(), &|field| matches!(field.item().kind(), Kind::Image))
            }
            #[cfg(feature = "image")]
            Change::PrepareImages { .. } => true,
            _ => false,
        }
    }

    pub(super) fn is_random(&self) -> bool {
        match &self.change {
            #[cfg(feature = "image")]
            Change::PrepareImages { ops, .. } => ops.is_random(),
            _ => false,
        }
    }

    /// It fails only for a lack of memory.
    #[cfg_attr(
        not(feature = "image"),
        expect(unused_variables, reason = "only images are changed at random")
    )]
    pub(super) fn apply(
        &self,
        table: &mut Table,
        faults: &mut Faults,
        pool: &Pool,
        seeds: Seeds<'_>,
    ) -> Result<()> {
        if let Change::Unnest(fields) = &self.change {
            let columns = fields.iter().map(|(_, path)| nested(&self.before, &table.columns, path).cloned());
            table.columns = columns.collect::<Result<_>>()?;
            return Ok(());
        }
        let fields = self.before.fields().iter().zip(self.after.fields());
        for (fields @ (before, after), column) in fields.zip(&mut table.columns) {
            match &self.change {
                Change::DecodeImages(limits) => {
                    faults.extend(named(before, decode_images(before.ty(), column, limits)))
                }
                #[cfg(feature = "image")]
                Change::PrepareImages { field, ops, limits } if field == before.name() => {
                    let mut preparer = image::ImagePreparer::new(ops, limits);
                    faults.extend(named(
                        before,
                        super::images::prepare(
                            &mut preparer,
                            (before.ty(), after.ty()),
                            column,
                            pool,
                            seeds,
                        )?,
                    ))
                }
                _ if before == after => {}
                Change::Preset { preset, .. } => {
                    let first = faults.len();
                    *column = cast_rows(fields, column, &preset_rule(*preset), faults);
                    for (_, error) in faults[first..].iter_mut().filter(|_| *preset == Preset::Jax) {
                        *error = error.clone().map_message(|cause| format!("{cause}; {JAX_HINT}"));
                    }
                }
                Change::Cast { dtype, rounding, .. } => {
                    *column = cast_rows(fields, column, &|_| Some((*dtype, *rounding)), faults)
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// The column at a `path` of names through structs.
fn nested<'c>(schema: &Schema, columns: &'c [ColumnData], path: &[String]) -> Result<&'c ColumnData> {
    let index = schema.require(&path[0])?;
    match (schema.fields()[index].ty().kind(), &columns[index].body, &path[1..]) {
        (Kind::Struct(inner), Body::Struct(columns), rest @ [_, ..]) => nested(inner, columns, rest),
        _ => Ok(&columns[index]),
    }
}

/// Puts an `.npy` of its pixels in the place of each image that has no declared dtype and shape.
fn decode_images(ty: Type<'_>, column: &mut ColumnData, limits: &Limits) -> Faults {
    let mut faults = Faults::new();
    match (ty.kind(), &mut column.body) {
        (Kind::List { item, .. }, Body::List { offsets, items }) => {
            lift_to_list(decode_images(item, items, limits), offsets, &mut faults)
        }
        (Kind::Struct(schema), Body::Struct(columns)) => {
            for (field, column) in schema.fields().iter().zip(columns) {
                faults.extend(named(field, decode_images(field.ty(), column, limits)));
            }
        }
        (Kind::Image, Body::Tensors(cells)) => {
            let (files, mut cell) =
                (std::mem::replace(&mut cells.values, Values::new(DType::Bytes)), Vec::new());
            for slot in 0..column.len {
                cell.clear();
                if column.valid.get(slot).is_none_or(|is_valid| *is_valid) {
                    let pixels = image::open(files.string(slot))
                        .and_then(|file| image::pixels(&file.with_upright(ty.field().is_upright()), limits));
                    faults.extend(
                        pixels
                            .and_then(|pixels| npy::encode_tensor(&pixels, &mut cell))
                            .err()
                            .map(|error| (slot, error)),
                    );
                }
                cells.values.push_string(&cell);
            }
        }
        _ => {}
    }
    faults
}

fn named(field: &Field, faults: Faults) -> impl Iterator<Item = (usize, Error)> {
    faults.into_iter().map(|(slot, error)| (slot, error.in_field(field.name())))
}

/// A row that cannot be cast becomes a fault.
fn cast_rows(
    (before, after): (&Field, &Field),
    column: &ColumnData,
    rule: &Rule<'_>,
    faults: &mut Faults,
) -> ColumnData {
    if let Ok(whole) = cast(before.ty(), column, 0..column.len, rule) {
        return whole;
    }
    let mut result = ColumnData::new(after.ty());
    for row in 0..column.len {
        match cast(before.ty(), column, row..row + 1, rule) {
            Ok(one) => result.extend_from(&one, 0..1),
            Err((_, error)) => {
                result.push_null();
                faults.push((row, error.in_field(before.name())));
            }
        }
    }
    result
}
