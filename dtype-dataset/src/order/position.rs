//! A place in an epoch that another process can go on from.

use std::fmt;

use dtype_core::{Error, Result, err};
use serde::Serialize;

use super::cuts::Cuts;
use super::recipe::Dealing;
use super::rest::Leg;
use super::settings::Settings;
use super::snapshot::{FileIdentity, Snapshot};

/// Version 1 had no such field, and held its settings as text.
pub(super) const VERSION: &str = "2";

/// How far [`Batches`](crate::Batches) has come. It is small; store it with serde beside a checkpoint.
///
/// It names the files and the settings that it belongs to, and resuming with others is an error. Only the ranks and
/// the batches may change. Files that were added since are left out of the resumed epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Position {
    /// Text, as the first field of version 1 is, so that formats without field names can tell the two apart.
    pub(super) version: String,
    pub(super) settings: Settings,
    pub(super) batches: u64,
    /// How the epoch was run before it had these settings.
    pub(super) earlier: Vec<Leg>,
    pub(super) is_first_deal: bool,
    /// One for each dataset.
    pub(super) sources: Vec<Snapshot>,
    // Hashes are text, since many formats and languages lose the top bits of a `u64`.
    pub(super) order_hash: String,
}

impl Position {
    /// The epoch that the position lies in.
    pub fn epoch(&self) -> u64 {
        self.settings.epoch
    }

    /// How many batches of it have been taken, since the ranks or the batch size last changed.
    pub fn batches(&self) -> u64 {
        self.batches
    }

    /// The seed that comes with the next batch in the `map`th `par_map` of a chain, counted from 0.
    pub fn seed(&self, map: u64) -> u64 {
        self.settings.batch_seed(self.earlier.len(), self.batches, map)
    }

    /// The position before the first batch after the `earlier` legs.
    pub(crate) fn start(
        settings: &Settings,
        earlier: &[Leg],
        dealing: Dealing,
        sources: Vec<Snapshot>,
        order: u64,
    ) -> Self {
        let window_bytes = settings.seed.map_or(Settings::DEFAULT.window_bytes, |_| settings.window_bytes);
        Self {
            version: VERSION.into(),
            settings: Settings { window_bytes, ..*settings },
            batches: 0,
            earlier: earlier.to_vec(),
            // Without a shuffle there is no deal, and positions of version 1 say that it is the first.
            is_first_deal: dealing == Dealing::First || settings.seed.is_none(),
            sources,
            order_hash: format!("{order:016x}"),
        }
    }

    pub(crate) fn after(&self, batches: u64) -> Self {
        Self { batches, ..self.clone() }
    }

    pub(crate) fn dealing(&self) -> Dealing {
        if self.is_first_deal { Dealing::First } else { Dealing::Rotating }
    }

    /// The legs that come before one with `settings`, and how many batches of that one have been taken.
    pub(crate) fn legs(&self, settings: &Settings) -> Result<(Vec<Leg>, u64)> {
        if self.settings.lasting() != settings.lasting() {
            return Err(refusal(format_args!("it was taken with `{}`, not `{settings}`", self.settings)));
        }
        let (mut earlier, last) = (self.earlier.clone(), Leg::new(&self.settings, self.batches));
        if last == Leg::new(settings, self.batches) {
            return Ok((earlier, self.batches));
        }
        earlier.extend((last.batches > 0).then_some(last));
        Ok((earlier, 0))
    }

    /// For each dataset, which of its `files` there were when the position was taken.
    pub(crate) fn own_files(&self, sources: &[(String, Vec<FileIdentity>)]) -> Result<Vec<Vec<usize>>> {
        if self.sources.len() != sources.len() {
            return Err(refusal(format_args!(
                "it was taken on {} datasets, not {}",
                self.sources.len(),
                sources.len()
            )));
        }
        let find = |(then, (location, files)): (&Snapshot, &(String, Vec<_>))| {
            then.find(files).ok_or_else(|| {
                refusal(format_args!(
                    "it was taken on other data, or one of its {} files has changed",
                    then.files
                ))
                .in_file(location)
            })
        };
        self.sources.iter().zip(sources).map(find).collect()
    }

    /// Fails unless it belongs to the order of `ours`, whose whole epoch has `len` items.
    pub(crate) fn check_order(&self, ours: &Self, mut len: u64) -> Result<()> {
        if self.order_hash != ours.order_hash {
            return Err(refusal(
                "it was taken with other filters, splits, `within` keys, fields, weights or packs",
            ));
        }
        for leg in self.earlier.iter().chain([&Leg::new(&self.settings, self.batches)]) {
            let most = Cuts::new(len, 0, leg).count;
            if leg.batches > most {
                return Err(refusal(format_args!(
                    "it lies after batch {}, but the epoch has {most}",
                    leg.batches
                )));
            }
            len = leg.left(len);
        }
        Ok(())
    }
}

fn refusal(reason: impl fmt::Display) -> Error {
    err!(Usage, "cannot resume from this position: {reason}")
}
