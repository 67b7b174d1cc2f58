//! The builder that says which rows to read, and in which order.

mod fields;
mod iter;
mod key;
mod key_columns;
mod lengths;
pub(super) mod query;
mod sampling;
mod select;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use dtype_core::{Error, FieldRef, Result, Schema};
pub use iter::{Batches, Rows};
pub use key::{Key, Named};
pub use lengths::PackOptions;
pub use sampling::mix;

use super::batch::{Batch, OwnedColumn};
use super::row::{Dynamic, Lead, Row, Single, TableRow, Windowed};
use crate::catalog::Catalog;
use crate::load::{Content, Loaded, Selection, Source};
use crate::order::Settings;
use crate::table::{Pool, Table};

/// Reads a [`Dataset`](crate::Dataset) as rows of `T`. Cloning it is cheap.
///
/// The settings combine in any order of calls: filters and splits select rows, windows group
/// them, a shuffle orders those, and a shard takes one rank's share. A setting that makes no
/// sense, such as a batch size of 0, is reported by whatever reads next.
pub struct Reader<T, L = Single> {
    selection: Selection,
    types: PhantomData<fn() -> (T, L)>,
}

impl<T, L> Reader<T, L> {
    pub(crate) fn new(catalog: &Arc<Catalog>, schema: &Schema) -> Result<Self> {
        Source::new(catalog, schema).and_then(Content::of).map(Selection::of).map(Self::of)
    }

    fn of(selection: Selection) -> Self {
        Self { selection, types: PhantomData }
    }

    fn with(&self, change: impl FnOnce(&mut Selection)) -> Self {
        let mut selection = self.selection.clone();
        change(&mut selection);
        Self::of(selection)
    }

    /// For a `call` that returns no `Result`, so that whatever reads next reports its error.
    fn with_source<M>(&self, call: &str, change: impl FnOnce(&mut Source) -> Result<()>) -> Reader<T, M> {
        Reader::of(self.selection.with_source(call, change).unwrap_or_else(|error| {
            let mut failed = self.selection.clone();
            failed.error.get_or_insert(error);
            failed
        }))
    }

    /// The schema of the rows.
    pub fn schema(&self) -> &Schema {
        self.selection.schema()
    }

    /// The number of rows, windows or packs in the epoch, over all ranks.
    pub fn len(&self) -> usize {
        self.selection.len().unwrap_or(0) as usize
    }

    /// Reports now what the next read would: a setting that makes no sense, or a key that could not be read.
    ///
    /// # Errors
    /// The first such fault.
    pub fn check_settings(&self) -> Result<()> {
        self.selection.check()
    }

    /// Whether [`len`](Self::len) is 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Shuffles. The order depends on the seed, the [`epoch`](Self::epoch), the files, the fields
    /// and the other settings, and never on the run, the platform or the thread count.
    #[must_use]
    pub fn shuffle(&self, seed: u64) -> Self {
        self.with(|selection| selection.order.seed = Some(seed))
    }

    /// Picks the epoch, each of which has its own shuffled order. The default is 0.
    #[must_use]
    pub fn epoch(&self, epoch: u64) -> Self {
        self.with(|selection| selection.order.epoch = epoch)
    }

    /// Sets how many bytes of rows a shuffle may hold; the default is 256 MiB. A share that fits is
    /// permuted whole. Images count with their encoded size.
    #[must_use]
    pub fn shuffle_window(&self, bytes: usize) -> Self {
        self.with(|selection| {
            selection.require(bytes > 0, || "a shuffle window cannot be 0 bytes".into());
            selection.order.window_bytes = bytes as u64;
        })
    }

    /// Takes the share of `rank`, counted from 0, among `world` processes.
    ///
    /// Every row goes to exactly one rank, and all ranks get the same number of batches. To that
    /// end a rank may get its last full batch as two halves.
    ///
    /// A second call divides each share again, as among the workers of a rank. All ranks must give it the
    /// same `world`.
    #[must_use]
    pub fn shard(&self, rank: usize, world: usize) -> Self {
        self.with(|selection| {
            selection.require(rank < world, || format!("there is no rank {rank} in a world of {world}"));
            let Settings { rank: outer_rank, world: outer_world, .. } = selection.order;
            let ranks = outer_world.checked_mul(world as u64);
            selection.require(ranks.is_some(), || "the shards are too many to count".into());
            if let Some(ranks) = ranks.filter(|_| rank < world) {
                (selection.order.rank, selection.order.world) =
                    (outer_rank * world as u64 + rank as u64, ranks);
            }
        })
    }

    /// Yields only full batches, as many on every rank, and leaves out the rest of the epoch.
    #[must_use]
    pub fn drop_remainder(&self) -> Self {
        self.with(|selection| selection.order.drop_remainder = true)
    }

