//! The reading that one job does.

use std::ops::Range;
use std::sync::Arc;

use dtype_core::{Result, Schema};

use super::change::Step;
use super::plan::Plan;
use super::row_list::RowList;
use super::stretch::OpenStretch;
use crate::scan::Scan;
use crate::table::{Faults, Pick, Pool, Table};

/// What all tasks of one plan share.
pub(super) struct Context {
    pub(super) scan: Arc<Scan>,
    pub(super) steps: Vec<Step>,
    /// That of the rows that come out.
    pub(super) schema: Arc<Schema>,
    pub(super) plan: Plan,
    pub(super) pool: Arc<Pool>,
    /// For the pieces of stretches, which are far larger than batches.
    pub(super) piece_pool: Arc<Pool>,
}

/// The rows of some batches.
pub(crate) struct Loaded {
    pub(crate) batches: Range<u64>,
    pub(crate) table: Table,
    /// By row of the table, each with its place in the files.
    pub(crate) faults: Faults,
}

impl Loaded {
    /// The table, or else its first fault.
    pub(crate) fn faultless(self) -> Result<Table> {
        self.faults.into_iter().next().map_or(Ok(self.table), |(_, error)| Err(error))
    }
}

pub(super) struct Task {
    pub(super) context: Arc<Context>,
    /// The stretches that hold the batches, or the one that holds the piece.
    pub(super) stretches: Vec<Arc<OpenStretch>>,
    pub(super) piece: Option<usize>,
    pub(super) batches: Range<u64>,
    /// About how much its result holds.
    pub(super) bytes: usize,
}

impl Task {
    /// `None` for a task that loads a piece. Its failure shows in the first batch that needs the piece.
    pub(super) fn run(&self) -> Result<Option<Loaded>> {
        let (Context { scan, plan, pool, .. }, first) = (&*self.context, &self.stretches[0]);
        let positions = plan.cuts.positions(self.batches.clone());
        let is_read_alone =
            |open: &Arc<OpenStretch>| open.buffer.as_ref().is_some_and(|buffer| buffer.pieces.is_empty());
        let (table, faults) = match (&first.buffer, self.piece) {
            (Some(buffer), Some(piece)) => return Ok(buffer.piece(piece, &self.context).ok().and(None)),
            (None, _) => self.read_in_order(first.units.slice(first.own(positions)).collect())?,
            _ if self.stretches.iter().any(is_read_alone) => self.context.read(&self.rows())?,
            _ => {
                let (mut sources, mut picks) =
                    (Vec::new(), Vec::with_capacity((positions.end - positions.start) as usize));
                self.stretches.iter().try_for_each(|open| {
                    open.pick(&self.context, positions.clone(), &mut sources, &mut picks)
                })?;
                let mut table = Table::gather(scan.stored_schema(), &sources, &picks, pool)?;
                let faults = self.context.finish(&mut table, Faults::new(), || self.rows())?;
                (table, faults)
            }
        };
        Ok(Some(Loaded { batches: self.batches.clone(), table, faults }))
    }

    /// The rows of the batches, in their order.
    fn rows(&self) -> RowList {
        let plan = &self.context.plan;
        let units = self.stretches.iter().flat_map(|open| {
            open.indices(plan.cuts.positions(self.batches.clone())).map(|index| open.units.row(index))
        });
        RowList::in_sequence(
            units.map(|unit| plan.units.select(unit)).map(|row| row..row + plan.span).collect(),
        )
    }

    fn read_in_order(&self, units: Vec<Range<u64>>) -> Result<(Table, Faults)> {
        let Context { schema, plan, pool, .. } = &*self.context;
        let (rows, span) = (plan.rows_of(units.iter().cloned()), plan.span as usize);
        let (table, faults) = self.context.read(&rows)?;
        if rows.len() == span * units.iter().map(|units| (units.end - units.start) as usize).sum::<usize>() {
            return Ok((table, faults));
        }
        // Windows that overlap share rows, which were decoded once and are now copied.
        let first_rows = units.into_iter().flat_map(|units| plan.units.runs(units)).flatten();
        let starts = first_rows.map(|row| rows.position(row));
        let picks = Vec::from_iter(starts.map(|start| (0, start..start + span)));
        let first_use = |row: usize| span * picks.partition_point(|(_, rows): &Pick| rows.end <= row);
        let faults = faults.into_iter().map(|(row, error)| (first_use(row), error)).collect();
        Ok((Table::gather(schema, &[&table], &picks, pool)?, faults))
    }
}

impl Context {
    fn read(&self, rows: &RowList) -> Result<(Table, Faults)> {
        let mut faults = Faults::new();
        let mut table = self.scan.load(&rows.runs, &self.pool, &mut faults)?;
        self.finish(&mut table, faults, || RowList::in_sequence(rows.runs.clone()))
            .map(|faults| (table, faults))
    }

    /// [`Scan::finish`], with each fault told its place in the files. `rows` are those of the table.
    fn finish(&self, table: &mut Table, mut faults: Faults, rows: impl Fn() -> RowList) -> Result<Faults> {
        let finished = self.scan.finish(table, &self.pool, &mut faults);
        match finished.map(|()| self.steps.iter().for_each(|step| step.apply(table, &mut faults))) {
            Ok(()) if faults.is_empty() => Ok(faults),
            Ok(()) => Ok(self.locate(faults, &rows())),
            Err(error) => {
                faults.extend(faults.is_empty().then_some((0, error)));
                Err(self.locate(faults, &rows()).swap_remove(0).1)
            }
        }
    }

    /// Sorts the faults of a table of `rows`, and tells each its place in the files.
    pub(super) fn locate(&self, mut faults: Faults, rows: &RowList) -> Faults {
        faults.sort_by_key(|(position, _)| *position);
        faults
            .into_iter()
            .map(|(position, error)| (position, self.scan.catalog.locate(error, rows.row(position))))
            .collect()
    }
}
