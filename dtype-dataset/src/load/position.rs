//! A place in an epoch that another process can go on from.

use std::fmt::Write;

use dtype_core::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::Recipe;
use crate::catalog::Catalog;
use crate::order::{RowSet, Settings, mix};

/// How far [`Batches`](crate::Batches) has come. It is small; store it with serde beside a checkpoint.
///
/// It names the files and the settings that it belongs to, and resuming with others is an error.
/// Files that were added since are left out of the resumed epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The reader's settings, as its calls.
    settings: String,
    epoch: u64,
    batches: u64,
    files: usize,
    // Hashes are text, since many formats and languages lose the top bits of a `u64`.
    files_hash: String,
    order_hash: String,
}

impl Position {
    /// The epoch that the position lies in.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// How many batches of it have been taken.
    pub fn batches(&self) -> u64 {
        self.batches
    }

    pub(super) fn origin(recipe: &Recipe, batch_size: Option<u64>, units: Option<&RowSet>) -> Self {
        let catalog = &recipe.scan.catalog;
        let sizes = recipe.group_sizes().take_while(|_| recipe.settings.seed.is_some());
        let order = sizes.fold(units.map_or(0, RowSet::fingerprint), |hash, group| {
            mix([hash, group.row_bytes, group.leaves as u64])
        });
        Self {
            settings: describe(&recipe.settings, batch_size),
            epoch: recipe.settings.epoch,
            batches: 0,
            files: catalog.files.len(),
            files_hash: format!("{:016x}", hash_of(catalog, 0..catalog.files.len())),
            order_hash: format!("{order:016x}"),
        }
    }

    pub(super) fn after(&self, batches: u64) -> Self {
        Self { batches, ..self.clone() }
    }

    /// `recipe` over the files that there were when the position was taken.
    pub(super) fn find_data(&self, recipe: &Recipe, batch_size: Option<u64>) -> Result<Recipe> {
        let settings = describe(&recipe.settings, batch_size);
        if settings != self.settings {
            return Err(refusal(format_args!("it was taken with `{}`, not `{settings}`", self.settings)));
        }
        let catalog = &recipe.scan.catalog;
        match u64::from_str_radix(&self.files_hash, 16)
            .ok()
            .and_then(|hash| find_files(catalog, self.files, hash))
        {
            Some(files) if files.len() == catalog.files.len() => Ok(recipe.clone()),
            Some(files) => recipe.restricted(&files),
            None => Err(refusal(format_args!(
                "it was taken on other data, or one of its {} files has changed",
                self.files
            ))
            .in_file(catalog.store.describe(""))),
        }
    }

    pub(super) fn check_order(&self, ours: &Self, batches: u64) -> Result<()> {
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

fn refusal(reason: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Usage, format!("cannot resume from this position: {reason}"))
}

fn describe(settings: &Settings, batch_size: Option<u64>) -> String {
    let Settings { seed, epoch, rank, world, window_bytes, drop_remainder, span, stride } = *settings;
    let mut calls = format!("epoch({epoch}).shard({rank}, {world})");
    if let Some(seed) = seed {
        _ = write!(calls, ".shuffle({seed}).shuffle_window({window_bytes})");
    }
    if (span, stride) != (1, 1) {
        _ = write!(calls, ".windows({span}).stride({stride})");
    }
    calls += if drop_remainder { ".drop_remainder()" } else { "" };
    calls + &batch_size.map_or(String::new(), |size| format!(".batches({size})"))
}

fn hash_of(catalog: &Catalog, files: impl IntoIterator<Item = usize>) -> u64 {
    files.into_iter().fold(0, |hash, file| hash ^ catalog.files[file].identity)
}

/// The `count` files whose hash this is.
fn find_files(catalog: &Catalog, count: usize, hash: u64) -> Option<Vec<usize>> {
    /// How far from the end of the old files a new one may sort.
    const OVERLAP: usize = 10;

    let by_name: Vec<_> = (0..catalog.files.len()).collect();
    let mut by_age = by_name.clone();
    by_age.sort_by_key(|&file| catalog.files[file].entry.modified);
    // Our commits sort by name, and other tools' by age. On an object store, a slow upload can
    // land just before the last few, so those near the border are tried in every combination.
    [by_name, by_age].into_iter().filter(|files| files.len() >= count).find_map(|files| {
        let (sure, rest) = files.split_at(count.saturating_sub(OVERLAP));
        let (unsure, wanted) =
            (&rest[..rest.len().min(2 * OVERLAP)], hash ^ hash_of(catalog, sure.iter().copied()));
        let chosen = |bits: u32| {
            unsure.iter().enumerate().filter(move |(index, _)| bits >> index & 1 == 1).map(|(_, file)| *file)
        };
        let mut choices =
            (0..1u32 << unsure.len()).filter(|bits| bits.count_ones() as usize == count - sure.len());
        let bits = choices.find(|bits| hash_of(catalog, chosen(*bits)) == wanted)?;
        let mut found: Vec<_> = sure.iter().copied().chain(chosen(bits)).collect();
        found.sort_unstable();
        Some(found)
    })
}
