//! A local folder. All that differs between operating systems is in `system` and `swap`.

#[cfg(unix)]
mod draft;
mod hidden;
mod staging;
#[cfg(unix)]
mod swap;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod system;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use dtype_core::raw::memory::scratch_slice;
use dtype_core::{Error, Locate, Result, err};

use self::system::{HAS_ADVISORY_LOCKS, OpenFolder};
use super::{Entry, IoProfile, Publication, Staged, Store};
use crate::exec;
use crate::exec::Work;
use crate::store::Source;

#[derive(Clone)]
pub(super) struct Folder {
    /// The path as the user wrote it, for messages.
    shown: PathBuf,
    /// Absolute, so that a later change of the working directory does no harm.
    root: PathBuf,
    /// What the last append found.
    last_listing: Arc<Mutex<Option<LastListing>>>,
}

/// A listing, and the folder that it is of. The open handle keeps a later folder from getting the same identity.
type LastListing = (same_file::Handle, Vec<Entry>);

impl Folder {
    pub(super) fn new(path: &Path) -> Result<Self> {
        let root = std::path::absolute(path).in_file(path.display())?;
        Ok(Self { shown: path.to_owned(), root, last_listing: Arc::default() })
    }

    fn locate(&self, error: impl Into<Error>) -> Error {
        error.into().in_file(self.shown.display())
    }

    /// Calls `then` with the files, for an append that holds the folder's lock. A data file changes only with its
    /// whole folder, so those that the last append has seen here are not looked at again.
    fn with_listing<T>(&self, then: impl FnOnce(&[Entry]) -> Result<T>) -> Result<T> {
        let (folder, last) =
            (same_file::Handle::from_path(&self.root)?, exec::lock(&self.last_listing).take());
        let mut known =
            last.filter(|(before, _)| *before == folder).map_or(Vec::new(), |(_, entries)| entries);
        let (mut unseen, mut new): (HashSet<_>, _) =
            (known.iter().map(|entry| OsStr::new(&entry.name)).collect(), Vec::new());
        for found in fs::read_dir(&self.root)? {
            let name = found?.file_name();
            if !unseen.remove(&*name) && !name.as_encoded_bytes().starts_with(b".") {
                new.push(name);
            }
        }
        // Anything but new plain files takes a full listing.
        match new
            .iter()
            .map(|name| self.find(name.to_str()?))
            .collect::<Option<Vec<_>>>()
            .filter(|_| unseen.is_empty())
        {
            Some(new) => {
                known.extend(new);
                known.sort_by(|left, right| left.name.cmp(&right.name));
            }
            None => known = self.list_locked(&mut |_| true)?,
        }
        then(&known).inspect(|_| *exec::lock(&self.last_listing) = Some((folder, known)))
    }

    /// [`Store::list`] for a caller that holds the folder's lock.
    fn list_locked(&self, wanted: &mut dyn FnMut(&Path) -> bool) -> Result<Vec<Entry>> {
        let (mut walk, mut entries) =
            (walkdir::WalkDir::new(&self.root).follow_links(true).into_iter(), Vec::new());
        let mut is_wanted = |path: &Path| {
            let name = path.strip_prefix(&self.root).unwrap_or(path);
            name.file_name().is_none_or(|last| wanted(name) && !last.as_encoded_bytes().starts_with(b"."))
        };
        while let Some(found) = walk.next() {
            let found = match found {
                Err(error) if error.path().is_some_and(|path| !is_wanted(path)) => continue,
                found => found.map_err(|error| walk_error(error, &self.root))?,
            };
            if !is_wanted(found.path()) {
                if found.file_type().is_dir() {
                    walk.skip_current_dir();
                }
                continue;
            }
            if !found.file_type().is_file() {
                continue;
            }
            let name =
                found.path().strip_prefix(&self.root).ok().and_then(Path::to_str).ok_or_else(|| {
                    err!(Unsupported, "the name is not UTF-8").in_file(found.path().display())
                })?;
            let metadata = fs::metadata(found.path()).in_file(found.path().display())?;
            entries.push(entry(name, &metadata)?);
        }
        entries.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        Ok(entries)
    }
}

