//! Cuts a plan into tasks for any thread. Some load the pieces of a stretch, and the others make batches.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::job_size::{Grain, reach};
use super::plan::Plan;
use super::selection::Selection;
use super::stretch::OpenStretch;
use super::task::{Context, Loaded, Task};
use crate::exec::{Job, Pace, Pipeline};
use crate::order::Stretch;
use crate::table::Pool;

pub(super) struct Executor {
    context: Arc<Context>,
    grain: Grain,
    is_buffered: bool,
    upcoming: VecDeque<Stretch>,
    /// The stretches that the next batches need, and one more.
    open: VecDeque<Arc<OpenStretch>>,
    /// Pieces that no task loads yet, each with the position from which its load may start.
    to_load: VecDeque<(u64, Arc<OpenStretch>, usize)>,
    batches: Range<u64>,
}

impl Executor {
    /// Makes these `batches` of `plan`.
    pub(super) fn new(selection: &Selection, mut plan: Plan, grain: Grain, batches: Range<u64>) -> Self {
        let (scan, read_ahead) = (selection.scan.clone(), selection.read_ahead_bytes());
        let mut upcoming = VecDeque::from(std::mem::take(&mut plan.stretches));
        let mut is_buffered = upcoming.iter().any(Stretch::is_shuffled);
        let mut buffer_bytes = usize::try_from(selection.settings.window_bytes).unwrap_or(usize::MAX);
        // With a job for each batch, each would wait for the network and fetch its neighbours' pages too.
        if !is_buffered && grain == Grain::OneBatch && scan.catalog.store.profile().has_latency {
            let rows_a_unit = plan.span.min(selection.settings.stride);
            let fit = |group| (read_ahead / 2 / scan.row_bytes(group)) as u64 / rows_a_unit;
            for mut units in std::mem::take(&mut upcoming).into_iter().flat_map(|stretch| stretch.units) {
                while !units.is_empty() {
                    let own = units.start..units.start + reach(&scan, &plan, units.clone(), 1, fit).0;
                    units.start = own.end;
                    upcoming.push_back(Stretch::in_order(
                        upcoming.back().map_or(0, |last| last.positions.end),
                        vec![own],
                    ));
                }
            }
            (is_buffered, buffer_bytes) = (true, read_ahead);
        }
        let batches = batches.start..batches.end.min(plan.cuts.count);
        let positions = plan.cuts.positions(batches.clone());
        upcoming.retain(|stretch| {
            stretch.positions.end > positions.start && stretch.positions.start < positions.end
        });
        // One stretch's buffers go to the next but one. More would only pile up sizes that fit nothing.
        let [pool, piece_pool] =
            [read_ahead / if grain == Grain::Scan { 4 } else { 2 }, buffer_bytes / 8 * 5]
                .map(|bytes| Arc::new(Pool::new(bytes)));
        let (steps, schema) = (selection.steps.clone(), selection.schema().clone());
        let context = Arc::new(Context { scan, steps, schema, plan, pool, piece_pool });
        Self {
            context,
            grain,
            is_buffered,
            upcoming,
            open: VecDeque::new(),
            to_load: VecDeque::new(),
            batches,
        }
    }

    /// The results of all tasks, read ahead. `then` runs on the same thread as its task.
    pub(super) fn pipeline<T: Send + 'static>(
        self,
        pace: Pace,
        then: impl Fn(Loaded) -> T + Send + Sync + 'static,
    ) -> Pipeline<Option<T>> {
        let then = Arc::new(then);
        let jobs = self.map(move |task| {
            let then = then.clone();
            Job { bytes: task.bytes, run: Box::new(move || Ok(task.run()?.map(&*then))) }
        });
        Pipeline::new(jobs, pace)
    }

    /// Opens the stretches that hold `positions`, and the one after them.
    fn open_for(&mut self, positions: &Range<u64>) {
        while self.open.pop_front_if(|open| open.stretch.positions.end <= positions.start).is_some() {}
        while self.open.back().is_none_or(|last| last.stretch.positions.start < positions.end)
            && let Some(stretch) = self.upcoming.pop_front()
        {
            // The loads are spread over the batches of the stretch before, so that none of them stalls.
            let lead = stretch.positions.start.saturating_sub(positions.start);
            let Context { scan, plan, .. } = &*self.context;
            let open = Arc::new(OpenStretch::new(stretch, self.is_buffered, scan, plan, positions.start));
            let count = open.buffer.as_ref().map_or(0, |buffer| buffer.pieces.len());
            let due = |piece: usize| positions.start + lead / (count as u64 + 2) * (piece as u64 + 1);
            self.to_load.extend((0..count).map(|piece| (due(piece), open.clone(), piece)));
            self.open.push_back(open);
        }
    }

    /// How many batches the next task makes, and the bytes of each.
    fn next_size(&self, first_position: u64) -> (u64, usize) {
        let (Context { scan, plan, .. }, first) = (&*self.context, &self.open[0]);
        if let Some(buffer) = &first.buffer {
            let buffers = self.open.iter().flat_map(|open| &open.buffer);
            let row_bytes = buffers.map(|buffer| buffer.mean_row_bytes).fold(1, usize::max);
            return self.grain.batches(scan, plan, scan.catalog.group_of(buffer.rows.row(0)), row_bytes);
        }
        let ahead = first.own(first_position..u64::MAX);
        let units = first.units.slice(ahead).next().expect("the stretch holds the position");
        self.grain.batches_in_order(scan, plan, units)
    }
}

impl Iterator for Executor {
    type Item = Task;

    fn next(&mut self) -> Option<Task> {
        let (context, cuts) = (self.context.clone(), self.context.plan.cuts);
        let Range { start, end } = self.batches;
        if start >= end {
            self.open.clear();
            return None;
        }
        self.open_for(&cuts.positions(start..start + 1));
        let (count, batch_bytes) = self.next_size(cuts.start(start));
        let batches = start..end.min(start + count);
        let positions = cuts.positions(batches.clone());
        self.open_for(&positions);

        let is_needed = |open: &OpenStretch| open.stretch.positions.start < positions.end;
        if let Some((_, open, piece)) =
            self.to_load.pop_front_if(|(due, open, _)| is_needed(open) || *due < positions.start)
        {
            return Some(Task { context, stretches: vec![open], piece: Some(piece), batches, bytes: 0 });
        }
        self.batches.start = batches.end;
        let stretches = self.open.iter().filter(|open| is_needed(open)).cloned().collect();
        let bytes = batch_bytes.saturating_mul((batches.end - batches.start) as usize);
        Some(Task { context, stretches, piece: None, batches, bytes })
    }
}
