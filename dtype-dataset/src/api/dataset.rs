//! An opened dataset: its files, row groups and schema, from the footers alone.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use dtype_codec::Limits;
use dtype_core::{Error, Locate, Result, Schema, UnischemaOwned, err};

use super::read_options::ReadOptions;
use super::reader::Reader;
use super::row::Dynamic;
use crate::catalog::{Catalog, Notes};
use crate::order::Snapshot;
use crate::schema::paths;

/// A Parquet file or a folder of them, written by dtype, Petastorm, Hugging Face or anything else.
///
/// It is a snapshot: rows that are committed later are not part of it. Cloning it is cheap.
///
/// ```
/// use dtype::{Dataset, Writer};
/// use dtype::Unischema;
///
/// #[derive(Unischema, Debug, PartialEq)]
/// struct Point { id: i64, at: [f32; 2] }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("points");
/// Writer::<Point>::create(&path)?.write_all((0..100).map(|id| Point { id, at: [0.5, 1.5] }))?;
///
/// let points = Dataset::open(&path)?.read::<Point>()?;
/// assert_eq!(points.get(7)?.id, 7);
/// for batch in points.shuffle(1).batches(25) {
///     assert_eq!(batch?.column(Point::FIELDS.at).stacked()?.dim(), (25, 2));
/// }
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Clone)]
pub struct Dataset(pub(crate) Arc<Catalog>);

impl Dataset {
    /// Reads the footers at a path, a URL or a glob such as `repo/data/train-*`.
    ///
    /// Names that begin with `.` or `_` are ignored, and folders called `name=value` become columns.
    ///
    /// # Errors
    /// Fails if there is no Parquet file, if one is damaged, cut or of a newer format, or if the
    /// files belong to several tables or splits. Fails also if a file is missing, doubled or from
    /// another dataset; [`ReadOptions::allow_gaps`] allows the first.
    pub fn open(location: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(location, &Limits::default())
    }

    /// [`open`](Self::open), with other limits for this and all later reads.
    ///
    /// # Errors
    /// As [`open`](Self::open).
    pub fn open_with(location: impl AsRef<Path>, limits: &Limits) -> Result<Self> {
        ReadOptions::new().limits(*limits).open(location)
    }

    /// The schema that was stored, or one that can hold every value in another tool's files.
    /// It lacks the [`unsupported`](Self::unsupported) columns.
    pub fn schema(&self) -> &Schema {
        &self.0.columns.schema
    }

    /// [`schema`](Self::schema) before it guesses `int32` for items that are null throughout. Those are
    /// labels with no names here, which [go into](crate::compare::check) any field.
    pub fn found_schema(&self) -> &Schema {
        &self.0.columns.found
    }

    /// Tells `error` the file that holds `row` of the dataset, and the row within that file.
    #[must_use]
    pub fn locate(&self, error: Error, row: usize) -> Error {
        if row < self.len() { self.0.locate(error, row as u64) } else { error }
    }

    /// Why each column that is not in the [`schema`](Self::schema) cannot be read. Such a column
    /// blocks only a read that asks for it.
    pub fn unsupported(&self) -> &[Error] {
        &self.0.columns.unsupported
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.0.rows() as usize
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The path or URL of each data file with its size in bytes, in the order of their rows.
    pub fn files(&self) -> impl ExactSizeIterator<Item = (String, u64)> {
        self.0.files.iter().map(|file| (self.0.describe(file), file.entry.size))
    }

    /// The user's own notes on it and on its fields.
    pub fn notes(&self) -> Notes {
        self.0.first_record().and_then(|record| record.notes.as_deref()).cloned().unwrap_or_default()
    }

    /// Names the files that it has.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(&self.0.identities())
    }

    /// The dataset as it was at `snapshot`, without the files that were added since.
    ///
    /// # Errors
    /// Fails if one of those files has changed or is gone.
    pub fn at(&self, snapshot: &Snapshot) -> Result<Self> {
        let changed = || err!(Missing, "the dataset has been replaced or changed since it was first opened");
        let files =
            snapshot.find(&self.0.identities()).ok_or_else(changed).in_file(self.0.store.describe(""))?;
        Ok(Self(Arc::new(self.0.only(&files)?)))
    }

    /// A reader of `T`'s fields, matched by name. Other columns are never fetched.
    ///
    /// # Errors
    /// Lists every mismatch between `T` and the files that the footers show. What only the values
    /// can show, such as a null or a size, fails at its row.
    pub fn read<T: UnischemaOwned + Send + 'static>(&self) -> Result<Reader<T>> {
        Reader::new(&self.0, T::SCHEMA)
    }

    /// [`read`](Self::read) with a schema from run time.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn read_with(&self, schema: &Schema) -> Result<Reader<Dynamic>> {
        Reader::new(&self.0, schema)
    }

    /// A reader of every column, with the dataset's own [`schema`](Self::schema).
    ///
    /// # Errors
    /// Fails if some column is [`unsupported`](Self::unsupported).
    pub fn read_all(&self) -> Result<Reader<Dynamic>> {
        Error::all(self.unsupported().iter().cloned())?;
        self.read_with(self.schema())
    }

    /// The schema of the named columns alone, in the order given. `meta.robot` keeps only that field of its struct.
    ///
    /// # Errors
    /// Fails on a column that is absent or [`unsupported`](Self::unsupported).
    pub fn select(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Schema> {
        let names = Vec::from_iter(names);
        if let Some(found) =
            names.iter().map(|name| paths::find(self.schema(), name.as_ref())).collect::<Option<Vec<_>>>()
            && found.iter().any(|path| path.len() > 1)
        {
            return paths::select(self.schema().name(), &Vec::from_iter(found.iter().map(Vec::as_slice)));
        }
        let fields = names.iter().map(|name| self.0.columns.require(name.as_ref()).cloned());
        Schema::new(self.schema().name(), fields.collect::<Result<Vec<_>>>()?)
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let location = self.0.store.describe("");
        write!(f, "Dataset({location:?}, {} rows in {} files)", self.len(), self.0.files.len())
    }
}
