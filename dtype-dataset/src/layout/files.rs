//! Which of the files at a location are the dataset's.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use dtype_core::{Error, ErrorKind, Result};
use globset::{Glob, GlobBuilder, GlobMatcher};

use crate::format::footer::MAGIC;
use crate::store::{self, Entry, Store};

/// The file in which Spark and Petastorm keep a dataset's schema.
pub(crate) const COMMON_METADATA: &str = "_common_metadata";

const SPLITS: [&str; 10] =
    ["train", "training", "test", "testing", "validation", "valid", "val", "dev", "eval", "evaluation"];

pub(crate) struct Listing {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) files: Vec<Entry>,
    pub(crate) common_metadata: Option<Entry>,
}

pub(crate) fn has_parquet_name(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, extension)| ["parquet", "parq", "pq"].contains(&&*extension.to_ascii_lowercase()))
}

impl Listing {
    /// Lists a file, a folder, or the files that match a glob.
    pub(crate) fn new(location: &Path) -> Result<Self> {
        let (root, pattern) = split_glob(location);
        let store = store::at(&root)?;
        let locate = |error: Error| error.in_file(store.describe(pattern.as_deref().unwrap_or("")));
        let leading = leading_globs(pattern.as_deref().unwrap_or(""));
        let may_match = |name: &Path| name.iter().zip(&leading).all(|(part, glob)| glob.is_match(part));
        let mut entries = store.list(&|name| {
            name == Path::new(COMMON_METADATA)
                || may_match(name) && !name.iter().any(|part| is_set_aside(&part.to_string_lossy()))
        })?;
        if let Some(pattern) = &pattern {
            let glob = GlobBuilder::new(pattern).literal_separator(true).build().map_err(|error| {
                locate(Error::new(ErrorKind::Usage, format!("invalid glob: {}", error.kind())))
            })?;
            let glob = glob.compile_matcher();
            let matches = |name: &str| {
                Path::new(name).ancestors().any(|part| !part.as_os_str().is_empty() && glob.is_match(part))
            };
            entries.retain(|entry| entry.name == COMMON_METADATA || matches(&entry.name));
        }
        let listing = Self::of(store.clone(), entries)?;
        if listing.files.is_empty() {
            return Err(locate(Error::new(ErrorKind::Missing, "found no Parquet files")));
        }
        check_one_split(&listing.files, pattern.as_deref().unwrap_or("")).map_err(locate)?;
        Ok(listing)
    }

    /// Keeps the data files among `entries`.
    pub(crate) fn of(store: Arc<dyn Store>, entries: Vec<Entry>) -> Result<Self> {
        let common_metadata = entries.iter().find(|entry| entry.name == COMMON_METADATA).cloned();
        let mut files = Vec::new();
        for entry in entries {
            if is_data(&*store, &entry).map_err(|error| error.in_file(store.describe(&entry.name)))? {
                files.push(entry);
            }
        }
        Ok(Self { store, files, common_metadata })
    }
}

/// Such as Spark's `_temporary`, but not a partition folder.
fn is_set_aside(name: &str) -> bool {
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

/// The folder before the first part with a wildcard, and the rest. What exists is no pattern.
fn split_glob(location: &Path) -> (PathBuf, Option<String>) {
    let is_pattern = |path: &Path| path.to_str().is_some_and(|text| text.contains(['*', '?', '[', '{']));
    let root = location.ancestors().find(|path| !is_pattern(path) || path.exists()).unwrap_or(location);
    match location.strip_prefix(root).ok().and_then(Path::to_str) {
        None | Some("") => (location.to_owned(), None),
        Some(pattern) if root.as_os_str().is_empty() => {
            (Component::CurDir.as_os_str().into(), Some(pattern.to_owned()))
        }
        Some(pattern) => (root.to_owned(), Some(pattern.to_owned())),
    }
}

/// Refuses files of several splits or configurations, unless `pattern` names them all.
pub(crate) fn check_one_split(files: &[Entry], pattern: &str) -> Result<()> {
    let splits: BTreeSet<_> = files.iter().map(|file| Split::of(&file.name)).collect();
    let is_named = |text: &str| text.split('/').all(|part| pattern.contains(part));
    let differ =
        |part: fn(&Split) -> &str| splits.iter().any(|split| Some(part(split)) != splits.first().map(part));
    let unnamed =
        |part: fn(&Split) -> &str| differ(part) && !splits.iter().all(|split| is_named(part(split)));
    if !unnamed(|split| &split.name) && !unnamed(|split| &split.configuration) {
        return Ok(());
    }
    let example = |split: &Split| {
        files
            .iter()
            .find(|file| Split::of(&file.name) == *split)
            .map(|file| format!("`{}`", glob_for(&file.name, split)))
    };
    let examples: Vec<_> = splits.iter().take(8).filter_map(example).collect();
    let message = format!(
        "the files belong to {} splits; pick one by adding a glob to the path: {}",
        splits.len(),
        examples.join(", ")
    );
    Err(Error::new(ErrorKind::Usage, message))
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Split {
    /// The folder that holds a split's files or folder, such as `en` in `en/train-00000-of-00004.parquet`.
    configuration: String,
    name: String,
}

impl Split {
    fn of(file_name: &str) -> Self {
        // A partition folder is a column, so nothing is lost by reading several.
        let parts: Vec<_> = file_name.split('/').filter(|part| !part.contains('=')).collect();
        let known = |part: &str| {
            part.split(|c: char| !c.is_ascii_alphabetic())
                .find(|word| SPLITS.contains(&&*word.to_ascii_lowercase()))
                .map(str::to_owned)
        };
        let found = parts.iter().enumerate().find_map(|(depth, part)| {
            let sharded = shard_prefix(part)
                .filter(|prefix| !["data", "part", "shard", "chunk", "file"].contains(prefix));
            Some(Self {
                configuration: parts[..depth].join("/"),
                name: sharded.map(str::to_owned).or_else(|| known(part))?,
            })
        });
        found.unwrap_or_default()
    }
}

/// `extra` in `extra-00000-of-00004.parquet`, as the Hugging Face Hub names a split's files.
fn shard_prefix(file: &str) -> Option<&str> {
    let (prefix, number) = file.split_once("-of-")?.0.rsplit_once('-')?;
    (number.len() == 5 && number.bytes().all(|c| c.is_ascii_digit())).then_some(prefix)
}

fn glob_for(file_name: &str, split: &Split) -> String {
    let start = split.configuration.len().min(file_name.len());
    match file_name.get(start..).and_then(|rest| rest.find(&split.name)).filter(|_| !split.name.is_empty()) {
        Some(position) => format!(
            "{}*",
            &file_name[..start
                + position
                + split.name.len()
                + usize::from(file_name[start + position + split.name.len()..].starts_with(['-', '/']))]
        ),
        None => file_name.to_owned(),
    }
}
