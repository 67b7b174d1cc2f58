//! Arrow's files and streams, and the folders of Hugging Face's `save_to_disk`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dtype_dataset::ipc::{ArrowFile, ArrowRows};
use dtype_dataset::listing::several_splits;

use super::Extent;
use super::chunk::{CHUNK_BYTES, Chunk, Chunks, Origin, Visit, chunks_of, least_row_bytes, visit_columns};
use super::files::{Files, RowFile};
use super::format::{Columns, Found, Inference, RowSource};
use crate::{Batch, Dynamic, Limits, Locate, Result, Schema, err};

pub(super) struct Arrow {
    pub(super) files: Files,
    pub(super) limits: Limits,
    pub(super) inference: Inference,
}

/// The data files of a folder that `save_to_disk` wrote. Other Arrow files there are caches of `map` and `filter`.
pub(super) fn saved_files(folder: &Path, limits: &Limits) -> Result<Option<Files>> {
    let listed = |name: &str, key: &str| {
        let path = folder.join(name);
        limits.check_metadata("", path.metadata().ok()?.len()).ok()?;
        serde_json::from_slice::<serde_json::Value>(&std::fs::read(path).ok()?)
            .ok()?
            .get(key)?
            .as_array()
            .cloned()
    };
    let inside = |name: Option<&str>| Path::new(name?).file_name().map(PathBuf::from);
    if let Some(splits) = listed("dataset_dict.json", "splits") {
        return match &Vec::from_iter(splits.iter().filter_map(|split| inside(split.as_str())))[..] {
            [only] => saved_files(&folder.join(only), limits),
            splits => Err(several_splits(splits.iter().map(|split| split.display().to_string()))),
        };
    }
    let Some(entries) = listed("state.json", "_data_files") else { return Ok(None) };
    let file = |entry: &serde_json::Value| {
        let path = folder.join(
            inside(entry["filename"].as_str())
                .ok_or_else(|| err!(Format, "`state.json` lists a file without a name"))?,
        );
        Ok(RowFile::on_disk(&path, path.metadata().in_file(path.display())?.len()))
    };
    entries.iter().map(file).collect::<Result<_>>().map(|files| Some(Files(files)))
}

impl Arrow {
    fn open(&self, file: &RowFile) -> Result<ArrowFile> {
        ArrowFile::open(file.open()?, self.limits)
    }

    fn infer(&self) -> Result<Found> {
        let (mut columns, mut rows) = (Columns::default(), 0u64);
        for file in &self.files.0 {
            let (fields, own) =
                self.open(file).and_then(ArrowFile::infer).map_err(|error| file.locate(error))?;
            rows = rows.saturating_add(own);
            columns.add(fields, &file.path);
        }
        columns.finish(Some(rows))
    }
}

impl RowSource for Arrow {
    fn found(&self) -> Result<&Found> {
        self.inference.get(|| self.infer())
    }

    fn extent(&self) -> Extent {
        self.files.extent(self.found().ok().and_then(|found| found.rows))
    }

    fn chunks(&self, schema: Arc<Schema>, _: u64) -> Result<Chunks<'_>> {
        Ok(chunks_of(self.files.numbered(), move |(_, file)| {
            let (mut batches, schema, least) = (self.open(file)?, schema.clone(), least_row_bytes(&schema));
            let (mut batch, mut row_bytes, mut next, mut before) = (batches.no_rows(), least, 0, 0);
            Ok(move || {
                while next == batch.count() {
                    // Free this batch before the next is read.
                    (before, next, batch) = (before + batch.count() as u64, 0, batches.no_rows());
                    let Some(more) = batches.next().transpose()? else { return Ok(None) };
                    (row_bytes, batch) = (least.max(more.bytes() / more.count().max(1)), more);
                }
                let rows = next..batch.count().min(next + (4 * CHUNK_BYTES / row_bytes).max(1));
                next = rows.end;
                let (bytes, schema) = (rows.len() * row_bytes, schema.clone());
                Ok(Some(
                    Box::new(Rows { batch: batch.clone(), rows, before, bytes, schema, path: &file.path })
                        as _,
                ))
            })
        }))
    }

    fn image_file_fields(&self, _: &Schema) -> Result<Schema> {
        Ok(self.found()?.schema.clone())
    }

    fn has_column(&self, alone: &Schema) -> bool {
        let is_found = self
            .found()
            .is_ok_and(|found| alone.fields().iter().all(|field| found.schema.field(field.name()).is_some()));
        is_found
            && self
                .files
                .0
                .iter()
                .take(1)
                .all(|file| self.open(file).and_then(|file| file.no_rows().read(alone, 0..0)).is_ok())
    }
}

struct Rows<'s> {
    batch: ArrowRows,
    rows: Range<usize>,
    /// How many rows the file has before the batch.
    before: u64,
    bytes: usize,
    schema: Arc<Schema>,
    path: &'s Path,
}

impl Rows<'_> {
    fn origin(&self, row: usize) -> Origin<'_> {
        Origin::RowOfFile(self.path, self.before + row as u64)
    }
}

impl Chunk for Rows<'_> {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        visit_columns(
            self.rows.clone(),
            &|rows| self.batch.read(&self.schema, rows),
            &|row| self.origin(row),
            visit,
        )
    }

    fn to_batch(&self, schema: &Schema) -> Result<Batch<Dynamic>> {
        self.batch.read(schema, self.rows.clone()).map_err(|error| match error.row() {
            Some(row) => self.origin(self.rows.start + row as usize).locate(error),
            None => error.in_file(self.path.display()),
        })
    }
}
