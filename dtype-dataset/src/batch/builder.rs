//! A batch from rows, one at a time.

use std::sync::Arc;

use dtype_codec::__private::{decode_image, encode_cell};
use dtype_core::__private::{any_field, change_row};
use dtype_core::{Codec, Result, Rounding, Schema, Type, Value, json};

use super::Batch;
use crate::column::Table;

/// Checks each row, and copies it into columns. A row that is refused leaves no trace.
pub struct BatchBuilder<'s> {
    schema: &'s Schema,
    table: Table,
    has_codecs: bool,
}

impl<'s> BatchBuilder<'s> {
    /// For rows of `schema`.
    pub fn new(schema: &'s Schema) -> Self {
        let has_codecs = any_field(schema.fields(), &|field| field.codec() != Codec::Native);
        Self { schema, table: Table::new(schema), has_codecs }
    }

    /// Adds a row.
    pub fn push(&mut self, row: &Value<'_>) -> Result<()> {
        self.schema.check(row)?;
        if !self.has_codecs {
            self.table.push(row);
            return Ok(());
        }
        // An image field takes both files and pixels, but its column holds one of the two.
        let mut changed = row.borrowed();
        change_row(self.schema, &mut changed, &|ty, value| match value {
            Value::Encoded(image) if !ty.field().stays_encoded() => {
                let pixels = decode_image(ty, image.bytes(), &mut Default::default(), &Default::default())?;
                Ok(Some(pixels.into_owned()))
            }
            Value::Tensor(_) if ty.field().stays_encoded() => cell_of(ty, value).map(Some),
            _ => Ok(None),
        })?;
        self.table.push(&changed);
        self.table.keep_files(row);
        Ok(())
    }

    /// [`push`](Self::push), with the row's number in an error.
    pub(super) fn push_numbered(&mut self, row: &Value<'_>) -> Result<()> {
        self.push(row).map_err(|error| error.in_row(self.table.len as u64))
    }

    /// Adds what [`json::parse_row`] reads.
    pub fn push_json(&mut self, text: &str, rounding: Rounding) -> Result<()> {
        if !self.has_codecs && self.table.push_json(self.schema, text, rounding) {
            return Ok(());
        }
        self.push(&json::parse_row(self.schema, text, rounding)?)
    }

    /// Makes room for `rows` in all, if they are like those so far.
    pub fn expect(&mut self, rows: usize) {
        self.table.reserve(&self.table.leaf_bytes(), rows as f64 / self.table.len.max(1) as f64 - 1.0);
    }

    /// The rows so far.
    pub fn finish<T>(self) -> Batch<T> {
        Batch::whole(Arc::new(self.schema.clone()), self.table)
    }
}

/// The cell of an item whose field has a codec, as bytes.
pub(crate) fn cell_of(ty: Type<'_>, value: &Value<'_>) -> Result<Value<'static>> {
    let mut bytes = Vec::new();
    encode_cell(ty, value, &mut bytes)?;
    Ok(Value::Bytes(bytes.into()))
}
