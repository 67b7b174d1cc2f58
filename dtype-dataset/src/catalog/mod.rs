//! Which files are the dataset, and what their footers say.

mod commit;
mod data_file;
mod layout;
pub(crate) mod listing;
mod merged_schema;
mod whole;

use std::collections::{HashMap, hash_map};
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

pub use commit::Notes;
pub(crate) use commit::{CommitRecord, Evolved, Merged};
pub(crate) use data_file::DataFile;
use dtype_codec::Limits;
use dtype_core::{Error, Result, err};
pub(crate) use listing::{Listing, Wanted};
pub(crate) use merged_schema::MergedSchema;
pub(crate) use whole::check_whole;

use self::data_file::MAX_ROWS;
use self::layout::Layout;
use crate::exec;
use crate::exec::lock;
use crate::interop::{Card, Facts, check_no_log_above, petastorm};
use crate::parquet::{Chunk, Footer};
use crate::store::{Entry, Hold, Store};

pub(crate) struct Catalog {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) limits: Limits,
    pub(crate) files: Vec<Arc<DataFile>>,
    /// The row groups that have rows, over all files.
    pub(crate) groups: Vec<Group>,
    pub(crate) layouts: Arc<[Layout]>,
    pub(crate) columns: Arc<MergedSchema>,
    /// While this is held, a `replace` writer refuses to `commit`, which would delete rows not yet read.
    hold: Option<Arc<Hold>>,
    /// Whether the user has been told that its pages are too large to shuffle well.
    pub(crate) has_warned: Arc<AtomicBool>,
}

pub(crate) struct Group {
    pub(crate) file: usize,
    /// Row numbers within the whole dataset.
    pub(crate) rows: Range<u64>,
    pub(crate) first_row_in_file: u64,
    pub(crate) chunks: Arc<[Chunk]>,
}

impl Catalog {
    /// Like [`new`](Self::new), but also checks that no file is missing, doubled or stray, and marks the dataset as
    /// being read.
    pub(crate) fn open(listing: Listing, limits: Limits) -> Result<Self> {
        let (store, wanted) = (listing.store.clone(), listing.wanted.clone());
        let mut catalog = Self::new(listing, limits)?;
        // A look for a card or a log that was interrupted has found none.
        exec::checkpoint()?;
        check_whole(&*store, &Vec::from_iter(catalog.files.iter().map(|file| &**file)), &wanted)?;
        catalog.hold = catalog.files.first().and_then(|file| store.hold(&file.entry)).map(Arc::new);
        Ok(catalog)
    }

