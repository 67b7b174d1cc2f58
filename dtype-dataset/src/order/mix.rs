//! Several sources in one sequence, each with its exact share and spread evenly.
//!
//! Each source is an endless stream of passes, and an epoch takes the next `count` draws of it. Draw `j` is due at the
//! time `(j + ½) / count` of the epoch. Ranks take the draws in turn, and each sorts its own by time. With counts of 4
//! and 2 on one rank, the order is A B A A B A.
//!
//! The time is cut into *chapters*, each of which is a stretch on every rank. Within a chapter, turns only say how many
//! items a rank gets. Those are neighbours in the stream, so that they are read in blocks, and are then permuted.

use std::ops::Range;
use std::sync::Arc;

use super::items::Items;
use super::memo::Memo;
use super::random::{Permutation, hash};
use super::recipe::{Recipe, Terms};
use super::sequence::{Sequence, Stretch};
use super::settings::{rank_at, share};

/// Where passes differ in length, all earlier ones must be planned to find a draw. So they repeat after this many.
const MOST_UNEQUAL_PASSES: usize = 64;

/// Divides `total` by `weights`, each to within one: those with the largest remainders are rounded up.
pub(crate) fn apportion(total: u64, weights: &[f64]) -> Vec<u64> {
    let largest = weights.iter().copied().fold(0., f64::max);
    let sum: f64 = weights.iter().map(|weight| weight / largest).sum();
    let ideal = Vec::from_iter(weights.iter().map(|weight| weight / largest / sum * total as f64));
    let mut counts = Vec::from_iter(ideal.iter().map(|ideal| *ideal as u64));
    let mut by_remainder = Vec::from_iter((0..weights.len()).filter(|source| weights[*source] > 0.));
    by_remainder.sort_by(|left, right| ideal[*right].fract().total_cmp(&ideal[*left].fract()));
    let left = total - counts.iter().sum::<u64>();
    by_remainder.into_iter().cycle().take(left as usize).for_each(|source| counts[source] += 1);
    counts
}

pub(super) struct Mix {
    streams: Vec<Stream>,
    len: u64,
    chapters: u64,
    terms: Terms,
}

struct Stream {
    recipe: Recipe,
    /// For its passes, which do not depend on the ranks.
    terms: Terms,
    count: u64,
    /// The draws and the units of the sources before it.
    first_turn: u64,
    first_unit: u64,
    /// Where each pass of a cycle ends in the stream.
    pass_ends: Vec<u64>,
    has_equal_passes: bool,
    pass: Memo<u64, Arc<dyn Sequence>>,
}

impl Mix {
    pub(super) fn new(sources: &[(Recipe, u64)], terms: &Terms) -> Self {
        let bytes = Vec::from_iter(sources.iter().map(|(recipe, count)| recipe.item_bytes() * *count as f64));
        let (all_bytes, mut streams) = (bytes.iter().sum::<f64>(), Vec::new());
        let (mut len, mut first_unit) = (0, 0);
        for (((recipe, count), bytes), number) in sources.iter().zip(bytes).zip(0..) {
            // A chapter takes several stretches of a pass, so that few are cut and read twice.
            let stretch_bytes = ((terms.stretch_bytes as f64 * bytes / all_bytes / 8.) as u64)
                .max(terms.window_bytes / 128 + 1);
            let seed = terms.seed.map(|seed| hash([seed, 9, number]));
            let own = Terms { seed, world: 1, stretch_bytes, whole_bytes: 8 * stretch_bytes, ..*terms };
            let (pass_ends, pass) = (Vec::from_iter(recipe.fixed_len()), Memo::default());
            let (recipe, has_equal_passes) = (recipe.clone(), !pass_ends.is_empty());
            let mut stream = Stream {
                recipe,
                terms: own,
                count: *count,
                first_turn: len,
                first_unit,
                pass_ends,
                has_equal_passes,
                pass,
            };
            stream.measure_passes(u128::from(*count) * (u128::from(terms.epoch) + 1));
            (len, first_unit) = (len + count, first_unit + stream.recipe.units());
            streams.extend((*count > 0).then_some(stream));
        }
        let own_bytes = (all_bytes / terms.world as f64) as u64;
        let chapters =
            if own_bytes <= terms.whole_bytes { 1 } else { own_bytes.div_ceil(terms.stretch_bytes) };
        Self { streams, len, chapters: chapters.min(len).max(1), terms: *terms }
    }

    /// The first of a stream's draws that is due in `chapter`.
    fn first_draw(&self, stream: &Stream, chapter: u64) -> u64 {
        let chapters = u128::from(self.chapters);
        ((2 * u128::from(chapter) * u128::from(stream.count) + chapters - 1) / (2 * chapters)) as u64
    }

