//! Which of the files at a location are the dataset's.

use std::path::Path;
use std::sync::Arc;

use dtype_core::{Error, ErrorKind, Result};
use globset::{Glob, GlobMatcher};

use super::check_one_split;
use crate::format::footer::MAGIC;
use crate::store::{Entry, Location, Store};
use crate::workers;

/// The file in which Spark and Petastorm keep a dataset's schema.
pub(crate) const COMMON_METADATA: &str = "_common_metadata";

const DELTA_LOG: &str = "_delta_log";

pub(crate) struct Listing {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) files: Vec<Entry>,
    pub(crate) common_metadata: Option<Entry>,
}

/// Whether `name` ends as those of Parquet files do.
pub fn has_parquet_name(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, extension)| ["parquet", "parq", "pq"].contains(&&*extension.to_ascii_lowercase()))
}

/// Whether a file of this name is data, or what writers leave beside it, and so may go with its dataset.
pub(crate) fn is_replaceable(name: &str) -> bool {
    match name.chars().next() {
        Some('_') => ["_SUCCESS", "_metadata", COMMON_METADATA].contains(&name),
        Some('.') => name == ".DS_Store" || name.ends_with(".crc"),
        _ => has_parquet_name(name),
    }
}

impl Listing {
    /// Lists a file, a folder, or the files that match a glob.
    pub(crate) fn new(location: &Path) -> Result<Self> {
        let location = Location::new(location)?;
        let (store, pattern) = (location.store()?, location.pattern().unwrap_or(""));
        let locate = |error: Error| error.in_file(store.describe(pattern));
        let leading = leading_globs(pattern);
        let may_match = |name: &Path| name.iter().zip(&leading).all(|(part, glob)| glob.is_match(part));
        let mut entries = store.list(&|name| {
            name == Path::new(COMMON_METADATA)
                || may_match(name)
                    && (name.starts_with(DELTA_LOG)
                        || !name.iter().any(|part| is_set_aside(&part.to_string_lossy())))
        })?;
        if pattern.is_empty() {
            refuse_table_formats(&entries).map_err(locate)?;
        }
        entries.retain(|entry| entry.name == COMMON_METADATA || location.matches(entry.name.as_ref()));
        let hint = entries.iter().find_map(|entry| hint_for(&entry.name)).unwrap_or("");
        let listing = Self::of(store.clone(), entries)?;
        if listing.files.is_empty() {
            return Err(locate(Error::new(ErrorKind::Missing, format!("found no Parquet files{hint}"))));
        }
        check_one_split(&listing.files, pattern).map_err(locate)?;
        Ok(listing)
    }

    /// Keeps the data files among `entries`.
    pub(crate) fn of(store: Arc<dyn Store>, entries: Vec<Entry>) -> Result<Self> {
        let common_metadata = entries.iter().find(|entry| entry.name == COMMON_METADATA).cloned();
        let is_data = |entry: &Entry| {
            is_data(&*store, entry).map_err(|error| error.in_file(store.describe(&entry.name)))
        };
        // A file without Parquet's extension costs a request for its first bytes.
        let kept = match store.is_remote()
            && entries.iter().filter(|entry| !has_parquet_name(&entry.name)).count() > 8
        {
            true => workers::map(&entries, true, is_data)?,
            false => entries.iter().map(is_data).collect::<Result<_>>()?,
        };
        let files = entries.into_iter().zip(kept).filter_map(|(entry, kept)| kept.then_some(entry)).collect();
        Ok(Self { store, files, common_metadata })
    }
}

/// What to do about a file that is data, but no Parquet.
fn hint_for(name: &str) -> Option<&'static str> {
    match name.rsplit_once('.')?.1 {
        "arrow" => Some("; export what Hugging Face's `save_to_disk` wrote with `to_parquet`"),
        "npz" | "png" | "jpg" | "jpeg" | "jsonl" => Some("; `dtype convert` makes a dataset of these files"),
        _ => None,
    }
}

/// Their folders keep the files of rows that were deleted or overwritten, and only a log tells which.
fn refuse_table_formats(entries: &[Entry]) -> Result<()> {
    let format = entries.iter().find_map(|entry| match entry.name.split_once('/')? {
        (DELTA_LOG, _) => Some("a Delta Lake"),
        ("metadata", file) if file.ends_with(".metadata.json") => Some("an Iceberg"),
        _ => None,
    });
    format.map_or(Ok(()), |format| {
        let message = format!(
            "this is {format} table, whose files may hold deleted rows; export it as Parquet, or add `**/*.parquet` to the path to read them all"
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    })
}

/// Such as Spark's `_temporary`, but not a partition folder.
pub fn is_set_aside(name: &str) -> bool {
    name.starts_with('_') && !name.contains('=')
}

/// The first parts of `pattern`, as far as each stands for exactly one part of a path.
fn leading_globs(pattern: &str) -> Vec<GlobMatcher> {
    let single =
        |part: &str| Glob::new(part).ok().filter(|_| !part.contains("**")).map(|glob| glob.compile_matcher());
    pattern.split_terminator('/').map_while(single).collect()
}

fn is_data(store: &dyn Store, entry: &Entry) -> Result<bool> {
    let (folders, file) = entry.name.rsplit_once('/').unwrap_or(("", &entry.name));
    if file.starts_with('_') || folders.split('/').any(is_set_aside) {
        return Ok(false);
    }
    if entry.name.is_empty() || has_parquet_name(file) {
        return Ok(true);
    }
    // Hive writes `000000_0` and pandas users `data.parquet.gzip`, but a README is no data.
    let may_be_data = !file.contains('.') || file.contains(".parquet.");
    Ok(may_be_data && entry.size >= 4 && store.open(entry)?.read(0..4, &mut Vec::new())? == MAGIC)
}
