//! What an epoch is made of, and the sequence that follows from it.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::blocks::has_large_pages;
use super::first_deal;
use super::group_size::GroupSize;
use super::mix::Mix;
use super::pack::{Packing, Packs};
use super::pass::{Pass, Stored, Units};
use super::random::hash;
use super::runs::Runs;
use super::sequence::Sequence;
use super::settings::Settings;

/// What it costs to list a unit, and to find its row in memory.
pub(super) const ITEM_BYTES: u64 = 64;
/// Without a shuffle there is no window to speak of, and stretches take this much together.
const IN_ORDER_BYTES: u64 = 48 << 20;

#[derive(Clone)]
pub(crate) enum Recipe {
    Pass(Arc<Units>),
    /// Each source, with how many of its items an epoch takes.
    Mix(Arc<[(Recipe, u64)]>),
    /// With the length of each unit.
    Pack(Arc<Recipe>, Arc<[u32]>, Packing),
}

/// Which deal shuffles a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dealing {
    First,
    Rotating,
}

/// The settings that the sequence of all ranks depends on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Terms {
    pub(super) seed: Option<u64>,
    pub(super) epoch: u64,
    pub(super) world: u64,
    pub(crate) window_bytes: u64,
    /// The most that a stretch holds.
    pub(super) stretch_bytes: u64,
    /// A share of up to this much is one stretch.
    pub(super) whole_bytes: u64,
    pub(super) dealing: Dealing,
    /// Whether the units of a stretch will be listed one by one.
    pub(super) is_listed: bool,
}

impl Terms {
    pub(crate) fn new(settings: &Settings, dealing: Dealing, is_listed: bool) -> Self {
        let Settings { seed, epoch, world, .. } = *settings;
        let window_bytes = seed.map_or(IN_ORDER_BYTES, |_| settings.window_bytes);
        // While one stretch is handed out the next is loaded, so each gets half of the window.
        let stretch_bytes = window_bytes.div_ceil(2);
        Self {
            seed,
            epoch,
            world,
            window_bytes,
            stretch_bytes,
            whole_bytes: window_bytes,
            dealing,
            is_listed,
        }
    }
}

impl Recipe {
    /// Whether it gives each unit of one dataset once.
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self, Self::Pass(units) if units.weights.is_none())
    }

    /// Whether the first deal is made for it, as far as its size and its files go.
    pub(crate) fn suits_first_deal(&self) -> bool {
        matches!(self, Self::Pass(units) if self.is_plain()
            && units.stored_bytes() <= first_deal::MOST_BYTES
            && units.groups.iter().all(|group| group.page_rows == 0))
    }

    pub(super) fn units(&self) -> u64 {
        match self {
            Self::Pass(units) => units.rows.count(),
            Self::Mix(sources) => sources.iter().map(|(source, _)| source.units()).sum(),
            Self::Pack(rows, ..) => rows.units(),
        }
    }

    /// The items of an epoch, unless that depends on its order.
    pub(crate) fn fixed_len(&self) -> Option<u64> {
        match self {
            Self::Pass(units) => Some(units.draws),
            Self::Mix(sources) => Some(sources.iter().map(|(_, count)| count).sum()),
            Self::Pack(rows, lengths, Packing { len, whole: None }) if rows.is_plain() => {
                Some(lengths.iter().map(|own| u64::from(*own)).sum::<u64>().div_ceil((*len).into()))
            }
            Self::Pack(..) => None,
        }
    }

    /// About what an item takes in a stretch that lists it.
    pub(super) fn item_bytes(&self) -> f64 {
        match self {
            Self::Pass(units) => {
                let bytes = units.groups.iter().map(|group| {
                    units.frames.bytes(4, group.row_bytes) as f64 / 4. * units.count_in(group) as f64
                });
                bytes.sum::<f64>() / self.units().max(1) as f64 + ITEM_BYTES as f64
            }
            Self::Mix(sources) => {
                let bytes: f64 =
                    sources.iter().map(|(source, count)| source.item_bytes() * *count as f64).sum();
                bytes / self.fixed_len().unwrap_or(0).max(1) as f64
            }
            Self::Pack(rows, lengths, packing) => {
                let tokens = lengths.iter().map(|own| u64::from(*own)).sum::<u64>().max(1);
                rows.item_bytes() * lengths.len() as f64 * f64::from(packing.len) / tokens as f64
            }
        }
    }

    pub(crate) fn sequence(&self, terms: &Terms) -> Arc<dyn Sequence> {
        let listed = Terms { is_listed: true, dealing: Dealing::Rotating, ..*terms };
        match self {
            Self::Pass(units) if units.weights.is_some() => Arc::new(Pass::new(units, &listed)),
            Self::Pass(units) if terms.seed.is_none() && !terms.is_listed => {
                Arc::new(Stored(Runs::new(std::iter::once(0..units.draws))))
            }
            Self::Pass(units) => Arc::new(Pass::new(units, terms)),
            Self::Mix(sources) => Arc::new(Mix::new(sources, &listed)),
            Self::Pack(rows, lengths, packing) => {
                Arc::new(Packs::new(rows.sequence(&listed), lengths.clone(), *packing, terms))
            }
        }
    }

    /// Differs where the order would, on the same files and with the same settings.
    pub(crate) fn fingerprint(&self, is_shuffled: bool) -> u64 {
        match self {
            Self::Pass(units) => {
                let groups = units.groups.iter().take_while(|_| is_shuffled || units.weights.is_some());
                let plain = groups.fold(units.rows.fingerprint(), |before, group| {
                    hash([before, group.row_bytes, group.leaves])
                });
                units
                    .weights
                    .iter()
                    .fold(plain, |before, weights| hash([before, weights.fingerprint(), units.draws]))
            }
            Self::Mix(sources) => sources
                .iter()
                .fold(1, |before, (source, count)| hash([before, source.fingerprint(true), *count])),
            Self::Pack(rows, lengths, Packing { len, whole }) => {
                let how = hash([
                    rows.fingerprint(true),
                    (*len).into(),
                    whole.map_or(0, |too_long| too_long as u64 + 1),
                ]);
                xxh3_64_with_seed(bytemuck::cast_slice(lengths), how)
            }
        }
    }

    /// For each dataset, the bytes of a page if its pages keep a shuffle from mixing.
    pub(crate) fn large_pages(&self, terms: &Terms) -> Vec<Option<u64>> {
        match self {
            Self::Pass(units) => {
                let bytes = |count: u64, group: &GroupSize| count.saturating_mul(group.row_bytes);
                let (mut all, mut in_large, mut page) = (0u64, 0u64, 0);
                for group in &units.groups {
                    let own = bytes(units.count_in(group), group);
                    all = all.saturating_add(own);
                    if has_large_pages(group, terms) {
                        (in_large, page) =
                            (in_large.saturating_add(own), page.max(bytes(group.page_rows, group)));
                    }
                }
                vec![(terms.seed.is_some() && all > terms.window_bytes && in_large > all / 2).then_some(page)]
            }
            Self::Mix(sources) => sources.iter().flat_map(|(source, _)| source.large_pages(terms)).collect(),
            Self::Pack(rows, ..) => rows.large_pages(terms),
        }
    }
}
