//! Copies of columns with other element types.

use std::ops::Range;

use dtype_core::raw::cast_elements;
use dtype_core::{DType, Error, Field, Kind, Preset, Result, Rounding, Schema, Type};

use super::{Body, ColumnData, Shapes, Tensors, Values, extend_offsets, lift};

pub(crate) fn preset_rule(preset: Preset) -> impl Fn(&Field) -> Option<(DType, Rounding)> {
    move |field| field.dtype().filter(|_| !field.codec().is_image()).map(|dtype| preset.cast_for(dtype))
}

/// An error, and its slot counted from the first that was cast.
pub(crate) type Fault = (usize, Error);
pub(crate) type Rule<'r> = dyn Fn(&Field) -> Option<(DType, Rounding)> + 'r;

pub(crate) fn cast_fields(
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

pub(crate) fn cast(
    ty: Type<'_>,
    data: &ColumnData,
    slots: Range<usize>,
    rule: &Rule<'_>,
) -> Result<ColumnData, Fault> {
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
