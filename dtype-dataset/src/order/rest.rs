//! What is left of an epoch when a job goes on with other ranks or batches.
//!
//! Ranks take their batches in step, so one rank's count tells how much of each share is gone. The rests of the shares
//! are laid end to end and divided anew. Of 0..10 on 2 ranks, after one batch of 2, that is 2, 3, 4, 7, 8, 9.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::by_length::ByLength;
use super::cuts::Cuts;
use super::sequence::{Sequence, Stretch};
use super::settings::{Settings, share};

/// A part of an epoch that was run with one number of ranks and one batch size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Leg {
    pub(crate) world: u64,
    pub(crate) batch_size: u64,
    pub(crate) drop_remainder: bool,
    /// How many each rank has taken.
    pub(crate) batches: u64,
}

impl Leg {
    pub(crate) fn new(settings: &Settings, batches: u64) -> Self {
        let Settings { world, batch_size, drop_remainder, .. } = *settings;
        Self { world, batch_size, drop_remainder, batches }
    }

    /// How many items `rank` has taken of a sequence of `len`.
    fn taken(&self, len: u64, rank: u64) -> u64 {
        Cuts::new(len, rank, self).start(self.batches)
    }

    /// How many items of `len` are left after this leg.
    pub(crate) fn left(&self, len: u64) -> u64 {
        let long_ranks = len % self.world;
        len - long_ranks * self.taken(len, 0) - (self.world - long_ranks) * self.taken(len, self.world - 1)
    }
}

/// The sequence of the leg that has `settings`. With `lengths`, its batches are grouped by those.
pub(crate) fn last_leg(
    epoch: Arc<dyn Sequence>,
    earlier: &[Leg],
    settings: &Settings,
    lengths: Option<&Arc<[u32]>>,
) -> Arc<dyn Sequence> {
    let grouped = |inner, leg: Leg| match lengths {
        Some(lengths) => Arc::new(ByLength::new(inner, lengths.clone(), leg, settings)),
        None => inner,
    };
    let rest = earlier.iter().fold(epoch, |before, leg| Arc::new(Rest::new(grouped(before, *leg), *leg)));
    grouped(rest, Leg::new(settings, 0))
}

struct Rest {
    inner: Arc<dyn Sequence>,
    leg: Leg,
    len: u64,
}

impl Rest {
    fn new(inner: Arc<dyn Sequence>, leg: Leg) -> Self {
        Self { len: leg.left(inner.len()), inner, leg }
    }

    /// Where `position` lies in the earlier sequence, and the rest of the share that holds it there.
    fn find(&self, position: u64) -> (u64, Range<u64>) {
        let (len, world) = (self.inner.len(), self.leg.world);
        let rest_of = |rank| {
            let own = share(len, rank, world);
            own.start + self.leg.taken(len, rank)..own.end
        };
        let [long, short] = [0, world - 1].map(rest_of).map(|rest| rest.end - rest.start);
        let (rank, offset) = match position.checked_sub(len % world * long) {
            None => (position / long, position % long),
            Some(later) => (len % world + later / short, later % short),
        };
        (rest_of(rank).start + offset, rest_of(rank))
    }
}

impl Sequence for Rest {
    fn len(&self) -> u64 {
        self.len
    }

    fn bounds(&self, position: u64) -> Range<u64> {
        let (earlier, rest) = self.find(position);
        let bounds = self.inner.bounds(earlier);
        position - (earlier - bounds.start.max(rest.start))..position + (bounds.end.min(rest.end) - earlier)
    }

    fn stretch(&self, positions: Range<u64>) -> Stretch {
        let (start, _) = self.find(positions.start);
        self.inner.stretch(start..start + (positions.end - positions.start))
    }
}
