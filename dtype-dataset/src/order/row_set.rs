//! A set of rows, at two bits a row, or none when it is all of them.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

#[derive(Debug)]
pub(crate) struct RowSet {
    count: u64,
    /// Empty if the set is the first `count` rows.
    words: Vec<u64>,
    /// How many members come before each word.
    ranks: Vec<u64>,
}

/// Gathers members in rising order.
#[derive(Default)]
pub(crate) struct RowSetBuilder {
    words: Vec<u64>,
    /// While `words` is empty, the set is the rows before this.
    prefix: u64,
}

impl RowSetBuilder {
    #[inline]
    pub(crate) fn set(&mut self, row: u64, is_member: bool) {
        match self.words.get_mut((row / 64) as usize) {
            Some(word) => *word |= u64::from(is_member) << (row % 64),
            None if is_member => self.insert(row..row + 1),
            None => {}
        }
    }

    pub(crate) fn insert(&mut self, rows: Range<u64>) {
        if rows.is_empty() {
            return;
        }
        if self.words.is_empty() && rows.start == self.prefix {
            self.prefix = rows.end;
        } else {
            self.words.resize(rows.end.div_ceil(64) as usize, 0);
            for Range { mut start, end } in [0..std::mem::take(&mut self.prefix), rows] {
                while start < end {
                    let len = (64 - start % 64).min(end - start);
                    self.words[(start / 64) as usize] |= u64::MAX >> (64 - len) << (start % 64);
                    start += len;
                }
            }
        }
    }

    pub(crate) fn finish(self) -> RowSet {
        let mut count = self.prefix;
        let mut ranks = Vec::with_capacity(self.words.len());
        for word in &self.words {
            ranks.push(count);
            count += u64::from(word.count_ones());
        }
        RowSet { count, words: self.words, ranks }
    }
}

impl RowSet {
    pub(crate) fn all(rows: u64) -> Self {
        RowSetBuilder { words: Vec::new(), prefix: rows }.finish()
    }

    /// Its rows within these ascending ranges, under the same numbers.
    pub(crate) fn restricted_to(&self, ranges: &[Range<u64>]) -> Self {
        let mut kept = RowSetBuilder::default();
        ranges.iter().flat_map(|range| self.runs_within(range.clone())).for_each(|run| kept.insert(run));
        kept.finish()
    }

    /// The rows below `end` that it lacks.
    pub(crate) fn complement(&self, end: u64) -> Self {
        let (mut others, mut start) = (RowSetBuilder::default(), 0);
        for run in self.runs(0..self.count()).chain(std::iter::once(end..end)) {
            if start < run.start {
                others.insert(start..run.start);
            }
            start = run.end;
        }
        others.finish()
    }

    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    pub(crate) fn contains(&self, row: u64) -> bool {
        self.rank(row + 1) > self.rank(row)
    }

    /// How many members come before `row`.
    pub(crate) fn rank(&self, row: u64) -> u64 {
        match self.words.get((row / 64) as usize) {
            Some(word) => {
                self.ranks[(row / 64) as usize] + u64::from((word & ((1 << (row % 64)) - 1)).count_ones())
            }
            None if self.words.is_empty() => row.min(self.count),
            None => self.count,
        }
    }

    /// The member that has `rank` others before it.
    pub(crate) fn select(&self, rank: u64) -> u64 {
        let Some(index) = self.ranks.partition_point(|before| *before <= rank).checked_sub(1) else {
            return rank;
        };
        let word = (self.ranks[index]..rank).fold(self.words[index], |word, _| word & (word - 1));
        64 * index as u64 + u64::from(word.trailing_zeros())
    }

    /// The members of these ranks, as runs of neighbouring rows.
    pub(crate) fn runs(&self, ranks: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let mut left = ranks.end - ranks.start;
        let mut row = if left == 0 { 0 } else { self.select(ranks.start) };
        // The first row from `row` on whose bit, flipped by `flip`, is set.
        let next = move |mut row: u64, flip: u64, most: u64| {
            while let Some(word) = self.words.get((row / 64) as usize).filter(|_| row < most) {
                match (word ^ flip) >> (row % 64) {
                    0 => row += 64 - row % 64,
                    bits => return row + u64::from(bits.trailing_zeros()),
                }
            }
            row
        };
        std::iter::from_fn(move || {
            (left > 0).then(|| {
                let start = next(row, 0, u64::MAX);
                row = if self.words.is_empty() {
                    start + left
                } else {
                    next(start, u64::MAX, start + left).min(start + left)
                };
                left -= row - start;
                start..row
            })
        })
    }

    /// The members within `rows`, as runs.
    pub(crate) fn runs_within(&self, rows: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        self.runs(self.rank(rows.start)..self.rank(rows.end))
    }

    /// The set over only these stretches of rows, put end to end.
    pub(crate) fn restricted(&self, kept: &[Range<u64>]) -> Self {
        let (mut builder, mut rows) = (RowSetBuilder::default(), 0);
        for stretch in kept {
            self.runs_within(stretch.clone()).for_each(|run| {
                builder.insert(run.start - stretch.start + rows..run.end - stretch.start + rows)
            });
            rows += stretch.end - stretch.start;
        }
        builder.finish()
    }

    /// The first rows of the windows that hold only members, and no member of `breaks` after
    /// their first row.
    pub(crate) fn window_starts(&self, breaks: Option<&Self>, span: u64, stride: u64) -> Self {
        let mut builder = RowSetBuilder::default();
        for run in self.runs(0..self.count) {
            let inside = breaks.into_iter().flat_map(|breaks| breaks.runs_within(run.start + 1..run.end));
            let ends = inside.flatten().chain([run.end]);
            let mut start = run.start;
            for end in ends {
                let starts = start..(end + 1).saturating_sub(span);
                match stride {
                    1 => builder.insert(starts),
                    _ => starts.step_by(stride as usize).for_each(|row| builder.insert(row..row + 1)),
                }
                start = end;
            }
        }
        builder.finish()
    }

    /// The rows of the windows that start at the members.
    pub(crate) fn covered(&self, span: u64) -> Self {
        let (mut builder, mut end) = (RowSetBuilder::default(), 0);
        for starts in self.runs(0..self.count) {
            builder.insert(starts.start.max(end)..starts.end + span - 1);
            end = starts.end + span - 1;
        }
        builder.finish()
    }

    /// Where each episode starts, and where the last ends, counted in members. An episode is a run of members that
    /// holds no member of `breaks` after its first row.
    pub(crate) fn episodes(&self, breaks: Option<&Self>) -> Self {
        let mut builder = RowSetBuilder::default();
        for run in self.runs(0..self.count) {
            let inside = breaks.into_iter().flat_map(|breaks| breaks.runs_within(run.start + 1..run.end));
            [run.start].into_iter().chain(inside.flatten()).for_each(|row| builder.set(self.rank(row), true));
        }
        builder.set(self.count, true);
        builder.finish()
    }

    pub(crate) fn fingerprint(&self) -> u64 {
        xxh3_64_with_seed(bytemuck::cast_slice(&self.words), self.count)
    }
}
