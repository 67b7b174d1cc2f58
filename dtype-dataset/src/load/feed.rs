//! What is read for each unit of one source.

use std::ops::Range;
use std::sync::Arc;

use dtype_core::{DType, Result, err};

use super::source::{Source, Weighting, group_sizes};
use super::track::Track;
use crate::catalog::Catalog;
use crate::order::{Frames, RowSet, Units, Weights};
use crate::table::{Body, ColumnData, Table, Tensors};

/// A *frame* is a row that a unit needs. Frames are numbered among `held`.
#[derive(Clone)]
pub(super) struct Feed {
    pub(super) catalog: Arc<Catalog>,
    /// The first row of each unit.
    pub(super) anchors: Arc<RowSet>,
    /// The rows that some unit needs.
    pub(super) held: Arc<RowSet>,
    /// The rows of a window, or 1.
    pub(super) span: u64,
    /// With offsets: the first frame of each episode, and the end of the last.
    episodes: Option<Arc<RowSet>>,
    pub(super) tracks: Arc<[Track]>,
    /// For each field, its track and its place there.
    places: Vec<(usize, usize)>,
    /// For each unit, or empty.
    pub(super) lengths: Arc<[u32]>,
}

impl Feed {
    pub(super) fn new(source: &Source) -> Result<Self> {
        let (rows, breaks, (span, stride)) =
            (&source.rows, source.breaks.as_deref(), source.windows.unwrap_or((1, 1)));
        let anchors = if (span, stride) == (1, 1) {
            rows.clone()
        } else {
            Arc::new(rows.window_starts(breaks, span, stride))
        };
        let (mut sets, mut places) = (Vec::<(_, Vec<_>)>::new(), Vec::new());
        for field in source.scan.schema.fields() {
            let offsets = source.offsets_of(field.name());
            let set = sets.iter().position(|(known, _)| *known == offsets).unwrap_or(sets.len());
            sets.extend((set == sets.len()).then(|| (offsets, Vec::new())));
            places.push((set, sets[set].1.len()));
            sets[set].1.push(field.name());
        }
        let tracks: Result<_> = if source.offsets.is_empty() {
            Ok([Track::new(source, None)].into())
        } else {
            sets.iter()
                .map(|(offsets, names)| Ok(Track::new(&source.select(names)?, offsets.cloned())))
                .collect()
        };
        Ok(Self {
            catalog: source.scan.catalog.clone(),
            held: if span == 1 { anchors.clone() } else { Arc::new(anchors.covered(span)) },
            span,
            episodes: (!source.offsets.is_empty()).then(|| Arc::new(rows.episodes(breaks))),
            tracks: tracks?,
            places,
            lengths: source.lengths.as_ref().map_or_else(Arc::default, |lengths| lengths.of(&anchors)),
            anchors,
        })
    }

    /// What the order needs to know.
    pub(super) fn units(&self, source: &Source) -> Result<Units> {
        let mut frames = if self.episodes.is_some() { Frames::default() } else { Frames::window(self.span) };
        for track in self.tracks.iter().filter(|_| self.episodes.is_some()) {
            frames.add(track.offsets.as_deref().unwrap_or(&[0]), group_sizes(&track.scan));
        }
        let weights = source.weighting.as_ref().map(|weighting| match weighting {
            Weighting::Given(weights) => Weights::Given(weights.of(&self.anchors)),
            Weighting::Balanced(classes) => Weights::balanced(&classes.of(&self.anchors)),
        });
        let (count, draws) = (self.anchors.count(), source.draws.unwrap_or(self.anchors.count()));
        if draws > 0
            && (count == 0
                || matches!(&weights, Some(Weights::Given(all)) if all.iter().all(|weight| *weight == 0.)))
        {
            return Err(err!(Usage, "no selected row has a weight above 0"));
        }
        let (rows, groups) = (self.anchors.clone(), group_sizes(&source.scan).collect());
        Ok(Units { rows, span: self.span, frames, groups, weights: weights.filter(|_| draws > 0), draws })
    }

    /// How many frames of `track` a unit has.
    pub(super) fn frame_count(&self, track: &Track) -> usize {
        track.offsets.as_ref().map_or(self.span as usize, |offsets| offsets.len())
    }

