//! A list of items: units, or packs of parts of units.

use std::ops::Range;

#[derive(Default)]
pub(crate) struct Items {
    /// One for each item, or for each part of a pack.
    pub(crate) units: Vec<u64>,
    /// For packs: which of its unit's tokens each part holds.
    pub(crate) tokens: Vec<Range<u32>>,
    /// For packs: where in `units` each ends.
    ends: Vec<usize>,
}

impl Items {
    pub(super) fn of_units(units: Vec<u64>) -> Self {
        Self { units, ..Self::default() }
    }

    pub(super) fn len(&self) -> usize {
        if self.ends.is_empty() { self.units.len() } else { self.ends.len() }
    }

    /// The positions in `units` of these items.
    pub(crate) fn parts(&self, items: Range<usize>) -> Range<usize> {
        let start = |item: usize| item.checked_sub(1).map_or(0, |before| self.ends[before]);
        if self.ends.is_empty() { items } else { start(items.start)..start(items.end) }
    }

    pub(super) fn push_part(&mut self, unit: u64, tokens: Range<u32>) {
        self.units.push(unit);
        self.tokens.push(tokens);
    }

    pub(super) fn end_pack(&mut self) {
        self.ends.push(self.units.len());
    }

    /// Appends `items` of `other`, with `first_unit` added to each unit.
    pub(super) fn extend(&mut self, other: &Self, items: Range<usize>, first_unit: u64) {
        let (parts, before) = (other.parts(items.clone()), self.units.len());
        self.units.extend(other.units[parts.clone()].iter().map(|unit| first_unit + unit));
        if !other.ends.is_empty() {
            self.ends.extend(other.ends[items].iter().map(|end| end - parts.start + before));
            self.tokens.extend_from_slice(&other.tokens[parts]);
        }
    }
}
