//! A stretch that batches are being made of, with its rows in memory where they are not read in order.

use std::ops::Range;

use super::buffer::Buffer;
use super::plan::Plan;
use super::scatter::{Scattered, Scattering};
use crate::order::{Runs, Stretch};

/// Of a part of a stretch of up to this many units, as after a resume, only those are loaded.
const MOST_UNITS_TO_SIFT: u64 = 1 << 18;

pub(super) struct OpenStretch {
    /// In the rank's share.
    pub(super) positions: Range<u64>,
    pub(super) stretch: Stretch,
    /// For each feed, one for each of its tracks. Empty if each job reads its own neighbouring rows.
    pub(super) buffers: Vec<Vec<Buffer>>,
    pub(super) scattered: Option<Scattered>,
}

impl OpenStretch {
    pub(super) fn new(
        plan: &Plan,
        positions: Range<u64>,
        stretch: Stretch,
        is_buffered: bool,
        is_packed: bool,
        scattering: Option<&Scattering>,
    ) -> Self {
        let stretch = match stretch {
            Stretch::Permuted { ref units, ref taken, .. }
                if (taken.end - taken.start) < MOST_UNITS_TO_SIFT.min(units.len() as u64) =>
            {
                Stretch::Listed(stretch.into_items())
            }
            _ => stretch,
        };
        let listed;
        let units = match &stretch {
            Stretch::InOrder(_) if !is_buffered => {
                return Self { positions, stretch, buffers: Vec::new(), scattered: None };
            }
            Stretch::InOrder(units) | Stretch::Permuted { units, .. } => units,
            Stretch::Listed(items) => {
                let mut sorted = items.units.clone();
                sorted.sort_unstable();
                listed = Runs::new(sorted.into_iter().map(|unit| unit..unit + 1));
                &listed
            }
        };
        let buffers = plan.feeds.iter().zip(&plan.first_units).map(|(feed, first)| {
            let within = |unit: u64| unit.clamp(*first, first + feed.anchors.count()) - first;
            let own = units.runs.iter().map(|run| within(run.start)..within(run.end));
            let own = Vec::from_iter(own.filter(|run| !run.is_empty()));
            let buffer = |track| {
                Buffer::new(
                    feed,
                    track,
                    Runs::distinct(feed.needed(track, &own)),
                    feed.span == 1 && !is_packed,
                )
            };
            feed.tracks.iter().map(buffer).collect()
        });
        let buffers: Vec<Vec<_>> = buffers.collect();
        let scattering = scattering.filter(|_| buffers[0][0].piece_count() > 0);
        let scattered =
            scattering.and_then(|scattering| scattering.open(plan.cuts, positions.clone(), &stretch));
        Self { positions, buffers, stretch, scattered }
    }

    /// The part of `positions` that lies in this stretch, counted from its start.
    pub(super) fn own(&self, positions: Range<u64>) -> Range<usize> {
        let Range { start, end } = self.positions;
        (positions.start.clamp(start, end) - start) as usize
            ..(positions.end.clamp(start, end) - start) as usize
    }

    /// Each piece, as its feed, its track and its number.
    pub(super) fn pieces(&self) -> Vec<[usize; 3]> {
        let buffers =
            self.buffers.iter().enumerate().flat_map(|(feed, own)| {
                own.iter().enumerate().map(move |(track, buffer)| (feed, track, buffer))
            });
        buffers
            .flat_map(|(feed, track, buffer)| {
                (0..buffer.piece_count()).map(move |piece| [feed, track, piece])
            })
            .collect()
    }
}
