//! Leaving bad rows out of their batches, and listing them.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use dtype_core::{Error, Result, Schema};

use super::stream::Cut;
use crate::table::{Faults, Pool, Table};

/// Takes out of `table` each item that has a fault, and shortens `cuts` to match. An item has `span` rows.
pub(super) fn remove_items(
    schema: &Schema,
    table: &Table,
    faults: &Faults,
    span: usize,
    cuts: &mut [Cut],
) -> Result<Table> {
    let mut bad = Vec::from_iter(faults.iter().map(|(row, _)| row / span));
    bad.dedup();
    let before = |row: usize| row - span * bad.partition_point(|item| item * span < row);
    cuts.iter_mut().for_each(|Cut { rows, .. }| *rows = before(rows.start)..before(rows.end));
    let starts = [0].into_iter().chain(bad.iter().map(|item| (item + 1) * span));
    let ends = bad.iter().map(|item| item * span).chain([table.len]);
    let kept = starts.zip(ends).map(|(start, end)| start..end).filter(|rows: &Range<usize>| !rows.is_empty());
    Table::gather(schema, &[table], &Vec::from_iter(kept.map(|rows| (0, rows))), &Arc::new(Pool::new(0)))
}

#[derive(Default)]
pub(super) struct BadRows {
    /// Of batches that were read ahead, each with the number of its batch.
    pub(super) ahead: VecDeque<(u64, Error)>,
    pub(super) listed: Vec<Error>,
    known: HashSet<(String, u64)>,
}

impl BadRows {
    /// Lists those of `batch`, each row once. `None` if it has none, and an error for the first one past `most`.
    pub(super) fn take(&mut self, batch: u64, most: usize) -> Option<Result<()>> {
        self.ahead.front().filter(|(own, _)| *own == batch)?;
        while let Some((_, error)) = self.ahead.pop_front_if(|(own, _)| *own == batch) {
            if error.file().zip(error.row()).is_some_and(|(file, row)| !self.known.insert((file.into(), row)))
            {
                continue;
            }
            if self.listed.len() == most {
                return Some(Err(error.map_message(|cause| {
                    format!("{cause}; `skip_bad_rows` has reached its limit of {most}")
                })));
            }
            self.listed.push(error);
        }
        Some(Ok(()))
    }
}
