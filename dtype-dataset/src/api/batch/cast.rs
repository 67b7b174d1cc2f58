//! Casts of columns and whole batches.

use std::ops::Range;
use std::sync::Arc;

use dtype_core::raw::cast_elements;
use dtype_core::{DType, Element, Error, Field, Kind, Preset, Result, Rounding, Schema, Type};

use super::Batch;
use super::column::{As, Column};
use super::owned::OwnedColumn;
use crate::api::row::Dynamic;
use crate::table::{Body, ColumnData, Shapes, SharedTable, Table, Tensors, Values, extend_offsets, lift};

impl<F, L> Column<'_, F, L> {
    /// A copy with elements of `E`. [`Rounding::Nearest`] allows rounding, but never overflow.
    ///
    /// # Errors
    /// Names the first row with a value that does not fit. Fails on strings and structs.
    pub fn cast<E: Element>(&self, rounding: Rounding) -> Result<OwnedColumn<As<F, E>, L>> {
        let field = self.ty.field();
        self.dtype().filter(|dtype| dtype.size().is_some()).ok_or_else(|| self.refusal("numbers"))?;
        let data = cast(self.ty, self.data, self.slots.clone(), &|_| Some((E::DTYPE, rounding)))
            .map_err(|fault| locate(fault, field))?;
        Ok(OwnedColumn::new(
            around(self.ty, Field::tensor(field.name(), E::DTYPE, field.shape().clone())),
            data,
            self.span,
        ))
    }
}

impl<T, L> Batch<T, L> {
    /// A copy with all tensors cast as `preset` says. Images and labels stay as they are.
    ///
    /// # Errors
    /// Names the first value that is out of range.
    pub fn cast(&self, preset: Preset) -> Result<Batch<Dynamic, L>> {
        let rule = |field: &Field| {
            field.dtype().filter(|_| !field.codec().is_image()).map(|dtype| preset.cast_for(dtype))
        };
        let columns = cast_fields(self.schema(), &self.shared.table.columns, self.rows.clone(), &rule)
            .map_err(|(row, error)| error.in_row(row as u64))?;
        let shared = SharedTable {
            schema: Arc::new(preset.cast_schema(self.schema())?),
            table: Table::from_columns(self.rows.len(), columns),
        };
        Ok(Batch::new(Arc::new(shared), 0..self.rows.len(), self.span))
    }
}

/// `item` in the lists and nulls of `ty`.
fn around(ty: Type<'_>, item: Field) -> Field {
    let field = match ty.kind() {
        Kind::List { len, item: inner } => around(inner, item).list(*len),
        _ => item,
    };
    if ty.is_nullable() { field.nullable() } else { field }
}

/// An error, and its slot counted from the first that was cast.
type Fault = (usize, Error);
type Rule<'r> = dyn Fn(&Field) -> Option<(DType, Rounding)> + 'r;

fn locate((row, error): Fault, field: &Field) -> Error {
    error.in_field(field.name()).in_row(row as u64)
}

fn cast_fields(
    schema: &Schema,
    columns: &[ColumnData],
    slots: Range<usize>,
    rule: &Rule<'_>,
) -> Result<Vec<ColumnData>, Fault> {
    let one = |(field, column): (&Field, &ColumnData)| {
        cast(field.ty(), column, slots.clone(), rule)
            .map_err(|(slot, error)| (slot, error.in_field(field.name())))
    };
    schema.fields().iter().zip(columns).map(one).collect()
}

fn cast(ty: Type<'_>, data: &ColumnData, slots: Range<usize>, rule: &Rule<'_>) -> Result<ColumnData, Fault> {
    let rebased = |offsets: &[usize]| {
        let mut rebased = vec![0];
        extend_offsets(&mut rebased, &offsets[slots.start..=slots.end]);
        rebased
    };
    let body = match (&data.body, ty.kind()) {
        (Body::Struct(columns), Kind::Struct(schema)) => {
            Body::Struct(cast_fields(schema, columns, slots.clone(), rule)?)
        }
        (Body::List { offsets: all, items }, Kind::List { item, .. }) => {
            let offsets = rebased(all);
            let items = cast(item, items, all[slots.start]..all[slots.end], rule)
                .map_err(|fault| lift(fault, &offsets))?;
            Body::List { offsets, items: Box::new(items) }
        }
        (Body::Tensors(tensors), _) => {
            let (source, elements) = (&tensors.values, tensors.elements(slots.clone()));
            let (dtype, rounding) = rule(ty.field()).unwrap_or((source.dtype, Rounding::Exact));
            let mut values = Values::new(dtype);
            if dtype == source.dtype {
                values.extend_from(source, elements);
            } else {
                cast_elements(source.dtype, dtype, rounding, source.raw(elements.clone()), &mut values.bytes)
                    .map_err(|(element, error)| {
                        let is_before =
                            |&slot: &usize| tensors.elements(slot..slot + 1).end <= elements.start + element;
                        (slots.clone().take_while(is_before).count(), error)
                    })?;
            }
            let shapes = match &tensors.shapes {
                Shapes::Varying { rank, sizes, offsets } => Shapes::Varying {
                    rank: *rank,
                    sizes: sizes[slots.start * rank..slots.end * rank].to_vec(),
                    offsets: rebased(offsets),
                },
                fixed => fixed.clone(),
            };
            let mut cast = Tensors { values, shapes, files: None };
            for (cell, slot) in
                slots.clone().enumerate().take_while(|_| dtype == source.dtype && tensors.files.is_some())
            {
                cast.set_file(cell, tensors.file(slot).unwrap_or_default());
            }
            Body::Tensors(cast)
        }
        _ => unreachable!("the column was made for this type"),
    };
    Ok(ColumnData { len: slots.len(), valid: data.valid.get(slots).unwrap_or_default().to_vec(), body })
}
