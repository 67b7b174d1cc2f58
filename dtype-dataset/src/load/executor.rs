//! Cuts a plan into tasks for any thread. Some load the pieces of a stretch, and the others make batches.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::job_size::{Cost, Grain, reach, stored_bytes};
use super::open_stretch::OpenStretch;
use super::plan::Plan;
use super::scatter::Scattering;
use super::selection::Selection;
use super::task::{Context, Loaded, Task};
use crate::exec::{Job, Pace, Pipeline};
use crate::order::{Runs, Stretch, fixed_row_bytes};
use crate::table::Pool;

pub(super) struct Executor {
    context: Arc<Context>,
    grain: Grain,
    scattering: Option<Scattering>,
    /// If rows in order are held too: the bytes that a stretch of them may take.
    in_order_bytes: Option<usize>,
    /// The positions that no stretch has been opened for.
    upcoming: Range<u64>,
    /// The stretches that the next batches need, and one more.
    open: VecDeque<Arc<OpenStretch>>,
    /// Pieces that no task loads yet, each with the position from which its load may start.
    to_load: VecDeque<(u64, Arc<OpenStretch>, [usize; 3])>,
    batches: Range<u64>,
}

impl Executor {
    /// Makes these `batches` of `plan`.
    pub(super) fn new(selection: &Selection, plan: Plan, grain: Grain, batches: Range<u64>) -> Self {
        let (settings, read_ahead) = (selection.settings(), selection.read_ahead_bytes());
        // With a job for each batch, each would wait for the network and fetch its neighbours' pages too.
        let in_order_bytes =
            (grain == Grain::OneBatch && selection.profile().has_latency).then_some(read_ahead / 2);
        let [pool, piece_pool] = match settings.seed {
            // One pool, since a tray of the window becomes a job's batches.
            Some(_) => {
                std::array::repeat(Pool::for_windows(settings.window_bytes.try_into().unwrap_or(usize::MAX)))
            }
            // One stretch's buffers go to the next but one. More would only pile up sizes that fit nothing.
            None => [read_ahead / if grain == Grain::Scan { 4 } else { 2 }, read_ahead / 8 * 5]
                .map(|bytes| Arc::new(Pool::new(bytes))),
        };
        let scattering = Scattering::of(selection, &plan, grain, &pool);
        // Rows are copied into trays as they are read. In the window's pool, their read buffers would evict the trays.
        let piece_pool = scattering.as_ref().map_or(piece_pool, |_| Arc::new(Pool::new(read_ahead / 2)));
        let batches = batches.start..batches.end.min(plan.cuts.count);
        Self {
            scattering,
            upcoming: plan.cuts.positions(batches.clone()),
            context: Arc::new(Context {
                plan,
                schema: selection.content.schema.clone(),
                packers: selection.content.packers(),
                steps: selection.steps.clone(),
                settings,
                skips_bad_rows: selection.most_bad_rows.is_some(),
                pool,
                piece_pool,
            }),
            grain,
            in_order_bytes,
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

    fn open_next(&mut self) -> Option<OpenStretch> {
        let (Context { plan, settings, packers, .. }, start) = (&*self.context, self.upcoming.start);
        let own = plan
            .sequence
            .split_off(&mut (plan.first_position + start..plan.first_position + self.upcoming.end))?;
        let (mut len, mut stretch) = (own.end - own.start, plan.sequence.stretch(own));
        if let (Stretch::InOrder(units), Some(bytes)) = (&mut stretch, self.in_order_bytes) {
            let (feed, first) = (&plan.feeds[0], units.runs[0].clone());
            let fit = |group| (bytes / stored_bytes(feed, group)) as u64 / settings.span.min(settings.stride);
            len = reach(feed, first.clone(), 1, fit).0;
            *units = Runs::new(std::iter::once(first.start..first.start + len));
        }
        self.upcoming.start += len;
        Some(OpenStretch::new(
            plan,
            start..start + len,
            stretch,
            self.in_order_bytes.is_some(),
            !packers.is_empty(),
            self.scattering.as_ref(),
        ))
    }

    /// Opens the stretches that hold `positions`, and the one after them.
    fn open_for(&mut self, positions: &Range<u64>) {
        while self.open.pop_front_if(|open| open.positions.end <= positions.start).is_some() {}
        while self.open.back().is_none_or(|last| last.positions.start < positions.end)
            && let Some(open) = self.open_next().map(Arc::new)
        {
            // The loads are spread over the batches of the stretch before, so that none of them stalls.
            let (lead, pieces) = (open.positions.start.saturating_sub(positions.start), open.pieces());
            let step = lead / (pieces.len() as u64 + 2);
            self.to_load.extend(
                pieces
                    .into_iter()
                    .zip(1..)
                    .map(|(piece, turn)| (positions.start + step * turn, open.clone(), piece)),
            );
            self.open.push_back(open);
        }
    }

    /// How many batches the next task makes, and the bytes of an item.
    fn next_size(&self, first_position: u64) -> (u64, usize) {
        let (Context { plan, packers, .. }, size) = (&*self.context, self.context.plan.cuts.size);
        if let Some(first) = self.open.front().filter(|first| first.buffers.is_empty()) {
            let Stretch::InOrder(units) = &first.stretch else { unreachable!("any other is held") };
            let units = units
                .slice(first.own(first_position..u64::MAX))
                .next()
                .expect("the stretch holds the position");
            return self.grain.batches_in_order(&plan.feeds[0], units, size);
        }
        let held = self.open.iter().flat_map(|open| plan.feeds.iter().zip(&open.buffers));
        let costs = held.filter(|(_, buffers)| buffers[0].frames.len() > 0).map(|(feed, buffers)| {
            let group = feed.catalog.group_of(feed.held.select(buffers[0].frames.get(0)));
            Cost::new(feed, group, |track| buffers[track].mean_row_bytes)
        });
        let Some(cost) = costs.max_by_key(|cost| cost.bytes) else { return (1, 0) };
        let bytes = packers.first().map_or(cost.bytes, |packer| fixed_row_bytes(&packer.schema) as usize);
        (self.grain.batches(Cost { bytes, ..cost }, size), bytes)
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
        let (count, item_bytes) = self.next_size(cuts.start(start));
        let count = self
            .scattering
            .as_ref()
            .map_or(count, |scattering| scattering.batches - start % scattering.batches);
        let batches = start..end.min(start + count);
        let positions = cuts.positions(batches.clone());
        self.open_for(&positions);

        let is_needed = |open: &OpenStretch| open.positions.start < positions.end;
        if let Some((_, open, piece)) =
            self.to_load.pop_front_if(|(due, open, _)| is_needed(open) || *due < positions.start)
        {
            return Some(Task { context, stretches: vec![open], piece: Some(piece), batches, bytes: 0 });
        }
        self.batches.start = batches.end;
        let stretches = self.open.iter().filter(|open| is_needed(open)).cloned().collect();
        let bytes = item_bytes.saturating_mul((positions.end - positions.start) as usize);
        Some(Task { context, stretches, piece: None, batches, bytes })
    }
}
