//! The items of all ranks, as stretches that each fit in memory.

use std::ops::Range;

use super::items::Items;
use super::random::Permutation;
use super::runs::Runs;

/// The ranks' shares, end to end.
pub(crate) trait Sequence: Send + Sync {
    fn len(&self) -> u64;

    /// The positions of the stretch that holds `position`.
    fn bounds(&self, position: u64) -> Range<u64>;

    /// The items at `positions`, which are not empty and lie within one stretch.
    fn stretch(&self, positions: Range<u64>) -> Stretch;
}

impl dyn Sequence {
    /// Takes from the front of `positions` what lies in one stretch.
    pub(crate) fn split_off(&self, positions: &mut Range<u64>) -> Option<Range<u64>> {
        let start = Some(positions.start).filter(|_| !positions.is_empty())?;
        positions.start = self.bounds(start).end.min(positions.end);
        Some(start..positions.start)
    }

    pub(super) fn items(&self, mut positions: Range<u64>) -> Items {
        let mut all = Items::default();
        while let Some(own) = self.split_off(&mut positions) {
            let items = self.stretch(own).into_items();
            if all.len() == 0 {
                all = items;
            } else {
                all.extend(&items, 0..items.len(), 0);
            }
        }
        all
    }
}

/// Items whose rows are held in memory together.
pub(crate) enum Stretch {
    /// Units that ascend.
    InOrder(Runs),
    /// The positions `taken` of a permutation of `units`.
    Permuted {
        units: Runs,
        order: Permutation,
        taken: Range<u64>,
    },
    Listed(Items),
}

impl Stretch {
    /// The units of these items, in their order.
    pub(crate) fn units(&self, items: Range<usize>) -> Vec<Range<u64>> {
        let alone = |unit: u64| unit..unit + 1;
        match self {
            Self::InOrder(units) => units.slice(items).collect(),
            Self::Permuted { units, order, taken } => {
                items.map(|item| alone(units.get(order.get(taken.start + item as u64) as usize))).collect()
            }
            Self::Listed(listed) => listed.units[listed.parts(items)].iter().copied().map(alone).collect(),
        }
    }

    pub(crate) fn into_items(self) -> Items {
        Items::of_units(match self {
            Self::InOrder(units) => units.runs.into_iter().flatten().collect(),
            Self::Permuted { units, order, taken } => {
                taken.map(|position| units.get(order.get(position) as usize)).collect()
            }
            Self::Listed(items) => return items,
        })
    }

    /// The units in any order, which is quicker to find.
    pub(super) fn into_unordered(self) -> Vec<u64> {
        match self {
            Self::Permuted { units, taken, .. } if taken == (0..units.len() as u64) => {
                Self::InOrder(units).into_items().units
            }
            _ => self.into_items().units,
        }
    }
}
