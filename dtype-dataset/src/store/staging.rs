//! Atomic, durable commits to a local folder.
//!
//! Some readers take even hidden files for data, so a file has no name until its commit where the
//! system allows that. Elsewhere it lies in the folder under a hidden name that is not Parquet's.
//! A replacement is made in a hidden folder beside the dataset.

use std::fs::{self, File};
use std::io::{self, IoSlice, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use dtype_codec::__private::keep_owner;
use dtype_core::{Error, ErrorKind, Result};
use rustix::fs::{Access, AtFlags, CWD, RenameFlags};

use super::claim::{CLAIM_PREFIX, Claims};
use super::hidden::{FileClaims, Hidden, STAGING_PREFIX};
use super::local::{Folder, walk_error};
use super::{Commit, Ending, Publication, Staged};

/// The data file's name in a replacement's folder, until the commit.
const STAGED_NAME: &str = "data";
/// Written bytes are sent to the disk in steps of this size.
const WRITEBACK_BYTES: u64 = 8 << 20;

/// Locks the folder that is at `path` once the lock is granted; a swap may come in between.
pub(super) fn lock(path: &Path, acquire: fn(&File) -> io::Result<()>) -> io::Result<File> {
    loop {
        let folder = File::open(path)?;
        match acquire(&folder) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(()) if folder.metadata()?.ino() != fs::metadata(path)?.ino() => {}
            // Some network file systems have no locks. Claims keep commits apart there.
            _ => return Ok(folder),
        }
    }
}

/// The folder around `dataset`, and how the names of its replacements begin there.
fn beside(dataset: &Path) -> (&Path, String) {
    // A hash, since the dataset's own name may already be as long as a name can be.
    let name = dataset.file_name().unwrap_or_default().as_encoded_bytes();
    let prefix = format!("{STAGING_PREFIX}{:016x}-", xxhash_rust::xxh3::xxh3_64(name));
    (dataset.parent().unwrap_or(dataset), prefix)
}

/// A folder that can take the place of `dataset`. It fails now, and not after all rows have been written.
fn replacement_folder(dataset: &Path) -> Result<Hidden> {
    check_replaceable(dataset)?;
    let ((parent, prefix), old) = (beside(dataset), fs::metadata(dataset)?);
    let side = Hidden::folder(parent, &prefix)?;
    if side.handle.metadata()?.dev() != old.dev() {
        return Err(Error::new(
            ErrorKind::Unsupported,
            "the folder is a mount point, so it cannot be swapped in one step; use a folder inside it",
        ));
    }
    // In a sticky folder such as /tmp, only an owner may rename.
    let (around, user) = (fs::metadata(parent)?, rustix::process::geteuid().as_raw());
    if around.permissions().mode() & 0o1000 != 0 && ![0, old.uid(), around.uid()].contains(&user) {
        return Err(io::Error::from(io::ErrorKind::PermissionDenied).into());
    }
    if fs::read_dir(dataset)?.next().is_some() {
        let trial = ["a", "b"].map(|name| side.path.join(name));
        trial.iter().try_for_each(fs::create_dir)?;
        exchange(&trial[0], &trial[1])?;
        trial.iter().try_for_each(fs::remove_dir)?;
    }
    Ok(side)
}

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

    fn lock(&self) -> io::Result<File> {
        loop {
            // Another writer that made the folder may have given up and removed it.
            fs::create_dir_all(&self.path)?;
            match lock(&self.path, File::lock) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                locked => return locked,
            }
        }
    }
}

