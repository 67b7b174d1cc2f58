//! Atomic, durable commits to a local folder.
//!
//! Some readers take even hidden files for data, so where the system allows (`O_TMPFILE`) a file has no name until its
//! commit. Elsewhere it has a hidden name without Parquet's extension. A replacement is staged in a hidden folder
//! beside the dataset.

use std::fs::{self, File};
use std::io::{self, IoSlice, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dtype_core::{Error, ErrorKind, Result, err};

use super::hidden::{FileClaims, Hidden, STAGING_PREFIX, replacement_place};
use super::system::{OpenFolder, Replacement};
use super::{Folder, system};
use crate::store::claim::Claims;
use crate::store::{Commit, Ending, Publication, Staged, unconfirmed};

/// Written bytes are sent to the disk in steps of this size.
pub(super) const WRITEBACK_BYTES: u64 = 8 << 20;

/// The dataset's folder, removed on drop if we made it and it is still empty.
struct DatasetFolder {
    /// With links resolved, so that a swap replaces the folder and not a link to it.
    path: PathBuf,
    made: Vec<PathBuf>,
}

impl DatasetFolder {
    fn new(root: &Path) -> io::Result<Self> {
        let made = root.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned).collect();
        fs::create_dir_all(root)?;
        Ok(Self { path: root.canonicalize()?, made })
    }

    fn lock(&self) -> io::Result<OpenFolder> {
        loop {
            // Another writer that made the folder may have given up and removed it.
            fs::create_dir_all(&self.path)?;
            match OpenFolder::lock(&self.path, File::lock) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                locked => return locked,
            }
        }
    }
}

impl Drop for DatasetFolder {
    fn drop(&mut self) {
        if !self.made.is_empty()
            && let Ok(_lock) = OpenFolder::lock(&self.path, File::lock)
        {
            _ = self.made.iter().try_for_each(fs::remove_dir);
        }
    }
}

/// Where a file is until its commit.
enum Place {
    Nameless,
    /// Under a hidden name in the dataset's folder. Shared file systems have no nameless files.
    Inside(Hidden),
    /// In the folder that will replace the dataset's.
    Beside(Replacement),
}

pub(super) struct StagedFile {
    folder: Folder,
    file: File,
    place: Place,
    destination: DatasetFolder,
    /// The parent folders whose entries the commit changes, to be synced with it.
    parents: Vec<OpenFolder>,
    durable: bool,
    written: u64,
    sent_to_disk: u64,
}

impl StagedFile {
    /// Opens and checks what the commit will need, so that a failure comes before any row is written.
    pub(super) fn new(folder: Folder, publication: Publication, durable: bool) -> Result<Self> {
        let destination = DatasetFolder::new(&folder.root)?;
        let (dataset, (parent, prefix)) = (&destination.path, replacement_place(&destination.path));
        _ = Hidden::sweep(parent, &prefix);
        Hidden::sweep(dataset, STAGING_PREFIX)?;
        let (file, place) = match publication {
            Publication::Swap => Replacement::new(dataset).map(|(side, file)| (file, Place::Beside(side)))?,
            Publication::Add if let Some(file) = system::nameless_file(dataset) => (file, Place::Nameless),
            Publication::Add => {
                let hidden = Hidden::file(dataset, STAGING_PREFIX)?;
                (hidden.handle.try_clone()?, Place::Inside(hidden))
            }
        };
        let changed = destination.made.iter().chain((publication == Publication::Swap).then_some(dataset));
        let open = |parent: &Path| {
            let explain =
                |cause: &str| format!("cannot open the folder to make a commit in it durable: {cause}");
            OpenFolder::open(parent)
                .map_err(|error| Error::from(error).map_message(explain).in_file(parent.display()))
        };
        let parents = changed.filter(|_| durable).filter_map(|folder| folder.parent());
        let parents = parents.map(open).collect::<Result<_>>()?;
        Ok(Self { folder, file, place, destination, parents, durable, written: 0, sent_to_disk: 0 })
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        if self.durable { file.sync_all() } else { Ok(()) }
    }

