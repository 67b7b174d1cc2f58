//! The usual shuffle of rows that are mostly of fixed size. Each row goes to its place in a batch while it is in the cache.

use std::ops::Range;
use std::sync::Arc;

use dtype_core::{Result, Schema};

use super::buffer::Piece;
use super::job_size::Grain;
use super::plan::Plan;
use super::selection::Selection;
use crate::order::{Cuts, Permutation, Runs, Stretch};
use crate::parquet::block_bytes;
use crate::scan::Scan;
use crate::table::{Faults, Pick, Pool, Table, Trays};

/// Enough for huge pages, and few enough that a batch which is kept does not keep much else.
const TRAY_BYTES: usize = 8 << 20;
/// Larger rows are read one at a time, or are as quick to gather.
const MOST_ROW_BYTES: usize = 64 << 10;

/// The rows that are read and scattered in one step: as many as the cache still holds.
const STEP_BYTES: usize = 1600 << 10;
/// Each row of a step needs room for its place.
const MOST_STEP_ROWS: usize = 1 << 18;

/// The rows of one step in `group`. Steps are longer where requests are slow, or pages may be large.
pub(super) fn step_rows(scan: &Scan, group: usize, row_bytes: usize) -> usize {
    let is_cheap_to_cut = scan.is_ours(group) && !scan.catalog.store.profile().has_latency;
    let bytes = block_bytes(scan.leaves(group).len()).max(STEP_BYTES * if is_cheap_to_cut { 1 } else { 4 });
    1 << (bytes / row_bytes).clamp(1, MOST_STEP_ROWS).ilog2()
}

/// How a plan scatters.
pub(super) struct Scattering {
    /// Each job makes the batches between two multiples of this.
    pub(super) batches: u64,
    schema: Schema,
    /// The fields that vary in size, which are gathered from the pieces.
    others: Schema,
    pool: Arc<Pool>,
}

impl Scattering {
    /// `None` if the plan is not of that kind.
    pub(super) fn of(selection: &Selection, plan: &Plan, grain: Grain, pool: &Arc<Pool>) -> Option<Self> {
        let (settings, [feed]) = (selection.settings(), &plan.feeds[..]) else { return None };
        let (track, window) = (&feed.tracks[0], usize::try_from(settings.window_bytes).ok()?);
        // Then each unit is one row that comes once, so every place of a used tray is overwritten.
        let is_usual = settings.seed.is_some()
            && grain == Grain::Batches
            && feed.span == 1
            && selection.allows_first_deal().ok()?;
        let schema = Some(track.scan.stored_schema()).filter(|_| is_usual && !track.decodes())?;
        let fixed_bytes: usize =
            schema.fields().iter().filter_map(Trays::cell_bytes).fold(0, usize::saturating_add);
        let row_bytes = (0..feed.catalog.groups.len()).map(|group| track.scan.row_bytes(group)).max()?;
        if row_bytes > MOST_ROW_BYTES || row_bytes > 2 * fixed_bytes || plan.cuts.size >= 1 << 31 {
            return None;
        }
        let others = schema.fields().iter().filter(|field| Trays::cell_bytes(field).is_none());
        Some(Self {
            batches: ((TRAY_BYTES.min(window / 16) / track.finished_bytes(row_bytes).max(size_of::<Pick>()))
                as u64
                / plan.cuts.size)
                .clamp(1, 1 << 14),
            others: Schema::new("", others.cloned()).ok()?,
            schema: schema.clone(),
            pool: pool.clone(),
        })
    }

    /// For the stretch that holds `positions`, if it is a permutation.
    pub(super) fn open(&self, cuts: Cuts, positions: Range<u64>, stretch: &Stretch) -> Option<Scattered> {
        let Stretch::Permuted { order, taken, .. } = stretch else { return None };
        let jobs = (positions.start / cuts.size / self.batches..cuts.count.div_ceil(self.batches))
            .map(|job| cuts.start(job * self.batches));
        let inside =
            jobs.skip_while(|start| *start <= positions.start).take_while(|start| *start < positions.end);
        let starts = [positions.start].into_iter().chain(inside).chain([positions.end]);
        let trays = Trays::new(
            &self.schema,
            starts.map(|start| (start - positions.start) as usize).collect(),
            self.pool.clone(),
        );
        Some(Scattered { trays, others: self.others.clone(), order: order.clone(), first: taken.start })
    }
}

/// One stretch.
pub(super) struct Scattered {
    pub(super) trays: Trays,
    pub(super) others: Schema,
    order: Permutation,
    /// The position in `order` of the first place.
    first: u64,
}

impl Scattered {
    /// Reads the rows at `positions` of `frames`, `step` at a time, and gives what the trays do not hold of them.
    pub(super) fn piece(
        &self,
        frames: &Runs,
        positions: Range<usize>,
        step: usize,
        load: impl Fn(&[Range<u64>]) -> Result<(Table, Faults)>,
    ) -> Result<Piece> {
        let mut piece = Piece { table: Table::new(&self.others), faults: Faults::new() };
        for start in positions.clone().step_by(step) {
            let own = start..positions.end.min(start + step);
            let (table, faults) = load(&Vec::from_iter(frames.slice(own.clone())))?;
            let mut places = self.order.positions_of(own.start as u64..own.end as u64);
            places.iter_mut().for_each(|place| *place = place.wrapping_sub(self.first));
            piece.faults.extend(faults.into_iter().map(|(row, error)| (piece.table.len + row, error)));
            piece.table.append(&self.trays.fill(table, &places)?)?;
        }
        piece.faults.sort_by_key(|(row, _)| *row);
        Ok(piece)
    }
}
