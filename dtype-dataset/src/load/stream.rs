//! The items of one epoch, from any batch on.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use dtype_core::{ErrorKind, Result};

use super::executor::Executor;
use super::job_size::Grain;
use super::plan::Plan;
use super::selection::Selection;
use super::task::Loaded;
use crate::exec::Pipeline;
use crate::order::{Cuts, FileIdentity, Position, RowSet};
use crate::table::SharedTable;

/// Makes the items of one job from its table, up to the first that fails. It runs on any thread.
type Make<I> = Arc<dyn Fn(SharedTable, &[Cut]) -> Vec<Result<I>> + Send + Sync>;

/// One batch within a table.
pub(crate) struct Cut {
    pub(crate) rows: Range<usize>,
    pub(crate) number: u64,
}

/// The items of each job. One that only loads rows for later has none.
type Jobs<I> = Pipeline<Option<Vec<Result<I>>>>;

pub(crate) struct Stream<I> {
    progress: Progress,
    make: Make<I>,
    ready: std::vec::IntoIter<Result<I>>,
    jobs: Option<Jobs<I>>,
}

/// The part of a stream that does not depend on its items.
struct Progress {
    selection: Selection,
    units: Arc<RowSet>,
    cuts: Result<Cuts>,
    /// How many of the user's functions run on each batch.
    maps: u64,
    done: u64,
    /// The batch before which this part of the epoch ends.
    end: u64,
    ended: bool,
    /// The position before the first batch, whose hashes are worth keeping.
    start: OnceLock<Position>,
}

impl Progress {
    fn new(selection: Selection) -> Self {
        let units = selection.units();
        let cuts = selection.check().and_then(|()| Cuts::new(units.count(), &selection.settings));
        let end = cuts.as_ref().map_or(0, |cuts| cuts.count);
        Self { selection, units, cuts, maps: 0, done: 0, end, ended: false, start: OnceLock::new() }
    }

    fn files(&self) -> Vec<FileIdentity> {
        self.selection.scan.catalog.identities()
    }

    fn position(&self) -> Position {
        let start = || {
            let selection = &self.selection;
            Position::start(&selection.settings, &self.files(), &self.units, selection.group_sizes())
        };
        self.start.get_or_init(start).after(self.done)
    }
}

impl<I> Stream<I> {
    fn at(progress: Progress, make: Make<I>) -> Self {
        Self { progress, make, ready: Default::default(), jobs: None }
    }
}

