//! Deals blocks to ranks and stretches. It serves our own files up to 768 GiB, and every position of 0.1.
//!
//! With 8 blocks, 2 ranks and 2 stretches a rank, there are 4 hands. Blocks 0 to 3 go one to each hand in a
//! random order, and so do blocks 4 to 7. The hands are laid end to end, and each rank takes half of the units.

use std::ops::Range;
use std::sync::Arc;

use super::pass::{Deal, Units};
use super::random::{Permutation, hash};
use super::recipe::Terms;

/// Bounds the plan's own memory, whatever the footers claim.
const MOST_BLOCKS: u64 = 1 << 21;

/// 1.5 times the blocks that files of format version 1 were written in, so that none is cut in two.
const BLOCK_BYTES: u64 = 384 << 10;
/// In a larger dataset, blocks would grow.
pub(super) const MOST_BYTES: u64 = MOST_BLOCKS * BLOCK_BYTES;

#[derive(Clone)]
struct Block {
    units: Range<u64>,
    bytes: u64,
}

pub(super) struct FirstDeal {
    /// In dealt order, each with the position at which it ends.
    blocks: Vec<(Block, u64)>,
    window_bytes: u64,
    /// The hands of a rank.
    planned: u64,
}

/// While one stretch is handed out the next is loaded, so each gets half of the window.
fn stretches_for(bytes: u64, window_bytes: u64) -> u64 {
    if bytes <= window_bytes { 1 } else { bytes.div_ceil(window_bytes.div_ceil(2)) }
}

impl FirstDeal {
    pub(super) fn new(units: &Units, terms: &Terms, seed: u64) -> Self {
        let (blocks, Terms { world, window_bytes, .. }) = (blocks(units, terms), *terms);
        // A rank's share may be a sixteenth above the mean. If it then needed one more stretch than it has hands,
        // its stretches would no longer cover the dataset evenly.
        let mean = blocks.iter().map(|block| block.bytes).fold(0, u64::saturating_add) / world;
        let planned = stretches_for(mean.saturating_add(if world > 1 { mean / 16 } else { 0 }), window_bytes);
        let hands = planned.saturating_mul(world).min(blocks.len() as u64).max(1);
        let dealt = deal(&blocks, hands as usize, seed).scan(0, |end, block| {
            *end += block.units.end - block.units.start;
            Some((block, *end))
        });
        Self { blocks: dealt.collect(), window_bytes, planned }
    }

    /// The blocks, or parts of them, at these positions.
    fn slice(&self, positions: Range<u64>) -> impl Iterator<Item = Block> {
        let first = self.blocks.partition_point(|(_, end)| *end <= positions.start);
        self.blocks[first..].iter().map_while(move |(Block { units, bytes }, end)| {
            let len = units.end - units.start;
            let [from, to] = [positions.start, positions.end]
                .map(|position| position.clamp(end - len, *end) - (end - len));
            (from < to).then(|| Block {
                units: units.start + from..units.start + to,
                bytes: (bytes / len).saturating_mul(to - from),
            })
        })
    }
}

impl Deal for FirstDeal {
    fn stretch_ends(&self, share: Range<u64>) -> Arc<[u64]> {
        let total = self.slice(share.clone()).map(|block| block.bytes).fold(0, u64::saturating_add);
        let count = self.planned.max(stretches_for(total, self.window_bytes));
        let (mut ends, mut end, mut so_far) = (Vec::new(), share.start, 0u64);
        for block in self.slice(share) {
            if u128::from(so_far) * u128::from(count) >= ends.len() as u128 * u128::from(total) {
                ends.push(end);
            }
            (so_far, end) = (so_far.saturating_add(block.bytes), end + block.units.end - block.units.start);
            *ends.last_mut().expect("the first block opens a stretch") = end;
        }
        ends.into()
    }

    fn draws(&self, positions: Range<u64>) -> Vec<Range<u64>> {
        self.slice(positions).map(|block| block.units).collect()
    }
}