    /// Leaves up to `limit` bad rows, such as damaged images, out of this rank's epoch.
    ///
    /// Their batches are shorter, and may be empty, so ranks stay in step. In a pack they become padding.
    /// [`Batches::bad_rows`] lists them. A store that fails, or a page with a wrong checksum, is still an error.
    #[must_use]
    pub fn skip_bad_rows(&self, limit: usize) -> Self {
        self.with(|selection| selection.most_bad_rows = Some(limit))
    }

    /// Sets how many threads read and decode, up to 1024. The default is one a core, and more on an
    /// object store.
    #[must_use]
    pub fn threads(&self, threads: usize) -> Self {
        self.with(|selection| {
            selection.require(threads > 0, || "reading needs at least one thread".into());
            selection.threads = Some(threads.min(1024));
        })
    }
}

impl<T: 'static, L: Lead> Reader<T, L> {
    /// Batches of exactly `size` rows or windows, across row groups and files; the last may be shorter.
    pub fn batches(&self, size: usize) -> Batches<Batch<T, L>> {
        let reader = self.with(|selection| {
            selection.require(size > 0, || "a batch cannot have 0 rows".into());
            selection.order.batch_size = size as u64;
        });
        Batches::new(reader.selection)
    }

    /// Each row, or each window, as a batch of its rows. Unlike with `batches(1)`, one rank may get one more
    /// than another.
    pub fn singles(&self) -> Batches<Batch<T>> {
        Batches::new(self.selection.clone())
    }
}

impl<T: Row> Reader<T> {
    /// The rows, one at a time.
    pub fn rows(&self) -> Rows<T> {
        Rows(self.singles().0)
    }

    /// The selected row at `index` in stored order, whatever the shuffle and the shard.
    ///
    /// # Errors
    /// Fails if there is no such row, or it cannot be read.
    pub fn get(&self, index: usize) -> Result<T::Owned> {
        Ok(self.take([index])?.swap_remove(0))
    }

    /// Like [`get`](Self::get) for each index, in the order given. It reads only the pages that
    /// hold those rows, on all cores.
    ///
    /// # Errors
    /// As [`get`](Self::get).
    pub fn take(
        &self,
        indices: impl IntoIterator<Item = impl std::borrow::Borrow<usize>>,
    ) -> Result<Vec<T::Owned>> {
        let mut taken = Vec::new();
        let (tables, picks) = self.selection.take(
            &mut indices.into_iter().map(|index| *index.borrow()).inspect(|index| taken.push(*index)),
        )?;
        let row = |table: usize, index| TableRow { table: &tables[table], schema: self.schema(), index };
        let rows = picks.into_iter().map(|(table, rows)| T::from_row(row(table, rows.start)));
        rows.zip(taken).map(|(row, index)| row.map_err(|error| self.selection.locate(error, index))).collect()
    }
}

impl<T> Reader<T> {
    /// [`take`](Self::take), as one batch.
    ///
    /// # Errors
    /// As [`get`](Self::get).
    pub fn take_batch(
        &self,
        indices: impl IntoIterator<Item = impl std::borrow::Borrow<usize>>,
    ) -> Result<Batch<T>> {
        let (tables, picks) = self.selection.take(&mut indices.into_iter().map(|index| *index.borrow()))?;
        let table = Table::gather(self.schema(), &Vec::from_iter(&tables), &picks, &Arc::new(Pool::new(0)))?;
        Ok(Batch::whole(self.selection.schema().clone(), table))
    }

    /// One field of all selected rows, in stored order. No other column is read.
    ///
    /// # Errors
    /// Fails at the first row that cannot be read.
    pub fn column<F>(&self, field: FieldRef<T, F>) -> Result<OwnedColumn<F>> {
        self.whole_column(field.index())
    }

    /// [`column`](Self::column), by name.
    ///
    /// # Errors
    /// Also fails if the schema has no such field.
    pub fn column_named(&self, name: &str) -> Result<OwnedColumn<Dynamic>> {
        self.whole_column(self.schema().require(name)?)
    }

    fn whole_column<F>(&self, index: usize) -> Result<OwnedColumn<F>> {
        let selection = self.selection.select(&[self.schema().fields()[index].name()])?;
        let column = selection.whole_table()?.columns.swap_remove(0);
        Ok(OwnedColumn::new(selection.schema().fields()[0].clone(), column, None))
    }

    /// All selected rows in stored order, as one batch.
    ///
    /// # Errors
    /// Fails at the first row that cannot be read.
    pub fn to_batch(&self) -> Result<Batch<T>> {
        Ok(Batch::whole(self.selection.schema().clone(), self.selection.whole_table()?))
    }

