//! The hidden files and folders that a local writer works in, and the removal of those of dead writers.
//!
//! Each is locked while its writer lives. On a shared file system the lock may not reach other machines, so the name
//! includes the writer's lock domain. From another domain, only age shows that the writer is dead.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use dtype_core::Result;

use super::system::{HAS_ADVISORY_LOCKS, lock_domain};
use crate::store::claim::{CLAIM_PREFIX, Claims};
use crate::store::random;

/// Starts the name of a data file that is staged inside its dataset's folder.
pub(super) const STAGING_PREFIX: &str = ".dtype-staging-";

const ABANDONED_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

/// A locked hidden file or folder. It is removed on drop, unless it has been renamed.
pub(super) struct Hidden {
    pub(super) path: PathBuf,
    pub(super) handle: File,
}

impl Hidden {
    pub(super) fn file(folder: &Path, prefix: &str) -> Result<Self> {
        Self::new(folder, prefix, |path| {
            let file = File::create_new(path)?;
            _ = HAS_ADVISORY_LOCKS.then(|| file.lock());
            fs::metadata(path).map(|_| file)
        })
    }

    pub(super) fn new(
        folder: &Path,
        prefix: &str,
        create_locked: impl Fn(&Path) -> io::Result<File>,
    ) -> Result<Self> {
        loop {
            let path = folder.join(format!("{prefix}{}-{:08x}", lock_domain(folder)?, random()?));
            match create_locked(&path) {
                // Another writer's `sweep` removed the path before we had locked it. Try a new name.
                Err(error) if error.kind() == io::ErrorKind::NotFound && folder.exists() => {}
                handle => return Ok(Self { path, handle: handle? }),
            }
        }
    }

    /// Removes the entries with `prefix` whose writers are dead. Returns the name and last change of the others.
    pub(super) fn sweep(folder: &Path, prefix: &str) -> io::Result<Vec<(String, SystemTime)>> {
        let (own, mut alive) = (format!("{prefix}{}-", lock_domain(folder)?), Vec::new());
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let Some(name) = entry.file_name().into_string().ok().filter(|name| name.starts_with(prefix))
            else {
                continue;
            };
            let Ok(changed) = last_change(&entry.path()) else { continue };
            let can_tell = HAS_ADVISORY_LOCKS && name.starts_with(&own)
                || changed.elapsed().is_ok_and(|age| age > ABANDONED_AFTER);
            match File::open(entry.path()) {
                Ok(handle) if can_tell && (!HAS_ADVISORY_LOCKS || handle.try_lock().is_ok()) => {
                    drop(Self { path: entry.path(), handle })
                }
                _ => alive.push((name, changed)),
            }
        }
        Ok(alive)
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path).or_else(|_| fs::remove_dir_all(&self.path));
    }
}

/// When a file, or a folder or any file in it, was last written.
fn last_change(path: &Path) -> io::Result<SystemTime> {
    let inside = fs::read_dir(path).into_iter().flatten().flatten();
    let times = inside.filter_map(|entry| entry.metadata().ok()?.modified().ok());
    Ok(times.fold(fs::metadata(path)?.modified()?, SystemTime::max))
}

/// The parent folder of `dataset`, and the name prefix of the replacement folders staged there.
pub(super) fn replacement_place(dataset: &Path) -> (&Path, String) {
    // A hash, since the dataset's name may already have the maximum length.
    let name = dataset.file_name().unwrap_or_default().as_encoded_bytes();
    let prefix = format!("{STAGING_PREFIX}{:016x}-", xxhash_rust::xxh3::xxh3_64(name));
    (dataset.parent().unwrap_or(dataset), prefix)
}

/// The claims in a dataset's folder on a file system that other machines may write to.
pub(super) struct FileClaims<'a>(pub(super) &'a Path);

impl Claims for FileClaims<'_> {
    type Held = Hidden;

    /// A claim is held only while a footer is written and synced.
    fn expires_after(_: &str) -> Duration {
        Duration::from_secs(600)
    }

    fn add(&self) -> Result<(String, Hidden)> {
        let claim = Hidden::file(self.0, CLAIM_PREFIX)?;
        Ok((claim.path.file_name().unwrap_or_default().to_string_lossy().into_owned(), claim))
    }

    fn list(&self) -> Result<Option<Vec<(String, SystemTime)>>> {
        Ok(Some(Hidden::sweep(self.0, CLAIM_PREFIX)?))
    }

    fn remove(&self, name: &str) {
        _ = fs::remove_file(self.0.join(name));
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_the_leftovers_of_dead_writers_are_removed() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let (folder, domain) = (folder.path(), lock_domain(folder.path())?);
        let live = Hidden::file(folder, STAGING_PREFIX)?;
        let [dead, elsewhere, ancient] = [format!("{domain}-0"), "other-0".into(), "other-1".into()]
            .map(|name| folder.join(format!("{STAGING_PREFIX}{name}")));
        [&dead, &elsewhere].into_iter().try_for_each(|path| fs::write(path, "rows"))?;
        File::create(&ancient)?.set_modified(SystemTime::now() - 2 * ABANDONED_AFTER)?;
        assert_eq!(Hidden::sweep(folder, STAGING_PREFIX)?.len(), 2);
        assert_eq!(
            [&live.path, &dead, &elsewhere, &ancient].map(|path| path.exists()),
            [true, false, true, false]
        );
        Ok(())
    }
}
