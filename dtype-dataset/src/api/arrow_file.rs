//! Arrow's own files and streams, as a source of rows.

use std::collections::HashSet;
use std::fs::File;
use std::ops::Range;

use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};
use arrow_schema::DataType;
use dtype_codec::Limits;
use dtype_core::{Field, Locate, Result, Schema};

use super::batch::Batch;
use super::row::Dynamic;
use crate::interop::RangeIndex;
use crate::interop::ipc::Ipc;
use crate::scan;
use crate::schema::infer::common;

/// An Arrow file, also called Feather 2, or an Arrow stream. It yields its record batches.
pub struct ArrowFile {
    ipc: Ipc,
    index: Option<RangeIndex>,
    /// How many rows have been yielded.
    rows: u64,
}

/// The rows of one record batch.
#[derive(Clone, Debug)]
pub struct ArrowRows(RecordBatch);

impl ArrowFile {
    /// Reads the schema.
    ///
    /// # Errors
    /// Fails if it is damaged or past the limits.
    pub fn open(file: File, limits: Limits) -> Result<Self> {
        let ipc = Ipc::open(file.try_clone()?, limits)?;
        let rows = || {
            let (mut again, mut rows) = (Ipc::open(file, limits).ok()?, 0u64);
            while let Some(message) = again.next_message().ok()? {
                rows = rows.checked_add(message.rows.unwrap_or(0))?;
            }
            Some(rows)
        };
        let index =
            ipc.schema.metadata().get(RangeIndex::KEY).and_then(|note| RangeIndex::of(note.as_bytes(), rows));
        Ok(Self {
            index: index.filter(|index| ipc.schema.fields().find(&index.name).is_none()),
            ipc,
            rows: 0,
        })
    }

    /// The next `batch`, with the column of pandas' index if the file has one.
    fn with_index(&self, batch: RecordBatch) -> RecordBatch {
        let Some(index) = self.index.as_ref().filter(|_| batch.num_columns() > 0) else { return batch };
        let values =
            Int64Array::from_iter_values((0..batch.num_rows()).map(|row| index.at(self.rows + row as u64)));
        let (schema, mut columns, _) = batch.into_parts();
        let own = Arc::new(arrow_schema::Field::new(&index.name, DataType::Int64, false));
        let fields = Vec::from_iter(schema.fields().iter().cloned().chain([own]));
        columns.push(Arc::new(values));
        let schema = arrow_schema::Schema::new_with_metadata(fields, schema.metadata().clone());
        RecordBatch::try_new(Arc::new(schema), columns).expect("the new column fits its field and the others")
    }

    /// For each column, a field that holds all its values or why there is none; and the number of rows.
    ///
    /// # Errors
    /// Fails if the file is damaged.
    pub fn infer(mut self) -> Result<(Vec<Result<Field>>, u64)> {
        let (mut fields, mut seen, mut rows) = (None::<Vec<Result<Field>>>, HashSet::new(), 0u64);
        while let Some(message) = self.ipc.next_message()? {
            rows = rows.saturating_add(message.rows.unwrap_or(0));
            // Batches with nulls in the same arrays have the same fields.
            let is_new = message.rows.is_none_or(|rows| rows > 0 && seen.insert(message.nulls.clone()));
            if is_new && let Some(batch) = self.ipc.decode(&message)? {
                let own = scan::arrow::fields(&self.with_index(batch));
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
        ArrowRows(self.with_index(RecordBatch::new_empty(self.ipc.schema.clone())))
    }
}

impl Iterator for ArrowFile {
    type Item = Result<ArrowRows>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let decoded = self.ipc.next_message().transpose()?.and_then(|message| self.ipc.decode(&message));
            if let Some(batch) = decoded.transpose() {
                let batch = batch.map(|batch| ArrowRows(self.with_index(batch)));
                self.rows += batch.as_ref().map_or(0, |batch| batch.count() as u64);
                return Some(batch);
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
