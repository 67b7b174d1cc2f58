//! Which of the files at a location are the dataset's.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use dtype_core::{Error, Result, err};
use globset::{Glob, GlobMatcher};

use crate::exec;
use crate::exec::Work;
use crate::interop::{check_one_split, check_shards, table_logs};
use crate::parquet::MAGIC;
use crate::store::{COMMON_METADATA, Entry, Location, Network, Store, has_parquet_name};

pub(crate) struct Listing {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) files: Vec<Entry>,
    pub(crate) common_metadata: Option<Entry>,
    pub(crate) wanted: Wanted,
}

/// What the user asked to read, which decides whether a file that is not there is missing.
#[derive(Clone, Default)]
pub(crate) struct Wanted {
    /// `None` for a writer, which looks at one folder of our own files.
    location: Option<Arc<Location>>,
    is_one_file: bool,
    pub(crate) allows_gaps: bool,
}

impl Wanted {
    pub(crate) fn for_writer(allows_gaps: bool) -> Self {
        Self { allows_gaps, ..Self::default() }
    }

    pub(crate) fn includes(&self, name: &str) -> bool {
        !self.is_one_file && self.location.as_ref().is_none_or(|location| location.matches(name.as_ref()))
    }

    /// Fails with `cause` if the absent file `name` would have been read, unless gaps are allowed.
    pub(crate) fn refuse_gap(&self, name: &str, cause: impl Display) -> Result<()> {
        if self.allows_gaps || !self.includes(name) {
            return Ok(());
        }
        Err(err!(
            Missing,
            "the dataset is not whole: {cause}; the option `allow_gaps` takes the files that are there"
        ))
    }

    pub(crate) fn is_glob(&self) -> bool {
        self.location.as_ref().is_some_and(|location| location.pattern().is_some())
    }

    /// Whether to look for table logs and dataset cards in the folders above the files.
    pub(crate) fn searches_parent_folders(&self) -> bool {
        self.location.is_some()
    }

    /// Whether a table's log makes us refuse its files. Naming one file, or a glob that starts with `**/`, opts out.
    pub(crate) fn refuses_logged_tables(&self) -> bool {
        let pattern = self.location.as_ref().and_then(|location| location.pattern());
        !self.is_one_file && !pattern.is_some_and(|pattern| pattern.starts_with("**/"))
    }
}

/// The folders of a file's name, with the last `/`.
pub(crate) fn folder_of(name: &str) -> &str {
    &name[..name.rfind('/').map_or(0, |slash| slash + 1)]
}

impl Listing {
    /// Lists a file, a folder, or the files that match a glob.
    pub(crate) fn new(location: &Path, network: &Network, allows_gaps: bool) -> Result<Self> {
        let location = Arc::new(Location::new(location)?);
        let (store, pattern) = (location.store(network)?, location.pattern().unwrap_or(""));
        let locate = |error: Error| error.in_file(store.describe(pattern));
        let leading = leading_globs(pattern);
        let may_match = |name: &Path| name.iter().zip(&leading).all(|(part, glob)| glob.is_match(part));
        let (mut tables, mut spark_marks) = (HashMap::new(), HashSet::new());
        let mut entries = store.list(&mut |name| {
            tables.extend(table_logs::table_of(name).map(|(table, what)| (table.to_owned(), what)));
            if name.ends_with("_temporary") || name.ends_with("_SUCCESS") {
                spark_marks.insert(name.to_owned());
            }
            name == Path::new(COMMON_METADATA)
                || name == Path::new("metadata")
                || name.starts_with("metadata") && table_logs::table_of(name).is_some()
                || may_match(name) && !name.iter().any(|part| is_skipped_name(&part.to_string_lossy()))
        })?;
        entries.retain(|entry| entry.name == COMMON_METADATA || location.matches(entry.name.as_ref()));
        let hint = entries.iter().find_map(|entry| hint_for(&entry.name)).unwrap_or("");
        let is_one_file = entries.first().is_some_and(|entry| entry.name.is_empty());
        if let (true, Some(hint)) = (is_one_file, hint_for(&store.describe("")))
            && !has_magic(&*store, &entries[0]).map_err(locate)?
        {
            return Err(locate(err!(Format, "expected Parquet, found another format{hint}")));
        }
        let wanted = Wanted { location: Some(location.clone()), is_one_file, allows_gaps };
        let listing = Self::of(store.clone(), entries, wanted)?;
        let Self { files, wanted, .. } = &listing;
        if files.is_empty() {
            return Err(locate(err!(Missing, "found no Parquet files{hint}")));
        }
        for same_folder in files.chunk_by(|left, right| folder_of(&left.name) == folder_of(&right.name)) {
            let name = &same_folder[0].name;
            for folder in Path::new(name).ancestors().skip(1) {
                if let Some(what) = tables.get(folder).filter(|_| wanted.refuses_logged_tables()) {
                    return Err(table_logs::refusal(what, store.describe(&folder.to_string_lossy())));
                }
                if spark_marks.contains(&folder.join("_temporary"))
                    && !spark_marks.contains(&folder.join("_SUCCESS"))
                {
                    let cause =
                        "it has `_temporary` and no `_SUCCESS`, so the job that wrote it has not ended well";
                    wanted
                        .refuse_gap(&format!("{}part-xxxxx.parquet", folder_of(name)), cause)
                        .map_err(locate)?;
                }
            }
        }
        check_one_split(files.iter().map(|file| &*file.name), pattern).map_err(locate)?;
        check_shards(files.iter().map(|file| &*file.name), |name, cause| wanted.refuse_gap(name, cause))
            .map_err(locate)?;
        Ok(listing)
    }

