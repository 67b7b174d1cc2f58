//! The writer that users hold.

use std::borrow::Borrow;
use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

use dtype_core::{Result, Schema, Unischema, Value};

use super::batch::Batch;
use super::row::Dynamic;
use crate::table::{ColumnValues, GivenColumns};
use crate::write::{Mode, Session, WriteOptions};

/// Writes rows of `T` to a dataset. No reader sees them before a commit.
///
/// A commit adds one Parquet file, whole or not at all, and is on disk when it returns. Several
/// processes may append at once. [`WriteOptions`] has compression and Petastorm's layout.
///
/// A writer that is dropped commits nothing, and says on stderr how many rows that cost.
///
/// ```
/// use dtype::{Dataset, Writer};
/// use dtype::Unischema;
///
/// #[derive(Unischema)]
/// struct Text { #[unischema(shape = [3])] tokens: Vec<i32> }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("texts");
/// let mut writer = Writer::<Text>::create(&path)?;
/// writer.write(&Text { tokens: vec![5, 6, 7] })?;
/// assert!(writer.write(&Text { tokens: vec![5] }).is_err());
/// writer.finish()?;
/// assert_eq!(Dataset::open(&path)?.len(), 1);
/// # Ok::<(), dtype::Error>(())
/// ```
#[must_use = "rows are lost unless `finish` is called"]
pub struct Writer<T> {
    session: Session,
    row: PhantomData<fn(&T)>,
}

impl<T: Unischema> Writer<T> {
    /// Starts a new dataset at a path or URL.
    ///
    /// # Errors
    /// Fails if the folder holds anything.
    pub fn create(location: impl AsRef<Path>) -> Result<Self> {
        WriteOptions::new().open(location, Mode::Create)
    }

    /// Adds to the dataset at a path or URL, or starts one.
    ///
    /// # Errors
    /// Fails if a file there is damaged or in another tool's layout, or if the stored schema is not
    /// `T`'s. Fields and labels may come in another order, but a new one is refused.
    pub fn append(location: impl AsRef<Path>) -> Result<Self> {
        WriteOptions::new().open(location, Mode::Append)
    }

    /// Writes a dataset that takes the place of the one at a path, in one step at the first commit.
    ///
    /// # Errors
    /// Fails if the folder holds anything but a dataset, and on an object store. The commit fails if
    /// another writer has added a file in the meantime.
    pub fn replace(location: impl AsRef<Path>) -> Result<Self> {
        WriteOptions::new().open(location, Mode::Replace)
    }

    /// Checks a row and takes a copy. It is a `T`, with any lifetimes.
    ///
    /// # Errors
    /// A row that does not fit is refused, and the writer stays usable. After a failure to write,
    /// the rows since the last commit are lost and every later call fails.
    #[inline]
    pub fn write<R: Unischema<Family = T::Family>>(&mut self, row: &R) -> Result<()> {
        self.session.write_typed(row)
    }

    /// Writes all `rows` and [`finish`](Self::finish)es.
    ///
    /// # Errors
    /// Stops at the first row that does not fit, and then commits nothing.
    pub fn write_all(mut self, rows: impl IntoIterator<Item = impl Borrow<T>>) -> Result<()> {
        let written = rows.into_iter().try_for_each(|row| self.write::<T>(row.borrow()));
        self.finish_if(written)
    }
}

impl Writer<Dynamic> {
    /// [`create`](Writer::create) with a schema from run time.
    ///
    /// # Errors
    /// As [`create`](Writer::create).
    pub fn create_with(location: impl AsRef<Path>, schema: &Schema) -> Result<Self> {
        WriteOptions::new().open_with(location, Mode::Create, schema)
    }

    /// [`append`](Writer::append) with a schema from run time.
    ///
    /// # Errors
    /// As [`append`](Writer::append).
    pub fn append_with(location: impl AsRef<Path>, schema: &Schema) -> Result<Self> {
        WriteOptions::new().open_with(location, Mode::Append, schema)
    }

    /// [`replace`](Writer::replace) with a schema from run time.
    ///
    /// # Errors
    /// As [`replace`](Writer::replace).
    pub fn replace_with(location: impl AsRef<Path>, schema: &Schema) -> Result<Self> {
        WriteOptions::new().open_with(location, Mode::Replace, schema)
    }

    /// Checks a row and takes a copy.
    ///
    /// # Errors
    /// A row that does not fit is refused, and the writer stays usable.
    pub fn write(&mut self, row: &Value<'_>) -> Result<()> {
        self.session.write(row)
    }

    /// Writes all `rows` and [`finish`](Self::finish)es.
    ///
    /// # Errors
    /// Stops at the first row that does not fit, and then commits nothing.
    pub fn write_all<'a>(mut self, rows: impl IntoIterator<Item = impl Borrow<Value<'a>>>) -> Result<()> {
        let written = rows.into_iter().try_for_each(|row| self.write(row.borrow()));
        self.finish_if(written)
    }
}