fn entry(name: &str, metadata: &fs::Metadata) -> io::Result<Entry> {
    Ok(Entry {
        name: name.replace(std::path::MAIN_SEPARATOR, "/"),
        size: metadata.len(),
        modified: metadata.modified()?,
        #[cfg(feature = "cloud")]
        version: None,
    })
}

/// A shared lock on a file, which tells a writer that the file's dataset is open.
pub(crate) struct Hold {
    _file: File,
}

/// Each hold takes a file descriptor, and a program may open any number of datasets.
const MOST_HOLDS: usize = 128;
static HOLDS: AtomicUsize = AtomicUsize::new(0);

impl Drop for Hold {
    fn drop(&mut self) {
        HOLDS.fetch_sub(1, Ordering::Relaxed);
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
    fn list(&self, wanted: &mut dyn FnMut(&Path) -> bool) -> Result<Vec<Entry>> {
        // Without the lock, a listing that overlaps two commits could see the second and miss the first.
        let is_folder = fs::metadata(&self.root).map_err(|error| self.locate(error))?.is_dir();
        let _lock = is_folder
            .then(|| OpenFolder::lock(&self.root, File::lock_shared))
            .transpose()
            .map_err(|error| self.locate(error))?;
        self.list_locked(wanted)
    }

    fn parent(&self) -> Option<Arc<dyn Store>> {
        // Resolve only folders: a file may be a symlink into a cache, as Hugging Face's are, and its dataset is the
        // folder of the link.
        let root = if self.root.is_dir() { self.root.canonicalize().ok()? } else { self.root.clone() };
        Some(Arc::new(Self::new(root.parent()?).ok()?))
    }

    fn find(&self, name: &str) -> Option<Entry> {
        entry(name, &fs::metadata(self.root.join(name)).ok().filter(fs::Metadata::is_file)?).ok()
    }

    fn some_names_in(&self, folder: &str) -> Vec<String> {
        let found = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        found.take(super::SOME_NAMES).filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    fn hold(&self, entry: &Entry) -> Option<Hold> {
        let file = File::open(join(&self.root, &entry.name))
            .ok()
            .filter(|file| HAS_ADVISORY_LOCKS && file.try_lock_shared().is_ok())?;
        let (hold, before) = (Hold { _file: file }, HOLDS.fetch_add(1, Ordering::Relaxed));
        (before < MOST_HOLDS).then_some(hold)
    }

    fn is_held(&self, entry: &Entry) -> bool {
        File::open(join(&self.root, &entry.name))
            .is_ok_and(|file| matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)))
    }

    fn open(&self, entry: &Entry) -> Result<Box<dyn Source>> {
        let changed = |how| err!(Io, "the file was {how} after the dataset was opened");
        let file = File::open(join(&self.root, &entry.name)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => changed("removed or replaced"),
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

    fn profile(&self) -> IoProfile {
        IoProfile {
            lookups: Work::Small,
            reads: Work::Compute,
            threads: exec::cores(),
            job_bytes: 3 << 19,
            // Large enough for huge pages.
            piece_bytes: 16 << 20,
            has_latency: false,
        }
    }

    fn stage(&self, publication: Publication, durable: bool) -> Result<Box<dyn Staged>> {
        Ok(Box::new(
            staging::StagedFile::new(self.clone(), publication, durable)
                .map_err(|error| self.locate(error))?,
        ))
    }

    #[cfg(unix)]
    fn draft(&self, durable: bool) -> Result<Box<dyn super::Draft>> {
        Ok(Box::new(draft::DraftFolder::new(self.clone(), durable).map_err(|error| self.locate(error))?))
    }
}

// No `mmap`: truncating a mapped file while it is read kills the process.
impl Source for File {
    fn cheap_bytes(&self) -> u64 {
        4096
    }

    fn prefetch(&mut self, ranges: &[Range<u64>]) -> Result<()> {
        system::start_reading(self, ranges);
        Ok(())
    }

    fn read<'a>(&'a self, range: Range<u64>, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        let bytes = scratch_slice(scratch, (range.end - range.start) as usize)?;
        dtype_codec::file::read_at(self, range.start, bytes)?;
        Ok(bytes)
    }
}
