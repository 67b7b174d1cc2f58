//! The jobs of a shuffled epoch: some load the pieces of a mix, and others gather batches from them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use dtype_core::Result;

use super::{Loader, RowList, faultless, file_end, first_fault};
use crate::column::{Pool, Table};
use crate::order::Mix;
use crate::read::Faults;
use crate::workers::Job;

/// Large enough for huge pages.
const PIECE_BYTES: usize = 16 << 20;
/// Many are fetched at once, and each lies in memory twice while it is decoded.
const REMOTE_PIECE_BYTES: usize = 1 << 20;
/// After a resume, a mix of up to this many units loads only those that are still to come.
const MOST_UNITS_TO_SIFT: u64 = 1 << 20;

/// A mix and its rows, which are loaded by whichever job needs them first.
struct OpenMix {
    mix: Mix,
    /// The mix's units, as if they were rows, to find one by its index.
    units: RowList,
    rows: RowList,
    /// The mean of its rows.
    row_bytes: usize,
    /// The rows are exactly the units, so an index of one is an index of the other.
    direct: bool,
    /// Rows cost no more to read alone than together, so there are no pieces.
    reads_alone: bool,
    pieces: Vec<(RowList, OnceLock<Result<Table>>)>,
    piece_starts: Vec<usize>,
}

impl OpenMix {
    fn new<I>(mix: Mix, loader: &Loader<I>, first_position: u64) -> Self {
        let units = RowList::new(mix.units.iter().cloned());
        let (len, done) =
            (mix.positions.end - mix.positions.start, first_position.saturating_sub(mix.positions.start));
        let sifted = done > 0 && len - done <= MOST_UNITS_TO_SIFT;
        let rows = if sifted {
            let mut left: Vec<_> = (done..len).map(|position| units.row(mix.index(position))).collect();
            left.sort_unstable();
            loader.rows_of(left.into_iter().map(|unit| unit..unit + 1))
        } else {
            loader.rows_of(mix.units.iter().cloned())
        };
        let scan = &loader.scan;
        let row_bytes = |row| scan.row_bytes(scan.catalog.group_of(row));
        let groups = |run: &Range<u64>| scan.catalog.group_of(run.start)..=scan.catalog.group_of(run.end - 1);
        let bytes = rows.runs.iter().flat_map(|run| {
            groups(run).map(|group| {
                let own = &scan.catalog.groups[group].rows;
                scan.row_bytes(group)
                    .saturating_mul((own.end.min(run.end) - own.start.max(run.start)) as usize)
            })
        });
        let mean_bytes = (bytes.fold(0, usize::saturating_add) / rows.len().max(1)).max(1);
        // Small mixes too are loaded on several threads.
        let most_rows = rows.len().div_ceil(8).max((256 << 10) / mean_bytes) as u64;
        let reads_alone =
            loader.span == 1 && rows.runs.iter().flat_map(groups).all(|group| scan.has_page_per_row(group));
        let mut pieces = rows.pieces(|row| match scan.catalog.store.is_remote() {
            true => (most_rows.min((REMOTE_PIECE_BYTES / row_bytes(row)) as u64), file_end(scan, row)),
            false => (most_rows.min((PIECE_BYTES / row_bytes(row)) as u64), u64::MAX),
        });
        pieces.retain(|_| !reads_alone);
        let piece_starts = pieces.iter().map(|piece| rows.position(piece.row(0))).collect();
        let pieces = pieces.into_iter().map(|piece| (piece, OnceLock::new())).collect();
        Self {
            mix,
            units,
            rows,
            row_bytes: mean_bytes,
            direct: loader.span == 1 && !sifted,
            reads_alone,
            pieces,
            piece_starts,
        }
    }

    fn piece<I>(&self, index: usize, loader: &Loader<I>, pool: &Arc<Pool>) -> Result<&Table> {
        let (rows, table) = &self.pieces[index];
        let load = || {
            let mut faults = Faults::new();
            let table = loader.scan.load(&rows.runs, pool, &mut faults)?;
            faultless(&loader.scan, rows, (table, faults))
        };
        table.get_or_init(load).as_ref().map_err(Clone::clone)
    }
}

pub(super) struct Jobs<I> {
    loader: Arc<Loader<I>>,
    /// For the pieces, which are far larger than batches.
    pool: Arc<Pool>,
    upcoming: std::vec::IntoIter<Mix>,
    /// The mixes that the next batches need, and one more.
    open: VecDeque<Arc<OpenMix>>,
    /// Pieces that no job loads yet, each with the position from which a batch may start its load.
    to_load: VecDeque<(u64, Arc<OpenMix>, usize)>,
    batch: u64,
}

impl<I> Jobs<I> {
    pub(super) fn new(loader: Arc<Loader<I>>, mut mixes: Vec<Mix>, batch: u64, window_bytes: usize) -> Self {
        let positions = loader.cuts.positions(batch..loader.cuts.count);
        mixes.retain(|mix| mix.positions.end > positions.start && mix.positions.start < positions.end);
        Self {
            loader,
            // One mix's buffers go to the next but one; more would only pile up sizes that fit nothing.
            pool: Arc::new(Pool::new(window_bytes / 8 * 5)),
            upcoming: mixes.into_iter(),
            open: VecDeque::new(),
            to_load: VecDeque::new(),
            batch,
        }
    }

