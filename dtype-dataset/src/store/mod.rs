//! Where a dataset's files live: a local folder or an object store.

mod claim;
#[cfg(feature = "cloud")]
mod cloud;
mod local;
mod location;
mod names;
mod network;

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use dtype_core::{Error, ErrorKind, Result, err};
pub(crate) use local::Hold;
pub use local::walk_error;
pub use location::Location;
pub use names::has_parquet_name;
pub(crate) use names::{COMMON_METADATA, next_name, part_name};
pub use network::Network;

use crate::exec::Work;

/// How many names [`Store::some_names_in`] gives at most.
const SOME_NAMES: usize = 64;

/// A file below a store's root.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    /// Relative to the root, with `/` between folders.
    pub(crate) name: String,
    pub(crate) size: u64,
    pub(crate) modified: SystemTime,
    /// An object's ETag.
    #[cfg(feature = "cloud")]
    pub(crate) version: Option<String>,
}

/// How a store is best read.
#[derive(Clone, Copy)]
pub(crate) struct IoProfile {
    /// Where to run batches of requests that only look something up.
    pub(crate) lookups: Work,
    /// Where to run batches of requests whose bytes are then decoded.
    pub(crate) reads: Work,
    /// A reader's default number of threads.
    pub(crate) threads: usize,
    /// The fewest bytes that are worth a job.
    pub(crate) job_bytes: usize,
    /// How many bytes of a shuffled stretch one job loads.
    pub(crate) piece_bytes: usize,
    /// Whether each request costs a round trip. If so, ranges are prefetched and no job reads two files.
    pub(crate) has_latency: bool,
}

pub(crate) trait Store: Send + Sync {
    /// The files below the root that have no hidden (`.`) part in their name, sorted by name. If
    /// the root is itself a file, that file with an empty name.
    ///
    /// `wanted` is called for each file and folder that the listing reaches, hidden ones too. A path that it rejects
    /// may be left out, and in a local folder an I/O error on that path is ignored.
    fn list(&self, wanted: &mut dyn FnMut(&Path) -> bool) -> Result<Vec<Entry>>;

    /// The root's parent folder.
    fn parent(&self) -> Option<Arc<dyn Store>>;

    /// The file called `name`, if it exists and is accessible.
    fn find(&self, name: &str) -> Option<Entry>;

    /// The names of a few files in `folder`; empty if it is absent or inaccessible.
    fn some_names_in(&self, folder: &str) -> Vec<String>;

    /// Marks a file as being read until the result is dropped, where the store can.
    fn hold(&self, _entry: &Entry) -> Option<Hold> {
        None
    }

    /// Whether some process has a [`hold`](Self::hold) on the file.
    fn is_held(&self, _entry: &Entry) -> bool {
        false
    }

    /// Opens a listed file. Opening or reading fails if the file has changed since the listing.
    fn open(&self, entry: &Entry) -> Result<Box<dyn Source>>;

    /// The path or URL of `name`, for messages.
    fn describe(&self, name: &str) -> String;

    fn profile(&self) -> IoProfile;

    /// Starts a data file that no reader can see yet.
    fn stage(&self, publication: Publication, durable: bool) -> Result<Box<dyn Staged>>;

    /// Starts a folder that will take the place of this one.
    fn draft(&self, _durable: bool) -> Result<Box<dyn Draft>> {
        Err(err!(
            Unsupported,
            "a folder cannot be changed in one step here; write the result elsewhere with the option `to`"
        ))
    }
}

/// The next state of a dataset's folder, which no reader can see yet. Dropping it discards it.
pub(crate) trait Draft: Sync {
    /// Starts a data file. Publishing it puts it into the draft.
    fn stage(&self) -> Result<Box<dyn Staged>>;

    /// Takes over a data file as it is, without a copy.
    fn link(&self, name: &str) -> Result<()>;

    /// Keeps other writers waiting, calls `complete` with the folder's files, and puts the draft in its place.
    /// `complete` gives the names of the old data files. All other files are taken over.
    fn swap(&self, complete: &mut Complete<'_>) -> Result<()>;
}

pub(crate) type Complete<'c> = dyn FnMut(&[Entry]) -> Result<HashSet<String>> + 'c;

/// An open file.
pub(crate) trait Source: Send + Sync {
    /// The size up to which a read costs about the same as reading one byte.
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

    /// Writes the footer and makes the file visible atomically. `false` if a commit with the same key exists.
    ///
    /// After an error the dataset is as it was, unless its kind is `NotDurable` or `Unconfirmed`.
    fn publish(self: Box<Self>, commit: &mut dyn Commit) -> Result<bool>;
}

/// The writer's part in publishing a file.
pub(crate) trait Commit {
    /// Two commits with the same key must not both succeed.
    #[cfg(feature = "cloud")]
    fn key(&self) -> Option<&str>;

    /// Checks `present`, the dataset's files at the moment of the commit, and gives the name and footer. `None` if one
    /// of them has this commit's key. `name` is set if the store has already had to name the file.
    fn prepare(&mut self, present: &[Entry], name: Option<&str>) -> Result<Option<Ending>>;

    /// Whether [`prepare`](Self::prepare) has found that the dataset's schema changed while the file was written. The
    /// file is then finished but not published, and given to [`convert`](Self::convert).
    fn is_outdated(&self) -> bool {
        false
    }

    /// Commits the rows of an outdated file in the dataset's present form.
    fn convert(&mut self, _store: Arc<dyn Store>, _file: Entry) -> Result<bool> {
        Ok(false)
    }
}

/// What a commit adds to a staged file.
pub(crate) struct Ending {
    pub(crate) name: String,
    pub(crate) footer: Vec<u8>,
    /// For a swap: another file for the new folder, with its name.
    #[cfg_attr(not(unix), expect(dead_code, reason = "only a swapped folder has one"))]
    pub(crate) companion: Option<(&'static str, Vec<u8>)>,
}

/// The error for a failed request to publish `name`, when we cannot tell whether it took effect.
fn unconfirmed(error: &Error, name: &str) -> Error {
    err!(Unconfirmed, "{}; the rows are committed if `{name}` exists", error.message())
}

pub(crate) fn random() -> Result<u32> {
    getrandom::u32().map_err(|error| Error::new(ErrorKind::Io, error))
}
