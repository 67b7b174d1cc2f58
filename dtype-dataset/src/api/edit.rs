//! Changing a dataset that has been written.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dtype_core::{Error, Result, Schema, Unischema, err};

use super::batch::Batch;
use super::dataset::Dataset;
use super::reader::Reader;
use super::reader::query::matching_rows;
use super::row::Dynamic;
use crate::catalog::Catalog;
use crate::load::{Content, Selection, Source};
use crate::schema::paths;
use crate::store::Network;
use crate::write::WriteOptions;
use crate::write::rewrite::{AddedRows, Progress, Rewrite};

const MOST_NOTES_BYTES: usize = 1 << 20;

/// A change to a dataset: new fields, deleted rows, fewer files, or notes.
///
/// Each of its calls changes the folder in one step or not at all, and keeps what is committed meanwhile. Untouched
/// files are linked, and untouched columns are verified and copied without being decoded.
///
/// ```
/// use dtype::{Dataset, Edit, Unischema, Writer};
///
/// #[derive(Unischema)]
/// struct Step { episode: i64 }
/// #[derive(Unischema)]
/// struct NewStep { episode: i64, force: Option<[f32; 3]> }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("steps");
/// for episode in 0..3 {
///     Writer::<Step>::append(&path)?.write_all([Step { episode }])?;
/// }
/// Edit::new(Dataset::open(&path)?).evolve::<NewStep>()?;
/// assert_eq!(Edit::open(&path)?.delete("episode = 1")?, 1);
/// Edit::open(&path)?.compact()?;
/// assert_eq!(Dataset::open(&path)?.files().len(), 1);
/// # Ok::<(), dtype::Error>(())
/// ```
#[must_use]
pub struct Edit<'p> {
    dataset: Dataset,
    options: WriteOptions,
    to: Option<PathBuf>,
    dropped: Vec<String>,
    file_bytes: u64,
    upgrades: bool,
    is_dry_run: bool,
    batch_size: u64,
    progress: Box<Progress<'p>>,
}

impl<'p> Edit<'p> {
    /// Opens the dataset in a folder for one change.
    ///
    /// # Errors
    /// As [`Dataset::open`].
    pub fn open(location: impl AsRef<Path>) -> Result<Self> {
        Dataset::open(location).map(Self::new)
    }

    /// For a dataset that was opened with other [options](crate::ReadOptions). It must be a whole folder.
    pub fn new(dataset: Dataset) -> Self {
        let (options, progress) = (WriteOptions::new(), Box::new(|_, _| ()));
        Self {
            dataset,
            options,
            to: None,
            dropped: Vec::new(),
            file_bytes: 256 << 20,
            upgrades: false,
            is_dry_run: false,
            batch_size: 256,
            progress,
        }
    }

    /// Leaves the dataset as it is, and writes the result as a new one of one file. An object store and Windows cannot
    /// swap a folder, so they need this.
    pub fn to(self, location: impl Into<PathBuf>) -> Self {
        Self { to: Some(location.into()), ..self }
    }

    /// Sets how the object store of [`to`](Self::to) is reached.
    pub fn network(self, network: Network) -> Self {
        Self { options: self.options.clone().network(network), ..self }
    }

    /// As [`WriteOptions::durable`].
    pub fn durable(self, durable: bool) -> Self {
        Self { options: self.options.clone().durable(durable), ..self }
    }

