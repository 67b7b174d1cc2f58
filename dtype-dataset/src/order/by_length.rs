//! Batches of rows of similar length.

use std::ops::Range;
use std::sync::Arc;

use super::items::Items;
use super::random::{Permutation, hash};
use super::rest::Leg;
use super::sequence::{Sequence, Stretch};
use super::settings::{Settings, rank_at, share};

/// So many batches are sorted together. With more, a row would meet the same others in each epoch.
const POOL_BATCHES: usize = 256;

/// Sorts each stretch of `inner` in pools, and shuffles the batches. A batch that lies across two stretches gets the
/// shortest rows of both.
pub(super) struct ByLength {
    inner: Arc<dyn Sequence>,
    lengths: Arc<[u32]>,
    world: u64,
    size: u64,
    seed: Option<u64>,
}

impl ByLength {
    pub(super) fn new(inner: Arc<dyn Sequence>, lengths: Arc<[u32]>, leg: Leg, settings: &Settings) -> Self {
        let seed = settings.seed.map(|seed| hash([seed, settings.epoch, 7]));
        Self { inner, lengths, world: leg.world, size: leg.batch_size.max(1), seed }
    }

    fn share_at(&self, position: u64) -> Range<u64> {
        share(self.len(), rank_at(position, self.len(), self.world), self.world)
    }
}

impl Sequence for ByLength {
    fn len(&self) -> u64 {
        self.inner.len()
    }

    fn bounds(&self, position: u64) -> Range<u64> {
        let (own, inner) = (self.share_at(position), self.inner.bounds(position));
        inner.start.max(own.start)..inner.end.min(own.end)
    }

    fn stretch(&self, positions: Range<u64>) -> Stretch {
        let (own, bounds, size) =
            (self.share_at(positions.start), self.bounds(positions.start), self.size as usize);
        let mut units = self.inner.stretch(bounds.clone()).into_items().units;
        let head = ((size - (bounds.start - own.start) as usize % size) % size).min(units.len());
        let (batches, tail) = ((units.len() - head) / size, (units.len() - head) % size);
        // A rank's short last batch is not sorted, or `drop_remainder` would always drop the shortest rows.
        let loose = if bounds.end == own.end { head } else { head + tail };
        let pools = batches.div_ceil(POOL_BATCHES).max(1);
        let pool_end = |pool: usize| loose + (pool + 1) * batches / pools * size;
        for pool in 0..pools {
            let rows = pool.checked_sub(1).map_or(0, pool_end)..pool_end(pool);
            units[rows].sort_by_cached_key(|unit| self.lengths[*unit as usize]);
        }
        let order = self.seed.map(|seed| Permutation::new(batches as u64, hash([seed, bounds.start])));
        let index = |position: usize| match position
            .checked_sub(head)
            .map(|after| (after / size, after % size))
        {
            Some((batch, offset)) if batch < batches => {
                loose + order.as_ref().map_or(batch, |order| order.get(batch as u64) as usize) * size + offset
            }
            Some((_, offset)) if loose > head => head + offset,
            _ => position,
        };
        let units = positions.map(|position| units[index((position - bounds.start) as usize)]);
        Stretch::Listed(Items::of_units(units.collect()))
    }
}
