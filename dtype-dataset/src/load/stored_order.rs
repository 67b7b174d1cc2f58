//! Reads of one source's rows by their indices, whatever the order of an epoch.

use std::ops::Range;

use dtype_core::{Error, Result};

use super::executor::Executor;
use super::job_size::Grain;
use super::plan::Plan;
use super::selection::Selection;
use super::source::Source;
use super::task::Loaded;
use crate::exec;
use crate::order::Runs;
use crate::store::IoProfile;
use crate::table::{Pick, Table, no_such_row};

impl Selection {
    fn indexed(&self) -> Result<&Source> {
        self.check().and_then(|()| self.content.source("reading in stored order"))
    }

    /// Tells `error` the file and the row of the selected row at `index`.
    pub(crate) fn locate(&self, error: Error, index: usize) -> Error {
        let Ok(Source { scan, rows, .. }) = self.indexed() else { return error };
        scan.catalog.locate(error, rows.select(index as u64))
    }

    /// The first `most` selected rows in stored order, in tables of the sizes that are fastest to read.
    /// The `batches` of each are the indices of its rows.
    pub(crate) fn tables(&self, most: u64) -> impl Iterator<Item = Result<Loaded>> + Send + use<> {
        let plan = self.indexed().and_then(|source| {
            Plan::rows(self, Runs::new(std::iter::once(0..source.rows.count().min(most))))
        });
        let error = plan.as_ref().err().cloned();
        let tables = plan.ok().map(|plan| {
            Executor::new(self, plan, Grain::Scan, 0..u64::MAX)
                .pipeline(self.pace(Grain::Scan), |loaded| loaded)
        });
        error.map(Err).into_iter().chain(tables.into_iter().flatten().filter_map(Result::transpose))
    }

    /// Calls `visit` on each of [`tables`](Self::tables) with the indices of its rows, and stops at the first fault.
    pub(crate) fn each_table(&self, mut visit: impl FnMut(Range<u64>, &Table) -> Result<()>) -> Result<()> {
        self.tables(u64::MAX).try_for_each(|loaded| {
            loaded.and_then(|loaded| visit(loaded.batches.clone(), &loaded.faultless()?))
        })
    }

    /// All selected rows in stored order.
    pub(crate) fn whole_table(&self) -> Result<Table> {
        let (Source { scan, rows, .. }, mut whole) = (self.indexed()?, Table::new(self.schema()));
        self.each_table(|indices, table| {
            whole.append(table).map_err(|error| scan.catalog.locate(error, rows.select(indices.start)))?;
            if whole.len == table.len {
                whole.reserve(&whole.leaf_bytes(), rows.count() as f64 / table.len as f64 - 1.0);
            }
            Ok(())
        })?;
        Ok(whole)
    }

    /// The selected rows at `indices`, as tables and a table and position for each index.
    pub(crate) fn take(&self, indices: &mut dyn Iterator<Item = usize>) -> Result<(Vec<Table>, Vec<Pick>)> {
        let Source { scan, rows, .. } = self.indexed()?;
        let count = rows.count();
        let checked = |index: usize| {
            if (index as u64) < count { Ok(index as u64) } else { Err(no_such_row(index, count)) }
        };
        let indices = indices.map(checked).collect::<Result<Vec<_>>>()?;
        let distinct = Runs::distinct(indices.iter().map(|index| *index..index + 1).collect());
        // Each row may cost a page, so a few are already worth a thread.
        let IoProfile { threads, reads, has_latency, .. } = self.profile();
        let least = if scan.has_encoded_cells || has_latency { 1 } else { 8 };
        let size = distinct.len().div_ceil(threads.max(4 * exec::cores())).max(least);
        let plan = Plan::rows(self, distinct.clone())?;
        let tasks = Vec::from_iter(Executor::new(self, plan, Grain::Rows(size as u64), 0..u64::MAX));
        let tables =
            exec::map(reads, &tasks, |task| task.run()?.expect("rows in order need no pieces").faultless())?;
        let positions = indices.iter().map(|index| distinct.position(*index));
        Ok((
            tables,
            positions.map(|position| (position / size, position % size..position % size + 1)).collect(),
        ))
    }
}