    /// Names the fields that [`evolve`](Self::evolve) may drop, nested ones as in `meta.robot`.
    pub fn drop_fields(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { dropped: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets the size up to which [`compact`](Self::compact) merges files. The default is 256 MiB.
    pub fn file_bytes(self, file_bytes: u64) -> Self {
        Self { file_bytes, ..self }
    }

    /// With `true`, [`compact`](Self::compact) also brings all files to the newest format version.
    pub fn upgrade(self, upgrades: bool) -> Self {
        Self { upgrades, ..self }
    }

    /// With `true`, a call changes nothing. It still checks the schema or the condition, and counts the rows to delete.
    pub fn dry_run(self, is_dry_run: bool) -> Self {
        Self { is_dry_run, ..self }
    }

    /// Sets how many rows the function of [`add_columns`](Self::add_columns) gets at most. The default is 256.
    pub fn batch_size(self, rows: usize) -> Self {
        Self { batch_size: rows.max(1) as u64, ..self }
    }

    /// Has `progress` called, from any thread, with the rows that are done and all that are to be rewritten.
    pub fn on_progress(self, progress: impl Fn(u64, u64) + Sync + 'p) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    fn rewrite(&self) -> Result<Rewrite> {
        Rewrite::new(self.dataset.0.clone(), &self.options)
    }

    fn run(&self, rewrite: &Rewrite, added: Option<&mut AddedRows<'_>>) -> Result<()> {
        if self.is_dry_run { Ok(()) } else { rewrite.run(self.to.as_deref(), added, &*self.progress) }
    }

    /// Gives the dataset the schema of `T`. That may have new fields that are optional or have a default, new labels,
    /// other constraints, another order, and new names whose aliases are the old. A field may become optional.
    ///
    /// A writer that has the older schema can go on appending.
    ///
    /// # Errors
    /// Lists the changes that would lose or alter a value, or names the first row that breaks a new constraint.
    pub fn evolve<T: Unischema>(self) -> Result<()> {
        self.evolve_with(T::SCHEMA)
    }

    /// [`evolve`](Self::evolve) with a schema from run time.
    ///
    /// # Errors
    /// As [`evolve`](Self::evolve).
    pub fn evolve_with(self, schema: &Schema) -> Result<()> {
        let mut rewrite = self.rewrite()?;
        rewrite.evolve(schema, &self.dropped)?;
        self.run(&rewrite, None)
    }

    /// Adds the fields of `added`, which `compute` makes of each batch of the fields `inputs`, in the order of the rows.
    ///
    /// # Errors
    /// Fails with `compute`, if a name is taken, or if a result has other fields or another number of rows.
    pub fn add_columns<A>(
        self,
        inputs: &Schema,
        added: &Schema,
        mut compute: impl FnMut(Batch<Dynamic>) -> Result<Batch<A>>,
    ) -> Result<()> {
        let mut known = (self.dataset.0.clone(), self.dataset.read_with(inputs)?);
        self.add(added, &mut |catalog, rows| {
            if !Arc::ptr_eq(&known.0, catalog) {
                known = (catalog.clone(), Reader::new(catalog, inputs)?);
            }
            compute(known.1.take_batch(rows)?).map(Batch::into_dynamic)
        })
    }

    /// Adds the fields of `added`, whose `len` values are at hand in the order of the rows. `slice` gives some of them.
    ///
    /// # Errors
    /// As [`add_columns`](Self::add_columns), and if the dataset has not `len` rows, or gains some meanwhile.
    pub fn add_values<A>(
        self,
        added: &Schema,
        len: usize,
        mut slice: impl FnMut(Range<usize>) -> Result<Batch<A>>,
    ) -> Result<()> {
        let snapshot = self.dataset.clone();
        if len != snapshot.len() {
            return Err(err!(Usage, "expected new columns of {} rows, found {len}", snapshot.len()));
        }
        self.add(added, &mut |catalog, rows| {
            if !Arc::ptr_eq(&snapshot.0, catalog) {
                return Err(err!(
                    Exists,
                    "rows were committed for which there are no values, so nothing was changed"
                ));
            }
            slice(rows).map(Batch::into_dynamic)
        })
    }

    fn add(&self, fields: &Schema, values: &mut NewValues<'_>) -> Result<()> {
        let mut rewrite = self.rewrite()?;
        let added = rewrite.add_fields(fields)?;
        let mut rows_of = |catalog: &Arc<Catalog>, rows: Range<u64>| {
            let rows = rows.start..rows.end.min(rows.start.saturating_add(self.batch_size));
            // An error that only knows its row in the batch gets that in the dataset.
            let locate = |error: Error| match error
                .row()
                .filter(|row| error.file().is_none() && *row < rows.end - rows.start)
            {
                Some(row) => catalog.locate(error.without_origin(), rows.start + row),
                None => error,
            };
            let batch = values(catalog, rows.start as usize..rows.end as usize).map_err(locate)?;
            added.stage(batch.schema(), batch.parts(), catalog, rows)
        };
        self.run(&rewrite, Some(&mut rows_of))
    }

    /// Deletes the rows for which `condition` is true, and gives their number. No file keeps their bytes. Rows that are
    /// committed meanwhile all stay.
    ///
    /// # Errors
    /// As [`Reader::query`], and if the folder cannot be rewritten.
    pub fn delete(self, condition: &str) -> Result<u64> {
        let (mut rewrite, catalog) = (self.rewrite()?, &self.dataset.0);
        let all = Selection::of(Content::of(Source::new(catalog, self.dataset.schema())?)?);
        let deleted = matching_rows(&all, condition)?.finish();
        rewrite.kept = Some(deleted.complement(catalog.rows()));
        self.run(&rewrite, None).map(|()| deleted.count())
    }

    /// Merges neighbouring small files, and their small row groups. The rows keep their order.
    ///
    /// # Errors
    /// Fails if a page is damaged, or the folder cannot be rewritten.
    pub fn compact(self) -> Result<()> {
        let mut rewrite = self.rewrite()?;
        rewrite.file_bytes = Some(self.file_bytes);
        self.upgrades.then(|| rewrite.upgrade()).transpose()?;
        self.run(&rewrite, None)
    }

    /// Sets the [note](Dataset::notes) `key` of a field, or of the dataset if none is named. `None` removes it. Only
    /// the first file is rewritten.
    ///
    /// # Errors
    /// Fails if there is no such field, or if all notes together would take more than 1 MiB.
    pub fn set_note(self, field: Option<&str>, key: &str, text: Option<&str>) -> Result<()> {
        let mut rewrite = self.rewrite()?;
        if let Some(name) = field.filter(|name| paths::find(&rewrite.stored, name).is_none()) {
            rewrite.stored.require(name).map_err(|error| rewrite.locate(error))?;
        }
        let all = &mut rewrite.notes;
        let notes = field.map_or(&mut all.dataset, |name| all.fields.entry(name.into()).or_default());
        match text {
            Some(text) => notes.insert(key.into(), text.into()),
            None => notes.remove(key),
        };
        all.fields.retain(|_, notes| !notes.is_empty());
        let bytes: usize =
            all.fields.values().flatten().chain(&all.dataset).map(|(key, text)| key.len() + text.len()).sum();
        if bytes > MOST_NOTES_BYTES {
            return Err(rewrite
                .locate(err!(Limit, "the notes would take {bytes} bytes, and at most 1 MiB is allowed")));
        }
        self.run(&rewrite, None)
    }
}

type NewValues<'a> = dyn FnMut(&Arc<Catalog>, Range<usize>) -> Result<Batch<Dynamic>> + 'a;

impl fmt::Debug for Edit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Edit").field("dataset", &self.dataset).field("to", &self.to).finish_non_exhaustive()
    }
}