impl Drop for DatasetFolder {
    fn drop(&mut self) {
        if !self.made.is_empty()
            && let Ok(_lock) = lock(&self.path, File::lock)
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
    Beside(Hidden),
}

pub(super) struct StagedFile {
    folder: Folder,
    file: File,
    place: Place,
    destination: DatasetFolder,
    /// The folders around the dataset's that the commit changes.
    parents: Vec<File>,
    durable: bool,
    written: u64,
    sent_to_disk: u64,
}

impl StagedFile {
    /// Tries all that the commit will need.
    pub(super) fn new(folder: Folder, publication: Publication, durable: bool) -> Result<Self> {
        let destination = DatasetFolder::new(&folder.root)?;
        let (dataset, (parent, prefix)) = (&destination.path, beside(&destination.path));
        _ = Hidden::sweep(parent, &prefix);
        Hidden::sweep(dataset, STAGING_PREFIX)?;
        let (file, place) = match publication {
            Publication::Swap => {
                let side = replacement_folder(dataset)?;
                (File::create_new(side.path.join(STAGED_NAME))?, Place::Beside(side))
            }
            Publication::Add if let Some(file) = nameless_file(dataset) => (file, Place::Nameless),
            Publication::Add => {
                let hidden = Hidden::file(dataset, STAGING_PREFIX)?;
                (hidden.handle.try_clone()?, Place::Inside(hidden))
            }
        };
        let changed = destination.made.iter().chain((publication == Publication::Swap).then_some(dataset));
        let open = |parent: &Path| {
            File::open(parent).map_err(|error| {
                let message = format!("cannot open the folder to make a commit in it durable: {error}");
                Error::new(ErrorKind::Io, message).with_source(error).in_file(parent.display())
            })
        };
        let parents = changed
            .filter(|_| durable)
            .filter_map(|folder| folder.parent())
            .map(open)
            .collect::<Result<_>>()?;
        Ok(Self { folder, file, place, destination, parents, durable, written: 0, sent_to_disk: 0 })
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        if self.durable { file.sync_all() } else { Ok(()) }
    }

    fn sync_folder(&self, folder: &File) -> io::Result<()> {
        match self.sync(folder) {
            // SMB and some FUSE file systems cannot sync a folder.
            Err(error)
                if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) =>
            {
                Ok(())
            }
            synced => synced,
        }
    }

    fn try_publish(&self, commit: &mut dyn Commit) -> Result<bool> {
        // Other writers and listings wait for the lock, so the bulk of the file is synced before it.
        if self.written >= WRITEBACK_BYTES {
            self.sync(&self.file)?;
        }
        let (dataset, locked) = (&self.destination.path, self.destination.lock()?);
        let _claim =
            matches!(self.place, Place::Inside(_)).then(|| FileClaims(dataset).take()).transpose()?;
        let ending = commit.prepare(&self.folder.list_locked(&mut |_| true)?, None)?;
        if let Some(ending) = &ending {
            (&self.file).write_all(&ending.footer)?;
            self.sync(&self.file)?;
            self.make_visible(ending, &locked)?;
        }
        // The file's count of links is part of the file.
        let synced = self.sync(&self.file);
        synced
            .and_then(|()| {
                self.parents.iter().chain([&locked]).try_for_each(|folder| self.sync_folder(folder))
            })
            .map_err(|error| {
                let message = format!("the rows are committed, but may not survive a power cut: {error}");
                Error::new(ErrorKind::NotDurable, message).with_source(error)
            })?;
        Ok(ending.is_some())
    }

    fn make_visible(&self, ending: &Ending, old_folder: &File) -> Result<()> {
        let dataset = &self.destination.path;
        let path = dataset.join(&ending.name);
        let moved = match &self.place {
            Place::Nameless => {
                rustix::fs::linkat(CWD, descriptor_path(&self.file), CWD, &path, AtFlags::SYMLINK_FOLLOW)
                    .map_err(|errno| io::Error::from(errno).into())
            }
            Place::Inside(hidden) => fs::rename(&hidden.path, &path).map_err(Error::from),
            Place::Beside(side) => {
                check_replaceable(dataset)?;
                let old = old_folder.metadata()?;
                [&self.file, &side.handle].into_iter().for_each(|new| keep_owner(&old, new));
                fs::rename(side.path.join(STAGED_NAME), side.path.join(&ending.name))?;
                if let Some((name, bytes)) = &ending.companion {
                    let mut file = File::create_new(side.path.join(name))?;
                    file.write_all(bytes)?;
                    keep_owner(&old, &file);
                    self.sync(&file)?;
                }
                side.handle.set_permissions(old.permissions())?;
                self.sync_folder(&side.handle)?;
                // Any file system can put a folder in the place of an empty one.
                fs::rename(&side.path, dataset).or_else(|_| exchange(&side.path, dataset))
            }
        };
        // A network file system can carry out a request and lose the answer.
        moved.or_else(|error| match path.try_exists() {
            Ok(true) => Ok(()),
            Ok(false) => Err(error),
            Err(_) => Err(super::unconfirmed(&error, &ending.name)),
        })
    }
}

