//! Which rows make which batch. A plan is computed without any I/O.

use std::sync::Arc;

use dtype_core::Result;

use super::feed::Feed;
use super::selection::Selection;
use crate::order::{Cuts, Runs, Sequence, Stored};

pub(super) struct Plan {
    pub(super) feeds: Arc<[Feed]>,
    /// The number of each feed's first unit.
    pub(super) first_units: Vec<u64>,
    pub(super) sequence: Arc<dyn Sequence>,
    /// Where this rank's share starts in `sequence`.
    pub(super) first_position: u64,
    pub(super) cuts: Cuts,
}

impl Plan {
    pub(super) fn new(
        selection: &Selection,
        sequence: Arc<dyn Sequence>,
        first_position: u64,
        cuts: Cuts,
    ) -> Result<Self> {
        let feeds = selection.content.feeds()?;
        let first_units =
            feeds.iter().scan(0, |next, feed| Some(std::mem::replace(next, *next + feed.anchors.count())));
        Ok(Self { first_units: first_units.collect(), feeds, sequence, first_position, cuts })
    }

    /// Some of the selected rows in stored order, each a batch of its own.
    pub(super) fn rows(selection: &Selection, indices: Runs) -> Result<Self> {
        let cuts = Cuts::singles(indices.len() as u64);
        Self::new(selection, Arc::new(Stored(indices)), 0, cuts)
    }

    /// The feed of `unit`, and its number there.
    #[inline]
    pub(super) fn find(&self, unit: u64) -> (usize, u64) {
        let feed = self.first_units.partition_point(|first| *first <= unit) - 1;
        (feed, unit - self.first_units[feed])
    }
}
