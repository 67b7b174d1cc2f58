//! Everything that a reader has been told, with no row type.

use std::ops::Range;
use std::sync::Arc;

use dtype_core::{Error, ErrorKind, Result, Schema};

use super::{RowList, faultless, job_rows, read};
use crate::catalog::Catalog;
use crate::column::{Pick, Pool, Table};
use crate::order::{GroupSize, RowSet, Settings};
use crate::read::{Faults, Scan};
use crate::row::no_such_row;
use crate::workers::{self, Job, Pace, Pipeline};

/// What a reader may hold ahead of its consumer, beyond two jobs.
pub(super) const READ_AHEAD_BYTES: usize = 48 << 20;

/// The most that a job holds for the sake of taking another tool's pages or row groups whole.
const SCAN_JOB_BYTES: usize = 12 << 20;

#[derive(Clone)]
pub(crate) struct Recipe {
    pub(crate) scan: Arc<Scan>,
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

impl Recipe {
    pub(crate) fn new(catalog: &Arc<Catalog>, schema: &Schema) -> Result<Self> {
        let (scan, rows) = (Arc::new(Scan::new(catalog, schema)?), Arc::new(RowSet::all(catalog.rows())));
        Ok(Self {
            scan,
            rows,
            breaks: None,
            sides: Vec::new(),
            settings: Settings::default(),
            threads: None,
            error: None,
        })
    }

    /// The same rows in stored order, read as `schema`.
    pub(crate) fn project(&self, schema: &Schema) -> Result<Self> {
        self.check()?;
        Ok(Self { rows: self.rows.clone(), threads: self.threads, ..Self::new(&self.scan.catalog, schema)? })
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
        self.scan.catalog.groups.iter().enumerate().map(|(index, group)| GroupSize {
            rows: group.rows.clone(),
            row_bytes: self.scan.row_bytes(index) as u64,
            leaves: self.scan.leaves(index),
            indexed: self.scan.is_indexed(index),
        })
    }

    pub(super) fn pace(&self, consumer_helps: bool) -> Pace {
        let remote = self.scan.catalog.store.is_remote();
        let threads = self.threads.unwrap_or(if remote {
            workers::cores().max(workers::REMOTE_THREADS)
        } else {
            workers::cores()
        });
        let consumer_helps = consumer_helps && !remote;
        // Reading ahead needs a thread even on one core.
        let workers = (threads - usize::from(consumer_helps)).max(usize::from(self.threads.is_none()));
        // Each core needs a job, however large the batches are.
        let decoders = if self.scan.has_cells { threads.min(workers::cores()) } else { 0 };
        // A job on a network holds its fetched bytes too.
        let most_bytes_ahead =
            (READ_AHEAD_BYTES - if remote { READ_AHEAD_BYTES / 6 } else { 0 }).max(decoders << 24);
        Pace { workers, consumer_helps, most_jobs_ahead: 2 * threads + 2, most_bytes_ahead }
    }

    /// The selected rows in stored order, a table at a time, with each table's rows and faults.
    pub(crate) fn tables(&self) -> Pipeline<(RowList, Result<(Table, Faults)>)> {
        let (scan, rows, pool) =
            (self.scan.clone(), self.rows.clone(), Arc::new(Pool::new(READ_AHEAD_BYTES / 4)));
        let mut next = 0;
        let jobs = std::iter::from_fn(move || {
            (next < rows.count()).then(|| {
                let group = scan.catalog.group_of(rows.select(next));
                let row_bytes = scan.decoded_bytes(scan.row_bytes(group));
                let most = scan_rows(&scan, group, row_bytes);
                let ranks = next..rows.rank(scan.catalog.groups[group].rows.end).min(next + most);
                next = ranks.end;
                let (scan, rows, pool) = (scan.clone(), rows.clone(), pool.clone());
                let weight = row_bytes * (ranks.end - ranks.start) as usize;
                let run = move || {
                    let rows = RowList::new(rows.runs(ranks));
                    let table = read(&scan, &rows, &pool);
                    (rows, table)
                };
                Job { weight, run: Box::new(run) }
            })
        });
        // No training step waits for these, so there is no call to read further ahead than the threads need.
        let pace = self.pace(true);
        let most_bytes_ahead = pace.most_bytes_ahead.min((pace.workers + 1) * SCAN_JOB_BYTES);
        Pipeline::new(jobs, Pace { most_bytes_ahead, ..pace })
    }

