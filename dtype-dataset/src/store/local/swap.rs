//! Putting a new folder in the place of a dataset's, in one step.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

use dtype_codec::file::keep_owner;
use dtype_core::{Error, Result, err};
use rustix::fs::{Access, AtFlags, CWD};

use super::hidden::{Hidden, STAGING_PREFIX, replacement_place};
use super::system::{OpenFolder, lock_folder};
use super::walk_error;
use crate::store::Ending;
use crate::store::claim::CLAIM_PREFIX;
use crate::store::names::is_replaceable;

/// The data file's name until the commit.
const STAGED_NAME: &str = "data";

/// A hidden folder beside the dataset's.
pub(super) struct Replacement(Hidden);

impl Replacement {
    /// Creates the folder and its data file. Checks now, before any row is written, that `dataset` can be replaced.
    pub(super) fn new(dataset: &Path) -> Result<(Self, File)> {
        check_replaceable(dataset)?;
        let side = folder_beside(dataset)?;
        let file = File::create_new(side.path.join(STAGED_NAME))?;
        Ok((Self(side), file))
    }

    pub(super) fn swap(&self, dataset: &Path, data: &File, ending: &Ending, durable: bool) -> Result<()> {
        check_replaceable(dataset)?;
        let (side, old) = (&self.0, fs::metadata(dataset)?);
        [data, &side.handle].into_iter().for_each(|new| keep_owner(&old, new));
        fs::rename(side.path.join(STAGED_NAME), side.path.join(&ending.name))?;
        if let Some((name, bytes)) = &ending.companion {
            let mut file = File::create_new(side.path.join(name))?;
            file.write_all(bytes)?;
            keep_owner(&old, &file);
            durable.then(|| file.sync_all()).transpose()?;
        }
        let folder = OpenFolder::open(&side.path)?;
        side.handle.set_permissions(old.permissions())?;
        durable.then(|| folder.sync()).transpose()?;
        // A plain rename replaces an empty folder on any file system. Only a full one needs `exchange`.
        fs::rename(&side.path, dataset).or_else(|_| exchange(&side.path, dataset))
    }
}

/// Makes a hidden folder that can be swapped with `dataset`.
pub(super) fn folder_beside(dataset: &Path) -> Result<Hidden> {
    let ((parent, prefix), old) = (replacement_place(dataset), fs::metadata(dataset)?);
    let side = Hidden::new(parent, &prefix, |path| {
        // Only its owner may enter it, since the dataset may be private.
        fs::DirBuilder::new().mode(0o700).create(path)?;
        lock_folder(path, File::lock)
    })?;
    if side.handle.metadata()?.dev() != old.dev() {
        return Err(err!(
            Unsupported,
            "the folder is a mount point, so it cannot be swapped in one step; use a folder inside it"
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

pub(super) fn exchange(_new: &Path, _old: &Path) -> Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    let swapped = rustix::fs::renameat_with(CWD, _new, CWD, _old, rustix::fs::RenameFlags::EXCHANGE);
    #[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
    let swapped = Err(rustix::io::Errno::NOSYS);
    swapped.map_err(|errno| {
        Error::from(io::Error::from(errno))
            .map_message(|cause| format!("cannot swap the folder in one step: {cause}"))
    })
}

/// A swap deletes the old folder, so refuse one that holds anything but a dataset.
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
            return Err(err!(Exists, "another writer is appending to the dataset"));
        }
        let belongs = if found.file_type().is_dir() {
            found.depth() == 0 || name.contains('=')
        } else {
            name.starts_with(CLAIM_PREFIX) || is_replaceable(&name)
        };
        if !belongs {
            let stranger = found.path().strip_prefix(dataset).unwrap_or(found.path()).display();
            return Err(err!(
                Exists,
                "the folder holds `{stranger}`, which is not part of a dataset and would be lost"
            ));
        }
    }
    Ok(())
}
