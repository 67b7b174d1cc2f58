//! One pass over the units of one dataset.
//!
//! A shuffle cuts the units into *blocks* of neighbours, and deals those out to stretches that fit in memory. Each
//! stretch gets blocks from all over the dataset, evenly, and is then permuted whole.

use std::ops::Range;
use std::sync::Arc;

use super::deal::RotatingDeal;
use super::first_deal::FirstDeal;
use super::group_size::{Frames, GroupSize};
use super::items::Items;
use super::memo::Memo;
use super::random::{Permutation, hash};
use super::recipe::{Dealing, Terms};
use super::row_set::RowSet;
use super::runs::Runs;
use super::sequence::{Sequence, Stretch};
use super::settings::{rank_at, share};
use super::weights::Weights;

/// All that the order knows of one dataset.
pub(crate) struct Units {
    /// The first row of each.
    pub(crate) rows: Arc<RowSet>,
    pub(crate) span: u64,
    pub(crate) frames: Frames,
    pub(crate) groups: Vec<GroupSize>,
    pub(crate) weights: Option<Weights>,
    /// The items of a pass. Without weights, each unit is drawn once.
    pub(crate) draws: u64,
}

impl Units {
    /// Of all rows, selected or not.
    pub(super) fn stored_bytes(&self) -> u64 {
        self.groups.iter().map(GroupSize::bytes).fold(0, u64::saturating_add)
    }

    pub(super) fn count_in(&self, group: &GroupSize) -> u64 {
        self.rows.rank(group.rows.end) - self.rows.rank(group.rows.start)
    }
}

/// The blocks of a pass, laid end to end in a random order.
pub(super) trait Deal: Send + Sync {
    /// Where the stretches of a rank that has these positions end.
    fn stretch_ends(&self, share: Range<u64>) -> Arc<[u64]>;

    /// The draws of the blocks, or parts of blocks, at these positions. Draws are numbered in stored order.
    fn draws(&self, positions: Range<u64>) -> Vec<Range<u64>>;
}

pub(super) struct Pass {
    deal: Box<dyn Deal>,
    len: u64,
    /// With weights: how many draws are of each unit or an earlier one.
    drawn: Option<Arc<Vec<u64>>>,
    seed: Option<u64>,
    world: u64,
    stretch_ends: Memo<u64, Arc<[u64]>>,
}

impl Pass {
    pub(super) fn new(units: &Arc<Units>, terms: &Terms) -> Self {
        let seed = terms.seed.map(|seed| hash([seed, terms.epoch]));
        let sampling_seed = hash([seed.unwrap_or(terms.epoch), 8]);
        let drawn = units.weights.as_ref().map(|weights| Arc::new(weights.draw(units.draws, sampling_seed)));
        let deal: Box<dyn Deal> = match (terms.dealing, seed) {
            (Dealing::First, Some(seed)) => Box::new(FirstDeal::new(units, terms, seed)),
            _ => Box::new(RotatingDeal::new(units.clone(), drawn.clone(), terms, seed)),
        };
        Self { deal, len: units.draws, drawn, seed, world: terms.world, stretch_ends: Memo::default() }
    }

    /// The rank and the number of the stretch that holds `position`, and its bounds.
    fn find(&self, position: u64) -> (u64, u64, Range<u64>) {
        let rank = rank_at(position, self.len, self.world);
        let own = share(self.len, rank, self.world);
        let ends = self.stretch_ends.get(rank, || self.deal.stretch_ends(own.clone()));
        let number = ends.partition_point(|end| *end <= position);
        (rank, number as u64, number.checked_sub(1).map_or(own.start, |before| ends[before])..ends[number])
    }
}

impl Sequence for Pass {
    fn len(&self) -> u64 {
        self.len
    }

    fn bounds(&self, position: u64) -> Range<u64> {
        self.find(position).2
    }

    fn stretch(&self, positions: Range<u64>) -> Stretch {
        let (rank, number, bounds) = self.find(positions.start);
        let draws = Runs::distinct(self.deal.draws(bounds.clone()));
        let taken = positions.start - bounds.start..positions.end - bounds.start;
        let order = self.seed.map(|seed| Permutation::new(draws.len() as u64, hash([seed, 3, rank, number])));
        match (&self.drawn, order) {
            (None, None) => Stored(draws).stretch(taken),
            (None, Some(order)) => Stretch::Permuted { units: draws, order, taken },
            (Some(drawn), order) => {
                let units = Vec::from_iter(draws.runs.into_iter().flat_map(|draws| units_of(drawn, draws)));
                let index = |position| order.as_ref().map_or(position, |order| order.get(position)) as usize;
                Stretch::Listed(Items::of_units(taken.map(|position| units[index(position)]).collect()))
            }
        }
    }
}

fn units_of(drawn: &[u64], draws: Range<u64>) -> impl Iterator<Item = u64> {
    let mut unit = drawn.partition_point(|end| *end <= draws.start);
    draws.map(move |draw| {
        unit += drawn[unit..].iter().take_while(|end| **end <= draw).count();
        unit as u64
    })
}

/// Units in stored order, as one stretch that is never held whole.
pub(crate) struct Stored(pub(crate) Runs);

impl Sequence for Stored {
    fn len(&self) -> u64 {
        self.0.len() as u64
    }

    fn bounds(&self, _: u64) -> Range<u64> {
        0..self.len()
    }

    fn stretch(&self, positions: Range<u64>) -> Stretch {
        Stretch::InOrder(Runs::new(self.0.slice(positions.start as usize..positions.end as usize)))
    }
}
