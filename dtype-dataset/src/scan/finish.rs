//! The last step of a read: decodes codec cells, and checks named axes across fields.
//!
//! It stands apart so that a shuffle can hold rows while they are still small.

use dtype_codec::{Limits, cell, image};
use dtype_core::raw::Elements;
use dtype_core::rules::{
    NamedAxes, check_elements, check_encoded, check_image, check_list, check_tensor, check_variant,
    first_refused,
};
use dtype_core::{Axis, DType, Field, Kind, Locate, Result, Schema, Type, Value};

use crate::schema::Fit;
use crate::table::{Body, ColumnData, Faults, Pool, Shapes, Table, Values, in_field, lift_to_list};

/// A bad cell ends the read of its table if more elements than this would have to stand in for it.
const MOST_BLANKS: usize = 1 << 22;

pub(super) struct Finisher<'a> {
    pub(super) limits: &'a Limits,
    pub(super) pool: &'a Pool,
    /// Whether to go on after a bad cell, however large.
    pub(super) goes_on: bool,
}

/// Whether reading `field` from its `stored` form decodes cells.
pub(super) fn is_encoded(field: &Field, stored: &Field) -> bool {
    (field.codec(), field.dtype()) != (stored.codec(), stored.dtype())
}

impl Finisher<'_> {
    /// Turns a table of `fit.stored` into one of `schema`.
    pub(super) fn table(
        &self,
        schema: &Schema,
        fit: &Fit,
        table: &mut Table,
        faults: &mut Faults,
    ) -> Result<()> {
        self.columns(schema, &fit.decoded, &fit.stored, &mut table.columns, faults)?;
        check_all_elements(schema, &table.columns, faults)
    }

    fn columns(
        &self,
        wanted: &Schema,
        schema: &Schema,
        stored: &Schema,
        columns: &mut [ColumnData],
        faults: &mut Faults,
    ) -> Result<()> {
        for (index, (field, column)) in schema.fields().iter().zip(&mut *columns).enumerate() {
            let forms = [wanted, stored].map(|form| &form.fields()[index]);
            in_field(field.name(), faults, |faults| self.column(field.ty(), forms, column, faults))?;
        }
        let sharing: Vec<_> =
            schema.fields().iter().zip(&*columns).filter(|(field, _)| has_named_axis(field.ty())).collect();
        // A lone named axis of one tensor has nothing to agree with.
        if let [(field, _)] = sharing[..]
            && matches!(field.ty().kind(), Kind::Tensor { shape, .. } if shape.iter().filter(|axis| matches!(axis, Axis::Named(_))).count() == 1)
        {
            return Ok(());
        }
        for slot in 0..sharing.first().map_or(0, |(_, column)| column.len) {
            let named = &mut NamedAxes::default();
            for (field, column) in &sharing {
                faults.extend(
                    bind_axes(field.ty(), column, slot, named)
                        .err()
                        .map(|error| (slot, error.in_field(field.name()))),
                );
            }
        }
        Ok(())
    }

    fn column(
        &self,
        ty: Type<'_>,
        forms @ [wanted, stored]: [&Field; 2],
        column: &mut ColumnData,
        faults: &mut Faults,
    ) -> Result<()> {
        match (ty.kind(), &mut column.body, forms.map(|form| form.item().kind())) {
            (Kind::List { item, .. }, Body::List { offsets, items }, _) => {
                let mut found = Faults::new();
                let result = self.column(item, forms, items, &mut found);
                lift_to_list(found, offsets, faults);
                result?
            }
            (Kind::Struct(schema), Body::Struct(columns), [Kind::Struct(wanted), Kind::Struct(stored)]) => {
                self.columns(wanted, schema, stored, columns, faults)?
            }
            _ if !is_encoded(ty.field(), stored) => {}
            _ if ty.field().stays_encoded() => {
                for slot in 0..column.len {
                    let check = |bytes| check_encoded(ty, &image::header(bytes)?, &mut NamedAxes::default());
                    if column.is_valid(slot)
                        && let Err(error) = check(column.tensors().values.string(slot))
                    {
                        column.set_null(slot);
                        faults.push((slot, error));
                    }
                }
            }
            _ => {
                let decoded = self.decode(ty, column, faults)?;
                let cells = &mut std::mem::replace(column, decoded);
                let mut files = std::mem::replace(&mut cells.tensors_mut().values, Values::new(DType::Bytes));
                // A file that was turned would give other pixels in a field that does not turn it.
                if ty.field().codec().is_image()
                    && (wanted.is_upright() || !ty.field().is_upright() || !has_turned(&files))
                {
                    column.tensors_mut().files = Some(Box::new(files));
                } else {
                    self.pool.give(&mut files);
                }
            }
        }
        Ok(())
    }

    fn decode(&self, ty: Type<'_>, cells: &ColumnData, faults: &mut Faults) -> Result<ColumnData> {
        let (mut column, files) = (ColumnData::new(ty), &cells.tensors().values);
        let header = |slot: usize| {
            let header = image::header(files.string(slot))?;
            Ok((header, check_image(ty, &header, &mut NamedAxes::default())?))
        };
        let images: Vec<Result<_>> = (0..cells.len)
            .filter(|&slot| ty.field().codec().is_image() && cells.is_valid(slot))
            .map(header)
            .collect();

        let tensors = column.tensors_mut();
        let pixels = images
            .iter()
            .flatten()
            .map(|(_, shape)| shape.iter().copied().fold(tensors.values.size, usize::saturating_mul));
        let expected = pixels
            .filter(|bytes| self.limits.check_image(*bytes as u64).is_ok())
            .sum::<usize>()
            .max(files.bytes.bytes().len());
        tensors.values.bytes = self.pool.take(tensors.values.dtype, expected);
        column.reserve_nulls(cells.len)?;

        let mut images = images.into_iter();
        for slot in 0..cells.len {
            if !cells.is_valid(slot) {
                column.push_null();
                continue;
            }
            let decoded = match images.next() {
                Some(image) => image.and_then(|(header, shape)| {
                    let pixels = &mut column.tensors_mut().values.bytes;
                    cell::decode_image_into(
                        files.string(slot),
                        &header,
                        &shape,
                        ty.field().is_upright(),
                        self.limits,
                        pixels,
                    )?;
                    column.tensors_mut().end_cell(&shape);
                    column.end_slot(true);
                    Ok(())
                }),
                None => cell::decode(ty, files.string(slot), &mut NamedAxes::default(), self.limits)
                    .and_then(|value| {
                        if let Some(Elements::Raw(bytes)) = value.view().map(|tensor| tensor.elements) {
                            column.tensors_mut().values.bytes.try_reserve(bytes.len())?;
                        }
                        column.push(&value);
                        Ok(())
                    }),
            };
            if let Err(error) = decoded {
                faults.push((slot, error.clone()));
                if !self.goes_on
                    && matches!(column.tensors().shapes, Shapes::Fixed { count, .. } if count > MOST_BLANKS)
                {
                    return Err(error);
                }
                column.push_null();
            }
        }
        Ok(column)
    }
}

