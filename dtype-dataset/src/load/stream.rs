//! The items of one epoch, from any batch on.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use dtype_core::{Error, Result};

use super::recipe::READ_AHEAD_BYTES;
use super::{Loader, Position, Recipe, in_order, shuffled};
use crate::batch::Shared;
use crate::column::Pool;
use crate::order::{Cuts, Epoch, Mix, RowSet};
use crate::workers::Pipeline;

/// Makes the item for some rows, given the batch's number. It runs on any thread.
pub(crate) type Make<I> = Arc<dyn Fn(&Arc<Shared>, Range<usize>, u64) -> Result<I> + Send + Sync>;

pub(crate) struct Stream<I> {
    pub(crate) recipe: Recipe,
    /// `None` for single units.
    batch_size: Option<u64>,
    plan: Result<(Arc<RowSet>, Cuts)>,
    make: Make<I>,
    is_mapped: bool,
    done: u64,
    ended: bool,
    /// The position before the first batch, whose hashes are worth keeping.
    origin: OnceLock<Position>,
    ready: std::vec::IntoIter<Result<I>>,
    pipeline: Option<Pipeline<Vec<Result<I>>>>,
}

impl<I: Send + 'static> Stream<I> {
    pub(crate) fn new(recipe: Recipe, batch_size: Option<u64>, make: Make<I>) -> Self {
        let plan = recipe.check().and_then(|()| {
            let (units, settings) = (recipe.units(), &recipe.settings);
            let cuts = batch_size.map_or(Ok(Cuts::singles(units.count(), settings)), |size| {
                Cuts::batches(units.count(), size, settings)
            })?;
            Ok((units, cuts))
        });
        let ready = Vec::new().into_iter();
        Self {
            recipe,
            batch_size,
            plan,
            make,
            is_mapped: false,
            done: 0,
            ended: false,
            origin: OnceLock::new(),
            ready,
            pipeline: None,
        }
    }

    /// The same stream with `change` run on each item, on the worker threads.
    pub(crate) fn mapped<U>(self, change: impl Fn(I, u64) -> Result<U> + Send + Sync + 'static) -> Stream<U> {
        let Self { recipe, batch_size, plan, make, done, ended, origin, .. } = self;
        let make: Make<U> = Arc::new(move |shared, rows, batch| change(make(shared, rows, batch)?, batch));
        Stream {
            recipe,
            batch_size,
            plan,
            make,
            is_mapped: true,
            done,
            ended,
            origin,
            ready: Vec::new().into_iter(),
            pipeline: None,
        }
    }

    pub(crate) fn position(&self) -> Position {
        let origin = self.origin.get_or_init(|| {
            Position::origin(
                &self.recipe,
                self.batch_size,
                self.plan.as_ref().ok().map(|(units, _)| &**units),
            )
        });
        origin.after(self.done)
    }

    pub(crate) fn resume(self, position: &Position) -> Result<Self> {
        self.recipe.check()?;
        let recipe = position.find_data(&self.recipe, self.batch_size)?;
        let stream = Self {
            is_mapped: self.is_mapped,
            done: position.batches(),
            ..Self::new(recipe, self.batch_size, self.make)
        };
        position.check_order(&stream.position(), stream.plan.as_ref().map_err(Error::clone)?.1.count)?;
        Ok(stream)
    }

    pub(crate) fn remaining(&self) -> usize {
        match &self.plan {
            _ if self.ended => 0,
            Ok((_, cuts)) => (cuts.count - self.done) as usize,
            Err(_) => 1,
        }
    }

    fn start(&self) -> Result<Pipeline<Vec<Result<I>>>> {
        let ((units, cuts), recipe) = (self.plan.clone()?, &self.recipe);
        let epoch = Epoch::new(&units, recipe.group_sizes(), &recipe.settings);
        let (scan, span, make) = (recipe.scan.clone(), recipe.settings.span, self.make.clone());
        let loader = Arc::new(Loader {
            scan,
            units,
            span,
            cuts,
            make,
            one_batch_a_job: self.is_mapped,
            pool: Arc::new(Pool::new(READ_AHEAD_BYTES / 2)),
        });
        let pace = recipe.pace(!self.is_mapped);
        let (mixes, window) = match epoch {
            Epoch::Shuffled(mixes) => {
                (mixes, usize::try_from(recipe.settings.window_bytes).unwrap_or(usize::MAX))
            }
            // With a job for each batch, each would wait for the network and fetch its neighbours' pages too.
            Epoch::InOrder(units) if self.is_mapped && recipe.scan.catalog.store.is_remote() => {
                let rows_a_unit = span.min(recipe.settings.stride);
                let fit = |group| (READ_AHEAD_BYTES / 2 / loader.scan.row_bytes(group)) as u64 / rows_a_unit;
                let end = units.end;
                (Mix::in_order(units, |unit| loader.reach(unit..end, 1, fit).0), READ_AHEAD_BYTES)
            }
            Epoch::InOrder(units) => {
                return Ok(Pipeline::new(in_order::jobs(loader, units.start, self.done), pace));
            }
        };
        Ok(Pipeline::new(shuffled::Jobs::new(loader, mixes, self.done, window), pace))
    }

    #[inline]
    pub(crate) fn next(&mut self) -> Option<Result<I>> {
        let item = self.ready.next().or_else(|| self.refill());
        match item {
            Some(Ok(_)) => self.done += 1,
            _ => self.end(),
        }
        item
    }

    fn refill(&mut self) -> Option<Result<I>> {
        // If the user's function panics in here, the stream stays ended and skips no batch.
        if std::mem::replace(&mut self.ended, true) {
            return None;
        }
        let mut pipeline = match self.pipeline.take().map_or_else(|| self.start(), Ok) {
            Ok(pipeline) => pipeline,
            Err(error) => return Some(Err(error)),
        };
        self.ready = pipeline.find(|items| !items.is_empty())?.into_iter();
        (self.pipeline, self.ended) = (Some(pipeline), false);
        self.ready.next()
    }

    #[cold]
    fn end(&mut self) {
        (self.ended, self.pipeline, self.ready) = (true, None, Vec::new().into_iter());
    }
}
