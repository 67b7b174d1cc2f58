//! Which units a rank takes, and in which order.
//!
//! A shuffle cuts the units into *blocks* of neighbours, and deals those out to *stretches* that fit in
//! memory. Each stretch gets blocks from all over the dataset, evenly, and is then permuted whole.
//!
//! With 8 blocks, 2 ranks and 2 stretches a rank, there are 4 hands. Blocks 0 to 3 go one to each hand in a
//! random order, and so do blocks 4 to 7. The hands are laid end to end, and each rank takes half of the units.

use std::ops::Range;

use super::group_size::GroupSize;
use super::random::{Permutation, hash};
use super::row_set::RowSet;
use super::settings::Settings;

/// Bounds the plan's own memory, whatever the footers claim.
const MOST_BLOCKS: u64 = 1 << 21;

/// A part of a rank's sequence of units.
pub(crate) struct Stretch {
    /// Its place in the sequence.
    pub(crate) positions: Range<u64>,
    /// Ascending.
    pub(crate) units: Vec<Range<u64>>,
    order: Option<Permutation>,
}

impl Stretch {
    /// `units`, which ascend, in that order from the position `start` on.
    pub(crate) fn in_order(start: u64, units: Vec<Range<u64>>) -> Self {
        let len = units.iter().map(|units| units.end - units.start).sum::<u64>();
        Self { positions: start..start + len, units, order: None }
    }

    pub(crate) fn is_shuffled(&self) -> bool {
        self.order.is_some()
    }

    /// From a position within the stretch to an index into its units.
    #[inline]
    pub(crate) fn index(&self, position: u64) -> usize {
        self.order.as_ref().map_or(position, |order| order.get(position)) as usize
    }
}

#[derive(Clone)]
struct Block {
    units: Range<u64>,
    bytes: u64,
}

/// The sequence of units that a rank takes.
pub(crate) fn stretches(
    units: &RowSet,
    groups: impl Iterator<Item = GroupSize>,
    settings: &Settings,
) -> Vec<Stretch> {
    let share = settings.share(units.count());
    let Some(seed) = settings.seed else { return vec![Stretch::in_order(0, vec![share])] };
    let seed = hash([seed, settings.epoch]);
    let blocks = blocks(units, &groups.collect::<Vec<_>>(), settings);
    let bytes = |blocks: &[Block]| blocks.iter().map(|block| block.bytes).fold(0, u64::saturating_add);
    // While one stretch is handed out the next is loaded, so each gets half of the window.
    let stretches_for = |bytes: u64| {
        if bytes <= settings.window_bytes { 1 } else { bytes.div_ceil(settings.window_bytes.div_ceil(2)) }
    };

    // A rank's share may be a sixteenth above the mean. If it then needed one more stretch than it has hands,
    // its stretches would no longer cover the dataset evenly.
    let mean = bytes(&blocks) / settings.world;
    let planned = stretches_for(mean.saturating_add(if settings.world > 1 { mean / 16 } else { 0 }));
    let hands = planned.saturating_mul(settings.world).min(blocks.len() as u64).max(1);
    let own = slice(deal(&blocks, hands as usize, seed), share);
    let (total, mut so_far) = (bytes(&own), 0u64);
    let count = planned.max(stretches_for(total));
    let mut stretches: Vec<Vec<Range<u64>>> = Vec::new();
    for block in own {
        if u128::from(so_far) * u128::from(count) >= stretches.len() as u128 * u128::from(total) {
            stretches.push(Vec::new());
        }
        so_far = so_far.saturating_add(block.bytes);
        stretches.last_mut().expect("the first block opens one").push(block.units);
    }

    let mut end = 0;
    let stretches = stretches.into_iter().zip(0..).map(|(mut units, number)| {
        units.sort_unstable_by_key(|units| units.start);
        let stretch = Stretch::in_order(end, units);
        let start = std::mem::replace(&mut end, stretch.positions.end);
        Stretch {
            order: Some(Permutation::new(end - start, hash([seed, 3, settings.rank, number]))),
            ..stretch
        }
    });
    stretches.collect()
}

fn blocks(units: &RowSet, groups: &[GroupSize], settings: &Settings) -> Vec<Block> {
    let total = groups
        .iter()
        .map(|group| group.row_bytes.saturating_mul(group.rows.end - group.rows.start))
        .fold(0, u64::saturating_add);
    let mut blocks = Vec::new();
    for group in groups {
        let window = settings.window_bytes;
        // Without an index pages are large, and smaller blocks would decode each many times.
        let bytes = if group.indexed {
            // 1.5 times the blocks that files of format version 1 were written in, so that none is cut in two.
            (group.leaves * (24 << 10)).max(384 << 10).max(window / 1024).min(window / 256)
        } else {
            window / 64
        };
        // Every rank gets blocks from many places, even in a small dataset.
        let bytes = bytes.min(total / settings.world.saturating_mul(16)).max(total / MOST_BLOCKS);
        // A power of two, as the writer's pages are; and long enough that windows mostly overlap.
        let rows = 1 << (bytes / group.row_bytes).max(settings.span.saturating_mul(2) - 1).ilog2();
        for start in group.rows.clone().step_by(rows as usize) {
            let units = units.rank(start)..units.rank(group.rows.end.min(start.saturating_add(rows)));
            let loaded = (units.end - units.start)
                .saturating_mul(settings.span)
                .min(rows.saturating_add(settings.span - 1));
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

/// The blocks, or parts of them, that hold these positions of their sequence of units.
fn slice(blocks: impl Iterator<Item = Block>, positions: Range<u64>) -> Vec<Block> {
    let mut end = 0;
    let part = |Block { units, bytes }: Block| {
        let (start, len) = (end, units.end - units.start);
        end += len;
        let [from, to] = [positions.start, positions.end].map(|position| position.clamp(start, end) - start);
        (from < to).then(|| Block {
            units: units.start + from..units.start + to,
            bytes: (bytes / len).saturating_mul(to - from),
        })
    };
    blocks.filter_map(part).collect()
}

#[cfg(test)]
mod tests {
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
            };
            let found = stretches(
                &RowSet::all(groups * rows).window_starts(None, span, 1),
                (0..groups).map(size),
                &settings,
            );
            let digest = found.iter().fold(0, |digest, stretch| {
                let first = hash([digest, stretch.index(0) as u64]);
                stretch.units.iter().fold(first, |digest, units| hash([digest, units.start, units.end]))
            });
            assert_eq!((found.len(), digest), expected);
        }
    }
}
