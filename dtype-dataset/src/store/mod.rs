//! Where a dataset's files live: a local folder or an object store.

#[cfg(feature = "cloud")]
mod cloud;
mod local;
mod location;
mod staging;

use std::ops::Range;
use std::path::Path;

use std::time::SystemTime;

use dtype_core::{Error, ErrorKind, Result};

pub use local::walk_error;
pub use location::Location;

/// A file below a store's root.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// Relative to the root, with `/` between folders.
    pub(crate) name: String,
    pub(crate) size: u64,
    pub(crate) modified: SystemTime,
    /// An object's ETag.
    #[cfg(feature = "cloud")]
    pub(crate) version: Option<String>,
}

pub(crate) trait Store: Send + Sync {
    /// The files below the root that have no hidden (`.`) part in their name, sorted by name. If
    /// the root is itself a file, that file with an empty name.
    ///
    /// A file or folder whose name is not `wanted` may be left out, and in a folder is never a reason to fail.
    fn list(&self, wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<Entry>>;

    /// Reads from the file fail if it is no longer the one that was listed.
    fn open(&self, entry: &Entry) -> Result<Box<dyn Source>>;

    /// The path or URL of `name`, for messages.
    fn describe(&self, name: &str) -> String;

    /// Whether requests wait on a network, so that many should be under way at once.
    fn is_remote(&self) -> bool;

    /// Starts a data file that no reader can see yet.
    fn stage(&self, publication: Publication, durable: bool) -> Result<Box<dyn Staged>>;
}

/// An open file.
pub(crate) trait Source: Send + Sync {
    /// How many bytes cost about as little to read as one.
    fn cheap_bytes(&self) -> u64;

    /// Says that reads within these ranges will follow, so that they can be fetched at once.
    fn prefetch(&mut self, _ranges: &[Range<u64>]) -> Result<()> {
        Ok(())
    }

    /// Exactly the bytes of `range`, which need not have been prefetched.
    fn read<'a>(&'a self, range: Range<u64>, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]>;
}

/// How a staged file joins the dataset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Publication {
    /// Beside the files that are there.
    Add,
    /// In a new folder that takes the place of the old one.
    Swap,
}

/// A data file that is being written. Dropping it discards it.
pub(crate) trait Staged: Send {
    /// Appends `parts`, one after another.
    fn write(&mut self, parts: &[&[u8]]) -> Result<()>;

    /// Makes the whole file visible in one step, or fails and leaves the dataset as it was.
    fn publish(self: Box<Self>, commit: &Commit<'_>) -> Result<()>;
}

/// What happens at the moment of publication.
pub(crate) struct Commit<'a> {
    /// Sees the files that are there at that moment, and may refuse.
    pub(crate) admit: &'a dyn Fn(&[Entry]) -> Result<()>,
    /// For a swap: more files for the new folder, by name, given the data file's name.
    pub(crate) companions: &'a dyn Fn(&str) -> Result<Vec<Companion>>,
}

/// A file's name and its bytes.
pub(crate) type Companion = (&'static str, Vec<u8>);

/// A name that sorts behind all of ours in `present`, and that no other writer will choose.
pub(crate) fn next_name(present: &[Entry]) -> Result<String> {
    const LAST: u32 = 999_999;
    let sequence = |entry: &Entry| entry.name.strip_prefix("part-")?.split_once('-')?.0.parse::<u32>().ok();
    match present.iter().filter_map(sequence).max() {
        Some(LAST..) => Err(Error::new(
            ErrorKind::Limit,
            "a dataset holds at most a million commits; rewrite it into fewer",
        )),
        last => Ok(format!("part-{:06}-{:08x}.parquet", last.map_or(0, |last| last + 1), random()?)),
    }
}

fn random() -> Result<u32> {
    getrandom::u32().map_err(|error| Error::new(ErrorKind::Io, error))
}