    /// Calls `visit` on each of [`tables`](Self::tables), and stops at the first fault.
    pub(crate) fn each_table(&self, mut visit: impl FnMut(&RowList, &Table) -> Result<()>) -> Result<()> {
        self.tables().try_for_each(|(rows, table)| visit(&rows, &faultless(&self.scan, &rows, table?)?))
    }

    /// The selected rows at `indices`, as tables and a table and position for each index.
    pub(crate) fn take(&self, indices: &mut dyn Iterator<Item = usize>) -> Result<(Vec<Table>, Vec<Pick>)> {
        self.check()?;
        let count = self.rows.count();
        let row = |index: usize| match index as u64 {
            index if index < count => Ok(self.rows.select(index)),
            _ => Err(no_such_row(index, count)),
        };
        let wanted = indices.map(row).collect::<Result<Vec<_>>>()?;
        let mut sorted = wanted.clone();
        sorted.sort_unstable();

        let (scan, pool) = (&self.scan, Arc::new(Pool::new(0)));
        let all = RowList::new(sorted.iter().map(|row| *row..row + 1));
        // Each row may cost a page, so a few are already worth a thread.
        let remote = scan.catalog.store.is_remote();
        let jobs = if remote { workers::REMOTE_THREADS } else { 4 * workers::cores() };
        let size = all.len().div_ceil(jobs).max(if scan.has_cells || remote { 1 } else { 8 }) as u64;
        let pieces = all.pieces(|_| (size, u64::MAX));
        let tables = workers::map(&pieces, remote, |rows| faultless(scan, rows, read(scan, rows, &pool)?))?;
        let picks = wanted
            .iter()
            .map(|row| all.position(*row))
            .map(|position| (position / size as usize, position % size as usize))
            .map(|(table, row)| (table, row..row + 1));
        Ok((tables, picks.collect()))
    }

    /// The same recipe over only these of the dataset's files.
    pub(super) fn restricted(&self, files: &[usize]) -> Result<Self> {
        let catalog = &self.scan.catalog;
        let kept: Vec<Range<u64>> = catalog
            .groups
            .iter()
            .filter(|group| files.binary_search(&group.file).is_ok())
            .map(|group| group.rows.clone())
            .collect();
        let smaller =
            Arc::new(catalog.with_files(files.iter().map(|&file| catalog.files[file].clone()).collect())?);
        Ok(Self {
            scan: Arc::new(Scan::new(&smaller, &self.scan.schema)?),
            rows: Arc::new(self.rows.restricted(&kept)),
            breaks: self.breaks.as_ref().map(|breaks| Arc::new(breaks.restricted(&kept))),
            ..self.clone()
        })
    }
}

/// The rows of one job of a plain scan. Other tools' files are cut where their row groups or pages
/// are likely to end, since a page that two jobs share is copied.
fn scan_rows(scan: &Scan, group: usize, row_bytes: usize) -> u64 {
    /// Where Arrow and Spark end a page of small values.
    const USUAL_PAGE_ROWS: u64 = 20_000;
    let (rows, groups) = (&scan.catalog.groups[group].rows, scan.catalog.groups.len());
    let fits = |rows: u64| rows.saturating_mul(row_bytes as u64) <= SCAN_JOB_BYTES as u64;
    match job_rows(scan, group, row_bytes) {
        most if scan.is_ours(group) || scan.has_cells => most,
        _ if fits(rows.end - rows.start) && groups >= 2 * workers::cores() => {
            (rows.end - rows.start).min(1 << 16)
        }
        _ if fits(USUAL_PAGE_ROWS) => USUAL_PAGE_ROWS,
        most => most,
    }
}
