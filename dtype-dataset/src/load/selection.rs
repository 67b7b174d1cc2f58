//! Everything that a reader has been told, with no row type.

use std::ops::Range;
use std::sync::Arc;

use dtype_core::{Error, ErrorKind, Result, Schema};

use super::change::{Change, Step};
use super::executor::Executor;
use super::job_size::{Grain, SCAN_JOB_BYTES};
use super::plan::Plan;
use super::row_list::RowList;
use super::task::Loaded;
use crate::catalog::Catalog;
use crate::exec;
use crate::exec::Pace;
use crate::order::{GroupSize, LeafSize, RowSet, Settings, fixed_row_bytes};
use crate::scan::Scan;
use crate::store::IoProfile;
use crate::table::{Pick, Table, no_such_row};

#[derive(Clone)]
pub(crate) struct Selection {
    pub(crate) scan: Arc<Scan>,
    pub(super) steps: Vec<Step>,
    /// The rows that passed all filters.
    pub(crate) rows: Arc<RowSet>,
    /// The rows at which a `within` key changes.
    pub(crate) breaks: Option<Arc<RowSet>>,
    /// The splits that these rows have gone through, the latest last.
    pub(crate) sides: Vec<Side>,
    pub(crate) settings: Settings,
    pub(crate) threads: Option<usize>,
    /// From a step that returns no `Result`; whatever reads next reports it.
    pub(crate) error: Option<Error>,
}

/// One side of a split: the rows whose key has a hash in `hashes`, as a fraction of all hashes.
#[derive(Clone)]
pub(crate) struct Side {
    pub(crate) key: Vec<String>,
    pub(crate) seed: u64,
    pub(crate) hashes: Range<f64>,
}

impl Selection {
    pub(crate) fn new(catalog: &Arc<Catalog>, schema: &Schema) -> Result<Self> {
        let (scan, rows) = (Arc::new(Scan::new(catalog, schema)?), Arc::new(RowSet::all(catalog.rows())));
        let settings = Settings::DEFAULT;
        Ok(Self {
            scan,
            steps: Vec::new(),
            rows,
            breaks: None,
            sides: Vec::new(),
            settings,
            threads: None,
            error: None,
        })
    }

    /// The same rows in stored order, read as `schema`.
    pub(crate) fn project(&self, schema: &Schema) -> Result<Self> {
        self.check()?;
        Ok(Self { rows: self.rows.clone(), threads: self.threads, ..Self::new(&self.scan.catalog, schema)? })
    }

    /// The schema of the rows that come out.
    pub(crate) fn schema(&self) -> &Arc<Schema> {
        self.steps.last().map_or(&self.scan.schema, |step| &step.after)
    }

    pub(crate) fn change(&mut self, change: Change) -> Result<()> {
        Step::new(change, self.schema().clone()).map(|step| self.steps.push(step))
    }

    /// The same selection with only these fields.
    pub(crate) fn select(&self, names: &[&str]) -> Result<Self> {
        let scan = Arc::new(Scan::new(&self.scan.catalog, &self.scan.schema.select(names)?)?);
        let mut selected = Self { scan, steps: Vec::new(), ..self.clone() };
        for step in
            self.steps.iter().filter(|step| step.change.field().is_none_or(|name| names.contains(&name)))
        {
            selected.change(step.change.clone())?;
        }
        Ok(selected)
    }

