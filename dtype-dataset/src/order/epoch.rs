//! Which units a rank takes, and in which order.
//!
//! A shuffle cuts the units into blocks of neighbours and deals those into *mixes* that fit in
//! memory. Each mix gets blocks from all over the dataset, evenly, and is then permuted whole.

use std::ops::Range;

use super::{Permutation, RowSet, Settings, mix};

/// Bounds the plan's own memory, whatever the footers claim.
const MOST_BLOCKS: u64 = 1 << 21;

pub(crate) struct GroupSize {
    pub(crate) rows: Range<u64>,
    pub(crate) row_bytes: u64,
    pub(crate) leaves: usize,
    pub(crate) indexed: bool,
}

/// The bytes of all columns between two rows at which the writer starts a page in each of them.
pub(crate) fn block_bytes(leaves: usize) -> usize {
    (256 << 10).max(leaves * (16 << 10))
}

pub(crate) enum Epoch {
    /// These units.
    InOrder(Range<u64>),
    Shuffled(Vec<Mix>),
}

pub(crate) struct Mix {
    /// Its stretch of the rank's sequence.
    pub(crate) positions: Range<u64>,
    /// Ascending.
    pub(crate) units: Vec<Range<u64>>,
    order: Option<Permutation>,
}

impl Mix {
    /// Mixes of `len` neighbouring units that stay in order.
    pub(crate) fn in_order(units: Range<u64>, len: impl Fn(u64) -> u64) -> Vec<Self> {
        let (mut mixes, mut start) = (Vec::new(), units.start);
        while start < units.end {
            let own = start..units.end.min(start + len(start).max(1));
            start = own.end;
            let positions = own.start - units.start..own.end - units.start;
            mixes.push(Self { positions, units: vec![own], order: None });
        }
        mixes
    }

    /// From a position within the mix to an index into its units.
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

impl Epoch {
    pub(crate) fn new(units: &RowSet, groups: impl Iterator<Item = GroupSize>, settings: &Settings) -> Self {
        let share = settings.share(units.count());
        let Some(seed) = settings.seed else { return Self::InOrder(share) };
        let seed = mix([seed, settings.epoch]);
        let blocks = blocks(units, &groups.collect::<Vec<_>>(), settings);
        let bytes = |blocks: &[Block]| blocks.iter().map(|block| block.bytes).fold(0, u64::saturating_add);
        // While one mix is handed out the next is loaded, so each gets half of the window.
        let mixes_for = |bytes: u64| {
            if bytes <= settings.window_bytes { 1 } else { bytes.div_ceil(settings.window_bytes.div_ceil(2)) }
        };

        // Shares differ a little, and one that needed more mixes than it was dealt would be less even.
        let mean = bytes(&blocks) / settings.world;
        let planned = mixes_for(mean.saturating_add(if settings.world > 1 { mean / 16 } else { 0 }));
        let hands = planned.saturating_mul(settings.world).min(blocks.len() as u64).max(1);
        let own = slice(deal(&blocks, hands as usize, seed), share);
        let (total, mut so_far) = (bytes(&own), 0u64);
        let count = planned.max(mixes_for(total));
        let mut mixes: Vec<Vec<Range<u64>>> = Vec::new();
        for block in own {
            if u128::from(so_far) * u128::from(count) >= mixes.len() as u128 * u128::from(total) {
                mixes.push(Vec::new());
            }
            so_far = so_far.saturating_add(block.bytes);
            mixes.last_mut().expect("the first block opens one").push(block.units);
        }

        let mut end = 0;
        let mixes = mixes.into_iter().zip(0..).map(|(mut units, number)| {
            units.sort_unstable_by_key(|units| units.start);
            let len = units.iter().map(|units| units.end - units.start).sum::<u64>();
            end += len;
            Mix {
                positions: end - len..end,
                units,
                order: Some(Permutation::new(len, mix([seed, 3, settings.rank, number]))),
            }
        });
        Self::Shuffled(mixes.collect())
    }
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
            // Half as much again as the writer's, so that our other estimate of a row cuts no page in two.
            (block_bytes(group.leaves) as u64 * 3 / 2).max(window / 1024).min(window / 256)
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

/// Each `hands` neighbouring blocks go one to each hand. Returns the shuffled hands end to end.
fn deal(blocks: &[Block], hands: usize, seed: u64) -> impl Iterator<Item = Block> {
    let mut dealt = vec![Vec::new(); hands];
    for (round, blocks) in (0..).zip(blocks.chunks(hands)) {
        let order = Permutation::new(hands as u64, mix([seed, 1, round]));
        (0..).zip(blocks).for_each(|(position, block)| dealt[order.get(position) as usize].push(block));
    }
    (0..).zip(dealt).flat_map(move |(hand, blocks)| {
        let order = Permutation::new(blocks.len() as u64, mix([seed, 2, hand]));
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
