//! A Parquet dataset from any writer.

use std::sync::Arc;

use dtype_dataset::paths;

use super::Extent;
use super::chunk::{CHUNK_BYTES, Chunk, Chunks, Origin, Visit, bytes_of};
use super::format::{Found, RowSource, column_names, selected};
use crate::{Batch, Dataset, Dynamic, Reader, Result, Schema};

pub(crate) struct Parquet {
    dataset: Dataset,
    condition: Option<String>,
    found: Found,
}

impl Parquet {
    pub(super) fn new(dataset: Dataset, condition: Option<String>) -> Self {
        let found =
            Found { schema: dataset.schema().clone(), unsupported: dataset.unsupported().into(), rows: None };
        Self { dataset, condition, found }
    }
}

impl RowSource for Parquet {
    fn found(&self) -> Result<&Found> {
        Ok(&self.found)
    }

    fn extent(&self) -> Extent {
        let (rows, files) =
            (self.condition.is_none().then(|| self.dataset.len() as u64), self.dataset.files());
        Extent { rows, files: files.len() as u64, bytes: files.map(|(_, size)| size).sum() }
    }

    fn chunks(&self, schema: Arc<Schema>, limit: u64) -> Result<Chunks<'_>> {
        /// The first row may be far smaller than the others.
        const MOST_ROWS: usize = 2048;
        let all = self.dataset.read_with(&schema)?;
        let chosen = self.condition.as_ref().map(|condition| all.query(condition)).transpose()?;
        let mut runs = chosen.as_ref().unwrap_or(&all).scan(limit.try_into().unwrap_or(usize::MAX));
        let (mut rest, mut first) = (None::<Batch<Dynamic>>, 0);
        Ok(Box::new(std::iter::from_fn(move || {
            let has_rows = |run: &Result<Batch<Dynamic>>| !run.as_ref().is_ok_and(Batch::is_empty);
            Some(rest.take().map(Ok).into_iter().chain(&mut runs).find(has_rows)?.map(|run| {
                let row_bytes = run.value(0).as_ref().map_or(8, bytes_of);
                let len = (CHUNK_BYTES / row_bytes).clamp(1, MOST_ROWS).min(run.len());
                let rows = Rows {
                    batch: run.slice(..len),
                    bytes: len * row_bytes,
                    dataset: &self.dataset,
                    chosen: chosen.clone(),
                    first,
                };
                (rest, first) = (Some(run.slice(len..)), first + len);
                Box::new(rows) as _
            }))
        })))
    }

    fn image_file_fields(&self, _: &Schema) -> Result<Schema> {
        Ok(self.found.schema.clone())
    }

    fn has_column(&self, alone: &Schema) -> bool {
        alone.fields().iter().all(|field| self.found.schema.field(field.name()).is_some())
            && self.dataset.read_with(alone).is_ok()
    }

    fn select(&self, columns: &[String]) -> Result<Schema> {
        let schema = self.dataset.schema();
        let names = column_names(columns, |name| paths::find(schema, name).is_some());
        // `selected` words the errors, with the option's name.
        match self.dataset.select(names) {
            Ok(chosen) if !columns.is_empty() => Ok(chosen),
            _ => selected(schema, &self.found.unsupported, columns),
        }
    }

    fn dataset(&self) -> Option<&Dataset> {
        Some(&self.dataset)
    }
}

struct Rows<'s> {
    batch: Batch<Dynamic>,
    bytes: usize,
    dataset: &'s Dataset,
    /// The rows that meet the condition, if there is one.
    chosen: Option<Reader<Dynamic>>,
    /// How many rows were read before these.
    first: usize,
}

impl Chunk for Rows<'_> {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        (0..self.batch.len()).try_for_each(|index| {
            let row = self.chosen.as_ref().and_then(|chosen| chosen.row_number(self.first + index));
            visit(self.batch.value(index), Origin::Row(self.dataset, row.unwrap_or(self.first + index)))
        })
    }

    fn as_batch(&self) -> Option<&Batch<Dynamic>> {
        Some(&self.batch)
    }
}
