//! Where a rank's units are cut into batches, so that all ranks get as many.

use std::ops::Range;

use dtype_core::{Result, err};

use super::settings::Settings;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cuts {
    pub(crate) size: u64,
    pub(crate) count: u64,
    units: u64,
}

impl Cuts {
    /// Each of `units` on its own.
    pub(crate) fn singles(units: u64) -> Self {
        Self { size: 1, count: units, units }
    }

    pub(crate) fn new(all_units: u64, settings: &Settings) -> Result<Self> {
        let (share, Settings { world, batch_size: size, .. }) = (settings.share(all_units), *settings);
        if size == 0 {
            // Single units need not be as many on all ranks.
            return Ok(Self::singles(if settings.drop_remainder {
                all_units / world
            } else {
                share.end - share.start
            }));
        }
        if settings.drop_remainder {
            let count = all_units / world / size;
            return Ok(Self { size, count, units: count * size });
        }
        let count = all_units.div_ceil(world).div_ceil(size);
        // Every rank fails alike, or the others would wait for this one for ever.
        if all_units / world < count {
            let what = if settings.span > 1 { "windows" } else { "rows" };
            return Err(err!(
                Usage,
                "{all_units} {what} in batches of {size} cannot give each of {world} ranks the same number of batches; use `drop_remainder()`, larger batches or fewer ranks"
            ));
        }
        Ok(Self { size, count, units: share.end - share.start })
    }

    /// Where `batch` starts in the rank's sequence.
    #[inline]
    pub(crate) fn start(&self, batch: u64) -> u64 {
        match batch.saturating_mul(self.size) {
            _ if batch >= self.count => self.units,
            // A rank that is one unit short would have nothing left, so it halves the batch before.
            start if start == self.units => start - self.size / 2,
            start => start,
        }
    }

    #[inline]
    pub(crate) fn positions(&self, batches: Range<u64>) -> Range<u64> {
        self.start(batches.start)..self.start(batches.end)
    }
}