    pub(crate) fn new(listing: Listing, limits: Limits) -> Result<Self> {
        let Listing { store, files: entries, common_metadata, wanted } = listing;
        let footer = |entry: &Entry| Footer::read(&*store.open(entry)?, entry.size, &limits);
        let locate = |entry: &Entry, error: Error| error.in_file(store.describe(&entry.name));

        // Thousands of files usually share one layout, which is then parsed once.
        let known: Mutex<HashMap<u128, (Layout, Facts)>> = Mutex::default();
        let read = |entry: &Entry| {
            let footer = footer(entry)?;
            let facts = if footer.sealed { Facts::default() } else { Facts::of(&footer.metadata) };
            let known = || lock(&known);
            let is_new = !known().contains_key(&footer.layout_hash);
            // Parsed outside the lock.
            let layout = is_new.then(|| Layout::new(&footer)).transpose()?;
            match known().entry(footer.layout_hash) {
                hash_map::Entry::Occupied(mut same) => same.get_mut().1.join(facts),
                hash_map::Entry::Vacant(slot) => {
                    _ = slot.insert((layout.expect("none is ever removed"), facts))
                }
            }
            Ok((footer.layout_hash, DataFile::new(entry, &footer, &limits)?))
        };
        let files = exec::map(store.profile().reads, &entries, |entry| {
            read(entry).map_err(|error| locate(entry, error))
        })?;

        let mut known = known.into_inner().unwrap_or_else(PoisonError::into_inner);
        let (mut layouts, mut positions) = (Vec::<(Layout, Facts)>::new(), HashMap::new());
        let mut numbered = |(hash, file): (u128, DataFile)| {
            let layout = *positions.entry(hash).or_insert_with(|| {
                let (layout, facts) = known.remove(&hash).expect("each file's layout was kept");
                // Layout hashes also differ by footer values that do not affect columns, such as pandas' index.
                match layouts.last_mut() {
                    Some((last, known)) if *last == layout => known.join(facts),
                    _ => layouts.push((layout, facts)),
                }
                layouts.len() - 1
            });
            Arc::new(DataFile { layout, ..file })
        };
        let files: Vec<_> = files.into_iter().map(&mut numbered).collect();

        if files.iter().any(|file| !file.sealed) && wanted.searches_parent_folders() {
            wanted.refuses_logged_tables().then(|| check_no_log_above(&store)).transpose()?;
            if let Some(card) = Card::find(&store, &limits)? {
                for (index, (layout, _)) in layouts.iter_mut().enumerate() {
                    let own = files.iter().filter(|file| file.layout == index && !file.sealed);
                    let features = card.features(&layout.nodes, own.map(|file| &*file.entry.name));
                    if let Some(features) = features.map_err(|error| error.in_file(store.describe("")))? {
                        layout.features = features;
                    }
                }
            }
        }
        let declared = common_metadata.map(|entry| {
            footer(&entry)
                .and_then(|footer| petastorm::schema_of(&footer))
                .map_err(|error| locate(&entry, error))
        });
        let columns =
            MergedSchema::new(&*store, &files, &wanted, &mut layouts, declared.transpose()?.flatten())?;
        let layouts = layouts.into_iter().map(|(layout, _)| layout.renumbered(&columns.found)).collect();
        let columns = Arc::new(columns);
        let (groups, has_warned) = (Vec::new(), Arc::default());
        Self { store, limits, files: Vec::new(), groups, layouts, columns, hold: None, has_warned }
            .with_files(files)
    }

    /// The same dataset with only some of its files.
    pub(crate) fn with_files(&self, files: Vec<Arc<DataFile>>) -> Result<Self> {
        let (mut groups, mut next) = (Vec::new(), 0u64);
        for (index, file) in files.iter().enumerate() {
            let first = next;
            for (rows, chunks) in &file.groups {
                let end = next.checked_add(*rows).filter(|end| *end <= MAX_ROWS).ok_or_else(|| {
                    err!(Limit, "the footers claim more than {MAX_ROWS} rows").in_file(self.describe(file))
                })?;
                let chunks = chunks.clone();
                groups.push(Group { file: index, rows: next..end, first_row_in_file: next - first, chunks });
                next = end;
            }
        }
        let (store, layouts, columns) = (self.store.clone(), self.layouts.clone(), self.columns.clone());
        let (hold, has_warned) = (self.hold.clone(), self.has_warned.clone());
        Ok(Self { store, limits: self.limits, files, groups, layouts, columns, hold, has_warned })
    }

    /// [`with_files`](Self::with_files), by position.
    pub(crate) fn only(&self, files: &[usize]) -> Result<Self> {
        self.with_files(files.iter().map(|&file| self.files[file].clone()).collect())
    }

    /// What tells each file from any other, and when it was written.
    pub(crate) fn identities(&self) -> Vec<(u64, std::time::SystemTime)> {
        self.files.iter().map(|file| (file.identity, file.entry.modified)).collect()
    }

    /// The record that speaks for the whole dataset.
    pub(crate) fn first_record(&self) -> Option<&CommitRecord> {
        self.files.first()?.record.as_ref()
    }

    pub(crate) fn rows(&self) -> u64 {
        self.groups.last().map_or(0, |group| group.rows.end)
    }

    /// The position of the row group that holds `row`.
    pub(crate) fn group_of(&self, row: u64) -> usize {
        self.groups.partition_point(|group| group.rows.end <= row)
    }

    pub(crate) fn describe(&self, file: &DataFile) -> String {
        self.store.describe(&file.entry.name)
    }

    /// Adds to `error` the file that holds the dataset's `row`, and the row's number within that file.
    pub(crate) fn locate(&self, error: Error, row: u64) -> Error {
        let group = &self.groups[self.group_of(row)];
        error
            .in_file(self.describe(&self.files[group.file]))
            .in_row(group.first_row_in_file + row - group.rows.start)
    }
}
