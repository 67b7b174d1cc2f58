//! A place in an epoch that another process can go on from.

use std::fmt;

use dtype_core::{Error, Result, err};
use serde::Serialize;

use super::group_size::GroupSize;
use super::hash;
use super::row_set::RowSet;
use super::settings::Settings;
use super::snapshot::{FileIdentity, Snapshot};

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

impl Position {
    /// The epoch that the position lies in.
    pub fn epoch(&self) -> u64 {
        self.settings.epoch
    }

    /// How many batches of it have been taken.
    pub fn batches(&self) -> u64 {
        self.batches
    }

    /// The seed that comes with the next batch in the `map`th `par_map` of a chain, counted from 0.
    pub fn seed(&self, map: u64) -> u64 {
        self.settings.batch_seed(self.batches, map)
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
        let Snapshot { files, files_hash } = Snapshot::of(files);
        Self {
            version: VERSION.into(),
            settings: settings.effective(),
            batches: 0,
            files,
            files_hash,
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
        let found = Snapshot { files: self.files, files_hash: self.files_hash.clone() }.find(files);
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
