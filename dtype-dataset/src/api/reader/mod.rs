//! The builder that says which rows to read, and in which order.

mod fields;
mod iter;
mod key;
mod select;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use dtype_core::{Error, FieldRef, Result, Schema};
pub use iter::{Batches, Rows};
pub use key::{Key, Named};

use super::batch::{Batch, OwnedColumn};
use super::row::{Dynamic, Lead, Row, Single, TableRow, Windowed};
use crate::catalog::Catalog;
use crate::load::{Loaded, Selection};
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
        Selection::new(catalog, schema).map(Self::of)
    }

    fn of(selection: Selection) -> Self {
        Self { selection, types: PhantomData }
    }

    fn with(&self, change: impl FnOnce(&mut Selection)) -> Self {
        let mut selection = self.selection.clone();
        change(&mut selection);
        Self::of(selection)
    }

    /// The schema of the rows.
    pub fn schema(&self) -> &Schema {
        self.selection.schema()
    }

    /// The number of selected rows, or of windows, over all ranks.
    pub fn len(&self) -> usize {
        self.selection.units().count() as usize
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
        self.with(|selection| selection.settings.seed = Some(seed))
    }

    /// Picks the epoch, each of which has its own shuffled order. The default is 0.
    #[must_use]
    pub fn epoch(&self, epoch: u64) -> Self {
        self.with(|selection| selection.settings.epoch = epoch)
    }

    /// Sets how many bytes of rows a shuffle may hold; the default is 256 MiB. A share that fits is
    /// permuted whole. Images count with their encoded size.
    #[must_use]
    pub fn shuffle_window(&self, bytes: usize) -> Self {
        self.with(|selection| {
            selection.require(bytes > 0, || "a shuffle window cannot be 0 bytes".into());
            selection.settings.window_bytes = bytes as u64;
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
            let Settings { rank: outer_rank, world: outer_world, .. } = selection.settings;
            let ranks = outer_world.checked_mul(world as u64);
            selection.require(ranks.is_some(), || "the shards are too many to count".into());
            if let Some(ranks) = ranks.filter(|_| rank < world) {
                (selection.settings.rank, selection.settings.world) =
                    (outer_rank * world as u64 + rank as u64, ranks);
            }
        })
    }

    /// Yields only full batches, as many on every rank, and leaves out the rest of the epoch.
    #[must_use]
    pub fn drop_remainder(&self) -> Self {
        self.with(|selection| selection.settings.drop_remainder = true)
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
            selection.settings.batch_size = size as u64;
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
        let (tables, picks) = self.selection.take(&mut indices.into_iter().map(|index| *index.borrow()))?;
        let row = |table: usize, index| TableRow { table: &tables[table], schema: self.schema(), index };
        picks.into_iter().map(|(table, rows)| T::from_row(row(table, rows.start))).collect()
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

    /// Groups the rows into windows of `len` neighbours, one starting at each row.
    ///
    /// Windows span row groups and files, but never a row that a filter rejected. Iterating
    /// gives each as a [`Batch`]; [`batches`](Self::batches) gives several with two leading axes.
    /// Shuffling, sharding and resuming then count windows.
    #[must_use]
    pub fn windows(&self, len: usize) -> Reader<T, Windowed> {
        let reader = self.with(|selection| {
            selection.require(len > 0, || "a window cannot have 0 rows".into());
            selection.settings.span = len.max(1) as u64;
        });
        Reader::of(reader.selection)
    }
}

impl<T> Reader<T, Windowed> {
    /// Starts a window at every `stride`-th row, counted anew wherever windows are broken off.
    #[must_use]
    pub fn stride(&self, stride: usize) -> Self {
        self.with(|selection| {
            selection.require(stride > 0, || "a stride cannot be 0".into());
            selection.settings.stride = stride.max(1) as u64;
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
            .field("settings", &self.selection.settings)
            .finish_non_exhaustive()
    }
}
