//! What the footers of a dataset's files say, kept small.

mod columns;
mod time_units;
mod whole;

use std::collections::{HashMap, hash_map};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use dtype_codec::Limits;
use dtype_core::{Error, ErrorKind, Result};
use parquet::basic::Encoding;
use parquet::file::metadata::ColumnChunkMetaData;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub(crate) use columns::Columns;
pub(crate) use whole::check_whole;

use crate::format::commit::CommitRecord;
use crate::format::compression::PageCodec;
use crate::format::damaged;
use crate::format::footer::Footer;
use crate::layout::{Card, Facts, Layout, Listing, Partitions, RangeIndex, check_no_log_above, petastorm};
use crate::store::{Entry, Hold, Store};
use crate::workers;

pub(crate) struct Catalog {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) limits: Limits,
    pub(crate) files: Vec<Arc<DataFile>>,
    /// The row groups that have rows, over all files.
    pub(crate) groups: Vec<Group>,
    pub(crate) layouts: Arc<[Layout]>,
    pub(crate) columns: Arc<Columns>,
    /// Keeps a `replace` from swapping the folder with a commit while its rows may still be read.
    hold: Option<Arc<Hold>>,
}

pub(crate) struct DataFile {
    pub(crate) entry: Entry,
    pub(crate) layout: usize,
    pub(crate) sealed: bool,
    pub(crate) partitions: Partitions,
    pub(crate) index: Option<RangeIndex>,
    /// Tells this file from any other, wherever its dataset has been moved.
    pub(crate) identity: u64,
    footer_hash: u64,
    pub(crate) record: Option<CommitRecord>,
    groups: Vec<(u64, Arc<[Chunk]>)>,
}

pub(crate) struct Group {
    pub(crate) file: usize,
    /// Counted over the dataset.
    pub(crate) rows: Range<u64>,
    pub(crate) first_row_in_file: u64,
    pub(crate) chunks: Arc<[Chunk]>,
}

/// One leaf column of one row group.
pub(crate) struct Chunk {
    pub(crate) bytes: Range<u64>,
    /// The offset index, with its seal if it has one.
    pub(crate) index: Option<Range<u64>>,
    pub(crate) codec: PageCodec,
    /// Values and nulls.
    pub(crate) levels: u64,
    /// The size of the pages, or of their strings if that is larger, once decompressed.
    pub(crate) plain_bytes: u64,
    /// It holds strings from a dictionary, and the footer does not say how much they come to.
    pub(crate) hides_size: bool,
}

impl Catalog {
    /// [`new`](Self::new), and what the footers leave open.
    pub(crate) fn open(listing: Listing, limits: Limits) -> Result<Arc<Self>> {
        let (store, wanted) = (listing.store.clone(), listing.wanted.clone());
        let mut catalog = Self::new(listing, limits)?;
        check_whole(&*store, &Vec::from_iter(catalog.files.iter().map(|file| &**file)), &wanted)?;
        catalog.hold = catalog.files.first().and_then(|file| store.hold(&file.entry)).map(Arc::new);
        time_units::refine(Arc::new(catalog))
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
            let known = || known.lock().unwrap_or_else(PoisonError::into_inner);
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
        let files = workers::map(&entries, store.is_remote(), |entry| {
            read(entry).map_err(|error| locate(entry, error))
        })?;

        let mut known = known.into_inner().unwrap_or_else(PoisonError::into_inner);
        let (mut layouts, mut positions) = (Vec::<(Layout, Facts)>::new(), HashMap::new());
        let mut numbered = |(hash, file): (u128, DataFile)| {
            let layout = *positions.entry(hash).or_insert_with(|| {
                let (layout, facts) = known.remove(&hash).expect("each file's layout was kept");
                // Files of one writer may differ in notes that say nothing of columns, such as pandas' index.
                match layouts.last_mut() {
                    Some((last, known)) if *last == layout => known.join(facts),
                    _ => layouts.push((layout, facts)),
                }
                layouts.len() - 1
            });
            Arc::new(DataFile { layout, ..file })
        };
        let files: Vec<_> = files.into_iter().map(&mut numbered).collect();

        if files.iter().any(|file| !file.sealed) && wanted.looks_around() {
            check_no_log_above(&store, &wanted)?;
            if let Some(card) = Card::find(&store, &limits)? {
                for (index, (layout, _)) in layouts.iter_mut().enumerate() {
                    let own = files.iter().filter(|file| file.layout == index && !file.sealed);
                    card.apply(layout, own.map(|file| &*file.entry.name))
                        .map_err(|error| error.in_file(store.describe("")))?;
                }
            }
        }
        let declared = common_metadata.map(|entry| {
            footer(&entry)
                .and_then(|footer| petastorm::schema_of(&footer))
                .map_err(|error| locate(&entry, error))
        });
        let columns = Columns::new(&*store, &files, &wanted, &mut layouts, declared.transpose()?.flatten())?;
        let layouts = layouts.into_iter().map(|(layout, _)| layout.renumbered(&columns.found)).collect();
        Self {
            store,
            limits,
            files: Vec::new(),
            groups: Vec::new(),
            layouts,
            columns: Arc::new(columns),
            hold: None,
        }
        .with_files(files)
    }

