//! Between the rows of a dataset and their positions in a table.

use std::ops::Range;

/// Some rows of the dataset, as they lie in a table that holds just them.
pub(super) struct RowList {
    pub(super) runs: Vec<Range<u64>>,
    /// How many rows the runs hold, up to and with each.
    ends: Vec<usize>,
}

impl RowList {
    /// `runs` start in rising order and may overlap.
    pub(super) fn new(runs: impl IntoIterator<Item = Range<u64>>) -> Self {
        let mut joined: Vec<Range<u64>> = Vec::new();
        for run in runs {
            match joined.last_mut() {
                Some(last) if run.start <= last.end => last.end = last.end.max(run.end),
                _ => joined.push(run),
            }
        }
        Self::in_sequence(joined)
    }

    /// `runs` in any order. Such a list cannot tell a row's [`position`](Self::position).
    pub(super) fn in_sequence(runs: Vec<Range<u64>>) -> Self {
        let ends = runs.iter().scan(0, |end, run| {
            *end += (run.end - run.start) as usize;
            Some(*end)
        });
        Self { ends: ends.collect(), runs }
    }

    pub(super) fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The runs at these positions of the table.
    pub(super) fn slice(&self, positions: Range<usize>) -> impl Iterator<Item = Range<u64>> {
        let first = self.ends.partition_point(|end| *end <= positions.start);
        self.runs[first..].iter().zip(&self.ends[first..]).map_while(move |(run, &end)| {
            let start = end - (run.end - run.start) as usize;
            let row = |position: usize| run.start + (position.clamp(start, end) - start) as u64;
            (start < positions.end).then(|| row(positions.start)..row(positions.end))
        })
    }

    /// Where the dataset's `row` lies in the table.
    pub(super) fn position(&self, row: u64) -> usize {
        let run = self.runs.partition_point(|run| run.end <= row);
        self.ends[run] - (self.runs[run].end - row) as usize
    }

    /// The dataset's row at `position` of the table.
    pub(super) fn row(&self, position: usize) -> u64 {
        let run = self.ends.partition_point(|end| *end <= position);
        self.runs[run].end - (self.ends[run] - position) as u64
    }

    /// Cuts the list into pieces. For a piece's first row, `bounds` gives the most rows that it may
    /// hold, and a later row before which it must end.
    pub(super) fn pieces(&self, bounds: impl Fn(u64) -> (u64, u64)) -> Vec<Self> {
        let (mut pieces, mut room, mut end): (Vec<Vec<Range<u64>>>, u64, u64) = (Vec::new(), 0, 0);
        for mut run in self.runs.iter().cloned() {
            while !run.is_empty() {
                if room == 0 || run.start >= end {
                    (room, end) = bounds(run.start);
                    room = room.max(1);
                    pieces.push(Vec::new());
                }
                let len = room.min(run.end.min(end) - run.start);
                pieces.last_mut().expect("one was just pushed").push(run.start..run.start + len);
                (run.start, room) = (run.start + len, room - len);
            }
        }
        pieces.into_iter().map(Self::new).collect()
    }
}
