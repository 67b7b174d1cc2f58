//! The items of one epoch, from any batch on.

use std::ops::Range;
use std::sync::Arc;

use dtype_core::{Error, ErrorKind, Result};

use super::bad_rows::{BadRows, remove_items};
use super::executor::Executor;
use super::job_size::Grain;
use super::progress::Progress;
use super::selection::Selection;
use super::task::Loaded;
use crate::exec::Pipeline;
use crate::order::{Position, share};
use crate::table::SharedTable;

/// Makes the items of one job from its table, up to the first that fails. It runs on any thread.
type Make<I> = Arc<dyn Fn(SharedTable, &[Cut]) -> Vec<Result<I>> + Send + Sync>;

/// One batch within a table.
pub(crate) struct Cut {
    pub(crate) rows: Range<usize>,
    pub(crate) number: u64,
    /// How often the ranks or the batch size have changed in this epoch.
    legs: usize,
}

/// The items of a job, and the rows that it left out, by batch.
type Made<I> = (Vec<Result<I>>, Vec<(u64, Error)>);

pub(crate) struct Stream<I> {
    progress: Progress,
    /// How many of the user's functions run on each batch.
    maps: u64,
    make: Make<I>,
    ready: std::vec::IntoIter<Result<I>>,
    /// A job that only loads rows for later makes nothing.
    jobs: Option<Pipeline<Option<Made<I>>>>,
    bad_rows: BadRows,
    ended: bool,
}

impl<I> Stream<I> {
    fn at(progress: Progress, maps: u64, make: Make<I>) -> Self {
        Self {
            progress,
            maps,
            make,
            ready: Default::default(),
            jobs: None,
            bad_rows: BadRows::default(),
            ended: false,
        }
    }

    /// The rest of the stream, with other items.
    pub(crate) fn making<U>(mut self, make: Make<U>) -> Stream<U> {
        self.bad_rows.ahead.clear();
        Stream { bad_rows: self.bad_rows, ended: self.ended, ..Stream::at(self.progress, self.maps, make) }
    }
}