    /// Reads all selected rows and yields every violation and all damage, where other reads stop
    /// at the first. It yields nothing if the rows are all right.
    pub fn violations(&self) -> impl Iterator<Item = Error> + use<T> {
        self.selection.tables(u64::MAX).flat_map(|loaded| match loaded {
            Ok(loaded) => loaded.faults.into_iter().map(|(_, error)| error).collect(),
            Err(error) => vec![error],
        })
    }

    /// The first `most` selected rows in stored order, in batches of the sizes that are fastest to read.
    /// The rows before a bad one come before its error. Shuffles and shards do not apply.
    pub fn scan(&self, most: usize) -> impl Iterator<Item = Result<Batch<T>>> + Send + use<T> {
        let schema = self.selection.schema().clone();
        self.selection.tables(most as u64).flat_map(move |loaded| match loaded {
            Ok(Loaded { table, faults, .. }) => {
                let (sound, fault) = faults
                    .into_iter()
                    .next()
                    .map_or((table.len, None), |(row, error)| (row, Some(Err(error))));
                (sound > 0)
                    .then(|| Ok(Batch::whole(schema.clone(), table).slice(..sound)))
                    .into_iter()
                    .chain(fault)
            }
            Err(error) => None.into_iter().chain(Some(Err(error))),
        })
    }

    /// Gives each named field its values at these distances from the row, along a new first axis.
    ///
    /// Every selected row is an anchor, and other fields have the anchor's value. An offset that leaves the episode,
    /// as [`within`](Self::within) and filters bound it, gives the nearest row inside and is marked in a field
    /// `<name>_is_pad`. Only the wanted frames are decoded.
    ///
    /// ```
    /// # use dtype::{Dataset, Unischema, Writer};
    /// # #[derive(Unischema)]
    /// # struct Step { episode: u8, action: f32 }
    /// # let folder = tempfile::tempdir()?;
    /// # Writer::<Step>::create(&folder)?.write_all((0..6).map(|step| Step { episode: step / 3, action: step.into() }))?;
    /// let steps = Dataset::open(&folder)?.read::<Step>()?;
    /// let chunks = steps.offsets([("action", 0..3)])?.within("episode").to_batch()?;
    /// let actions = chunks.column_named("action")?.of::<f32>()?.values();
    /// assert_eq!(actions[..9], [0., 1., 2., 1., 2., 2., 2., 2., 2.]);
    /// # Ok::<(), dtype::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fails if a field is unknown, has offsets already, or gets none or more than 65,536.
    pub fn offsets(
        &self,
        fields: impl IntoIterator<Item = (impl Into<String>, impl IntoIterator<Item = i64>)>,
    ) -> Result<Reader<Dynamic>> {
        let add = |source: &mut Source| {
            fields.into_iter().try_for_each(|(name, offsets)| source.add_offsets(name.into(), offsets))
        };
        self.selection.with_source("`offsets`", add).map(Reader::of)
    }

    /// Groups the rows into windows of `len` neighbours, one starting at each row.
    ///
    /// Windows span row groups and files, but never a row that a filter rejected. Iterating
    /// gives each as a [`Batch`]; [`batches`](Self::batches) gives several with two leading axes.
    /// Shuffling, sharding and resuming then count windows.
    #[must_use]
    pub fn windows(&self, len: usize) -> Reader<T, Windowed> {
        let reader =
            self.with(|selection| selection.require(len > 0, || "a window cannot have 0 rows".into()));
        reader.with_source("`windows`", |source| {
            source.windows = Some((len.max(1) as u64, 1));
            Ok(())
        })
    }
}

impl<T> Reader<T, Windowed> {
    /// Starts a window at every `stride`-th row, counted anew wherever windows are broken off.
    #[must_use]
    pub fn stride(&self, stride: usize) -> Self {
        let reader = self.with(|selection| selection.require(stride > 0, || "a stride cannot be 0".into()));
        reader.with_source("`stride`", |source| {
            source.windows = source.windows.map(|(len, _)| (len, stride.max(1) as u64));
            Ok(())
        })
    }
}

impl<T: 'static> IntoIterator for Reader<T, Windowed> {
    type Item = Result<Batch<T>>;
    type IntoIter = Batches<Batch<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.singles()
    }
}

impl<T, L> Clone for Reader<T, L> {
    fn clone(&self) -> Self {
        Self::of(self.selection.clone())
    }
}

impl<T, L> fmt::Debug for Reader<T, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("schema", &self.schema().name())
            .field("settings", &self.selection.settings())
            .finish_non_exhaustive()
    }
}
