//! A Parquet dataset from any writer.

use std::path::{Path, PathBuf};

use dtype::{Batch, Dataset, Dynamic, Error, Limits, Result, Schema};

use super::chunk::{CHUNK_BYTES, Visit, bytes_of};
use super::{Chunk, Chunks, Extent, Format, Location, Origin, Source};

pub(crate) struct Parquet {
    pub(crate) path: PathBuf,
    pub(crate) dataset: Dataset,
}

impl Parquet {
    pub(super) fn open(path: &Path, limits: &Limits) -> Result<Self> {
        Ok(Self { path: path.into(), dataset: Dataset::open_with(path, limits)? })
    }

    /// For a local folder that does not open: why each of its damaged files does not, and the
    /// dataset of the others.
    pub(crate) fn salvage(path: &Path, limits: &Limits) -> (Vec<Error>, Option<Self>) {
        let (mut damage, mut sound) = (Vec::new(), Vec::new());
        let Ok(location) = Location::new(path) else { return (damage, None) };
        for entry in location.entries().unwrap_or_default() {
            let name = entry.path().strip_prefix(&location.root).unwrap_or(entry.path()).to_string_lossy();
            let is_hidden = name.split('/').any(|part| part.starts_with('_') && !part.contains('='));
            if entry.file_type().is_file()
                && !is_hidden
                && Format::of_name(entry.path()) == Some(Format::Parquet)
            {
                match Dataset::open_with(entry.path(), limits) {
                    Ok(_) => sound.push(globset::escape(&name).replace(',', "[,]")),
                    Err(error) => damage.push(error),
                }
            }
        }
        // A glob keeps the folder's partition columns and its Petastorm schema.
        let others = location.root.join(format!("{{{}}}", sound.join(",")));
        let others =
            (!damage.is_empty() && !sound.is_empty()).then(|| Dataset::open_with(others, limits).ok());
        (damage, others.flatten().map(|dataset| Self { path: path.into(), dataset }))
    }
}

impl Source for Parquet {
    fn schema(&self) -> Result<Schema> {
        Ok(self.dataset.schema().clone())
    }

    fn extent(&self) -> Extent {
        let (rows, files) = (Some(self.dataset.len() as u64), self.dataset.files());
        Extent { rows, files: files.len() as u64, bytes: files.map(|(_, size)| size).sum() }
    }

    /// The reader sizes its own reads and cuts batches from them for free. So the batches are
    /// small, and a chunk gathers them by what their rows turn out to hold.
    fn chunks<'s>(&'s self, schema: &'s Schema, limit: u64) -> Result<Chunks<'s>> {
        let stored_row_bytes = self.extent().bytes / self.dataset.len().max(1) as u64;
        let size = ((16 << 10) / stored_row_bytes.max(1)).min(limit).clamp(1, 64);
        let mut batches = self.dataset.read_with(schema)?.batches(size as usize).peekable();
        let mut next_row = 0;
        Ok(Box::new(std::iter::from_fn(move || {
            let mut chunk = Batches { batches: Vec::new(), bytes: 0, path: &self.path, first: next_row };
            while chunk.bytes < CHUNK_BYTES && next_row < limit {
                // An error waits until the rows before it have been handed out.
                match batches.next_if(|batch| batch.is_ok() || chunk.batches.is_empty()) {
                    Some(Ok(batch)) => {
                        chunk.bytes += batch.len() * batch.value(0).as_ref().map_or(8, bytes_of);
                        next_row += batch.len() as u64;
                        chunk.batches.push(batch);
                    }
                    Some(Err(error)) => return Some(Err(error)),
                    None => break,
                }
            }
            (!chunk.batches.is_empty()).then(|| Ok(Box::new(chunk) as _))
        })))
    }

    fn unsupported(&self) -> &[Error] {
        self.dataset.unsupported()
    }

    fn stored_form(&self, _: &Schema) -> Result<Schema> {
        self.schema()
    }

    fn as_parquet(&self) -> Option<&Parquet> {
        Some(self)
    }
}

struct Batches<'s> {
    batches: Vec<Batch<Dynamic>>,
    bytes: usize,
    path: &'s Path,
    /// The number of the first row in the dataset.
    first: u64,
}

impl Chunk for Batches<'_> {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        let rows = self.batches.iter().flat_map(|batch| (0..batch.len()).map(|index| batch.value(index)));
        rows.zip(self.first..).try_for_each(|(row, number)| visit(row, Origin::Row(self.path, number)))
    }

    fn batches(&self, _: &Schema) -> Result<Vec<Batch<Dynamic>>> {
        Ok(self.batches.clone())
    }
}
