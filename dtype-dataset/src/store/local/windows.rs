//! What stands in for the system calls that Windows lacks.
//!
//! Windows file locks keep readers out, and a folder can be neither locked nor swapped. So commits take turns by
//! claims, as on a network file system, and only age shows that a hidden file's writer is dead.

use std::fs::File;
use std::io;
use std::path::Path;

use dtype_core::{Result, err};

use crate::store::Ending;

pub(super) const HAS_ADVISORY_LOCKS: bool = false;

pub(super) struct OpenFolder;

impl OpenFolder {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        path.metadata().map(|_| Self)
    }

    pub(super) fn lock(path: &Path, _: fn(&File) -> io::Result<()>) -> io::Result<Self> {
        Self::open(path)
    }

    /// Does nothing: NTFS journals a rename, and syncing the renamed file flushes that journal.
    pub(super) fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn lock_domain(_: &Path) -> io::Result<String> {
    Ok("windows".into())
}

pub(super) fn nameless_file(_: &Path) -> Option<File> {
    None
}

/// Only a nameless file is opened by it.
pub(super) fn descriptor_path(_: &File) -> String {
    String::new()
}

pub(super) fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn start_writeback(_: &File, _: std::ops::Range<u64>) {}

pub(super) fn start_reading(_: &File, _: &[std::ops::Range<u64>]) {}

pub(super) enum Replacement {}

impl Replacement {
    pub(super) fn new(_: &Path) -> Result<(Self, File)> {
        Err(err!(
            Unsupported,
            "Windows cannot put a folder in place in one step, which `replace` and Petastorm's layout need; write to a new folder"
        ))
    }

    pub(super) fn swap(&self, _: &Path, _: &File, _: &Ending, _: bool) -> Result<()> {
        match *self {}
    }
}
