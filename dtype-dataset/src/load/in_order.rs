//! The jobs of an epoch in stored order: each reads some batches' rows and hands out slices.

use std::iter;
use std::ops::Range;
use std::sync::Arc;

use dtype_core::Result;

use super::{Loader, file_end, first_fault, read};
use crate::column::Table;
use crate::workers::Job;

pub(super) fn jobs<I: 'static>(
    loader: Arc<Loader<I>>,
    first_unit: u64,
    mut batch: u64,
) -> impl Iterator<Item = Job<Vec<Result<I>>>> {
    iter::from_fn(move || {
        (batch < loader.cuts.count).then(|| {
            let (scan, positions) = (&loader.scan, loader.cuts.positions(batch..loader.cuts.count));
            let units = first_unit + positions.start..first_unit + positions.end;
            let most = match scan.catalog.store.is_remote() {
                true => {
                    let end = loader.units.rank(file_end(scan, loader.units.select(units.start)));
                    (end - units.start).div_ceil(loader.cuts.size)
                }
                false => u64::MAX,
            };
            let size = |group| loader.job_size(group, scan.row_bytes(group));
            let (count, widest) = loader.reach(units, loader.cuts.size, |group| size(group).0.min(most));
            let weight = size(widest).1.saturating_mul(count as usize);
            let (loader, batches) = (loader.clone(), batch..loader.cuts.count.min(batch + count));
            batch = batches.end;
            Job {
                weight,
                run: Box::new(move || {
                    run(&loader, first_unit, batches).unwrap_or_else(|error| vec![Err(error)])
                }),
            }
        })
    })
}

fn run<I>(loader: &Loader<I>, first_unit: u64, batches: Range<u64>) -> Result<Vec<Result<I>>> {
    let positions = loader.cuts.positions(batches.clone());
    let units = first_unit + positions.start..first_unit + positions.end;
    let rows = loader.rows_of(iter::once(units.clone()));
    let (table, faults) = read(&loader.scan, &rows, &loader.pool)?;
    let fault = first_fault(&loader.scan, faults, |position| rows.row(position));
    if rows.len() as u64 == (units.end - units.start) * loader.span {
        return Ok(loader.hand_out(table, batches, fault));
    }
    // Windows that overlap share rows, which were decoded once and are now copied.
    let starts = loader.units.runs(units).flatten().map(|row| rows.position(row));
    let span = loader.span as usize;
    let picks: Vec<_> = starts.map(|start| (0, start..start + span)).collect();
    let fault = fault.map(|(row, error)| {
        (picks.iter().position(|(_, rows)| rows.contains(&row)).unwrap_or(0) * span, error)
    });
    Ok(loader.hand_out(Table::gather(&loader.scan.schema, &[&table], &picks, &loader.pool)?, batches, fault))
}
