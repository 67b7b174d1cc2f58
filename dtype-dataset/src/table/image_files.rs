//! The image files beside decoded pixels, so that a copied JPEG is not encoded a second time.

use dtype_core::rules::{NamedAxes, check_encoded};
use dtype_core::{Kind, Schema, Type, Value};

use super::column::{Body, ColumnData};
use super::rows::Table;

impl Table {
    /// In `row`, which is the one at `index`, puts each file that its field can hold in place of its pixels.
    pub(crate) fn restore_files<'t>(&'t self, schema: &Schema, index: usize, row: &mut Value<'t>) {
        restore_all(&self.columns, schema, index, row);
    }

    /// Keeps the files in `row`, whose decoded form is the last row.
    pub(crate) fn keep_files(&mut self, row: &Value<'_>) {
        if let Value::Struct(values) = row {
            self.columns
                .iter_mut()
                .zip(values)
                .for_each(|(column, value)| keep(column, column.len - 1, value));
        }
    }
}

fn restore_all<'t>(columns: &'t [ColumnData], schema: &Schema, slot: usize, row: &mut Value<'t>) {
    let Value::Struct(values) = row else { return };
    for ((column, field), value) in columns.iter().zip(schema.fields()).zip(values) {
        restore(column, field.ty(), slot, value);
    }
}

fn restore<'t>(column: &'t ColumnData, ty: Type<'_>, slot: usize, value: &mut Value<'t>) {
    match (&column.body, ty.kind(), &mut *value) {
        (Body::Struct(columns), Kind::Struct(schema), _) => restore_all(columns, schema, slot, value),
        (Body::List { offsets, items }, Kind::List { item, .. }, Value::List(values)) => {
            values
                .iter_mut()
                .zip(offsets[slot]..)
                .for_each(|(value, slot)| restore(items, item, slot, value));
        }
        (Body::Tensors(tensors), _, Value::Tensor(_))
            if let Some(Ok(image)) = tensors.file(slot).map(dtype_codec::image::open)
                && check_encoded(ty, image.header(), &mut NamedAxes::default()).is_ok() =>
        {
            *value = image.into();
        }
        _ => {}
    }
}

fn keep(column: &mut ColumnData, slot: usize, value: &Value<'_>) {
    match (&mut column.body, value) {
        (Body::Struct(columns), Value::Struct(values)) => {
            columns.iter_mut().zip(values).for_each(|(column, value)| keep(column, slot, value));
        }
        (Body::List { offsets, items }, Value::List(values)) => {
            values.iter().zip(offsets[slot]..).for_each(|(value, slot)| keep(items, slot, value));
        }
        (Body::Tensors(pixels), Value::Encoded(image)) if pixels.rank() > 0 => {
            pixels.set_file(slot, image.bytes())
        }
        _ => {}
    }
}