    /// The same dataset with only some of its files.
    pub(crate) fn with_files(&self, files: Vec<Arc<DataFile>>) -> Result<Self> {
        let (mut groups, mut next) = (Vec::new(), 0u64);
        for (index, file) in files.iter().enumerate() {
            let first = next;
            for (rows, chunks) in &file.groups {
                let end = next.checked_add(*rows).filter(|end| *end <= MAX_ROWS).ok_or_else(|| {
                    Error::new(ErrorKind::Limit, format!("the footers claim more than {MAX_ROWS} rows"))
                        .in_file(self.describe(file))
                })?;
                groups.push(Group {
                    file: index,
                    rows: next..end,
                    first_row_in_file: next - first,
                    chunks: chunks.clone(),
                });
                next = end;
            }
        }
        Ok(Self {
            store: self.store.clone(),
            limits: self.limits,
            files,
            groups,
            layouts: self.layouts.clone(),
            columns: self.columns.clone(),
            hold: self.hold.clone(),
        })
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

    /// Names the file that holds `row` of the dataset, and the row within it.
    pub(crate) fn locate(&self, error: Error, row: u64) -> Error {
        let group = &self.groups[self.group_of(row)];
        error
            .in_file(self.describe(&self.files[group.file]))
            .in_row(group.first_row_in_file + row - group.rows.start)
    }
}

const MAX_ROWS: u64 = 1 << 40;
/// More than our own pages hold when all their values are the same.
const MOST_ROWS_A_BYTE: u64 = 1 << 16;

impl DataFile {
    pub(crate) fn rows(&self) -> u64 {
        self.groups.iter().map(|(rows, _)| *rows).fold(0, u64::saturating_add)
    }

    fn new(entry: &Entry, footer: &Footer, limits: &Limits) -> Result<Self> {
        let metadata = &footer.metadata;
        // Each seal runs from its offset index up to the next one.
        let mut index_end = footer.data_end;
        let mut groups = Vec::new();
        for group in metadata.row_groups().iter().rev() {
            let rows = u64::try_from(group.num_rows())
                .ok()
                .filter(|rows| *rows <= MAX_ROWS)
                .ok_or_else(|| damaged("a row count is out of range"))?;
            if rows == 0 {
                continue;
            }
            if group.num_columns() != metadata.file_metadata().schema_descr().num_columns() {
                return Err(damaged("a row group lacks columns"));
            }
            let mut chunks = Vec::with_capacity(group.num_columns());
            for column in group.columns().iter().rev() {
                if column.file_path().is_some_and(|path| {
                    !path.is_empty()
                        && !entry.name.is_empty()
                        && !path.ends_with(entry.name.rsplit('/').next().unwrap_or(""))
                }) {
                    return Err(Error::new(
                        ErrorKind::Unsupported,
                        "the file only points to data in other files",
                    ));
                }
                let mut chunk = Chunk::new(column, rows, footer.data_end)
                    .ok_or_else(|| damaged("a column lies outside the file or has too few values"))?;
                if footer.sealed {
                    let index = chunk
                        .index
                        .as_mut()
                        .filter(|index| index.end <= index_end)
                        .ok_or_else(|| damaged("a column has no page index"))?;
                    index.end = std::mem::replace(&mut index_end, index.start);
                }
                chunks.push(chunk);
            }
            groups.push((rows, chunks.into_iter().rev().collect()));
        }
        groups.reverse();
        let mut file = Self {
            entry: entry.clone(),
            layout: 0,
            sealed: footer.sealed,
            partitions: Partitions::of(&entry.name, metadata.file_metadata().created_by())?,
            index: None,
            identity: xxh3_64_with_seed(entry.name.as_bytes(), footer.hash ^ entry.size),
            footer_hash: footer.hash,
            record: CommitRecord::of(footer)?,
            groups,
        };
        // Some old writers leave the total at 0.
        if ![0, file.rows()].map(Ok).contains(&u64::try_from(metadata.file_metadata().num_rows())) {
            return Err(damaged("the row groups do not add up to the file's row count"));
        }
        // A column of nulls or from a folder's name has no pages that could prove the count wrong.
        if file.rows() / MOST_ROWS_A_BYTE > entry.size {
            limits.check_inflated("a byte for each row that the footer claims", entry.size, file.rows())?;
        }
        file.index = RangeIndex::of(footer, file.rows());
        Ok(file)
    }

    /// Whether a folder or the index gives the column `name`, should the file not store it.
    pub(crate) fn implies(&self, name: &str) -> bool {
        self.index_named(name).is_some() || self.partitions.names().any(|folder| folder == name)
    }

    /// The index that stands for the column `name`, where the file has no such column.
    pub(crate) fn index_named(&self, name: &str) -> Option<&RangeIndex> {
        self.index.as_ref().filter(|index| index.name == name)
    }
}

impl Chunk {
    fn new(column: &ColumnChunkMetaData, rows: u64, data_end: u64) -> Option<Self> {
        let range = |start: i64, len: i64| {
            let start = u64::try_from(start).ok()?;
            Some(start..start + u64::try_from(len).ok()?).filter(|range| range.end <= data_end)
        };
        // Some writers give 0 for no dictionary.
        let start =
            column.dictionary_page_offset().filter(|start| (1..column.data_page_offset()).contains(start));
        let index = match column.offset_index_offset().zip(column.offset_index_length()) {
            Some((start, len)) => Some(range(start, len.into())?),
            None => None,
        };
        Some(Self {
            bytes: range(start.unwrap_or(column.data_page_offset()), column.compressed_size())?,
            index,
            hides_size: column.column_type() == parquet::basic::Type::BYTE_ARRAY
                && column.unencoded_byte_array_data_bytes().is_none()
                && column.encodings().any(|encoding| {
                    matches!(encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY)
                }),
            codec: column.compression_codec(),
            levels: u64::try_from(column.num_values()).ok().filter(|levels| *levels >= rows)?,
            plain_bytes: column
                .uncompressed_size()
                .max(column.unencoded_byte_array_data_bytes().unwrap_or(0))
                .try_into()
                .ok()?,
        })
    }
}
