//! Arrow's own files and streams, as a source of rows.

use std::collections::HashSet;
use std::fs::File;
use std::ops::Range;

use arrow_array::RecordBatch;
use dtype_codec::Limits;
use dtype_core::{Field, Locate, Result, Schema};

use super::batch::Batch;
use super::row::Dynamic;
use crate::interop::ipc::Ipc;
use crate::scan;
use crate::schema::infer::common;

/// An Arrow file, also called Feather 2, or an Arrow stream. It yields its record batches.
pub struct ArrowFile(Ipc);

/// The rows of one record batch.
#[derive(Clone, Debug)]
pub struct ArrowRows(RecordBatch);

impl ArrowFile {
    /// Reads the schema.
    ///
    /// # Errors
    /// Fails if it is damaged or past the limits.
    pub fn open(file: File, limits: Limits) -> Result<Self> {
        Ipc::open(file, limits).map(Self)
    }

    /// For each column, a field that holds all its values or why there is none; and the number of rows.
    ///
    /// # Errors
    /// Fails if the file is damaged.
    pub fn infer(mut self) -> Result<(Vec<Result<Field>>, u64)> {
        let (mut fields, mut seen, mut rows) = (None::<Vec<Result<Field>>>, HashSet::new(), 0u64);
        while let Some(message) = self.0.next_message()? {
            rows = rows.saturating_add(message.rows.unwrap_or(0));
            // Batches with nulls in the same arrays have the same fields.
            let is_new = message.rows.is_none_or(|rows| rows > 0 && seen.insert(message.nulls.clone()));
            if is_new && let Some(batch) = self.0.decode(&message)? {
                let own = scan::arrow::fields(&batch);
                let join = |(known, new): (Result<Field>, Result<Field>)| {
                    known.and_then(|known| common(&known, &new?).in_field(known.name()))
                };
                fields = Some(match fields {
                    Some(known) => known.into_iter().zip(own).map(join).collect(),
                    None => own,
                });
            }
        }
        Ok((fields.unwrap_or_else(|| scan::arrow::fields(&self.no_rows().0)), rows))
    }

    /// A batch with the columns of the file.
    pub fn no_rows(&self) -> ArrowRows {
        ArrowRows(RecordBatch::new_empty(self.0.schema.clone()))
    }
}

impl Iterator for ArrowFile {
    type Item = Result<ArrowRows>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let decoded = self.0.next_message().transpose()?.and_then(|message| self.0.decode(&message));
            if let Some(batch) = decoded.transpose() {
                return Some(batch.map(ArrowRows));
            }
        }
    }
}

impl ArrowRows {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.0.num_rows()
    }

    /// About how much memory they take.
    pub fn bytes(&self) -> usize {
        self.0.columns().iter().map(|column| column.to_data().get_slice_memory_size().unwrap_or(0)).sum()
    }

    /// Some of the rows as `schema`.
    ///
    /// # Errors
    /// As [`Batch::from_arrow_with`].
    pub fn read(&self, schema: &Schema, rows: Range<usize>) -> Result<Batch<Dynamic>> {
        Batch::from_arrow_with(schema, &self.0.slice(rows.start, rows.len()))
    }
}