fn blocks(all: &Units, terms: &Terms) -> Vec<Block> {
    let (Units { rows: units, groups, span, .. }, total) = (all, all.stored_bytes());
    let mut blocks = Vec::new();
    for group in groups {
        let window = terms.window_bytes;
        // Without an index pages are large, and smaller blocks would decode each many times.
        let bytes = if group.indexed {
            (group.leaves * (24 << 10)).max(BLOCK_BYTES).max(window / 1024).min(window / 256)
        } else {
            window / 64
        };
        // Every rank gets blocks from many places, even in a small dataset.
        let bytes = bytes.min(total / terms.world.saturating_mul(16)).max(total / MOST_BLOCKS);
        // A power of two, as the writer's pages are; and long enough that windows mostly overlap.
        let rows = 1 << (bytes / group.row_bytes).max(span.saturating_mul(2) - 1).ilog2();
        for start in group.rows.clone().step_by(rows as usize) {
            let units = units.rank(start)..units.rank(group.rows.end.min(start.saturating_add(rows)));
            let loaded = (units.end - units.start).saturating_mul(*span).min(rows.saturating_add(span - 1));
            blocks.extend(
                (!units.is_empty()).then(|| Block { units, bytes: loaded.saturating_mul(group.row_bytes) }),
            );
        }
    }
    blocks
}

/// Deals the blocks in rounds, one to each hand in a random order. Returns the shuffled hands end to end.
fn deal(blocks: &[Block], hands: usize, seed: u64) -> impl Iterator<Item = Block> {
    let mut dealt = vec![Vec::new(); hands];
    for (round, blocks) in (0..).zip(blocks.chunks(hands)) {
        let order = Permutation::new(hands as u64, hash([seed, 1, round]));
        (0..).zip(blocks).for_each(|(position, block)| dealt[order.get(position) as usize].push(block));
    }
    (0..).zip(dealt).flat_map(move |(hand, blocks)| {
        let order = Permutation::new(blocks.len() as u64, hash([seed, 2, hand]));
        (0..blocks.len() as u64).map(move |position| Block::clone(blocks[order.get(position) as usize]))
    })
}

#[cfg(test)]
mod tests {
    use super::super::pass::Pass;
    use super::super::{Dealing, Frames, GroupSize, RowSet, Sequence, Settings, Stretch, share};
    use super::*;

    /// Users' checkpoints depend on these numbers, which format version 1 gave. They must never change.
    #[test]
    fn orders_of_many_blocks_are_pinned() {
        for (groups, rows, row_bytes, leaves, indexed, world, span, expected) in [
            (40, 100_000, 100, 3, true, 1, 1, (4, 0x132b6001decb35dc)),
            (40, 100_000, 100, 200, true, 4, 1, (1, 0x22ee4788d638a04e)),
            (300, 5000, 40_000, 2, false, 8, 1, (60, 0x37b0f2d4ea287ac0)),
            (3000, 60, 140_000, 5, true, 16, 17, (20, 0xdfa3fb05be3239c0)),
            (3000, 20_000, 400, 1, true, 64, 1, (3, 0x9d6631fbffaf68be)),
        ] {
            let settings =
                Settings { seed: Some(7), epoch: 1, rank: world / 2, world, span, ..Settings::DEFAULT };
            let size = |group: u64| GroupSize {
                rows: group * rows..(group + 1) * rows,
                row_bytes: row_bytes + group % 3,
                leaves,
                indexed,
                page_rows: 0,
            };
            let starts = Arc::new(RowSet::all(groups * rows).window_starts(None, span, 1));
            let (draws, groups) = (starts.count(), (0..groups).map(size).collect());
            let units = Arc::new(Units {
                rows: starts,
                span,
                frames: Frames::default(),
                groups,
                weights: None,
                draws,
            });
            let terms = Terms::new(&settings, Dealing::First, false);
            let deal = FirstDeal::new(&units, &terms, hash([7, 1]));
            let pass: Box<dyn Sequence> = Box::new(Pass::new(&units, &terms));
            let (mut own, mut found) = (share(draws, settings.rank, world), (0, 0));
            while let Some(bounds) = pass.split_off(&mut own) {
                let Stretch::Permuted { order, .. } = pass.stretch(bounds.clone()) else {
                    panic!("it is shuffled")
                };
                let mut blocks = deal.draws(bounds);
                blocks.sort_by_key(|units| units.start);
                let first = hash([found.1, order.get(0)]);
                found = (
                    found.0 + 1,
                    blocks.iter().fold(first, |digest, units| hash([digest, units.start, units.end])),
                );
            }
            assert_eq!(found, expected);
        }
    }
}