    /// How many of a stream's `draws` are the turn of one of `ranks`.
    fn turns(&self, stream: &Stream, draws: Range<u64>, ranks: Range<u64>) -> u64 {
        let before = |draw: u64| {
            let (rounds, rest) = (
                (stream.first_turn + draw) / self.terms.world,
                (stream.first_turn + draw) % self.terms.world,
            );
            rounds * (ranks.end - ranks.start) + rest.clamp(ranks.start, ranks.end) - ranks.start
        };
        before(draws.end) - before(draws.start)
    }

    /// The rank and the chapter of `position`, and the bounds of that stretch.
    fn find(&self, position: u64) -> (u64, u64, Range<u64>) {
        let rank = rank_at(position, self.len, self.terms.world);
        let start = |chapter| {
            let taken = |stream| self.turns(stream, 0..self.first_draw(stream, chapter), rank..rank + 1);
            share(self.len, rank, self.terms.world).start + self.streams.iter().map(taken).sum::<u64>()
        };
        let mut chapters = 0..self.chapters;
        while chapters.end - chapters.start > 1 {
            let middle = chapters.start.midpoint(chapters.end);
            chapters = if start(middle) <= position { middle..chapters.end } else { chapters.start..middle };
        }
        (rank, chapters.start, start(chapters.start)..start(chapters.end))
    }

    /// The items that `rank` gets of a stream's `draws`.
    fn items(&self, stream: &Stream, mut draws: Range<u64>, rank: u64) -> Items {
        let mut items = Items::default();
        while !draws.is_empty() {
            let in_stream = u128::from(self.terms.epoch) * u128::from(stream.count) + u128::from(draws.start);
            let (number, rest) = stream.find(in_stream);
            let own = draws.start..draws.end.min(draws.start + (rest.end - rest.start));
            let (start, len) = (
                rest.start + self.turns(stream, own.clone(), 0..rank),
                self.turns(stream, own.clone(), rank..rank + 1),
            );
            draws.start = own.end;
            if len == 0 {
                continue;
            }
            let pass = stream.pass(number);
            if pass.len() == 0 {
                items.end_pack();
                continue;
            }
            let found = pass.items(start..start + len);
            let order = stream
                .terms
                .seed
                .map(|seed| Permutation::new(len, hash([seed, self.terms.epoch, rank, own.start])));
            for item in (0..len).map(|item| order.as_ref().map_or(item, |order| order.get(item)) as usize) {
                items.extend(&found, item..item + 1, stream.first_unit);
            }
        }
        items
    }
}

impl Stream {
    fn pass(&self, number: u64) -> Arc<dyn Sequence> {
        self.pass.get(number, || self.recipe.sequence(&Terms { epoch: number, ..self.terms }))
    }

    /// Finds the ends of the passes that hold the first `draws`. A pass that drew no token counts as one empty pack.
    fn measure_passes(&mut self, draws: u128) {
        while let (end, count) = (self.pass_ends.last().copied().unwrap_or(0), self.pass_ends.len())
            && !self.has_equal_passes
            && u128::from(end) < draws
            && count < MOST_UNEQUAL_PASSES
        {
            self.pass_ends.push(end + self.pass(count as u64).len().max(1));
        }
    }

    /// The number of the pass that holds `draw`, and its positions from that draw on.
    fn find(&self, draw: u128) -> (u64, Range<u64>) {
        let cycle = u128::from(self.pass_ends[self.pass_ends.len() - 1]);
        let offset = (draw % cycle) as u64;
        let pass = self.pass_ends.partition_point(|end| *end <= offset);
        let start = pass.checked_sub(1).map_or(0, |before| self.pass_ends[before]);
        (
            if self.has_equal_passes { (draw / cycle) as u64 } else { pass as u64 },
            offset - start..self.pass_ends[pass] - start,
        )
    }
}

impl Sequence for Mix {
    fn len(&self) -> u64 {
        self.len
    }

    fn bounds(&self, position: u64) -> Range<u64> {
        self.find(position).2
    }

    fn stretch(&self, positions: Range<u64>) -> Stretch {
        let ((rank, chapter, bounds), world) = (self.find(positions.start), self.terms.world);
        let (mut all, mut times) = (Items::default(), Vec::new());
        for stream in &self.streams {
            let draws = self.first_draw(stream, chapter)..self.first_draw(stream, chapter + 1);
            let first = draws.start + (rank + world - (stream.first_turn + draws.start) % world) % world;
            let due = (first..draws.end)
                .step_by(world as usize)
                .map(|draw| (draw as f64 + 0.5) / stream.count as f64);
            times.extend(due.zip(all.len()..));
            let own = self.items(stream, draws, rank);
            all.extend(&own, 0..own.len(), 0);
        }
        times.sort_by(|left, right| left.0.total_cmp(&right.0));
        let mut items = Items::default();
        for &(_, item) in
            &times[(positions.start - bounds.start) as usize..(positions.end - bounds.start) as usize]
        {
            items.extend(&all, item..item + 1, 0);
        }
        Stretch::Listed(items)
    }
}
