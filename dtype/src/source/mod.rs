//! Rows from any format that dtype reads: Parquet, Arrow, arrays, image folders, WebDataset, JSON Lines and CSV.
//!
//! ```
//! use dtype::source::Source;
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("pose.npy");
//! dtype::npy::save(&path, &[0.5f32, 2.0])?;
//!
//! let (source, mut text) = (Source::open(&path)?, Vec::new());
//! source.write_json_lines(&source.schema()?, u64::MAX, &mut text)?;
//! assert_eq!(text, b"[0.5,2.0]\n");
//! # Ok::<(), dtype::Error>(())
//! ```

mod arrays;
mod arrow;
mod chunk;
mod csv;
mod detect;
mod files;
pub(crate) mod format;
mod image_folder;
mod image_labels;
mod image_tables;
pub(crate) mod images;
mod json_lines;
mod location;
mod names;
mod numpy;
mod open;
mod parquet;
mod partitioned;
mod print;
mod text;
mod webdataset;

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use dtype_codec::Limits;
use dtype_core::{Error, Result, Schema};
use dtype_dataset::exec::{Job, in_order};
use dtype_dataset::{Dataset, Statistics};

pub use self::chunk::{Chunk, Origin};
pub use self::detect::Format;
use self::format::RowSource;
pub use self::location::refuse_overlap;
pub use self::open::Options;
use self::parquet::Parquet;
pub use self::text::read_schema;

/// About how many bad files an error names at most.
pub(crate) const MOST_LISTED: usize = 10_000;

/// An opened file, folder or pipe of rows.
pub struct Source {
    pub(crate) rows: Box<dyn RowSource>,
    limits: Limits,
    skipped: Vec<Error>,
}

/// How much a source holds.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Extent {
    /// `None` if only reading tells.
    pub rows: Option<u64>,
    /// The number of files.
    pub files: u64,
    /// The size of all files.
    pub bytes: u64,
}

/// What long work on a source tells its caller.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'e> {
    /// A file is [left out](Source::skipped).
    Skipped(&'e Error),
    /// A pass over the rows has come this far.
    Progress {
        /// The rows so far, if the pass tells.
        done: Option<u64>,
        /// All rows, if the source tells.
        total: Option<u64>,
    },
}

impl Source {
    /// Opens a file, a folder, a glob, a URL of Parquet, or `-` for standard input.
    ///
    /// # Errors
    /// As [`Options::open`].
    pub fn open(location: impl AsRef<Path>) -> Result<Self> {
        Options::default().open(location)
    }

    pub(crate) fn of_dataset(dataset: Dataset, limits: Limits) -> Self {
        Self { rows: Box::new(Parquet::new(dataset, None)), limits, skipped: Vec::new() }
    }

    /// A schema that holds all rows. It lacks the [`unsupported`](Self::unsupported) columns.
    ///
    /// # Errors
    /// Fails if the files disagree. JSON Lines, CSV and WebDataset are read whole for this, once, and a bad row fails it.
    pub fn schema(&self) -> Result<Schema> {
        Ok(self.rows.found()?.schema.clone())
    }

    /// The schema of these columns in this order, or of all if none is named. A text that is not the name
    /// of a column may hold several between commas, and in Parquet `meta.robot` keeps only that field of its struct.
    /// The columns of an `.npy` are the fields of its elements.
    ///
    /// # Errors
    /// Fails on a column that is absent, unsupported or named twice.
    pub fn select(&self, columns: &[String]) -> Result<Schema> {
        self.rows.select(columns)
    }

    /// Why each column that no field can hold is left out.
    pub fn unsupported(&self) -> &[Error] {
        self.rows.found().map_or(&[], |found| &found.unsupported)
    }

    /// The files that [`Options::skip_other_files`] has left out.
    pub fn skipped(&self) -> &[Error] {
        &self.skipped
    }

    /// How much it holds.
    pub fn extent(&self) -> Extent {
        self.rows.extent()
    }

    /// Whether it is one nameless array, which its schema wraps in a field.
    pub fn is_lone_array(&self) -> bool {
        self.rows.is_lone_array()
    }

    /// The dataset, if it is Parquet.
    pub fn dataset(&self) -> Option<&Dataset> {
        self.rows.dataset()
    }

    /// Reads all rows as `schema` on all cores, and sums up each field.
    ///
    /// # Errors
    /// Fails at the first bad row.
    pub fn statistics(&self, schema: &Schema, mut tell: impl FnMut(Event<'_>)) -> Result<Statistics> {
        let (mut all, mut done, total) = (Statistics::new(schema), 0, self.extent().rows);
        let work = |chunk: Box<dyn Chunk + '_>| {
            let (batch, mut own) = (chunk.to_batch(schema)?, Statistics::new(schema));
            own.add(&batch).map(|()| (own, batch.len() as u64))
        };
        self.each_chunk(schema, u64::MAX, work, |summed: Result<_>| {
            let (own, rows) = summed?;
            done += rows;
            tell(Event::Progress { done: Some(done), total });
            all.merge(&own).map(ControlFlow::Continue)
        })?;
        Ok(all)
    }

    /// Reads the rows as `schema`, in chunks. `work` runs on each chunk on any core, and `consume` gets its
    /// results on this thread, in order, until it breaks. Reading may stop after `limit` rows.
    ///
    /// # Errors
    /// Ends at the first error of the source or of `consume`.
    pub fn each_chunk<'s, T: Send>(
        &'s self,
        schema: &'s Schema,
        limit: u64,
        work: impl Fn(Box<dyn Chunk + 's>) -> T + Sync,
        consume: impl FnMut(T) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let (chunks, work) = (self.rows.chunks(Arc::new(schema.clone()), limit)?, &work);
        let jobs = chunks.map(|chunk| Job {
            bytes: chunk.as_ref().map_or(0, |chunk| chunk.bytes()),
            run: Box::new(move || chunk.map(work)),
        });
        in_order(jobs, consume)
    }
}
