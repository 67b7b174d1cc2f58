//! Which files a dataset had at some time.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// A hash of a file's name and footer, and when the file was written.
pub(crate) type FileIdentity = (u64, SystemTime);

/// Names the files of a [`Dataset`](crate::Dataset), so that another process can open the same rows. It is small;
/// store it with serde.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub(super) files: usize,
    // Hashes are text, since many formats and languages lose the top bits of a `u64`.
    pub(super) files_hash: String,
}

impl Snapshot {
    pub(crate) fn of(files: &[FileIdentity]) -> Self {
        Self { files: files.len(), files_hash: format!("{:016x}", hash_of(files, 0..files.len())) }
    }

    /// Which of `files` there were then; `None` if some are gone.
    pub(crate) fn find(&self, files: &[FileIdentity]) -> Option<Vec<usize>> {
        find_files(files, self.files, u64::from_str_radix(&self.files_hash, 16).ok()?)
    }
}

fn hash_of(all: &[FileIdentity], files: impl IntoIterator<Item = usize>) -> u64 {
    files.into_iter().fold(0, |hash, file| hash ^ all[file].0)
}

/// The `count` files whose hash this is.
fn find_files(all: &[FileIdentity], count: usize, hash: u64) -> Option<Vec<usize>> {
    /// How far from the end of the old files a new one may sort.
    const OVERLAP: usize = 10;

    let by_name: Vec<_> = (0..all.len()).collect();
    let mut by_age = by_name.clone();
    by_age.sort_by_key(|&file| all[file].1);
    // Our commits sort by name, and other tools' by age. On an object store, a slow upload can
    // land just before the last few, so those near the border are tried in every combination.
    [by_name, by_age].into_iter().filter(|files| files.len() >= count).find_map(|files| {
        let (sure, rest) = files.split_at(count.saturating_sub(OVERLAP));
        let (unsure, wanted) =
            (&rest[..rest.len().min(2 * OVERLAP)], hash ^ hash_of(all, sure.iter().copied()));
        let chosen = |bits: u32| {
            unsure.iter().enumerate().filter(move |(index, _)| bits >> index & 1 == 1).map(|(_, file)| *file)
        };
        let mut choices =
            (0..1u32 << unsure.len()).filter(|bits| bits.count_ones() as usize == count - sure.len());
        let bits = choices.find(|bits| hash_of(all, chosen(*bits)) == wanted)?;
        let mut found: Vec<_> = sure.iter().copied().chain(chosen(bits)).collect();
        found.sort_unstable();
        Some(found)
    })
}
