//! The labels that the subfolders of an image folder stand for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use dtype_dataset::listing::{Location, several_splits, split_words};
use walkdir::{DirEntry, WalkDir};

use super::files::Files;
use super::{Format, location};
use crate::{Result, err};

/// How far above the root a split's folder may be, as in `train/images`.
const FOLDERS_ABOVE: usize = 2;

pub(super) struct Labels {
    /// The label of each folder that holds images.
    pub(super) of_folder: BTreeMap<PathBuf, Option<String>>,
    /// The labels of this split and of those beside it, so that all number them alike.
    pub(super) all: BTreeSet<String>,
}

impl Labels {
    pub(super) fn new(location: &Location, root: &Path, files: &Files) -> Result<Self> {
        let absolute_root = std::path::absolute(root.join("."))?;
        let (mut labels, mut globs) = (BTreeMap::new(), BTreeMap::new());
        let (mut siblings, mut splits) = (BTreeMap::new(), BTreeSet::new());
        for folder in BTreeSet::from_iter(files.0.iter().filter_map(|file| file.path.parent())) {
            let inner = Path::new(text_of(folder.strip_prefix(root).unwrap_or(folder), folder)?);
            let (path, height) = (absolute_root.join(inner), inner.iter().count());
            let candidates =
                path.ancestors().take(height + 1 + FOLDERS_ABOVE).filter(|_| location.root.is_dir());
            let is_split = |folder: &&Path| {
                !siblings.entry(folder.to_path_buf()).or_insert_with(|| splits_beside(folder)).is_empty()
            };
            let split = candidates.filter(is_split).last();
            if let Some(split) = split {
                let glob = split.strip_prefix(&absolute_root).unwrap_or("".as_ref()).join("*");
                globs.insert(name_of(split).to_owned(), glob.display().to_string());
                splits.insert(split.to_owned());
            }
            labels.insert(folder.to_owned(), label_of(inner, split));
        }
        if globs.len() > 1 && globs.keys().any(|split| !location.pattern().unwrap_or("").contains(&**split)) {
            return Err(several_splits(globs.into_values()).in_file(root.display()));
        }
        let own = BTreeSet::from_iter(labels.values().flatten().cloned());
        let mut all_labels = own.clone();
        for split in splits.iter().filter(|_| !own.is_empty()) {
            for sibling in &siblings[split] {
                let theirs = labels_beside(&absolute_root, split, sibling);
                // A lone folder that is no class of ours, such as `test/unknown`, holds unlabelled images.
                all_labels.extend(Some(theirs).filter(|theirs| theirs.len() > 1).into_iter().flatten());
            }
        }
        Ok(Self { of_folder: labels, all: all_labels })
    }
}

pub(super) fn text_of<'p>(part: &'p Path, whole: &Path) -> Result<&'p str> {
    part.to_str()
        .ok_or_else(|| err!(Unsupported, "the name is not UTF-8; rename it").in_file(whole.display()))
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or("")
}

/// The label of the folder `inner` below the root: its path, less the name of its `split`.
fn label_of(inner: &Path, split: Option<&Path>) -> Option<String> {
    let parts = inner.iter().filter(|part| Some(*part) != split.and_then(Path::file_name));
    Some(Vec::from_iter(parts.map(|part| part.to_string_lossy())).join("/")).filter(|label| !label.is_empty())
}

/// The labels that `sibling` would have if it were opened as `split` is at `root`.
fn labels_beside(root: &Path, split: &Path, sibling: &Path) -> BTreeSet<String> {
    let renamed = |part| if part == name_of(split) { name_of(sibling).as_ref() } else { part };
    let (start, root) = match root.strip_prefix(split) {
        Ok(below) => (sibling.join(PathBuf::from_iter(below.iter().map(renamed))), None),
        Err(_) => (sibling.to_owned(), Some(root)),
    };
    let walk = WalkDir::new(&start).follow_links(true).into_iter();
    let entries = walk.filter_entry(|entry| !location::is_ignored(entry.file_name())).flatten();
    let images = entries.filter(|entry| Format::of_name(entry.path()) == Some(Format::Images));
    let label = |image: DirEntry| {
        label_of(image.path().strip_prefix(root.unwrap_or(&start)).ok()?.parent()?, Some(sibling))
    };
    images.filter_map(label).collect()
}

/// The folders beside `folder`, itself included, whose names differ from its own only in a word such as
/// `train` or `set`. None unless there are several, since a class may be called `train` too.
fn splits_beside(folder: &Path) -> Vec<PathBuf> {
    let rest_of_name = |path: &Path| {
        let name = name_of(path);
        let (start, word) = split_words(name).last()?;
        let rest = [&name[..start], &name[start + word.len()..]].concat().to_lowercase();
        let rest = rest.replace(|c: char| !c.is_alphanumeric(), "");
        Some(if ["set", "data", "dataset", "images", "split"].contains(&&*rest) {
            String::new()
        } else {
            rest
        })
    };
    let Some(own) = rest_of_name(folder) else { return Vec::new() };
    let beside =
        folder.with_file_name("").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let splits =
        Vec::from_iter(beside.filter(|path| rest_of_name(path).as_ref() == Some(&own) && path.is_dir()));
    if splits.len() > 1 { splits } else { Vec::new() }
}
