//! The reading that one job does.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::Arc;

use dtype_core::{Result, Schema};

use super::change::Step;
use super::open_stretch::OpenStretch;
use super::packer::{self, Packer};
use super::plan::Plan;
use super::reading::Reading;
use crate::order::{Runs, Settings, Stretch};
use crate::table::{Faults, Pool, Table, picked_faults};

/// What all tasks of one plan share.
pub(super) struct Context {
    pub(super) plan: Plan,
    /// That of an item, before `steps`.
    pub(super) schema: Arc<Schema>,
    /// One for each feed, if they are packed.
    pub(super) packers: Vec<Arc<Packer>>,
    pub(super) steps: Vec<Step>,
    pub(super) settings: Settings,
    pub(super) skips_bad_rows: bool,
    pub(super) pool: Arc<Pool>,
    /// For the pieces of stretches, which are far larger than batches.
    pub(super) piece_pool: Arc<Pool>,
}

/// The rows of some batches.
pub(crate) struct Loaded {
    pub(crate) batches: Range<u64>,
    pub(crate) table: Table,
    /// By row of the table, each with its place in the files.
    pub(crate) faults: Faults,
}

impl Loaded {
    /// The table, or else its first fault.
    pub(crate) fn faultless(self) -> Result<Table> {
        self.faults.into_iter().next().map_or(Ok(self.table), |(_, error)| Err(error))
    }
}

pub(super) struct Task {
    pub(super) context: Arc<Context>,
    /// The stretches that hold the batches, or the one that holds the piece.
    pub(super) stretches: Vec<Arc<OpenStretch>>,
    pub(super) piece: Option<[usize; 3]>,
    pub(super) batches: Range<u64>,
    /// About how much its result holds.
    pub(super) bytes: usize,
}

impl Task {
    /// `None` for a task that loads a piece. Its failure shows in the first batch that needs the piece.
    pub(super) fn run(&self) -> Result<Option<Loaded>> {
        let context = &*self.context;
        if let Some([feed, track, piece]) = self.piece {
            return Ok(context.reading(&self.stretches[0], feed, track).piece(piece).ok().and(None));
        }
        let (positions, mut all) =
            (context.plan.cuts.positions(self.batches.clone()), None::<(Table, Faults)>);
        for open in &self.stretches {
            let (more, found) = context.items(open, open.own(positions.clone()))?;
            let Some((table, faults)) = &mut all else {
                all = Some((more, found));
                continue;
            };
            faults.extend(found.into_iter().map(|(row, error)| (table.len + row, error)));
            table.append(&more)?;
        }
        let (mut table, mut faults) = all.unwrap_or_else(|| (Table::new(&context.schema), Faults::new()));
        context
            .steps
            .iter()
            .try_for_each(|step| step.apply(&mut table, &mut faults, &context.pool, &|_| 0))?;
        faults.sort_by_key(|(row, _)| *row);
        Ok(Some(Loaded { batches: self.batches.clone(), table, faults }))
    }
}

impl Context {
    fn reading<'a>(&'a self, open: &'a OpenStretch, feed: usize, track: usize) -> Reading<'a> {
        let (number, feed) = (feed, &self.plan.feeds[feed]);
        let buffer =
            open.buffers.get(number).map(|buffers| &buffers[track]).filter(|buffer| buffer.piece_count() > 0);
        Reading {
            context: self,
            number,
            feed,
            track: &feed.tracks[track],
            buffer,
            scattered: open.scattered.as_ref(),
        }
    }

    fn items(&self, open: &OpenStretch, items: Range<usize>) -> Result<(Table, Faults)> {
        match (&open.stretch, &self.plan.feeds[..]) {
            (Stretch::Listed(packs), _) if !self.packers.is_empty() => {
                let find = |unit| {
                    let (feed, unit) = self.plan.find(unit);
                    let reading = self.reading(open, feed, 0);
                    let (piece, row) = reading
                        .buffer
                        .map(|buffer| buffer.find(buffer.frames.position(unit)))
                        .expect("packed rows are held");
                    Ok(packer::Part {
                        packer: &self.packers[feed],
                        feed: reading.feed,
                        unit,
                        piece: reading.piece(piece)?,
                        row,
                    })
                };
                self.packers[0].assemble(packs, items, find, &self.pool)
            }
            // The usual shuffle, where the permutation gives a row's place in the buffer at once.
            (Stretch::Permuted { order, taken, .. }, [feed])
                if !feed.has_offsets()
                    && feed.span == 1
                    && let reading @ Reading { buffer: Some(buffer), .. } = self.reading(open, 0, 0) =>
            {
                let places =
                    items.clone().map(|item| buffer.find(order.get(taken.start + item as u64) as usize));
                let picks = || Vec::from_iter(places.map(|(piece, row)| (piece, row..row + 1)));
                let units = LazyCell::new(|| Runs::in_sequence(open.stretch.units(items.clone())));
                reading.finish(reading.permuted(items.clone(), picks)?, &|row| units.get(row), &|row| {
                    units.get(row)
                })
            }
            (_, [_]) => self.units(open, 0, &open.stretch.units(items)),
            _ => self.mixed(open, &open.stretch.units(items)),
        }
    }

    /// Reads each feed's units together, and then puts them in their order.
    fn mixed(&self, open: &OpenStretch, units: &[Range<u64>]) -> Result<(Table, Faults)> {
        let (mut by_feed, span) = (vec![Vec::new(); self.plan.feeds.len()], self.settings.span as usize);
        let picks = Vec::from_iter(units.iter().cloned().flatten().map(|unit| {
            let (feed, unit) = self.plan.find(unit);
            by_feed[feed].push(unit..unit + 1);
            (feed, (by_feed[feed].len() - 1) * span..by_feed[feed].len() * span)
        }));
        let read = |(feed, units): (usize, &Vec<_>)| {
            if units.is_empty() {
                Ok((Table::new(&self.schema), Faults::new()))
            } else {
                self.units(open, feed, units)
            }
        };
        let parts = by_feed.iter().enumerate().map(read).collect::<Result<Vec<_>>>()?;
        let tables = Vec::from_iter(parts.iter().map(|(table, _)| table));
        let faults = picked_faults(&Vec::from_iter(parts.iter().map(|(_, faults)| faults)), &picks);
        Ok((Table::gather(&self.schema, &tables, &picks, &self.pool)?, faults))
    }

    /// Units of one feed, numbered within it.
    fn units(&self, open: &OpenStretch, number: usize, units: &[Range<u64>]) -> Result<(Table, Faults)> {
        let feed = &self.plan.feeds[number];
        if !feed.has_offsets() {
            return self.reading(open, number, 0).read(units);
        }
        let (mut tables, mut faults) = (Vec::new(), Faults::new());
        for (index, track) in feed.tracks.iter().enumerate() {
            let (table, found) = self.reading(open, number, index).read(units)?;
            faults.extend(found.into_iter().map(|(row, error)| (row / feed.frame_count(track), error)));
            tables.push(table);
        }
        faults.sort_by_key(|(row, _)| *row);
        Ok((feed.join(tables, units), faults))
    }
}