    pub(crate) fn require(&mut self, holds: bool, message: impl FnOnce() -> String) {
        if !holds {
            self.error.get_or_insert_with(|| Error::new(ErrorKind::Usage, message()));
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.error.clone().map_or(Ok(()), Err)
    }

    /// The first row of each unit.
    pub(crate) fn units(&self) -> Arc<RowSet> {
        match (self.settings.span, self.settings.stride) {
            (1, 1) => self.rows.clone(),
            (span, stride) => Arc::new(self.rows.window_starts(self.breaks.as_deref(), span, stride)),
        }
    }

    pub(super) fn group_sizes(&self) -> impl Iterator<Item = GroupSize> {
        let fixed_bytes = fixed_row_bytes(self.scan.stored_schema());
        self.scan.catalog.groups.iter().enumerate().map(move |(index, group)| {
            let leaves = self.scan.leaves(index).map(|(reader, chunk)| LeafSize {
                element_bytes: reader.leaf.dtype.size(),
                num_values: chunk.num_values,
                uncompressed_bytes: chunk.uncompressed_bytes,
                rank: reader.spec.lists.len(),
                is_repeated: reader.spec.max_rep() > 0,
                indexed: chunk.index.is_some(),
            });
            GroupSize::new(group.rows.clone(), leaves, fixed_bytes)
        })
    }

    pub(super) fn read_ahead_bytes(&self) -> usize {
        exec::read_ahead_bytes(self.threads.unwrap_or_else(exec::cores))
    }

    pub(super) fn pace(&self, grain: Grain) -> Pace {
        let IoProfile { threads, has_latency, .. } = self.scan.catalog.store.profile();
        let (threads, consumer_helps) =
            (self.threads.unwrap_or(threads), grain != Grain::OneBatch && !has_latency);
        // Reading ahead needs a thread even on one core.
        let workers = (threads - usize::from(consumer_helps)).max(usize::from(self.threads.is_none()));
        // A job on a network holds its fetched bytes too.
        let mut most_bytes_ahead = self.read_ahead_bytes() / 6 * if has_latency { 5 } else { 6 };
        if grain == Grain::Scan {
            // No training step waits for a scan, so it reads no further ahead than its threads need.
            most_bytes_ahead = most_bytes_ahead.min((workers + 1) * SCAN_JOB_BYTES);
        }
        Pace { workers, consumer_helps, most_jobs_ahead: 2 * threads + 2, most_bytes_ahead }
    }

    /// The first `most` selected rows in stored order, in tables of the sizes that are fastest to read.
    /// The `batches` of each are the indices of its rows.
    pub(crate) fn tables(&self, most: u64) -> impl Iterator<Item = Result<Loaded>> + Send + use<> {
        let indices = 0..if self.error.is_none() { self.rows.count().min(most) } else { 0 };
        let executor = Executor::new(self, Plan::rows(self, vec![indices]), Grain::Scan, 0..u64::MAX);
        let tables = executor.pipeline(self.pace(Grain::Scan), |loaded| loaded).filter_map(Result::transpose);
        self.error.clone().map(Err).into_iter().chain(tables)
    }

    /// Calls `visit` on each of [`tables`](Self::tables) with the indices of its rows, and stops at the first fault.
    pub(crate) fn each_table(&self, mut visit: impl FnMut(Range<u64>, &Table) -> Result<()>) -> Result<()> {
        self.tables(u64::MAX).try_for_each(|loaded| {
            loaded.and_then(|loaded| visit(loaded.batches.clone(), &loaded.faultless()?))
        })
    }

    /// All selected rows in stored order.
    pub(crate) fn whole_table(&self) -> Result<Table> {
        let mut whole = Table::new(self.schema());
        self.each_table(|indices, table| {
            whole
                .append(table)
                .map_err(|error| self.scan.catalog.locate(error, self.rows.select(indices.start)))?;
            if whole.len == table.len {
                whole.reserve(&whole.leaf_bytes(), self.rows.count() as f64 / table.len as f64 - 1.0);
            }
            Ok(())
        })?;
        Ok(whole)
    }

    /// The selected rows at `indices`, as tables and a table and position for each index.
    pub(crate) fn take(&self, indices: &mut dyn Iterator<Item = usize>) -> Result<(Vec<Table>, Vec<Pick>)> {
        self.check()?;
        let count = self.rows.count();
        let checked = |index: usize| {
            if (index as u64) < count { Ok(index as u64) } else { Err(no_such_row(index, count)) }
        };
        let indices = indices.map(checked).collect::<Result<Vec<_>>>()?;
        let mut sorted = indices.clone();
        sorted.sort_unstable();
        let distinct = RowList::new(sorted.into_iter().map(|index| index..index + 1));
        // Each row may cost a page, so a few are already worth a thread.
        let IoProfile { threads, reads, has_latency, .. } = self.scan.catalog.store.profile();
        let least = if self.scan.has_encoded_cells || has_latency { 1 } else { 8 };
        let size = distinct.len().div_ceil(threads.max(4 * exec::cores())).max(least);
        let plan = Plan::rows(self, distinct.runs.clone());
        let tasks = Vec::from_iter(Executor::new(self, plan, Grain::Rows(size as u64), 0..u64::MAX));
        let tables =
            exec::map(reads, &tasks, |task| task.run()?.expect("rows in order need no pieces").faultless())?;
        let positions = indices.iter().map(|index| distinct.position(*index));
        Ok((
            tables,
            positions.map(|position| (position / size, position % size..position % size + 1)).collect(),
        ))
    }

    /// The same selection over only these of the dataset's files.
    pub(super) fn restricted(&self, files: &[usize]) -> Result<Self> {
        let catalog = &self.scan.catalog;
        let groups = catalog.groups.iter().filter(|group| files.binary_search(&group.file).is_ok());
        let kept = Vec::from_iter(groups.map(|group| group.rows.clone()));
        let smaller = Arc::new(catalog.only(files)?);
        Ok(Self {
            scan: Arc::new(Scan::new(&smaller, &self.scan.schema)?),
            rows: Arc::new(self.rows.restricted(&kept)),
            breaks: self.breaks.as_ref().map(|breaks| Arc::new(breaks.restricted(&kept))),
            ..self.clone()
        })
    }
}
