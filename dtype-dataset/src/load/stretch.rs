//! A stretch that batches are being made of, with its rows in memory where they are not read in order.

use std::ops::Range;
use std::sync::OnceLock;

use dtype_core::Result;

use super::job_size::job_end;
use super::plan::Plan;
use super::row_list::RowList;
use super::task::Context;
use crate::exec;
use crate::order::Stretch;
use crate::scan::Scan;
use crate::table::{Faults, Pick, Table};

/// After a resume, a stretch of up to this many units loads only those that are still to come.
const MOST_UNITS_TO_SIFT: u64 = 1 << 20;

pub(super) struct OpenStretch {
    pub(super) stretch: Stretch,
    /// The stretch's units, listed as rows would be, to find one by its index.
    pub(super) units: RowList,
    /// `None` if each job reads its own neighbouring rows.
    pub(super) buffer: Option<RowBuffer>,
}

/// The rows of a stretch, in pieces that are loaded by whichever job needs them first.
pub(super) struct RowBuffer {
    pub(super) rows: RowList,
    pub(super) mean_row_bytes: usize,
    /// The rows are exactly the units, so an index of one is an index of the other.
    rows_are_units: bool,
    /// Empty if rows cost no more to read alone than together.
    pub(super) pieces: Vec<(RowList, OnceLock<Result<Table>>)>,
    piece_starts: Vec<usize>,
}

impl OpenStretch {
    /// The units before `first_position` are not needed.
    pub(super) fn new(
        stretch: Stretch,
        is_buffered: bool,
        scan: &Scan,
        plan: &Plan,
        first_position: u64,
    ) -> Self {
        let mut open = Self { units: RowList::new(stretch.units.iter().cloned()), stretch, buffer: None };
        if is_buffered {
            let Range { start, end } = open.stretch.positions;
            let is_sifted = first_position > start && end - first_position <= MOST_UNITS_TO_SIFT;
            let rows = if is_sifted {
                let mut left =
                    Vec::from_iter(open.indices(first_position..end).map(|index| open.units.row(index)));
                left.sort_unstable();
                plan.rows_of(left.into_iter().map(|unit| unit..unit + 1))
            } else {
                plan.rows_of(open.stretch.units.iter().cloned())
            };
            open.buffer = Some(RowBuffer::new(scan, plan, rows, plan.span == 1 && !is_sifted));
        }
        open
    }

    /// The part of `positions` that lies in this stretch, counted from its start.
    pub(super) fn own(&self, positions: Range<u64>) -> Range<usize> {
        let Range { start, end } = self.stretch.positions;
        (positions.start.clamp(start, end) - start) as usize
            ..(positions.end.clamp(start, end) - start) as usize
    }

    /// The index into `units` for each of `positions` that lies in this stretch.
    pub(super) fn indices(&self, positions: Range<u64>) -> impl Iterator<Item = usize> {
        self.own(positions).map(|position| self.stretch.index(position as u64))
    }

    /// Adds the buffer's tables to `sources`, and the rows at `positions` to `picks`.
    pub(super) fn pick<'s>(
        &'s self,
        context: &Context,
        positions: Range<u64>,
        sources: &mut Vec<&'s Table>,
        picks: &mut Vec<Pick>,
    ) -> Result<()> {
        let (buffer, first_source) = (self.buffer.as_ref().expect("the stretch is buffered"), sources.len());
        for piece in 0..buffer.pieces.len() {
            sources.push(buffer.piece(piece, context)?);
        }
        for index in self.indices(positions) {
            let first_row = || context.plan.units.select(self.units.row(index));
            let mut start = if buffer.rows_are_units { index } else { buffer.rows.position(first_row()) };
            let end = start + context.plan.span as usize;
            while start < end {
                let piece = buffer.piece_starts.partition_point(|first| *first <= start) - 1;
                let (source, first) = (first_source + piece, buffer.piece_starts[piece]);
                let rows = start - first..sources[source].len.min(end - first);
                start = first + rows.end;
                picks.push((source, rows));
            }
        }
        Ok(())
    }
}

impl RowBuffer {
    fn new(scan: &Scan, plan: &Plan, rows: RowList, rows_are_units: bool) -> Self {
        let catalog = &scan.catalog;
        let groups = |run: &Range<u64>| catalog.group_of(run.start)..=catalog.group_of(run.end - 1);
        let bytes = rows.runs.iter().flat_map(|run| {
            groups(run).map(|group| {
                let own = &catalog.groups[group].rows;
                scan.row_bytes(group)
                    .saturating_mul((own.end.min(run.end) - own.start.max(run.start)) as usize)
            })
        });
        let mean_row_bytes = (bytes.fold(0, usize::saturating_add) / rows.len().max(1)).max(1);
        // Small stretches too are loaded on all threads.
        let most_rows = rows.len().div_ceil(4 * exec::cores().max(2)).max((256 << 10) / mean_row_bytes);
        let reads_alone =
            plan.span == 1 && rows.runs.iter().flat_map(groups).all(|group| scan.has_page_per_row(group));
        let bounds = |row| {
            let fitting = catalog.store.profile().piece_bytes / scan.row_bytes(catalog.group_of(row));
            (most_rows.min(fitting) as u64, job_end(scan, row))
        };
        let pieces = if reads_alone { Vec::new() } else { rows.pieces(bounds) };
        let piece_starts = pieces.iter().map(|piece| rows.position(piece.row(0))).collect();
        let pieces = pieces.into_iter().map(|piece| (piece, OnceLock::new())).collect();
        Self { rows, mean_row_bytes, rows_are_units, pieces, piece_starts }
    }

    pub(super) fn piece(&self, index: usize, context: &Context) -> Result<&Table> {
        let (rows, table) = &self.pieces[index];
        let load = || {
            let mut faults = Faults::new();
            let table = context.scan.load(&rows.runs, &context.piece_pool, &mut faults)?;
            context.locate(faults, rows).into_iter().next().map_or(Ok(table), |(_, error)| Err(error))
        };
        table.get_or_init(load).as_ref().map_err(Clone::clone)
    }
}