    /// Keeps the data files among `entries`.
    pub(crate) fn of(store: Arc<dyn Store>, entries: Vec<Entry>, wanted: Wanted) -> Result<Self> {
        let common_metadata = entries.iter().find(|entry| entry.name == COMMON_METADATA).cloned();
        let is_data = |entry: &Entry| {
            is_data(&*store, entry).map_err(|error| error.in_file(store.describe(&entry.name)))
        };
        // A file without Parquet's extension costs a request for its first bytes.
        let unnamed = entries.iter().filter(|entry| !has_parquet_name(&entry.name)).count();
        let kept =
            exec::map(if unnamed > 8 { store.profile().lookups } else { Work::Small }, &entries, is_data)?;
        let files = entries.into_iter().zip(kept).filter_map(|(entry, kept)| kept.then_some(entry)).collect();
        Ok(Self { store, files, common_metadata, wanted })
    }
}

/// Advice to append to an error, for a data file in a format other than Parquet.
fn hint_for(name: &str) -> Option<&'static str> {
    const CONVERTED: &str = "arrow csv feather gz jpeg jpg jsonl npy npz png safetensors tar tsv webp zst";
    let ending = name.rsplit_once('.')?.1;
    CONVERTED
        .split(' ')
        .any(|known| known == ending)
        .then_some("; `dtype convert` makes a dataset of such files")
}

/// Whether readers skip this name: it starts with `_`, like Spark's `_temporary`, and is not a partition folder.
pub fn is_skipped_name(name: &str) -> bool {
    name.starts_with('_') && !name.contains('=')
}

/// The original's name, if `name` looks like that of a copy: `a.csv` for `a (1).csv` or `a.csv.bak`, given the ending `.csv`.
pub fn name_of_original(name: &str, ending: &str) -> Option<String> {
    let (stem, after) = name.rsplit_once(ending)?;
    let numbered = stem.strip_suffix(')').and_then(|stem| Some(stem.rsplit_once('(')?.0));
    let copied = || [" - Copy", " copy"].iter().find_map(|mark| Some(stem.rsplit_once(mark)?.0));
    let stem = if after.is_empty() { numbered.or_else(copied)?.trim_end() } else { stem };
    Some(format!("{stem}{ending}"))
}

/// A matcher for each leading component of `pattern`, up to the first that may span folders, such as `**`.
fn leading_globs(pattern: &str) -> Vec<GlobMatcher> {
    let single =
        |part: &str| Glob::new(part).ok().filter(|_| !part.contains("**")).map(|glob| glob.compile_matcher());
    pattern.split_terminator('/').map_while(single).collect()
}

fn is_data(store: &dyn Store, entry: &Entry) -> Result<bool> {
    let (folders, file) = entry.name.rsplit_once('/').unwrap_or(("", &entry.name));
    if file.starts_with('_') || folders.split('/').any(is_skipped_name) {
        return Ok(false);
    }
    if entry.name.is_empty() || has_parquet_name(file) {
        return Ok(true);
    }
    // Any file may be Parquet, but checking the magic of a million remote photos would take a request each.
    const MEDIA: [&str; 9] = [".jpg", ".jpeg", ".png", ".webp", ".mp4", ".mkv", ".wav", ".flac", ".mp3"];
    let may_be_data = !(store.profile().has_latency && MEDIA.iter().any(|ending| file.ends_with(ending)));
    Ok(may_be_data && has_magic(store, entry)?)
}

fn has_magic(store: &dyn Store, entry: &Entry) -> Result<bool> {
    Ok(entry.size >= 4 && store.open(entry)?.read(0..4, &mut Vec::new())? == MAGIC)
}
