//! Runs an epoch's order against a scan, on threads.

mod in_order;
mod position;
mod recipe;
mod row_list;
mod shuffled;
mod stream;

use std::ops::Range;
use std::sync::Arc;

use dtype_core::{Error, Result};

pub use position::Position;
pub(crate) use recipe::{Recipe, Side};
pub(crate) use row_list::RowList;
pub(crate) use stream::{Make, Stream};

use crate::batch::Shared;
use crate::column::{Pool, Table};
use crate::order::{Cuts, RowSet, block_bytes};
use crate::read::{Faults, Scan};

/// What all jobs of one epoch share.
struct Loader<I> {
    scan: Arc<Scan>,
    units: Arc<RowSet>,
    span: u64,
    cuts: Cuts,
    make: Make<I>,
    /// The user's function may be slow, so each batch is a job of its own.
    one_batch_a_job: bool,
    pool: Arc<Pool>,
}

impl<I> Loader<I> {
    /// How many batches a job should hold where rows are like those of `group` but take `row_bytes`,
    /// and the bytes of one batch.
    fn job_size(&self, group: usize, row_bytes: usize) -> (u64, usize) {
        let unit_bytes = self.scan.decoded_bytes(row_bytes).saturating_mul(self.span as usize);
        let units = job_rows(&self.scan, group, unit_bytes);
        let batches = if self.one_batch_a_job { 1 } else { (units / self.cuts.size).max(1) };
        (batches, unit_bytes.saturating_mul(self.cuts.size.min(self.units.count()) as usize))
    }

    /// How many stretches of `step` of these units to take, and the group with the largest rows among
    /// them. `fit` says how many would do in a group, so that small rows bring no flood of large ones.
    fn reach(&self, units: Range<u64>, step: u64, fit: impl Fn(usize) -> u64) -> (u64, usize) {
        let catalog = &self.scan.catalog;
        let (mut count, mut next) = ((units.end - units.start).div_ceil(step), units.start);
        let mut widest = catalog.group_of(self.units.select(next));
        while next < units.end && (next - units.start) / step < count {
            let (row, before) = (self.units.select(next), (next - units.start) / step);
            next = units.end;
            for ahead in [0, self.span - 1] {
                let group = catalog.group_of(row + ahead);
                count = count.min(fit(group).max(before).max(1));
                if count > before
                    && group != widest
                    && self.scan.row_bytes(group) > self.scan.row_bytes(widest)
                {
                    widest = group;
                }
                next = next.min(self.units.rank(catalog.groups[group].rows.end - ahead));
            }
        }
        (count, widest)
    }

    /// The rows that these units need.
    fn rows_of(&self, units: impl Iterator<Item = Range<u64>>) -> RowList {
        RowList::new(
            units
                .flat_map(|units| self.units.runs(units))
                .map(|starts| starts.start..starts.end + self.span - 1),
        )
    }

    /// Cuts `table` into `batches`. From the first batch with a fault on, there is only its error.
    fn hand_out(&self, table: Table, batches: Range<u64>, fault: Option<(usize, Error)>) -> Vec<Result<I>> {
        let first = self.cuts.start(batches.start);
        let row = |batch| ((self.cuts.start(batch) - first) * self.span) as usize;
        let shared = Arc::new(Shared { schema: self.scan.schema.clone(), table });
        let mut items = Vec::with_capacity((batches.end - batches.start) as usize);
        for batch in batches {
            let rows = row(batch)..row(batch + 1);
            if let Some((_, error)) = fault.as_ref().filter(|(row, _)| *row < rows.end) {
                items.push(Err(error.clone()));
                break;
            }
            items.push((self.make)(&shared, rows, batch));
        }
        items
    }
}

/// How many rows of `row_bytes` are worth one job. A power of two, so that jobs end where pages do,
/// and few enough that an item or a fault for each row takes little room.
pub(crate) fn job_rows(scan: &Scan, group: usize, row_bytes: usize) -> u64 {
    let least = match (scan.catalog.store.is_remote(), scan.is_indexed(group)) {
        (true, _) => 4 << 20,
        (_, false) if !scan.has_cells => 4 << 20,
        _ => 3 << 19,
    };
    1 << (block_bytes(scan.leaves(group)).saturating_mul(2).clamp(least, 16 << 20) / row_bytes)
        .clamp(1, 1 << 14)
        .ilog2()
}

/// The row behind the file that holds `row`. A job fetches its files one after another, so on a
/// network it should end there.
fn file_end(scan: &Scan, row: u64) -> u64 {
    let group = &scan.catalog.groups[scan.catalog.group_of(row)];
    group.rows.start - group.first_row_in_file + scan.catalog.files[group.file].rows()
}

/// Reads and decodes `rows`.
pub(crate) fn read(scan: &Scan, rows: &RowList, pool: &Arc<Pool>) -> Result<(Table, Faults)> {
    let mut faults = Faults::new();
    let mut table = scan.load(&rows.runs, pool, &mut faults)?;
    finish(scan, &mut table, pool, &mut faults, |position| rows.row(position))?;
    Ok((table, faults))
}

/// [`Scan::finish`], whose failure is told its place in the files.
fn finish(
    scan: &Scan,
    table: &mut Table,
    pool: &Pool,
    faults: &mut Faults,
    row_at: impl Fn(usize) -> u64,
) -> Result<()> {
    scan.finish(table, pool, faults).map_err(|error| {
        match first_fault(scan, std::mem::take(faults), &row_at) {
            Some((_, fault)) => fault,
            None => scan.catalog.locate(error, row_at(0)),
        }
    })
}

/// The first fault by row, told its place in the files. `row_at` maps a table's row to the dataset's.
pub(crate) fn first_fault(
    scan: &Scan,
    faults: Faults,
    row_at: impl Fn(usize) -> u64,
) -> Option<(usize, Error)> {
    let (row, error) = faults.into_iter().min_by_key(|(row, _)| *row)?;
    Some((row, scan.catalog.locate(error, row_at(row))))
}

/// The table of `rows`, or else its first fault.
fn faultless(scan: &Scan, rows: &RowList, (table, faults): (Table, Faults)) -> Result<Table> {
    first_fault(scan, faults, |position| rows.row(position)).map_or(Ok(table), |(_, error)| Err(error))
}
