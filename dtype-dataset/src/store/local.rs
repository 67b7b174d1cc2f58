//! Reading a local folder.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use dtype_core::__private::memory::room;
use dtype_core::{Error, ErrorKind, Result};

use super::{Entry, Publication, Source, Staged, Store, staging};

#[derive(Clone)]
pub(super) struct Folder {
    /// As the user wrote it.
    shown: PathBuf,
    /// Absolute, so that a later change of the working directory does no harm.
    pub(super) root: PathBuf,
}

impl Folder {
    pub(super) fn new(path: &Path) -> Result<Self> {
        let root = std::path::absolute(path).map_err(|error| Error::from(error).in_file(path.display()))?;
        Ok(Self { shown: path.to_owned(), root })
    }

    pub(super) fn locate(&self, error: impl Into<Error>) -> Error {
        error.into().in_file(self.shown.display())
    }

    /// [`Store::list`] for a caller that holds the folder's lock.
    pub(super) fn list_locked(&self, wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<Entry>> {
        let walk = walkdir::WalkDir::new(&self.root).follow_links(true).into_iter();
        let mut entries = Vec::new();
        let is_wanted = |path: &Path| {
            let name = path.strip_prefix(&self.root).unwrap_or(path);
            name.file_name().is_none_or(|last| !last.as_encoded_bytes().starts_with(b".") && wanted(name))
        };
        for found in walk.filter_entry(|found| is_wanted(found.path())) {
            let found = match found {
                // A link that leads nowhere fails before the filter sees it.
                Err(error) if error.path().is_some_and(|path| !is_wanted(path)) => continue,
                found => found.map_err(|error| walk_error(error, &self.root))?,
            };
            if !found.file_type().is_file() {
                continue;
            }
            let name =
                found.path().strip_prefix(&self.root).ok().and_then(Path::to_str).ok_or_else(|| {
                    Error::new(ErrorKind::Unsupported, "the name is not UTF-8")
                        .in_file(found.path().display())
                })?;
            let metadata = found.metadata().map_err(|error| walk_error(error, &self.root))?;
            entries.push(Entry {
                name: name.to_owned(),
                size: metadata.len(),
                modified: metadata.modified()?,
                #[cfg(feature = "cloud")]
                version: None,
            });
        }
        entries.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        Ok(entries)
    }
}

/// Names the entry of `root` that could not be listed, and why.
pub fn walk_error(error: walkdir::Error, root: &Path) -> Error {
    let path = error.path().unwrap_or(root).to_owned();
    let cause = error.into_io_error().unwrap_or_else(|| io::Error::other("the links form a loop"));
    Error::from(cause).in_file(path.display())
}

fn join(root: &Path, name: &str) -> PathBuf {
    if name.is_empty() { root.to_owned() } else { root.join(name) }
}

impl Store for Folder {
    fn list(&self, wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<Entry>> {
        // A listing that ran beside two commits could see the second and miss the first.
        let is_folder = std::fs::metadata(&self.root).map_err(|error| self.locate(error))?.is_dir();
        let _lock = is_folder
            .then(|| staging::lock(&self.root, File::lock_shared))
            .transpose()
            .map_err(|error| self.locate(error))?;
        self.list_locked(wanted)
    }

    fn open(&self, entry: &Entry) -> Result<Box<dyn Source>> {
        let changed =
            |how| Error::new(ErrorKind::Io, format!("the file was {how} after the dataset was opened"));
        let file = File::open(join(&self.root, &entry.name)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => changed("removed or replaced").with_source(error),
            _ => error.into(),
        })?;
        let metadata = file.metadata()?;
        if (metadata.len(), metadata.modified()?) != (entry.size, entry.modified) {
            return Err(changed("changed"));
        }
        Ok(Box::new(file))
    }

    fn describe(&self, name: &str) -> String {
        join(&self.shown, name).display().to_string()
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn stage(&self, publication: Publication, durable: bool) -> Result<Box<dyn Staged>> {
        Ok(Box::new(
            staging::StagedFile::new(self.clone(), publication, durable)
                .map_err(|error| self.locate(error))?,
        ))
    }
}

// Not mapped: a mapped file that is cut while it is read kills the process.
impl Source for File {
    fn cheap_bytes(&self) -> u64 {
        4096
    }

    fn read<'a>(&'a self, range: Range<u64>, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        let bytes = room(scratch, (range.end - range.start) as usize)?;
        self.read_exact_at(bytes, range.start)?;
        Ok(bytes)
    }
}