impl<I: Send + 'static> Stream<I> {
    pub(crate) fn new(selection: Selection, make: Make<I>) -> Self {
        Self::at(Progress::new(selection), 0, make)
    }

    /// The same stream with `change` run on each item, on the worker threads. It gets the batch's number and a seed.
    pub(crate) fn mapped<U>(
        self,
        change: impl Fn(I, u64, u64) -> Result<U> + Send + Sync + 'static,
    ) -> Stream<U> {
        let (make, settings, maps) = (self.make.clone(), self.selection().order, self.maps);
        let make: Make<U> = Arc::new(move |table, cuts| {
            let items = make(table, cuts).into_iter().zip(cuts);
            items
                .map(|(item, cut)| change(item?, cut.number, settings.batch_seed(cut.legs, cut.number, maps)))
                .collect()
        });
        Stream { maps: maps + 1, ..self.making(make) }
    }

    pub(crate) fn selection(&self) -> &Selection {
        &self.progress.selection
    }

    /// Only these of the remaining batches.
    fn within(self, batches: impl FnOnce(u64) -> Range<u64>) -> Self {
        let make = self.make.clone();
        let mut stream = self.making(make);
        let Progress { done, end, .. } = &mut stream.progress;
        let own = batches(*end - *done);
        (*done, *end) = (*done + own.start, *done + own.end);
        stream
    }

    /// Only the `index`th of `count` runs of the remaining batches.
    pub(crate) fn part(self, index: u64, count: u64) -> Self {
        self.within(|left| share(left, index, count))
    }

    pub(crate) fn after(self, items: u64) -> Self {
        self.within(|left| items.min(left)..left)
    }

    pub(crate) fn position(&self) -> Position {
        self.progress.position()
    }

    pub(crate) fn resume(self, position: &Position) -> Result<Self> {
        Ok(Self::at(self.progress.resume(position)?, self.maps, self.make))
    }

    pub(crate) fn remaining(&self) -> usize {
        match &self.progress.cuts {
            _ if self.ended => 0,
            Ok(_) => (self.progress.end - self.progress.done) as usize,
            Err(_) => 1,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.progress.cuts.clone().map(drop)
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.ready.as_slice().first().is_some_and(Result::is_ok)
    }

    pub(crate) fn bad_rows(&self) -> &[Error] {
        &self.bad_rows.listed
    }

    /// Whether a bad row takes its whole item with it, so that nothing is handed out in its place.
    fn drops_items(&self) -> bool {
        self.selection().order.batch_size == 0 && self.selection().content.packer().is_none()
    }

    fn start(&self) -> Result<Pipeline<Option<Made<I>>>> {
        let (Progress { selection, done, end, earlier, .. }, plan) = (&self.progress, self.progress.plan()?);
        let (cuts, grain) = (plan.cuts, if self.maps > 0 { Grain::OneBatch } else { Grain::Batches });
        let (schema, span, make) = (selection.schema().clone(), selection.settings().span, self.make.clone());
        let (legs, skips, drops_items) =
            (earlier.len(), selection.most_bad_rows.is_some(), self.drops_items());
        let is_packed = selection.content.packer().is_some();
        let hand_out = move |Loaded { batches, mut table, faults }| {
            let row = |batch| ((cuts.start(batch) - cuts.start(batches.start)) * span) as usize;
            let mut all = Vec::from_iter(batches.clone().map(|number| Cut {
                rows: row(number)..row(number + 1),
                number,
                legs,
            }));
            let batch_of = |row: usize| all.partition_point(|cut| cut.rows.end <= row);
            // A pack has padding in the place of a bad row. A fault without a row is of the pack itself.
            let may_skip = |error: &Error| skips && (!is_packed || error.row().is_some());
            let failure = faults
                .iter()
                .find(|(_, error)| !may_skip(error))
                .map(|(row, error)| (batch_of(*row), error.clone()));
            let skipped = faults.iter().filter(|(_, error)| may_skip(error));
            let skipped =
                Vec::from_iter(skipped.map(|(row, error)| (all[batch_of(*row)].number, error.clone())));
            // From the first batch with a failure on, there is only its error.
            all.truncate(failure.as_ref().map_or(usize::MAX, |(batch, _)| *batch));
            if !skipped.is_empty() && !is_packed {
                match remove_items(&schema, &table, &faults, span as usize, &mut all) {
                    Ok(rest) => table = rest,
                    Err(error) => return (vec![Err(error)], Vec::new()),
                }
                all.retain(|cut| !(drops_items && cut.rows.is_empty()));
            }
            let mut items = make(SharedTable { schema: schema.clone(), table }, &all);
            items.extend(failure.map(|(_, error)| Err(error)));
            (items, skipped)
        };
        Ok(Executor::new(selection, plan, grain, *done..*end).pipeline(selection.pace(grain), hand_out))
    }

    /// The next item, after `finish` has run on it in this thread.
    #[inline]
    pub(crate) fn next<U>(&mut self, finish: impl FnOnce(I) -> Result<U>) -> Option<Result<U>> {
        let item = if self.bad_rows.ahead.is_empty() { self.ready.next() } else { None };
        let item = item
            .or_else(|| self.next_slowly())
            .map(|item| item.and_then(|item| finish(item).map_err(|error| self.progress.locate(error))));
        match item {
            Some(Ok(_)) => self.progress.done += 1,
            Some(Err(ref error)) if error.kind() == ErrorKind::Interrupted => self.pause(),
            _ => self.end(),
        }
        item
    }

    fn next_slowly(&mut self) -> Option<Result<I>> {
        loop {
            match self.bad_rows.take(self.progress.done, self.selection().most_bad_rows.unwrap_or(0)) {
                Some(Err(error)) => return Some(Err(error)),
                Some(Ok(())) if self.drops_items() => self.progress.done += 1,
                _ if self.ready.len() > 0 => return self.ready.next(),
                _ => {
                    if let Err(error) = self.refill()? {
                        return Some(Err(error));
                    }
                }
            }
        }
    }

    fn refill(&mut self) -> Option<Result<()>> {
        // If the user's function panics in here, the stream stays ended and skips no batch.
        if std::mem::replace(&mut self.ended, true) {
            return None;
        }
        let mut jobs = match self.jobs.take().map_or_else(|| self.start(), Ok) {
            Ok(jobs) => jobs,
            Err(error) => return Some(Err(error)),
        };
        let made = jobs.find_map(Result::transpose)?;
        (self.jobs, self.ended) = (Some(jobs), false);
        Some(
            made.map(|(items, skipped)| {
                (self.ready, self.bad_rows.ahead) = (items.into_iter(), skipped.into())
            }),
        )
    }

    /// The next call starts again at the batch that was not delivered.
    #[cold]
    fn pause(&mut self) {
        self.end();
        self.ended = false;
    }

    #[cold]
    fn end(&mut self) {
        (self.ended, self.jobs, self.ready, self.bad_rows.ahead) =
            (true, None, Default::default(), Default::default());
    }
}
