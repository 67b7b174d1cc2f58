//! A rewritten dataset, built in a hidden folder beside the old one and swapped with it in one step.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use dtype_codec::file::keep_owner;
use dtype_core::{Locate, Result, err};
use rustix::fs::{Access, AtFlags, CWD};

use super::hidden::{Hidden, STAGING_PREFIX, replacement_place};
use super::swap::{exchange, folder_beside};
use super::system::{OpenFolder, start_writeback};
use super::{Folder, walk_error};
use crate::exec::{self, Work, lock};
use crate::store::claim::CLAIM_PREFIX;
use crate::store::{Commit, Complete, Draft, Staged, random};

pub(super) struct DraftFolder {
    folder: Folder,
    /// With links resolved, so that the swap replaces the folder and not a link to it.
    dataset: PathBuf,
    side: Hidden,
    durable: bool,
    /// The new files that may not be on the disk yet.
    unsynced: Arc<Mutex<Vec<PathBuf>>>,
}

impl DraftFolder {
    pub(super) fn new(folder: Folder, durable: bool) -> Result<Self> {
        let dataset = folder.root.canonicalize()?;
        // Swapping needs write permission only on the parent, but the old files must go too.
        rustix::fs::accessat(CWD, &dataset, Access::WRITE_OK, AtFlags::EACCESS).map_err(io::Error::from)?;
        // The draft of a killed rewrite may hold rows that are about to be deleted.
        let (parent, prefix) = replacement_place(&dataset);
        Hidden::sweep(parent, &prefix)?;
        Ok(Self { side: folder_beside(&dataset)?, folder, dataset, durable, unsynced: Arc::default() })
    }

    fn sync_files(&self) -> Result<()> {
        let paths = std::mem::take(&mut *lock(&self.unsynced));
        let sync = |path: &PathBuf| Ok(File::open(path)?.sync_all()?);
        if self.durable { exec::map(Work::Wait, &paths, sync).map(drop) } else { Ok(()) }
    }

    /// Links what the user keeps beside the data, such as a README. Gives the folders that it has made.
    fn take_over_others(&self, data: &HashSet<String>) -> Result<Vec<PathBuf>> {
        if !Hidden::sweep(&self.dataset, STAGING_PREFIX)?.is_empty()
            || !Hidden::sweep(&self.dataset, CLAIM_PREFIX)?.is_empty()
        {
            return Err(err!(
                Exists,
                "another writer is appending, which this file system cannot keep through a swap; nothing was changed"
            ));
        }
        let mut folders = Vec::new();
        for found in walkdir::WalkDir::new(&self.dataset).min_depth(1) {
            let found = found.map_err(|error| walk_error(error, &self.dataset))?;
            let name = found.path().strip_prefix(&self.dataset).unwrap_or(found.path());
            let (text, new) = (name.to_string_lossy(), self.side.path.join(name));
            // Hadoop's checksums would be those of the old files.
            let checked = text.strip_prefix('.').and_then(|name| name.strip_suffix(".crc"));
            if found.file_type().is_dir() {
                fs::create_dir(&new)
                    .and_then(|()| fs::set_permissions(&new, fs::metadata(found.path())?.permissions()))?;
                folders.push(new);
            } else if !data.contains(checked.unwrap_or(&text)) {
                fs::hard_link(found.path(), &new).in_file(found.path().display())?;
            }
        }
        Ok(folders)
    }

    fn try_swap(&self, complete: &mut Complete<'_>) -> Result<()> {
        let parent = OpenFolder::open(replacement_place(&self.dataset).0)?;
        // Other writers wait for the lock, so the bulk is synced before it.
        self.sync_files()?;
        let _locked = OpenFolder::lock(&self.dataset, File::lock)?;
        let folders = self.take_over_others(&complete(&self.folder.list_locked(&mut |_| true)?)?)?;
        self.sync_files()?;
        let old = fs::metadata(&self.dataset)?;
        keep_owner(&old, &self.side.handle);
        self.side.handle.set_permissions(old.permissions())?;
        let mut changed = folders.iter().chain([&self.side.path]).filter(|_| self.durable);
        changed.try_for_each(|folder| OpenFolder::open(folder)?.sync())?;
        exchange(&self.side.path, &self.dataset)?;
        let synced = if self.durable { parent.sync() } else { Ok(()) };
        // The lock that kept the draft from being swept is now on the dataset's folder.
        _ = self.side.handle.unlock();
        synced.map_err(|error| {
            err!(NotDurable, "the dataset has changed, but that may not survive a power cut: {error}")
        })
    }
}

impl Draft for DraftFolder {
    fn stage(&self) -> Result<Box<dyn Staged>> {
        let path = self.side.path.join(format!("{:08x}{:08x}", random()?, random()?));
        let (file, dataset, unsynced) =
            (File::create_new(&path)?, self.dataset.clone(), self.unsynced.clone());
        Ok(Box::new(DraftFile {
            file,
            path,
            dataset,
            unsynced,
            durable: self.durable,
            written: 0,
            sent_to_disk: 0,
        }))
    }

    fn link(&self, name: &str) -> Result<()> {
        fs::hard_link(self.dataset.join(name), self.side.path.join(name))
            .in_file(self.folder.shown.join(name).display())
    }

    fn swap(&self, complete: &mut Complete<'_>) -> Result<()> {
        self.try_swap(complete).map_err(|error| self.folder.locate(error))
    }
}

struct DraftFile {
    file: File,
    path: PathBuf,
    dataset: PathBuf,
    unsynced: Arc<Mutex<Vec<PathBuf>>>,
    durable: bool,
    written: u64,
    sent_to_disk: u64,
}

impl Staged for DraftFile {
    fn write(&mut self, parts: &[&[u8]]) -> Result<()> {
        self.written += super::staging::write_parts(&mut self.file, parts)?;
        if self.durable && self.written - self.sent_to_disk >= super::staging::WRITEBACK_BYTES {
            start_writeback(&self.file, self.sent_to_disk..self.written);
            self.sent_to_disk = self.written;
        }
        Ok(())
    }

    fn publish(mut self: Box<Self>, commit: &mut dyn Commit) -> Result<bool> {
        let Some(ending) = commit.prepare(&[], None)? else { return Ok(false) };
        self.file.write_all(&ending.footer)?;
        keep_access(&self.dataset.join(&ending.name), &self.file)?;
        let path = self.path.with_file_name(&ending.name);
        fs::rename(&self.path, &path)?;
        lock(&self.unsynced).push(path);
        Ok(true)
    }
}

/// Gives `new` the owner and the permissions of the file whose place it takes.
fn keep_access(old: &Path, new: &File) -> io::Result<()> {
    let Ok(old) = fs::metadata(old) else { return Ok(()) };
    keep_owner(&old, new);
    new.set_permissions(old.permissions())
}
