//! What is kept of one file's footer.

use std::sync::Arc;

use dtype_codec::Limits;
use dtype_core::{Result, err};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::CommitRecord;
use crate::interop::{Partitions, RangeIndex};
use crate::parquet::{Chunk, Footer, damaged};
use crate::store::Entry;

pub(crate) struct DataFile {
    pub(crate) entry: Entry,
    pub(crate) layout: usize,
    pub(crate) sealed: bool,
    pub(crate) partitions: Partitions,
    pub(crate) index: Option<RangeIndex>,
    /// A hash that identifies the file even after its dataset has moved. A saved `Position` depends on it.
    pub(crate) identity: u64,
    pub(super) footer_hash: u64,
    pub(crate) record: Option<CommitRecord>,
    pub(super) groups: Vec<(u64, Arc<[Chunk]>)>,
}

pub(super) const MAX_ROWS: u64 = 1 << 40;
/// Above the most rows per byte that our own files reach, which is when all values are equal.
const MOST_ROWS_A_BYTE: u64 = 1 << 16;

impl DataFile {
    pub(crate) fn rows(&self) -> u64 {
        self.groups.iter().map(|(rows, _)| *rows).fold(0, u64::saturating_add)
    }

    pub(super) fn new(entry: &Entry, footer: &Footer, limits: &Limits) -> Result<Self> {
        let metadata = &footer.metadata;
        // An index seal ends where the next offset index starts, so the chunks are visited in reverse.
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
                    return Err(err!(Unsupported, "the file only points to data in other files"));
                }
                let mut chunk = Chunk::new(column, rows, footer.data_end)
                    .ok_or_else(|| damaged("a column lies outside the file or has too few values"))?;
                if footer.sealed {
                    let index = chunk.index.as_mut().filter(|index| index.end <= index_end);
                    let index = index.ok_or_else(|| damaged("a column has no page index"))?;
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
        // An all-null or partition column has no values to disprove a false row count, so bound the count here.
        if file.rows() / MOST_ROWS_A_BYTE > entry.size {
            limits.check_inflated("a byte for each row that the footer claims", entry.size, file.rows())?;
        }
        file.index = footer
            .key_values
            .get(RangeIndex::KEY)
            .and_then(|note| RangeIndex::of(note, || Some(file.rows())));
        Ok(file)
    }

    /// Whether a partition folder or the pandas index supplies the column `name`.
    pub(crate) fn implies(&self, name: &str) -> bool {
        self.index_named(name).is_some() || self.partitions.names().any(|folder| folder == name)
    }

    /// The pandas index, if it is called `name`. It supplies that column where the file does not store it.
    pub(crate) fn index_named(&self, name: &str) -> Option<&RangeIndex> {
        self.index.as_ref().filter(|index| index.name == name)
    }
}