    /// Cuts `units` where an episode ends, and gives each part with the frames of its episode.
    fn by_episode(&self, mut units: Range<u64>) -> impl Iterator<Item = (Range<u64>, Range<u64>)> {
        let episodes = self.episodes.as_ref().expect("there are offsets");
        std::iter::from_fn(move || {
            let (start, next) =
                (Some(units.start).filter(|_| !units.is_empty())?, episodes.rank(units.start + 1));
            let episode = episodes.select(next - 1)..episodes.select(next);
            units.start = episode.end.min(units.end);
            Some((start..units.start, episode))
        })
    }

    fn first_frame(&self, unit: u64) -> u64 {
        self.held.rank(self.anchors.select(unit))
    }

    /// The frames of each of `units` in turn.
    pub(super) fn frames(&self, track: &Track, units: &[Range<u64>]) -> Vec<Range<u64>> {
        let Some(offsets) = &track.offsets else {
            if self.span == 1 {
                return units.to_vec();
            }
            let starts = units.iter().flat_map(|units| self.anchors.runs(units.clone())).flatten();
            return starts.map(|row| self.held.rank(row)).map(|first| first..first + self.span).collect();
        };
        let mut frames: Vec<Range<u64>> = Vec::new();
        for (units, episode) in units.iter().flat_map(|units| self.by_episode(units.clone())) {
            for frame in units
                .flat_map(|unit| offsets.iter().map(move |offset| (unit, *offset)))
                .map(|(unit, offset)| clamp(unit, offset, &episode))
            {
                match frames.last_mut() {
                    Some(last) if last.end == frame => last.end += 1,
                    _ => frames.push(frame..frame + 1),
                }
            }
        }
        frames
    }

    /// The frames that `units` need, as runs in any order that may overlap.
    pub(super) fn needed(&self, track: &Track, units: &[Range<u64>]) -> Vec<Range<u64>> {
        let Some(offsets) = &track.offsets else {
            let hull = |units: &Range<u64>| {
                self.first_frame(units.start)..self.first_frame(units.end - 1) + self.span
            };
            return if self.span == 1 { units.to_vec() } else { units.iter().map(hull).collect() };
        };
        let (mut offsets, mut frames) = (offsets.to_vec(), Vec::<Range<u64>>::new());
        offsets.sort_unstable();
        for (units, episode) in units.iter().flat_map(|units| self.by_episode(units.clone())) {
            for offset in &offsets {
                let own = clamp(units.start, *offset, &episode)..clamp(units.end - 1, *offset, &episode) + 1;
                match frames.last_mut() {
                    Some(last) if (last.start..=last.end).contains(&own.start) => {
                        last.end = last.end.max(own.end)
                    }
                    _ => frames.push(own),
                }
            }
        }
        frames
    }

    /// The dataset's rows for `frames`.
    pub(super) fn rows(&self, frames: &[Range<u64>]) -> Vec<Range<u64>> {
        frames.iter().flat_map(|frames| self.held.runs(frames.clone())).collect()
    }

    /// Joins the frames of each track into a table of `units`, where there are offsets.
    pub(super) fn join(&self, mut tables: Vec<Table>, units: &[Range<u64>]) -> Table {
        let len = units.iter().map(|units| (units.end - units.start) as usize).sum();
        let mut columns =
            Vec::from_iter(tables.iter_mut().map(|table| Vec::from_iter(table.columns.drain(..).map(Some))));
        let (mut fields, mut marks) = (Vec::new(), Vec::new());
        for &(track, place) in &self.places {
            let column = columns[track][place].take().expect("each has one place");
            let Some(offsets) = &self.tracks[track].offsets else {
                fields.push(column);
                continue;
            };
            fields.push(column.in_lists_of(offsets.len()));
            let mut is_pad = Tensors::new(DType::Bool, &[offsets.len().into()]);
            for (units, episode) in units.iter().flat_map(|units| self.by_episode(units.clone())) {
                let is_inside = |unit: u64, offset| {
                    unit.checked_add_signed(offset).is_some_and(|frame| episode.contains(&frame))
                };
                units.for_each(|unit| {
                    offsets
                        .iter()
                        .for_each(|offset| is_pad.values.bytes.push_element(!is_inside(unit, *offset)))
                });
            }
            marks.push(ColumnData { len, valid: Vec::new(), body: Body::Tensors(is_pad) });
        }
        let mut table = Table::from_columns(len, fields.into_iter().chain(marks).collect());
        table.pool = tables[0].pool.clone();
        table
    }

    pub(super) fn has_offsets(&self) -> bool {
        self.episodes.is_some()
    }
}

fn clamp(unit: u64, offset: i64, episode: &Range<u64>) -> u64 {
    unit.saturating_add_signed(offset).clamp(episode.start, episode.end - 1)
}