impl<I: Send + 'static> Stream<I> {
    pub(crate) fn new(selection: Selection, make: Make<I>) -> Self {
        Self::at(Progress::new(selection), make)
    }

    /// The same stream with `change` run on each item, on the worker threads. It gets the batch's number and a seed.
    pub(crate) fn mapped<U>(
        self,
        change: impl Fn(I, u64, u64) -> Result<U> + Send + Sync + 'static,
    ) -> Stream<U> {
        let Self { progress, make, .. } = self;
        let (settings, maps) = (progress.selection.settings, progress.maps);
        let make: Make<U> = Arc::new(move |table, cuts| {
            let items = make(table, cuts).into_iter().zip(cuts);
            items
                .map(|(item, cut)| change(item?, cut.number, settings.batch_seed(cut.number, maps)))
                .collect()
        });
        Stream::at(Progress { maps: maps + 1, ..progress }, make)
    }

    /// The rest of the stream, with other items.
    pub(crate) fn making<U>(self, make: Make<U>) -> Stream<U> {
        Stream::at(self.progress, make)
    }

    pub(crate) fn selection(&self) -> &Selection {
        &self.progress.selection
    }

    /// Only the `index`th of `count` runs of the remaining batches.
    pub(crate) fn part(self, index: u64, count: u64) -> Self {
        let Self { mut progress, make, .. } = self;
        let (first, left) = (progress.done, progress.end - progress.done);
        let start = |index: u64| first + index * (left / count) + index.min(left % count);
        (progress.done, progress.end) = (start(index), start(index + 1));
        Self::at(progress, make)
    }

    pub(crate) fn position(&self) -> Position {
        self.progress.position()
    }

    pub(crate) fn resume(self, position: &Position) -> Result<Self> {
        let Self { mut progress, make, .. } = self;
        let (selection, maps) = (&progress.selection, progress.maps);
        selection.check().and_then(|()| position.check_settings(&selection.settings))?;
        let files = position
            .own_files(&progress.files())
            .map_err(|error| error.in_file(selection.scan.catalog.store.describe("")))?;
        if files.len() < selection.scan.catalog.files.len() {
            progress = Progress::new(selection.restricted(&files)?);
        }
        position.check_order(&progress.position(), progress.cuts.clone()?.count)?;
        let (done, end) = (position.batches(), progress.end.max(position.batches()));
        Ok(Self::at(Progress { maps, done, end, ended: false, ..progress }, make))
    }

    pub(crate) fn remaining(&self) -> usize {
        match &self.progress.cuts {
            _ if self.progress.ended => 0,
            Ok(_) => (self.progress.end - self.progress.done) as usize,
            Err(_) => 1,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.progress.cuts.clone().map(drop)
    }

    pub(crate) fn after(self, items: u64) -> Self {
        let Self { mut progress, make, .. } = self;
        progress.done = progress.done.saturating_add(items).min(progress.end);
        Self::at(progress, make)
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.ready.as_slice().first().is_some_and(Result::is_ok)
    }

    fn start(&self) -> Result<Jobs<I>> {
        let Progress { selection, units, cuts, maps, done, end, .. } = &self.progress;
        let (cuts, grain) = (cuts.clone()?, if *maps > 0 { Grain::OneBatch } else { Grain::Batches });
        let (schema, span, make) = (selection.schema().clone(), selection.settings.span, self.make.clone());
        // From the first batch with a fault on, there is only its error.
        let hand_out = move |Loaded { batches, table, faults }| {
            let row = |batch| ((cuts.start(batch) - cuts.start(batches.start)) * span) as usize;
            let fault = faults.into_iter().next();
            let sound_rows = fault.as_ref().map_or(usize::MAX, |(row, _)| *row);
            let all = batches.clone().map(|number| Cut { rows: row(number)..row(number + 1), number });
            let sound = Vec::from_iter(all.take_while(|cut| cut.rows.end <= sound_rows));
            let mut items = make(SharedTable { schema: schema.clone(), table }, &sound);
            items.extend(fault.map(|(_, error)| Err(error)));
            items
        };
        Ok(Executor::new(selection, Plan::epoch(selection, units.clone(), cuts), grain, *done..*end)
            .pipeline(selection.pace(grain), hand_out))
    }

    /// The next item, after `finish` has run on it in this thread.
    #[inline]
    pub(crate) fn next<U>(&mut self, finish: impl FnOnce(I) -> Result<U>) -> Option<Result<U>> {
        let item = self.ready.next().or_else(|| self.refill()).map(|item| item.and_then(finish));
        match item {
            Some(Ok(_)) => self.progress.done += 1,
            Some(Err(ref error)) if error.kind() == ErrorKind::Interrupted => self.pause(),
            _ => self.end(),
        }
        item
    }

    fn refill(&mut self) -> Option<Result<I>> {
        // If the user's function panics in here, the stream stays ended and skips no batch.
        if std::mem::replace(&mut self.progress.ended, true) {
            return None;
        }
        let mut jobs = match self.jobs.take().map_or_else(|| self.start(), Ok) {
            Ok(jobs) => jobs,
            Err(error) => return Some(Err(error)),
        };
        self.ready = jobs.find_map(Result::transpose)?.unwrap_or_else(|error| vec![Err(error)]).into_iter();
        (self.jobs, self.progress.ended) = (Some(jobs), false);
        self.ready.next()
    }

    /// The next call starts again at the batch that was not delivered.
    #[cold]
    fn pause(&mut self) {
        self.end();
        self.progress.ended = false;
    }

    #[cold]
    fn end(&mut self) {
        (self.progress.ended, self.jobs, self.ready) = (true, None, Default::default());
    }
}
