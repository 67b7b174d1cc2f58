//! From the units of one track to its finished frames.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::Arc;

use dtype_core::Result;

use super::buffer::{Buffer, Piece};
use super::feed::Feed;
use super::scatter::{Scattered, step_rows};
use super::task::Context;
use super::track::Track;
use crate::order::Runs;
use crate::table::{Faults, Pick, Pool, Table, picked_faults};

#[derive(Clone, Copy)]
pub(super) struct Reading<'a> {
    pub(super) context: &'a Context,
    /// The feed's place among all.
    pub(super) number: usize,
    pub(super) feed: &'a Feed,
    pub(super) track: &'a Track,
    /// `None` if frames are read from the files.
    pub(super) buffer: Option<&'a Buffer>,
    pub(super) scattered: Option<&'a Scattered>,
}

/// The frame, or the unit, that a row of a table belongs to.
type Origin<'a> = &'a dyn Fn(usize) -> u64;

impl<'a> Reading<'a> {
    /// The frames of each of `units` in turn. Faults are sorted, and know their place in the files.
    pub(super) fn read(&self, units: &[Range<u64>]) -> Result<(Table, Faults)> {
        let (Self { context, feed, track, buffer, .. }, count) = (self, self.feed.frame_count(self.track));
        let frames = Runs::in_sequence(feed.frames(track, units));
        let units = LazyCell::new(|| Runs::in_sequence(units.to_vec()));
        let finish = |stored| self.finish(stored, &|row| frames.get(row), &|row| units.get(row / count));
        let may_share = buffer.is_none() || track.decodes() && !track.is_random();
        let distinct = may_share.then(|| Runs::distinct(frames.runs.clone()));
        let Some(distinct) = distinct.filter(|distinct| distinct.len() < frames.len()) else {
            return finish(self.stored(&frames.runs)?);
        };
        // Frames that several units share are read and decoded once, and then copied.
        let pick = |run: &Range<u64>| {
            let start = distinct.position(run.start);
            (0, start..start + (run.end - run.start) as usize)
        };
        let (stored, picks) = (self.stored(&distinct.runs)?, Vec::from_iter(frames.runs.iter().map(pick)));
        let spread = |schema, (table, mut faults): (Table, Faults)| {
            faults.sort_by_key(|(row, _)| *row);
            Ok((Table::gather(schema, &[&table], &picks, &context.pool)?, picked_faults(&[&faults], &picks)))
        };
        if track.is_random() {
            return spread(track.scan.stored_schema(), stored).and_then(finish);
        }
        spread(&track.schema, self.finish(stored, &|row| distinct.get(row), &|_| 0)?)
    }

    fn stored(&self, frames: &[Range<u64>]) -> Result<(Table, Faults)> {
        self.buffer.map_or_else(
            || self.load(frames, &self.context.pool),
            |buffer| self.gather(&buffer.picks(frames)),
        )
    }

    fn load(&self, frames: &[Range<u64>], pool: &Arc<Pool>) -> Result<(Table, Faults)> {
        let mut faults = Faults::new();
        Ok((self.track.scan.load(&self.feed.rows(frames), pool, &mut faults)?, faults))
    }

    fn pieces(&self) -> Result<(Vec<&'a Table>, Vec<&'a Faults>)> {
        let pieces = (0..self.buffer.map_or(0, Buffer::piece_count)).map(|piece| self.piece(piece));
        pieces.map(|piece| piece.map(|piece| (&piece.table, &piece.faults))).collect()
    }

    /// Copies stored rows out of the buffer's pieces.
    fn gather(&self, picks: &[Pick]) -> Result<(Table, Faults)> {
        let (tables, faults) = self.pieces()?;
        Ok((
            Table::gather(self.track.scan.stored_schema(), &tables, picks, &self.context.pool)?,
            picked_faults(&faults, picks),
        ))
    }

    /// The stored rows of `items` of a permuted stretch. `picks` finds them in the pieces.
    pub(super) fn permuted(
        &self,
        items: Range<usize>,
        picks: impl FnOnce() -> Vec<Pick>,
    ) -> Result<(Table, Faults)> {
        let Some(Scattered { trays, others, .. }) = self.scattered else { return self.gather(&picks()) };
        let (tables, faults) = self.pieces()?;
        let picks = if others.fields().is_empty() && faults.iter().all(|faults| faults.is_empty()) {
            Vec::new()
        } else {
            picks()
        };
        Ok((
            trays.take(items, Table::gather(others, &tables, &picks, &self.context.pool)?),
            picked_faults(&faults, &picks),
        ))
    }

    pub(super) fn piece(&self, index: usize) -> Result<&'a Piece> {
        let (buffer, Feed { catalog, held, .. }) = (self.buffer.expect("there are pieces"), self.feed);
        buffer.piece(index, |positions| {
            let load = |frames: &[Range<u64>]| self.load(frames, &self.context.piece_pool);
            if let Some(scattered) = self.scattered {
                let group = catalog.group_of(held.select(buffer.frames.get(positions.start)));
                let step = step_rows(&self.track.scan, group, buffer.mean_row_bytes);
                return scattered.piece(&buffer.frames, positions, step, load);
            }
            let frames = Vec::from_iter(buffer.frames.slice(positions));
            let (table, mut faults) = load(&frames)?;
            if self.context.packers.is_empty() {
                faults.sort_by_key(|(row, _)| *row);
                return Ok(Piece { table, faults });
            }
            // Several packs may take from one long row, so it is finished here, once.
            let frames = Runs::in_sequence(frames);
            let (table, faults) =
                self.finish((table, faults), &|row| frames.get(row), &|row| frames.get(row))?;
            Ok(Piece { table, faults })
        })
    }

    /// [`Track::finish`], with the faults sorted and each told its place in the files.
    pub(super) fn finish(
        &self,
        (mut table, mut faults): (Table, Faults),
        frame: Origin<'_>,
        unit: Origin<'_>,
    ) -> Result<(Table, Faults)> {
        let Self { context, number, feed, track, .. } = *self;
        let seed = |row| context.settings.row_seed(number, feed.anchors.select(unit(row)));
        let failure =
            track.finish(&mut table, &mut faults, &context.pool, &seed, context.skips_bad_rows).err();
        if faults.is_empty() || context.skips_bad_rows && failure.is_some() {
            faults = Vec::from_iter(failure.clone().map(|error| (0, error)));
        }
        faults.sort_by_key(|(row, _)| *row);
        let located = faults
            .into_iter()
            .map(|(row, error)| (row, feed.catalog.locate(error, feed.held.select(frame(row)))));
        let mut faults = Faults::from_iter(located);
        if failure.is_some() { Err(faults.swap_remove(0).1) } else { Ok((table, faults)) }
    }
}
