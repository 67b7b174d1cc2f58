//! Rows of tokens in packs of one length.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::items::Items;
use super::random::{Permutation, hash};
use super::recipe::Terms;
use super::sequence::{Sequence, Stretch};

/// What becomes of a row that is longer than a pack, when rows stay whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TooLong {
    /// It is an error.
    #[default]
    Refuse = 0,
    /// It is cut into full packs and a rest. No token is lost.
    Split = 1,
    /// Its tokens past the length of a pack are left out.
    Truncate = 2,
    /// It is left out.
    Skip = 3,
}

#[derive(Clone, Copy)]
pub(crate) struct Packing {
    pub(crate) len: u32,
    /// `None` if rows are joined and cut.
    pub(crate) whole: Option<TooLong>,
}

/// Each stretch of `rows` gives one stretch of packs: those that begin in it.
pub(super) struct Packs {
    rows: Arc<dyn Sequence>,
    lengths: Arc<[u32]>,
    packing: Packing,
    seed: Option<u64>,
    /// For each stretch of `rows`, and for their end.
    starts: Vec<Start>,
}

#[derive(Clone, Copy, Default)]
struct Start {
    row: u64,
    token: u64,
    pack: u64,
}

impl Packs {
    pub(super) fn new(rows: Arc<dyn Sequence>, lengths: Arc<[u32]>, packing: Packing, terms: &Terms) -> Self {
        let seed = terms.seed.map(|seed| hash([seed, terms.epoch, 10]));
        let (mut left, mut start) = (0..rows.len(), Start::default());
        let mut packs = Self { rows, lengths, packing, seed, starts: vec![start] };
        while let Some(own) = packs.rows.split_off(&mut left) {
            let units = packs.rows.stretch(own).into_unordered();
            let token =
                start.token + units.iter().map(|unit| u64::from(packs.lengths[*unit as usize])).sum::<u64>();
            let pack = match packing.whole {
                None => token.div_ceil(packing.len.into()),
                Some(too_long) => start.pack + best_fit(&packs.parts(&units, too_long), packing.len).1,
            };
            start = Start { row: left.start, token, pack };
            packs.starts.push(start);
        }
        packs
    }

    fn stretch_at(&self, pack: u64) -> usize {
        self.starts.partition_point(|start| start.pack <= pack) - 1
    }

    /// The runs of tokens that must stay together.
    fn parts(&self, units: &[u64], too_long: TooLong) -> Vec<(u64, Range<u32>)> {
        let len = self.packing.len;
        let parts_of = |&unit: &u64| {
            let kept = match (self.lengths[unit as usize], too_long) {
                (own, TooLong::Skip) if own > len => 0,
                (own, TooLong::Truncate) => own.min(len),
                (own, _) => own,
            };
            (0..kept)
                .step_by(len as usize)
                .map(move |start| (unit, start..kept.min(start.saturating_add(len))))
        };
        units.iter().flat_map(parts_of).collect()
    }

    fn joined(&self, stretch: usize, packs: Range<u64>) -> Items {
        let (len, Start { row, mut token, .. }) = (u64::from(self.packing.len), self.starts[stretch]);
        let (wanted, mut items, mut left) =
            (packs.start * len..packs.end * len, Items::default(), row..self.rows.len());
        while token < wanted.end
            && let Some(mut rows) = self.rows.split_off(&mut left)
        {
            if rows.start > row {
                // Only the last pack reaches into a later stretch, and it needs few of its rows.
                rows.end = rows.end.min(rows.start + len);
                left.start = rows.end;
            }
            for unit in self.rows.stretch(rows).into_items().units {
                let own = token..token + u64::from(self.lengths[unit as usize]);
                let mut start = own.start.max(wanted.start);
                while start < own.end.min(wanted.end) {
                    let end = own.end.min((start / len + 1) * len);
                    items.push_part(unit, (start - own.start) as u32..(end - own.start) as u32);
                    if end % len == 0 {
                        items.end_pack();
                    }
                    start = end;
                }
                token = own.end;
            }
        }
        if token < wanted.end {
            items.end_pack();
        }
        items
    }

    fn whole(&self, stretch: usize, packs: Range<u64>, too_long: TooLong) -> Items {
        let [start, end] = [self.starts[stretch], self.starts[stretch + 1]];
        let parts = self.parts(&self.rows.items(start.row..end.row).units, too_long);
        let (pack_of, count) = best_fit(&parts, self.packing.len);
        let mut members = vec![Vec::new(); count as usize];
        pack_of.into_iter().enumerate().for_each(|(part, pack)| members[pack as usize].push(part));
        members.sort_unstable_by_key(|members| members[0]);
        let order = self.seed.map(|seed| Permutation::new(count, hash([seed, start.row])));
        let mut items = Items::default();
        for position in packs.start - start.pack..packs.end - start.pack {
            for (unit, tokens) in members
                [order.as_ref().map_or(position, |order| order.get(position)) as usize]
                .iter()
                .map(|part| &parts[*part])
            {
                items.push_part(*unit, tokens.clone());
            }
            items.end_pack();
        }
        items
    }
}

/// The pack of each part, and the number of packs, which does not depend on the order of the parts.
///
/// The longest part comes first, and each goes to the fullest pack that has room. Into packs of 8, the lengths 5, 4, 3
/// and 2 go as 5 + 3 and 4 + 2.
fn best_fit(parts: &[(u64, Range<u32>)], len: u32) -> (Vec<u32>, u64) {
    let mut longest_first =
        Vec::from_iter(parts.iter().zip(0u32..).map(|((_, tokens), part)| (len - tokens.len() as u32, part)));
    longest_first.sort_unstable();
    let (mut by_room, mut pack_of, mut count) = (BTreeMap::<u32, Vec<u32>>::new(), vec![0; parts.len()], 0);
    for equal in longest_first.chunk_by(|left, right| left.0 == right.0) {
        let (own, mut equal) = (len - equal[0].0, equal.iter());
        while equal.len() > 0 {
            let (mut room, pack) = match by_room.range_mut(own..).next() {
                Some((&room, packs)) => (room, packs.pop().expect("no list is empty")),
                None => (len, count),
            };
            count = count.max(pack + 1);
            if by_room.get(&room).is_some_and(Vec::is_empty) {
                by_room.remove(&room);
            }
            // That pack stays the fullest for as long as it has room.
            for (_, part) in equal.by_ref().take((room / own) as usize) {
                (pack_of[*part as usize], room) = (pack, room - own);
            }
            by_room.entry(room).or_default().push(pack);
        }
    }
    (pack_of, count.into())
}

impl Sequence for Packs {
    fn len(&self) -> u64 {
        self.starts[self.starts.len() - 1].pack
    }

    fn bounds(&self, position: u64) -> Range<u64> {
        let stretch = self.stretch_at(position);
        self.starts[stretch].pack..self.starts[stretch + 1].pack
    }

    fn stretch(&self, positions: Range<u64>) -> Stretch {
        let stretch = self.stretch_at(positions.start);
        Stretch::Listed(match self.packing.whole {
            None => self.joined(stretch, positions),
            Some(too_long) => self.whole(stretch, positions, too_long),
        })
    }
}
