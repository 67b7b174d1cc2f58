//! The deal that needs memory for each hand, and none for a block.
//!
//! Blocks are dealt in rounds, one to each hand, and each round is rotated by a random amount. With 4 hands and the
//! rotations 1 and 3, the hand in slot 0 gets block 1 of the blocks 0 to 3, and block 7 of 4 to 7. The hands are laid end
//! to end so that any run of them has slots from all over a round. A stretch is such a run.

use std::ops::Range;
use std::sync::Arc;

use super::blocks::{Block, Blocks, FEW_BLOCKS};
use super::pass::{Deal, Units};
use super::random::{Permutation, below, hash};
use super::recipe::Terms;

const MOST_HANDS: u64 = 1 << 22;

pub(super) struct RotatingDeal {
    blocks: Blocks,
    rotations: Vec<u64>,
    slots: Slots,
    /// The draws and the bytes before each hand, and after the last.
    starts: Vec<(u64, u64)>,
    seed: u64,
    stretch_bytes: u64,
    whole_bytes: u64,
}

enum Slots {
    /// Each hand's slot is this far from that of the one before.
    Stride(u64),
    /// With a single round, a stride would give the same stretches in each epoch.
    Random(Permutation),
}

impl RotatingDeal {
    pub(super) fn new(
        units: Arc<Units>,
        drawn: Option<Arc<Vec<u64>>>,
        terms: &Terms,
        seed: Option<u64>,
    ) -> Self {
        let (bytes, blocks) = (units.stored_bytes(), Blocks::new(units, drawn, terms));
        let in_stretch =
            blocks.len() as f64 * (terms.stretch_bytes as f64 / bytes as f64).min(1. / terms.world as f64);
        let rounds = (2 * in_stretch as u64 / FEW_BLOCKS).clamp(1, 64).max(blocks.len().div_ceil(MOST_HANDS));
        let rounds = if seed.is_some() { rounds } else { 1 };
        let hands = blocks.len().div_ceil(rounds).max(1);
        let rotations = (0..rounds).map(|round| seed.map_or(0, |seed| below(hands, hash([seed, 1, round]))));
        let slots = match seed {
            None => Slots::Stride(1),
            Some(seed) if rounds == 1 => Slots::Random(Permutation::new(hands, seed)),
            Some(_) => Slots::Stride(even_stride(hands)),
        };
        let rotations = Vec::from_iter(rotations);

        let mut sizes = vec![(0, 0u64); hands as usize];
        for (rotation, round) in rotations.iter().zip(0..) {
            let mut slot = (hands - rotation) as usize;
            blocks.from(round * hands).take(sizes.len()).for_each(|Block { draws, bytes }| {
                slot = if slot == sizes.len() { 0 } else { slot };
                sizes[slot] = (sizes[slot].0 + draws.end - draws.start, sizes[slot].1.saturating_add(bytes));
                slot += 1;
            });
        }
        let mut starts = Vec::with_capacity(sizes.len() + 1);
        starts.push((0, 0u64));
        for hand in 0..sizes.len() {
            let ((draws, bytes), own) = (starts[hand], sizes[slots.get(hand as u64, hands) as usize]);
            starts.push((draws + own.0, bytes.saturating_add(own.1)));
        }
        let Terms { stretch_bytes, whole_bytes, .. } = *terms;
        Self { blocks, rotations, slots, starts, seed: seed.unwrap_or(0), stretch_bytes, whole_bytes }
    }

    fn hand_at(&self, position: u64) -> usize {
        self.starts.partition_point(|(start, _)| *start <= position) - 1
    }

    /// About how many bytes come before `position`.
    fn bytes_before(&self, position: u64) -> u64 {
        let hand = self.hand_at(position);
        let ((start, before), next) = (self.starts[hand], self.starts.get(hand + 1));
        let part = |(end, after): &(u64, u64)| {
            (after - before) as f64 * (position - start) as f64 / (end - start) as f64
        };
        before.saturating_add(next.map_or(0., part) as u64)
    }
}

impl Slots {
    fn get(&self, hand: u64, hands: u64) -> u64 {
        match self {
            Self::Stride(stride) => hand * stride % hands,
            Self::Random(order) => order.get(hand),
        }
    }
}

/// Multiples of a fraction spread most evenly if the terms of its continued fraction are small, as those of the golden
/// ratio are. The stride must also reach every slot.
fn even_stride(hands: u64) -> u64 {
    let largest_term = |stride: &u64| {
        let (mut above, mut below, mut largest) = (hands, *stride, 0);
        while below > 0 {
            (above, below, largest) = (below, above % below, largest.max(above / below));
        }
        if above == 1 { largest } else { u64::MAX }
    };
    let golden = hands * 618_034 / 1_000_000;
    (golden.saturating_sub(256)..golden + 256).min_by_key(largest_term).expect("the range is not empty")
}

impl Deal for RotatingDeal {
    fn stretch_ends(&self, share: Range<u64>) -> Arc<[u64]> {
        let (mut start, mut ends, last) = (share.start, Vec::new(), self.bytes_before(share.end));
        let mut most = self.whole_bytes;
        while let before = self.bytes_before(start)
            && last - before > most
        {
            most = self.stretch_bytes;
            // The first end of a hand at which the stretch has its even part of the rest, or the last that fits.
            let goal = before + (last - before).div_ceil((last - before).div_ceil(most));
            let even = self.starts.partition_point(|(_, bytes)| *bytes < goal);
            let fitting = self.starts.partition_point(|(_, bytes)| *bytes <= before.saturating_add(most)) - 1;
            start = self.starts[even.min(fitting).max(self.hand_at(start) + 1)].0;
            if start >= share.end {
                break;
            }
            ends.push(start);
        }
        ends.into_iter().chain([share.end]).collect()
    }

    fn draws(&self, positions: Range<u64>) -> Vec<Range<u64>> {
        let (hands, rounds) = (self.starts.len() as u64 - 1, self.rotations.len() as u64);
        let (mut found, mut hand) = (Vec::new(), self.hand_at(positions.start));
        while let (mut start, _) = self.starts[hand]
            && start < positions.end
        {
            let slot = self.slots.get(hand as u64, hands);
            // A hand that two ranks share is cut, and each should get blocks from all over.
            let order = Permutation::new(rounds, hash([self.seed, 2, slot]));
            for round in (0..rounds).map(|position| order.get(position)) {
                let number = round * hands + (slot + self.rotations[round as usize]) % hands;
                let Some(Block { draws, .. }) = self.blocks.from(number).next() else { continue };
                let end = start + draws.end - draws.start;
                let [from, to] =
                    [positions.start, positions.end].map(|position| position.clamp(start, end) - start);
                found.extend((from < to).then(|| draws.start + from..draws.start + to));
                start = end;
            }
            hand += 1;
        }
        found
    }
}
