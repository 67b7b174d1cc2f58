//! Where a rank's items are cut into batches, so that all ranks get as many.

use std::ops::Range;

use super::rest::Leg;
use super::settings::share;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cuts {
    pub(crate) size: u64,
    pub(crate) count: u64,
    items: u64,
}

impl Cuts {
    /// Each of `items` on its own.
    pub(crate) fn singles(items: u64) -> Self {
        Self { size: 1, count: items, items }
    }

    /// For `rank`'s share of a sequence of `len` items.
    pub(crate) fn new(len: u64, rank: u64, leg: &Leg) -> Self {
        let (Leg { world, batch_size: size, drop_remainder, .. }, own) = (*leg, share(len, rank, leg.world));
        match (size, drop_remainder) {
            (0, true) => Self::singles(len / world),
            // Single items need not be as many on all ranks.
            (0, false) => Self::singles(own.end - own.start),
            (_, true) => Self { size, count: len / world / size, items: len / world / size * size },
            (_, false) => {
                Self { size, count: len.div_ceil(world).div_ceil(size), items: own.end - own.start }
            }
        }
    }

    pub(crate) fn has_empty_batch(&self) -> bool {
        self.items < self.count
    }

    /// Where `batch` starts in the rank's sequence.
    #[inline]
    pub(crate) fn start(&self, batch: u64) -> u64 {
        match batch.saturating_mul(self.size) {
            _ if batch >= self.count => self.items,
            // A rank that is one item short would have nothing left, so it halves the batch before.
            start if start == self.items => start.saturating_sub(self.size / 2),
            start => start,
        }
    }

    #[inline]
    pub(crate) fn positions(&self, batches: Range<u64>) -> Range<u64> {
        self.start(batches.start)..self.start(batches.end)
    }
}
