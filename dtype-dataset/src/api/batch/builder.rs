//! A batch from rows, one at a time.

use std::sync::Arc;

use dtype_codec::{Limits, cell, json};
use dtype_core::rules::NamedAxes;
use dtype_core::walk::{any_field, change_row};
use dtype_core::{Codec, Result, Rounding, Schema, Value};

use super::Batch;
use crate::api::row::Dynamic;
use crate::table::{Table, encoded_cell};

/// Checks each row, and copies it into columns. A row that is refused leaves no trace.
///
/// ```
/// use dtype::{BatchBuilder, Rounding, Schema};
///
/// let schema = Schema::from_json(r#"{"fields": [{"name": "id", "dtype": "uint8"}]}"#)?;
/// let mut builder = BatchBuilder::new(&schema);
/// builder.push(&schema.row([("id", 7u8.into())])?)?;
/// assert!(builder.push_json(r#"{"id": 256}"#, Rounding::Exact).is_err());
/// assert_eq!(builder.finish().len(), 1);
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Debug)]
pub struct BatchBuilder<'s> {
    schema: &'s Schema,
    table: Table,
    has_codecs: bool,
    limits: Limits,
}

impl<'s> BatchBuilder<'s> {
    /// For rows of `schema`.
    pub fn new(schema: &'s Schema) -> Self {
        let has_codecs = any_field(schema.fields(), &|field| field.codec() != Codec::Native);
        Self { schema, table: Table::new(schema), has_codecs, limits: Limits::default() }
    }

    /// Sets the limits for decoding the image files that are given for fields of pixels.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Adds a row.
    ///
    /// # Errors
    /// Fails if it does not fit the schema.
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
                let pixels = cell::decode_image(ty, image.bytes(), &mut NamedAxes::default(), &self.limits)?;
                Ok(Some(pixels.into_owned()))
            }
            Value::Tensor(_) if ty.field().stays_encoded() => encoded_cell(ty, value).map(Some),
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
    ///
    /// # Errors
    /// As that function.
    pub fn push_json(&mut self, text: &str, rounding: Rounding) -> Result<()> {
        if !self.has_codecs && self.table.push_json(self.schema, text, rounding) {
            return Ok(());
        }
        self.push(&json::parse_row(self.schema, text, rounding)?)
    }

    /// Tries to add a row from a text for each field: JSON, but text without its quotes, and nothing for a null.
    ///
    /// False if it does not fit, or the schema has codecs. [`push`](Self::push) is slower, and says why a row is bad.
    pub fn push_texts<'t>(&mut self, texts: impl IntoIterator<Item = &'t str>, rounding: Rounding) -> bool {
        !self.has_codecs && self.table.push_texts(self.schema, texts.into_iter(), rounding)
    }

    /// Makes room for `rows` in all, if they are like those so far.
    pub fn reserve(&mut self, rows: usize) {
        self.table.reserve(&self.table.leaf_bytes(), rows as f64 / self.table.len.max(1) as f64 - 1.0);
    }

    /// The rows so far.
    pub fn finish(self) -> Batch<Dynamic> {
        self.finish_as()
    }

    /// `T` has the schema.
    pub(super) fn finish_as<T>(self) -> Batch<T> {
        Batch::whole(Arc::new(self.schema.clone()), self.table)
    }
}