    fn try_publish(&self, commit: &mut dyn Commit) -> Result<bool> {
        // Other writers and listings wait for the lock, so the bulk of the file is synced before it.
        if self.written >= WRITEBACK_BYTES {
            self.sync(&self.file)?;
        }
        let (dataset, locked) = (&self.destination.path, self.destination.lock()?);
        let claim = matches!(self.place, Place::Inside(_)).then(|| FileClaims(dataset).take()).transpose()?;
        let ending = self.folder.with_listing(|present| commit.prepare(present, None))?;
        if let Some(ending) = &ending {
            (&self.file).write_all(&ending.footer)?;
            if commit.is_outdated() {
                drop((claim, locked));
                return self.convert(commit, &ending.name);
            }
            self.sync(&self.file)?;
            self.make_visible(ending)?;
        }
        // Linking changed the inode's link count, so the file needs another sync.
        let synced = self.sync(&self.file);
        synced
            .and_then(|()| {
                self.parents.iter().chain([&locked]).filter(|_| self.durable).try_for_each(OpenFolder::sync)
            })
            .map_err(|error| {
                err!(NotDurable, "the rows are committed, but may not survive a power cut: {error}")
            })?;
        Ok(ending.is_some())
    }

    /// Has the rows of this outdated file committed anew. If they no longer fit, the file is kept beside the dataset.
    fn convert(&self, commit: &mut dyn Commit, name: &str) -> Result<bool> {
        let root = match &self.place {
            Place::Inside(hidden) => hidden.path.clone(),
            _ => system::descriptor_path(&self.file).into(),
        };
        let file = Arc::new(Folder { root, ..self.folder.clone() });
        commit.convert(file, super::entry("", &self.file.metadata()?)?).map_err(|error| {
            let kept = self.destination.path.with_added_extension(name);
            let keep = || match &self.place {
                Place::Inside(hidden) => fs::rename(&hidden.path, &kept),
                _ => system::link(&self.file, &kept),
            };
            if matches!(error.kind(), ErrorKind::NotDurable | ErrorKind::Unconfirmed)
                || self.sync(&self.file).and_then(|()| keep()).is_err()
            {
                return error;
            }
            error.map_message(|cause| {
                format!(
                    "{cause}; the dataset has evolved, and the rows of this commit are kept in `{}`",
                    kept.display()
                )
            })
        })
    }

    fn make_visible(&self, ending: &Ending) -> Result<()> {
        let dataset = &self.destination.path;
        let path = dataset.join(&ending.name);
        let moved = match &self.place {
            Place::Nameless => system::link(&self.file, &path).map_err(Error::from),
            Place::Inside(hidden) => fs::rename(&hidden.path, &path).map_err(Error::from),
            Place::Beside(side) => side.swap(dataset, &self.file, ending, self.durable),
        };
        // A network file system can report an error for a link or rename that it carried out.
        moved.or_else(|error| match path.try_exists() {
            Ok(true) => Ok(()),
            Ok(false) => Err(error),
            Err(_) => Err(unconfirmed(&error, &ending.name)),
        })
    }
}

impl Staged for StagedFile {
    fn write(&mut self, parts: &[&[u8]]) -> Result<()> {
        self.written += write_parts(&mut self.file, parts).map_err(|error| self.folder.locate(error))?;
        if self.durable && self.written - self.sent_to_disk >= WRITEBACK_BYTES {
            system::start_writeback(&self.file, self.sent_to_disk..self.written);
            self.sent_to_disk = self.written;
        }
        Ok(())
    }

    fn publish(self: Box<Self>, commit: &mut dyn Commit) -> Result<bool> {
        self.try_publish(commit).map_err(|error| self.folder.locate(error))
    }
}

/// One vectored write lets the kernel cache the parts in large pages. Gives their size.
pub(super) fn write_parts(file: &mut File, parts: &[&[u8]]) -> io::Result<u64> {
    let mut slices: Vec<_> =
        parts.iter().filter(|part| !part.is_empty()).map(|part| IoSlice::new(part)).collect();
    let mut rest = &mut slices[..];
    while !rest.is_empty() {
        match file.write_vectored(rest) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut rest, written),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(parts.iter().map(|part| part.len() as u64).sum())
}
