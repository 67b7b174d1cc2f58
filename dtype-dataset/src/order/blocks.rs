//! How a dataset is cut into blocks. They are computed when they are asked for, and never listed.

use std::ops::Range;
use std::sync::Arc;

use super::group_size::GroupSize;
use super::pass::Units;
use super::recipe::{ITEM_BYTES, Terms};

/// Bounds the time to plan, whatever the footers claim.
const MOST_BLOCKS: u64 = 1 << 30;
/// A stretch of fewer blocks mixes poorly.
pub(super) const FEW_BLOCKS: u64 = 16;

pub(super) struct Blocks {
    units: Arc<Units>,
    /// See `Pass::drawn`.
    drawn: Option<Arc<Vec<u64>>>,
    /// For each row group: the rows of a block, or with weights its draws, and the number after its last block.
    groups: Vec<(u64, u64)>,
    item_bytes: u64,
}

pub(super) struct Block {
    pub(super) draws: Range<u64>,
    pub(super) bytes: u64,
}

impl Blocks {
    pub(super) fn new(units: Arc<Units>, drawn: Option<Arc<Vec<u64>>>, terms: &Terms) -> Self {
        let item_bytes = if terms.is_listed { ITEM_BYTES } else { 0 };
        let (total, mut end) = (units.stored_bytes(), 0);
        let mut blocks = Self { units, drawn, groups: Vec::new(), item_bytes };
        let cut = |group: &GroupSize| {
            let (rows, draws) = (group.rows.end - group.rows.start, blocks.draws_in(group.rows.clone()));
            let (mut step, draws) = (block_rows(&blocks.units, group, total, terms), draws.end - draws.start);
            if blocks.drawn.is_some() {
                // The copies of a heavy row go to many blocks, and light rows make blocks of as many bytes to read.
                let least = blocks.units.draws / MOST_BLOCKS + 1;
                step = ((step as f64 * draws.min(rows) as f64 / rows as f64).ceil() as u64).max(least);
                end += draws.div_ceil(step);
            } else if draws > 0 {
                end += rows.div_ceil(step);
            }
            (step, end)
        };
        blocks.groups = blocks.units.groups.iter().map(cut).collect();
        blocks
    }

    pub(super) fn len(&self) -> u64 {
        self.groups.last().map_or(0, |(_, end)| *end)
    }

    #[inline]
    fn draws_in(&self, rows: Range<u64>) -> Range<u64> {
        let before = |row| match (self.units.rows.rank(row), &self.drawn) {
            (units @ 1.., Some(drawn)) => drawn[units as usize - 1],
            (units, _) => units,
        };
        before(rows.start)..before(rows.end)
    }

    /// The blocks from the number `first` on.
    pub(super) fn from(&self, first: u64) -> impl Iterator<Item = Block> {
        (self.groups.partition_point(|(_, end)| *end <= first)..self.groups.len()).flat_map(move |index| {
            let (group, (step, end)) = (&self.units.groups[index], self.groups[index]);
            let start = index.checked_sub(1).map_or(0, |before| self.groups[before].1);
            let all =
                if self.drawn.is_some() { self.draws_in(group.rows.clone()) } else { group.rows.clone() };
            // Sparse draws are spread over more rows than there are draws.
            let rows = step.max(
                (step as f64 * (group.rows.end - group.rows.start) as f64 / (all.end - all.start) as f64)
                    as u64,
            );
            let mut known = (0, 0);
            (first.saturating_sub(start)..end - start).map(move |number| {
                let own = all.start + number * step..all.end.min(all.start + (number + 1) * step);
                let draws = if self.drawn.is_some() { own } else { self.draws_in(own) };
                if known.0 != draws.end - draws.start {
                    known = (draws.end - draws.start, self.bytes(group, draws.end - draws.start, rows));
                }
                Block { draws, bytes: known.1 }
            })
        })
    }

    /// What `draws` of a block of `rows` take in memory.
    fn bytes(&self, group: &GroupSize, draws: u64, rows: u64) -> u64 {
        let bytes = |units| self.units.frames.bytes(units, group.row_bytes);
        bytes(1).saturating_mul(draws).min(bytes(rows)).saturating_add(draws * self.item_bytes)
    }
}

/// Whether the pages of `group` are too large for a stretch to hold many.
pub(super) fn has_large_pages(group: &GroupSize, terms: &Terms) -> bool {
    group.page_rows.saturating_mul(group.row_bytes) > terms.window_bytes / FEW_BLOCKS
}

/// `total` is the bytes of the dataset.
fn block_rows(units: &Units, group: &GroupSize, total: u64, terms: &Terms) -> u64 {
    let (window, row_bytes) = (terms.window_bytes, group.row_bytes);
    let rows_of = |bytes: u64| (bytes / (row_bytes + if terms.is_listed { ITEM_BYTES } else { 0 })).max(1);
    let least = rows_of(total / MOST_BLOCKS);
    if terms.seed.is_none() {
        return rows_of(terms.stretch_bytes / 8).max(least);
    }
    // Every rank gets blocks from many places, even in a small dataset.
    let share = total / terms.world;
    let bytes =
        (group.leaves * (24 << 10)).max(384 << 10).max(window / 1024).min(window / 256).min(share / 16);
    // A power of two, as our pages are.
    let mut rows = 1 << rows_of(bytes).max(least).ilog2();
    // Offsets make a block need rows beyond its own. A longer one wastes less, as long as a stretch holds many.
    let needed = |rows| units.frames.bytes(rows, row_bytes);
    while needed(rows) / 9 > rows.saturating_mul(row_bytes) / 8
        && needed(2 * rows) <= (window / 2 / 96).min(share / 16)
    {
        rows *= 2;
    }

    // Another tool's page is decoded whole for any of its rows.
    let most = rows_of(if share > window / 4 { share / 2 } else { share / 16 });
    let for_pages = if has_large_pages(group, terms) {
        group.page_rows.div_ceil(group.page_rows.div_ceil(rows_of(window / 2)))
    } else {
        // Each page is then decoded 2.8 times an epoch, and a stretch holds 230 blocks of pyarrow's pages.
        (group.page_rows * 11).div_ceil(20)
    };
    rows.max(for_pages.min(most))
}
