//! A Parquet dataset from any writer.

use super::Extent;
use super::chunk::{CHUNK_BYTES, Chunk, Chunks, Origin, Visit, bytes_of};
use super::format::RowSource;
use crate::{Batch, Dataset, Dynamic, Error, Result, Schema};

pub(crate) struct Parquet {
    pub(crate) dataset: Dataset,
}

impl RowSource for Parquet {
    fn schema(&self) -> Result<Schema> {
        Ok(self.dataset.schema().clone())
    }

    fn extent(&self) -> Extent {
        let (rows, files) = (Some(self.dataset.len() as u64), self.dataset.files());
        Extent { rows, files: files.len() as u64, bytes: files.map(|(_, size)| size).sum() }
    }

    fn chunks<'s>(&'s self, schema: &'s Schema, limit: u64) -> Result<Chunks<'s>> {
        /// The first row may be far smaller than the others.
        const MOST_ROWS: usize = 2048;
        let mut runs = self.dataset.read_with(schema)?.scan(limit.try_into().unwrap_or(usize::MAX));
        let (mut rest, mut first) = (None::<Batch<Dynamic>>, 0);
        Ok(Box::new(std::iter::from_fn(move || {
            let has_rows = |run: &Result<Batch<Dynamic>>| !run.as_ref().is_ok_and(Batch::is_empty);
            Some(rest.take().map(Ok).into_iter().chain(&mut runs).find(has_rows)?.map(|run| {
                let row_bytes = run.value(0).as_ref().map_or(8, bytes_of);
                let len = (CHUNK_BYTES / row_bytes).clamp(1, MOST_ROWS).min(run.len());
                let rows =
                    Rows { batch: run.slice(..len), bytes: len * row_bytes, dataset: &self.dataset, first };
                (rest, first) = (Some(run.slice(len..)), first + len);
                Box::new(rows) as _
            }))
        })))
    }

    fn unsupported(&self) -> &[Error] {
        self.dataset.unsupported()
    }

    fn stored_form(&self, _: &Schema) -> Result<Schema> {
        self.schema()
    }

    fn dataset(&self) -> Option<&Dataset> {
        Some(&self.dataset)
    }
}

struct Rows<'s> {
    batch: Batch<Dynamic>,
    bytes: usize,
    dataset: &'s Dataset,
    /// The number of the first row in the dataset.
    first: usize,
}

impl Chunk for Rows<'_> {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        (0..self.batch.len()).try_for_each(|index| {
            visit(self.batch.value(index), Origin::Row(self.dataset, self.first + index))
        })
    }

    fn as_batch(&self) -> Option<&Batch<Dynamic>> {
        Some(&self.batch)
    }
}
