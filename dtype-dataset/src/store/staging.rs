//! Atomic, durable commits to a local folder.
//!
//! Nothing with a name is ever staged inside the folder, since some readers take even hidden
//! files. A file is either nameless until its commit, or lies in a hidden folder beside the
//! dataset, locked for as long as its writer lives.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IoSlice, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use dtype_codec::__private::keep_owner;
use dtype_core::{Error, ErrorKind, Result};
use rustix::fs::{Access, AtFlags, CWD, RenameFlags};

use super::local::{Folder, walk_error};
use super::{Commit, Publication, Staged, next_name};

const STAGED_NAME: &str = "data";

/// Locks the folder that is at `path` once the lock is granted; a swap may come in between.
pub(super) fn lock(path: &Path, acquire: fn(&File) -> io::Result<()>) -> io::Result<File> {
    loop {
        let folder = File::open(path)?;
        match acquire(&folder) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(()) if folder.metadata()?.ino() != fs::metadata(path)?.ino() => {}
            // Some network file systems have no locks. Commits stay atomic and names unique there.
            _ => return Ok(folder),
        }
    }
}

/// A hidden folder beside the dataset, removed on drop.
struct SideFolder {
    path: PathBuf,
    handle: File,
}

impl SideFolder {
    fn prefix(dataset: &Path) -> OsString {
        // A hash, since the dataset's own name may already be as long as a name can be.
        let name = dataset.file_name().unwrap_or_default().as_encoded_bytes();
        format!(".dtype-staging-{:016x}-", xxhash_rust::xxh3::xxh3_64(name)).into()
    }

    fn new(dataset: &Path) -> Result<Self> {
        loop {
            let mut name = Self::prefix(dataset);
            name.push(format!("{:08x}", super::random()?));
            let path = dataset.with_file_name(name);
            // The dataset may be private. The folder gets the dataset's mode when it takes its place.
            fs::DirBuilder::new().mode(0o700).create(&path)?;
            match lock(&path, File::lock) {
                // Another writer took it for a leftover before we had the lock.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                handle => return Ok(Self { path, handle: handle? }),
            }
        }
    }

    /// Fails now, and not after all rows have been written, if the commit could not move them.
    fn check_usable(&self, dataset: &Path, publication: Publication) -> Result<()> {
        if self.handle.metadata()?.dev() != fs::metadata(dataset)?.dev() {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "the folder is a mount point, so no file can be moved there in one step; use a folder inside it",
            ));
        }
        if publication == Publication::Swap && fs::read_dir(dataset)?.next().is_some() {
            let trial = ["a", "b"].map(|name| self.path.join(name));
            trial.iter().try_for_each(fs::create_dir)?;
            exchange(&trial[0], &trial[1])?;
            trial.iter().try_for_each(fs::remove_dir)?;
        }
        Ok(())
    }

    /// Removes those of `dataset` whose writers are dead.
    fn clear_leftovers(dataset: &Path) {
        let prefix = Self::prefix(dataset);
        for sibling in
            dataset.parent().and_then(|parent| fs::read_dir(parent).ok()).into_iter().flatten().flatten()
        {
            if sibling.file_name().as_encoded_bytes().starts_with(prefix.as_encoded_bytes())
                && let Ok(handle) = File::open(sibling.path())
                && handle.try_lock().is_ok()
            {
                drop(Self { path: sibling.path(), handle });
            }
        }
    }
}

impl Drop for SideFolder {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.path);
    }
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

pub(super) struct StagedFile {
    folder: Folder,
    file: File,
    /// Holds the file, unless that is nameless.
    side: Option<SideFolder>,
    destination: DatasetFolder,
    publication: Publication,
    durable: bool,
    written: u64,
    sent_to_disk: u64,
}

impl StagedFile {
    pub(super) fn new(folder: Folder, publication: Publication, durable: bool) -> Result<Self> {
        let destination = DatasetFolder::new(&folder.root)?;
        SideFolder::clear_leftovers(&destination.path);
        let nameless = match publication {
            Publication::Add => nameless_file(&destination.path),
            Publication::Swap => check_replaceable(&destination.path).map(|()| None)?,
        };
        let (file, side) = match nameless {
            Some(file) => (file, None),
            None => {
                let side = SideFolder::new(&destination.path)?;
                side.check_usable(&destination.path, publication)?;
                (File::create_new(side.path.join(STAGED_NAME))?, Some(side))
            }
        };
        Ok(Self { folder, file, side, destination, publication, durable, written: 0, sent_to_disk: 0 })
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        if self.durable { file.sync_all() } else { Ok(()) }
    }

    fn sync_parent(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), |parent| self.sync(&File::open(parent)?))
    }

    fn try_publish(&self, commit: &Commit<'_>) -> Result<()> {
        self.sync(&self.file)?;
        let (dataset, locked) = (&self.destination.path, self.destination.lock()?);
        let present = self.folder.list_locked(&|_| true)?;
        (commit.admit)(&present)?;
        match (&self.side, self.publication) {
            (Some(side), Publication::Swap) => {
                check_replaceable(dataset)?;
                let (name, old) = (next_name(&[])?, locked.metadata()?);
                [&self.file, &side.handle].into_iter().for_each(|new| keep_owner(&old, new));
                fs::rename(side.path.join(STAGED_NAME), side.path.join(&name))?;
                for (name, bytes) in (commit.companions)(&name)? {
                    let mut file = File::create_new(side.path.join(name))?;
                    file.write_all(&bytes)?;
                    keep_owner(&old, &file);
                    self.sync(&file)?;
                }
                side.handle.set_permissions(old.permissions())?;
                self.sync(&side.handle)?;
                // Any file system can put a folder in the place of an empty one.
                fs::rename(&side.path, dataset).or_else(|_| exchange(&side.path, dataset))?;
                self.sync_parent(dataset)?;
            }
            (side, _) => {
                let path = dataset.join(next_name(&present)?);
                match side {
                    Some(side) => fs::rename(side.path.join(STAGED_NAME), &path)?,
                    None => rustix::fs::linkat(
                        CWD,
                        descriptor_path(&self.file),
                        CWD,
                        &path,
                        AtFlags::SYMLINK_FOLLOW,
                    )
                    .map_err(io::Error::from)?,
                }
                // The file's count of links is part of the file.
                self.sync(&self.file).and_then(|()| self.sync(&locked))?;
            }
        }
        Ok(self.destination.made.iter().try_for_each(|folder| self.sync_parent(folder))?)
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
        if self.durable && self.written - self.sent_to_disk >= 8 << 20 {
            start_writeback(&self.file, self.sent_to_disk..self.written);
            self.sent_to_disk = self.written;
        }
        Ok(())
    }

    fn publish(self: Box<Self>, commit: &Commit<'_>) -> Result<()> {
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
        // A swap needs only the parent's leave, but a protected folder could not be emptied after it.
        if found.file_type().is_dir() {
            rustix::fs::accessat(CWD, found.path(), Access::WRITE_OK, AtFlags::EACCESS)
                .map_err(io::Error::from)?;
        }
        let name = found.file_name().to_string_lossy();
        let belongs = match found.file_type().is_dir() {
            true => found.depth() == 0 || name.contains('='),
            false => crate::layout::is_replaceable(&name),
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
