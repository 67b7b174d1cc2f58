//! What the workers do to rows once they are read and checked.

use std::sync::Arc;

use dtype_codec::{Limits, image, npy};
use dtype_core::raw::can_cast;
use dtype_core::{DType, Error, Field, Kind, Preset, Result, Rounding, Schema, Type, err};

use crate::table::cast::{Rule, cast, preset_rule};
use crate::table::{Body, ColumnData, Faults, Table, Values, lift_to_list};

const JAX_HINT: &str = "JAX holds 32 bits, so set `jax_enable_x64`, cast the field or leave it out";

#[derive(Clone)]
pub(crate) enum Change {
    Preset { field: String, preset: Preset },
    DecodeImages(Limits),
    Cast { field: String, dtype: DType, rounding: Rounding },
}

/// A change, and the schemas of the rows before and after it.
#[derive(Clone)]
pub(super) struct Step {
    pub(super) change: Change,
    before: Arc<Schema>,
    pub(super) after: Arc<Schema>,
}

impl Change {
    /// The field that it changes, if it is only one.
    pub(super) fn field(&self) -> Option<&str> {
        match self {
            Self::DecodeImages(_) => None,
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

    pub(super) fn apply(&self, table: &mut Table, faults: &mut Faults) {
        let fields = self.before.fields().iter().zip(self.after.fields());
        for (fields @ (before, after), column) in fields.zip(&mut table.columns) {
            match &self.change {
                Change::DecodeImages(limits) => {
                    faults.extend(named(before, decode_images(before.ty(), column, limits)))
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
            }
        }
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
                    let pixels =
                        image::open(files.string(slot)).and_then(|file| image::pixels(&file, limits));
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
