//! A place in an epoch that another process can go on from.

use std::fmt;
use std::time::SystemTime;

use dtype_core::{Error, Result, err};
use serde::Serialize;

use super::group_size::GroupSize;
use super::hash;
use super::row_set::RowSet;
use super::settings::Settings;

/// Version 1 had no such field, and held its settings as text.
pub(super) const VERSION: &str = "2";

/// How far [`Batches`](crate::Batches) has come. It is small; store it with serde beside a checkpoint.
///
/// It names the files and the settings that it belongs to, and resuming with others is an error.
/// Files that were added since are left out of the resumed epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Position {
    /// Text, as the first field of version 1 is, so that formats without field names can tell the two apart.
    pub(super) version: String,
    pub(super) settings: Settings,
    pub(super) batches: u64,
    pub(super) files: usize,
    // Hashes are text, since many formats and languages lose the top bits of a `u64`.
    pub(super) files_hash: String,
    pub(super) order_hash: String,
}

/// A hash of a file's name and footer, and when the file was written.
pub(crate) type FileIdentity = (u64, SystemTime);

impl Position {
    /// The epoch that the position lies in.
    pub fn epoch(&self) -> u64 {
        self.settings.epoch
    }

    /// How many batches of it have been taken.
    pub fn batches(&self) -> u64 {
        self.batches
    }

    /// The position before the first batch.
    pub(crate) fn start(
        settings: &Settings,
        files: &[FileIdentity],
        units: &RowSet,
        groups: impl Iterator<Item = GroupSize>,
    ) -> Self {
        let groups = groups.take_while(|_| settings.seed.is_some());
        let order =
            groups.fold(units.fingerprint(), |before, group| hash([before, group.row_bytes, group.leaves]));
        Self {
            version: VERSION.into(),
            settings: settings.effective(),
            batches: 0,
            files: files.len(),
            files_hash: format!("{:016x}", hash_of(files, 0..files.len())),
            order_hash: format!("{order:016x}"),
        }
    }

    pub(crate) fn after(&self, batches: u64) -> Self {
        Self { batches, ..self.clone() }
    }

    pub(crate) fn check_settings(&self, settings: &Settings) -> Result<()> {
        if self.settings == settings.effective() {
            return Ok(());
        }
        Err(refusal(format_args!("it was taken with `{}`, not `{settings}`", self.settings)))
    }

    /// Which of `files` there were when the position was taken.
    pub(crate) fn own_files(&self, files: &[FileIdentity]) -> Result<Vec<usize>> {
        let found = u64::from_str_radix(&self.files_hash, 16)
            .ok()
            .and_then(|hash| find_files(files, self.files, hash));
        found.ok_or_else(|| {
            refusal(format_args!(
                "it was taken on other data, or one of its {} files has changed",
                self.files
            ))
        })
    }

    pub(crate) fn check_order(&self, ours: &Self, batches: u64) -> Result<()> {
        match (self.order_hash == ours.order_hash, self.batches <= batches) {
            (true, true) => Ok(()),
            (false, _) => Err(refusal("it was taken with other filters, splits, `within` keys or fields")),
            (_, false) => Err(refusal(format_args!(
                "it lies after batch {}, but the epoch has {batches}",
                self.batches
            ))),
        }
    }
}

fn refusal(reason: impl fmt::Display) -> Error {
    err!(Usage, "cannot resume from this position: {reason}")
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