impl<T> Writer<T> {
    fn new(session: Session) -> Self {
        Self { session, row: PhantomData }
    }

    /// The schema that rows are checked against.
    pub fn schema(&self) -> &Schema {
        &self.session.schema
    }

    /// Takes a copy of all rows of a batch. Images that were read from files keep those files' bytes.
    ///
    /// # Errors
    /// Fails if the batch has another schema, and as `write`.
    pub fn write_batch<L>(&mut self, batch: &Batch<T, L>) -> Result<()> {
        let (table, rows) = batch.parts();
        self.session.write_table(batch.schema(), table, rows)
    }

    /// Checks whole columns, one for each field in order, and takes a copy.
    ///
    /// ```
    /// use dtype::{ColumnValues, Tensor, Writer, ndarray::array};
    ///
    /// #[derive(dtype::Unischema)]
    /// struct Point { id: i64, at: [f32; 2] }
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let (ids, places) = (array![7i64, 8], array![[0.5f32, 1.5], [2.5, 3.5]]);
    /// let columns = [Tensor::from_view(ids.view()), Tensor::from_view(places.view())];
    /// let mut writer = Writer::<Point>::create(&folder)?;
    /// writer.write_columns(columns.map(ColumnValues::Stacked))?;
    /// writer.finish()?;
    /// # assert_eq!(dtype::Dataset::open(&folder)?.len(), 2);
    /// # Ok::<(), dtype::Error>(())
    /// ```
    ///
    /// # Errors
    /// Names a row, among those given, that does not fit. None is taken then, and the writer stays usable.
    pub fn write_columns<'a>(&mut self, columns: impl IntoIterator<Item = ColumnValues<'a>>) -> Result<()> {
        let schema = self.schema().clone();
        self.session.write_columns(&GivenColumns::new(&schema, columns.into_iter().collect())?)
    }

    /// Publishes the rows so far as one file, and goes on.
    ///
    /// # Errors
    /// The kind [`NotDurable`](dtype_core::ErrorKind::NotDurable) says that the rows are in the dataset, and
    /// [`Unconfirmed`](dtype_core::ErrorKind::Unconfirmed) that they may be. After any other, the dataset is as it was,
    /// and the rows since the last commit are lost.
    ///
    /// A replacement's first commit is refused while the old dataset is open, and the writer then keeps its rows.
    pub fn commit(&mut self) -> Result<()> {
        self.session.commit(false, None).map(drop)
    }

    /// [`commit`](Self::commit), unless the dataset has a commit with this `key`. Then the rows are dropped
    /// and the result is false. So a task that is run again, after any failure, adds its rows once.
    ///
    /// ```
    /// # #[derive(dtype::Unischema)]
    /// # struct Point { id: i64 }
    /// # let folder = tempfile::tempdir()?;
    /// for is_first in [true, false] {
    ///     let mut writer = dtype::Writer::<Point>::append(&folder)?;
    ///     writer.write(&Point { id: 7 })?;
    ///     assert_eq!(writer.commit_once("episode-7")?, is_first);
    /// }
    /// assert_eq!(dtype::Dataset::open(&folder)?.len(), 1);
    /// # Ok::<(), dtype::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`commit`](Self::commit). Fails also unless the writer appends, and the key has 1 to 1,024 bytes.
    pub fn commit_once(&mut self, key: &str) -> Result<bool> {
        self.session.commit(false, Some(key))
    }

    /// Commits, and ends the writer. A new dataset with no rows is still written, with its schema.
    ///
    /// # Errors
    /// As [`commit`](Self::commit).
    pub fn finish(self) -> Result<()> {
        self.finish_if(Ok(()))
    }

    fn finish_if(mut self, written: Result<()>) -> Result<()> {
        let finished = written.and_then(|()| self.session.commit(true, None).map(drop));
        self.abort();
        finished
    }

    /// Discards the rows since the last commit, quietly.
    pub fn abort(mut self) {
        self.session.uncommitted = 0;
    }
}

impl WriteOptions {
    /// Opens a writer of `T` at a path or URL.
    ///
    /// # Errors
    /// As [`Writer::create`], [`Writer::append`] or [`Writer::replace`].
    pub fn open<T: Unischema>(&self, location: impl AsRef<Path>, mode: Mode) -> Result<Writer<T>> {
        Session::open(location.as_ref(), T::SCHEMA, mode, self).map(Writer::new)
    }

    /// [`open`](Self::open) with a schema from run time.
    ///
    /// # Errors
    /// As [`open`](Self::open).
    pub fn open_with(
        &self,
        location: impl AsRef<Path>,
        mode: Mode,
        schema: &Schema,
    ) -> Result<Writer<Dynamic>> {
        Session::open(location.as_ref(), schema, mode, self).map(Writer::new)
    }
}

impl<T> fmt::Debug for Writer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Writer({:?}, {} rows to commit)", self.session.describe(), self.session.uncommitted)
    }
}