impl Staged for StagedFile {
    fn write(&mut self, parts: &[&[u8]]) -> Result<()> {
        // One call for many parts lets the system cache them in large pages.
        let mut slices: Vec<_> =
            parts.iter().filter(|part| !part.is_empty()).map(|part| IoSlice::new(part)).collect();
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            match self.file.write_vectored(rest) {
                Ok(0) => return Err(self.folder.locate(io::Error::from(io::ErrorKind::WriteZero))),
                Ok(written) => {
                    IoSlice::advance_slices(&mut rest, written);
                    self.written += written as u64;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(self.folder.locate(error)),
            }
        }
        if self.durable && self.written - self.sent_to_disk >= WRITEBACK_BYTES {
            start_writeback(&self.file, self.sent_to_disk..self.written);
            self.sent_to_disk = self.written;
        }
        Ok(())
    }

    fn publish(self: Box<Self>, commit: &mut dyn Commit) -> Result<bool> {
        self.try_publish(commit).map_err(|error| self.folder.locate(error))
    }
}

fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// A file that the system itself removes if we are killed, where there is such a thing.
#[cfg(target_os = "linux")]
fn nameless_file(folder: &Path) -> Option<File> {
    use rustix::fs::{Mode, OFlags};

    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
    fs::metadata(descriptor_path(&file)).is_ok().then_some(file)
}

#[cfg(not(target_os = "linux"))]
fn nameless_file(_folder: &Path) -> Option<File> {
    None
}

/// Lets the disk work while we encode, so that the final sync has little left to wait for. On
/// dirty pages this advice starts the write and leaves them cached.
fn start_writeback(_file: &File, _bytes: std::ops::Range<u64>) {
    #[cfg(target_os = "linux")]
    {
        _ = rustix::fs::fadvise(
            _file,
            _bytes.start,
            (_bytes.end - _bytes.start).try_into().ok(),
            rustix::fs::Advice::DontNeed,
        );
    }
}

fn exchange(new: &Path, old: &Path) -> Result<()> {
    rustix::fs::renameat_with(CWD, new, CWD, old, RenameFlags::EXCHANGE).map_err(|errno| {
        let error = io::Error::from(errno);
        Error::new(ErrorKind::Io, format!("cannot swap the folder in one step: {error}")).with_source(error)
    })
}

/// A swap deletes the old folder, so that must hold a dataset and nothing else.
fn check_replaceable(dataset: &Path) -> Result<()> {
    for found in walkdir::WalkDir::new(dataset) {
        let found = found.map_err(|error| walk_error(error, dataset))?;
        // Swapping needs write permission only on the parent. Check this folder too, or deleting the old
        // files would fail after the swap.
        if found.file_type().is_dir() {
            rustix::fs::accessat(CWD, found.path(), Access::WRITE_OK, AtFlags::EACCESS)
                .map_err(io::Error::from)?;
        }
        let name = found.file_name().to_string_lossy();
        if name.starts_with(STAGING_PREFIX) {
            return Err(Error::new(ErrorKind::Exists, "another writer is appending to the dataset"));
        }
        let belongs = match found.file_type().is_dir() {
            true => found.depth() == 0 || name.contains('='),
            false => name.starts_with(CLAIM_PREFIX) || crate::layout::is_replaceable(&name),
        };
        if !belongs {
            let stranger = found.path().strip_prefix(dataset).unwrap_or(found.path()).display();
            return Err(Error::new(
                ErrorKind::Exists,
                format!("the folder holds `{stranger}`, which is not part of a dataset and would be lost"),
            ));
        }
    }
    Ok(())
}