fn has_turned(files: &Values) -> bool {
    (0..files.len()).any(|slot| image::header(files.string(slot)).is_ok_and(|header| header.orientation != 1))
}

/// Asks the rule book about the elements of each tensor that has more rules than its dtype and shape, and about each enum.
fn check_all_elements(schema: &Schema, columns: &[ColumnData], faults: &mut Faults) -> Result<()> {
    fn check(ty: Type<'_>, column: &ColumnData, faults: &mut Faults) -> Result<()> {
        match (ty.kind(), &column.body) {
            (Kind::Struct(schema), Body::Struct(columns)) => {
                check_all_elements(schema, columns, faults)?;
                for slot in (0..column.len).take_while(|_| ty.field().is_enum()) {
                    if let Value::Label(label) = columns[0].value(schema.fields()[0].ty(), slot)? {
                        let fault =
                            check_variant(schema, label, |field| !columns[field].is_valid(slot)).err();
                        faults.extend(fault.map(|error| (slot, error)));
                    }
                }
            }
            (Kind::List { item, .. }, Body::List { offsets, items }) => {
                let mut found = Faults::new();
                check(item, items, &mut found)?;
                lift_to_list(found, offsets, faults);
            }
            _ if !ty.field().needs_element_check() || ty.field().stays_encoded() => {}
            _ if ty.field().has_constraints() && meets_constraints(ty.field(), column) => {}
            _ => {
                for slot in 0..column.len {
                    let fault =
                        column.value(ty, slot)?.view().and_then(|tensor| check_elements(ty, tensor).err());
                    faults.extend(fault.map(|error| (slot, error)));
                }
            }
        }
        Ok(())
    }
    let mut fields = schema.fields().iter().zip(columns);
    fields.try_for_each(|(field, column)| {
        in_field(field.name(), faults, |faults| check(field.ty(), column, faults))
    })
}

/// Looks at whole runs of slots, and leaves out the zeros that stand in for nulls.
fn meets_constraints(field: &Field, column: &ColumnData) -> bool {
    let (tensors, mut end) = (column.tensors(), 0);
    let holds = |slots| first_refused(field, tensors.values.raw(tensors.elements(slots))).is_none();
    holds(0..column.len)
        || !column.valid.is_empty()
            && column.valid.chunk_by(bool::eq).all(|run| {
                end += run.len();
                !run[0] || holds(end - run.len()..end)
            })
}

fn has_named_axis(ty: Type<'_>) -> bool {
    match ty.kind() {
        Kind::List { len, item } => matches!(len, Axis::Named(_)) || has_named_axis(item),
        Kind::Tensor { shape, .. } => shape.iter().any(|axis| matches!(axis, Axis::Named(_))),
        _ => false,
    }
}

fn bind_axes<'s>(ty: Type<'s>, column: &ColumnData, slot: usize, named: &mut NamedAxes<'s>) -> Result<()> {
    match (ty.kind(), &column.body) {
        _ if !column.is_valid(slot) => Ok(()),
        (Kind::List { len, item }, Body::List { offsets, items }) => {
            let slots = offsets[slot]..offsets[slot + 1];
            if let Axis::Named(_) = len {
                check_list(ty, slots.len(), named)?;
            }
            let mut inside = slots.take_while(|_| has_named_axis(item)).enumerate();
            inside.try_for_each(|(index, slot)| bind_axes(item, items, slot, named).at_index(index))
        }
        (Kind::Tensor { .. }, Body::Tensors(files)) if ty.field().stays_encoded() => {
            check_image(ty, &image::header(files.values.string(slot))?, named).map(drop)
        }
        (Kind::Tensor { dtype, .. }, Body::Tensors(tensors)) => {
            check_tensor(ty, dtype, tensors.shape(slot), named)
        }
        _ => Ok(()),
    }
}
