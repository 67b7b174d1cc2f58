//! The order of an epoch: a pure function of the selected rows, the footers and the settings.
//!
//! It does no I/O, so threads cannot change it and resuming is a seek. Users' checkpoints depend
//! on every constant here. A *unit* is a selected row, or the first row of a window; units are
//! numbered in stored order.

mod cuts;
mod epoch;
mod random;
mod row_set;

pub(crate) use cuts::Cuts;
pub(crate) use epoch::{Epoch, GroupSize, Mix, block_bytes};
pub(crate) use random::{Permutation, mix};
pub(crate) use row_set::{RowSet, RowSetBuilder};

/// The settings that decide which units come in which order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) seed: Option<u64>,
    pub(crate) epoch: u64,
    pub(crate) rank: u64,
    pub(crate) world: u64,
    pub(crate) window_bytes: u64,
    pub(crate) drop_remainder: bool,
    /// The rows of a unit.
    pub(crate) span: u64,
    pub(crate) stride: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: None,
            epoch: 0,
            rank: 0,
            world: 1,
            window_bytes: 256 << 20,
            drop_remainder: false,
            span: 1,
            stride: 1,
        }
    }
}

impl Settings {
    /// This rank's stretch of a sequence of `units`.
    fn share(&self, units: u64) -> std::ops::Range<u64> {
        let start = |rank: u64| rank * (units / self.world) + rank.min(units % self.world);
        start(self.rank)..start(self.rank + 1)
    }
}
