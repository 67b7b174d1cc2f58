//! A list of numbers, such as rows or units, held as runs of neighbours.

use std::ops::Range;

#[derive(Clone)]
pub(crate) struct Runs {
    pub(crate) runs: Vec<Range<u64>>,
    /// How many numbers the runs hold, up to and with each.
    ends: Vec<usize>,
}

impl Runs {
    /// `runs` start in rising order and may overlap.
    pub(crate) fn new(runs: impl IntoIterator<Item = Range<u64>>) -> Self {
        let mut joined: Vec<Range<u64>> = Vec::new();
        for run in runs {
            match joined.last_mut() {
                Some(last) if run.start <= last.end => last.end = last.end.max(run.end),
                _ => joined.push(run),
            }
        }
        Self::in_sequence(joined)
    }

    /// Each number of `runs` once, in rising order.
    pub(crate) fn distinct(mut runs: Vec<Range<u64>>) -> Self {
        runs.sort_unstable_by_key(|run| run.start);
        Self::new(runs)
    }

    /// `runs` in any order. Such a list cannot tell a number's [`position`](Self::position).
    pub(crate) fn in_sequence(runs: Vec<Range<u64>>) -> Self {
        let ends = runs.iter().scan(0, |end, run| {
            *end += (run.end - run.start) as usize;
            Some(*end)
        });
        Self { ends: ends.collect(), runs }
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The runs at these positions of the list.
    pub(crate) fn slice(&self, positions: Range<usize>) -> impl Iterator<Item = Range<u64>> {
        let first = self.ends.partition_point(|end| *end <= positions.start);
        self.runs[first..].iter().zip(&self.ends[first..]).map_while(move |(run, &end)| {
            let start = end - (run.end - run.start) as usize;
            let number = |position: usize| run.start + (position.clamp(start, end) - start) as u64;
            (start < positions.end).then(|| number(positions.start)..number(positions.end))
        })
    }

    /// Where `number` stands in the list.
    #[inline]
    pub(crate) fn position(&self, number: u64) -> usize {
        let run = self.runs.partition_point(|run| run.end <= number);
        self.ends[run] - (self.runs[run].end - number) as usize
    }

    #[inline]
    pub(crate) fn get(&self, position: usize) -> u64 {
        let run = self.ends.partition_point(|end| *end <= position);
        self.runs[run].end - (self.ends[run] - position) as u64
    }
}