    /// Opens the mixes that hold `positions`, and the one after them.
    fn open_for(&mut self, positions: &Range<u64>) {
        while self.open.pop_front_if(|open| open.mix.positions.end <= positions.start).is_some() {}
        while self.open.back().is_none_or(|last| last.mix.positions.start < positions.end)
            && let Some(mix) = self.upcoming.next()
        {
            // The loads are spread over the batches of the mix before, so that none of them stalls.
            let (from, to) = (positions.start, mix.positions.start.max(positions.start));
            let open = Arc::new(OpenMix::new(mix, &self.loader, positions.start));
            let (count, stretch) = (open.pieces.len() as u64, to - from);
            self.to_load.extend(
                (0..count)
                    .map(|piece| (from + stretch / (count + 2) * (piece + 1), open.clone(), piece as usize)),
            );
            self.open.push_back(open);
        }
    }
}

impl<I: 'static> Iterator for Jobs<I> {
    type Item = Job<Vec<Result<I>>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (loader, pool) = (self.loader.clone(), self.pool.clone());
        if self.batch >= loader.cuts.count {
            self.open.clear();
            return None;
        }
        self.open_for(&loader.cuts.positions(self.batch..self.batch + 1));
        let row_bytes = self.open.iter().map(|open| open.row_bytes).fold(1, usize::max);
        let (count, batch_bytes) =
            loader.job_size(loader.scan.catalog.group_of(self.open[0].rows.row(0)), row_bytes);
        let batches = self.batch..loader.cuts.count.min(self.batch + count);
        let positions = loader.cuts.positions(batches.clone());
        self.open_for(&positions);

        let is_due = |(from, open, _): &mut (u64, Arc<OpenMix>, usize)| {
            open.mix.positions.start < positions.end || *from < positions.start
        };
        if let Some((_, open, piece)) = self.to_load.pop_front_if(is_due) {
            // A failure shows in the first batch that needs the piece.
            let run = move || open.piece(piece, &loader, &pool).map(|_| Vec::new()).unwrap_or_default();
            return Some(Job { weight: 0, run: Box::new(run) });
        }
        self.batch = batches.end;
        let needed: Vec<_> =
            self.open.iter().filter(|open| open.mix.positions.start < positions.end).cloned().collect();
        Some(Job {
            weight: batch_bytes.saturating_mul(count as usize),
            run: Box::new(move || {
                gather(&loader, &pool, &needed, batches).unwrap_or_else(|error| vec![Err(error)])
            }),
        })
    }
}

fn gather<I>(
    loader: &Loader<I>,
    pool: &Arc<Pool>,
    mixes: &[Arc<OpenMix>],
    batches: Range<u64>,
) -> Result<Vec<Result<I>>> {
    let positions = loader.cuts.positions(batches.clone());
    let indices = |open: &'_ Arc<OpenMix>| {
        let (own, open) = (open.mix.positions.clone(), open.clone());
        (positions.start.max(own.start)..positions.end.min(own.end))
            .map(move |position| open.mix.index(position - own.start))
    };
    let first_row = |open: &OpenMix, index: usize| loader.units.select(open.units.row(index));
    let finish = |mut table: Table, mut faults: Faults, row_at: &dyn Fn(usize) -> u64| {
        super::finish(&loader.scan, &mut table, &loader.pool, &mut faults, row_at)?;
        Ok(loader.hand_out(table, batches, first_fault(&loader.scan, faults, row_at)))
    };
    if mixes.iter().any(|open| open.reads_alone) {
        let starts = mixes.iter().flat_map(|open| indices(open).map(|index| first_row(open, index)));
        let (rows, mut faults): (Vec<_>, _) = (starts.map(|row| row..row + 1).collect(), Faults::new());
        let table = loader.scan.load(&rows, &loader.pool, &mut faults)?;
        return finish(table, faults, &|position| rows[position].start);
    }

    let (mut sources, mut source_rows) = (Vec::new(), Vec::new());
    let mut picks = Vec::with_capacity((positions.end - positions.start) as usize);
    for open in mixes {
        let first_source = sources.len();
        for piece in 0..open.pieces.len() {
            sources.push(open.piece(piece, loader, pool)?);
            source_rows.push(&open.pieces[piece].0);
        }
        for index in indices(open) {
            let mut start = if open.direct { index } else { open.rows.position(first_row(open, index)) };
            let end = start + loader.span as usize;
            while start < end {
                let piece = open.piece_starts.partition_point(|first| *first <= start) - 1;
                let (source, first) = (first_source + piece, open.piece_starts[piece]);
                let rows = start - first..sources[source].len.min(end - first);
                start = first + rows.end;
                picks.push((source, rows));
            }
        }
    }
    let table = Table::gather(loader.scan.stored_schema(), &sources, &picks, &loader.pool)?;
    finish(table, Faults::new(), &|position| {
        let mut rows = picks.iter().flat_map(|(source, rows)| rows.clone().map(move |row| (*source, row)));
        let (source, row) = rows.nth(position).expect("each row of the table was picked");
        source_rows[source].row(row)
    })
}
