//! Random mixes, weights, packs, offsets and bad rows, resumed on random worlds, against a plain model.

use std::collections::BTreeMap;

use dtype::{DType, Dynamic, PackOptions, Position, Rounding, TooLong};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

/// Each source has this many ids, and each id this many tokens.
const SPACE: i64 = 1000;

#[derive(Unischema)]
struct Document {
    id: i64,
    episode: i64,
    /// The id again.
    action: i64,
    /// Too large for an `int8` in a bad row.
    level: i64,
    tokens: Vec<i64>,
    negated: Vec<i64>,
}

fn tokens(id: i64) -> Vec<i64> {
    (0..id * id % 37 % (3 + id % 23)).map(|token| id * SPACE + token).collect()
}

fn is_bad(id: i64) -> bool {
    id % 19 == 3
}

fn document(id: i64) -> Document {
    let (level, negated) =
        (if is_bad(id) { 300 } else { 0 }, tokens(id).iter().map(|token| -token).collect());
    Document { id, episode: id / 13, action: id, level, tokens: tokens(id), negated }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Sampling {
    Even,
    Weights,
    Balance,
}

#[derive(Clone, Debug)]
struct Source {
    /// The rows of each file and of its row groups.
    files: Vec<(i64, usize)>,
    is_foreign: bool,
    /// Rejects the ids whose quotient by it is a multiple of 3.
    gaps: Option<i64>,
    sampling: Sampling,
    weight: f64,
}

#[derive(Clone, Debug)]
enum Form {
    Rows,
    Windows(usize),
    Offsets(Vec<i64>),
    /// The length, what keeps rows whole, and whether each source is packed before the mix.
    Packs(usize, Option<TooLong>, bool),
}

#[derive(Clone, Debug)]
struct Case {
    sources: Vec<Source>,
    /// `Some` for a mix, with its rows.
    mix: Option<Option<usize>>,
    form: Form,
    by_length: bool,
    skips: bool,
    /// The seed and the window.
    shuffle: Option<(u64, usize)>,
    epoch: u64,
    /// The world, the batch size, the rank that saves its position, and when.
    legs: Vec<(usize, usize, Index, Index)>,
}

fn cases() -> impl Strategy<Value = Case> {
    use prop::collection::vec;
    use prop::option::{of, weighted};
    let sampling = select(&[Sampling::Even, Sampling::Even, Sampling::Weights, Sampling::Balance][..]);
    let source = (vec((12..90i64, 5..60usize), 1..3), any::<bool>(), of(1..4i64), sampling, 0.1..3.0);
    let source = source.prop_map(|(files, is_foreign, gaps, sampling, weight)| Source {
        files,
        is_foreign,
        gaps,
        sampling,
        weight,
    });
    let too_long = select(&[TooLong::Split, TooLong::Truncate, TooLong::Skip][..]);
    let form = prop_oneof![
        2 => Just(Form::Rows),
        1 => Just(Form::Windows(2)),
        2 => vec(-5..16i64, 1..5).prop_map(Form::Offsets),
        3 => (9..40usize, of(too_long), any::<bool>()).prop_map(|(len, whole, is_first)| Form::Packs(len, whole, is_first)),
    ];
    let shuffle = weighted(0.8, (any::<u64>(), (6..17u32).prop_map(|bits| 3 << bits)));
    let legs = vec((1..6usize, 2..12usize, any::<Index>(), any::<Index>()), 1..5);
    (vec(source, 1..4), of(of(20..400usize)), form, any::<[bool; 2]>(), shuffle, 0..4u64, legs).prop_map(
        |(mut sources, mix, form, [by_length, skips], shuffle, epoch, legs)| {
            sources.truncate(if mix.is_some() { usize::MAX } else { 1 });
            let is_packed = matches!(form, Form::Packs(..));
            Case {
                sources,
                mix,
                form,
                by_length: by_length && !is_packed,
                skips: skips && !is_packed,
                shuffle,
                epoch,
                legs,
            }
        },
    )
}

fn row_weight(id: i64) -> f64 {
    (id % 5) as f64
}

impl Source {
    fn ids(&self, number: usize) -> Vec<i64> {
        let (first, rows) =
            ((number as i64 + 1) * SPACE, self.files.iter().map(|(rows, _)| rows).sum::<i64>());
        (first..first + rows).filter(|id| self.keeps(*id)).collect()
    }

    fn keeps(&self, id: i64) -> bool {
        self.gaps.is_none_or(|run| id / run % 3 != 0)
    }

    fn write(&self, number: usize, folder: &Path) -> Reader<Dynamic> {
        let mut start = (number as i64 + 1) * SPACE;
        for &(rows, group_rows) in &self.files {
            let documents = (start..start + rows).map(document);
            start += rows;
            if self.is_foreign {
                let rows = Batch::<Document>::from_rows(documents).unwrap().to_arrow().unwrap();
                let properties = WriterProperties::builder()
                    .set_max_row_group_row_count(Some(group_rows))
                    .set_write_batch_size(4)
                    .set_data_page_row_count_limit(8);
                let file = File::create(folder.join(format!("{start}.parquet"))).unwrap();
                let mut writer = ArrowWriter::try_new(file, rows.schema(), Some(properties.build())).unwrap();
                writer.write(&rows).and_then(|()| writer.close()).unwrap();
            } else {
                let writer =
                    options().row_group_bytes(group_rows * 150).open::<Document>(folder, Mode::Append);
                writer.unwrap().write_all(documents).unwrap();
            }
        }
        let all = Dataset::open(folder).unwrap().read_with(Document::SCHEMA).unwrap();
        let weights = Vec::from_iter(((number as i64 + 1) * SPACE..start).map(row_weight));
        let all = match self.sampling {
            Sampling::Even => all,
            Sampling::Weights => all.weights_given(&weights).unwrap(),
            Sampling::Balance => all.balance("episode").unwrap(),
        };
        all.filter(dtype::Named::new("id"), |id| self.keeps(id)).unwrap()
    }
}

/// The values of one row, window or pack, by field.
type Item = BTreeMap<String, Vec<i64>>;

fn items<L>(batch: &Batch<Dynamic, L>, span: usize) -> Vec<Item> {
    let mut text = Vec::new();
    batch.write_json_lines(&mut text).unwrap();
    let number = |value: &serde_json::Value| value.as_i64().or(value.as_bool().map(i64::from)).unwrap();
    let rows = Vec::from_iter(
        serde_json::Deserializer::from_slice(&text).into_iter::<BTreeMap<String, serde_json::Value>>(),
    );
    let item = |rows: &[serde_json::Result<BTreeMap<String, serde_json::Value>>]| {
        let mut item = Item::new();
        for (name, value) in rows.iter().flat_map(|row| row.as_ref().unwrap()) {
            item.entry(name.clone()).or_default().extend(
                value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(number),
            );
        }
        item
    };
    rows.chunks(span).map(item).collect()
}

impl Case {
    fn check(&self) {
        let folders = Vec::from_iter(self.sources.iter().map(|_| tempfile::tempdir().unwrap()));
        let sources = self
            .sources
            .iter()
            .zip(&folders)
            .enumerate()
            .map(|(number, (source, folder))| source.write(number, folder.path()));
        let pack = |rows: &Reader<Dynamic>, len, whole: Option<TooLong>| {
            let options = whole.into_iter().fold(PackOptions::new().along("negated"), PackOptions::whole);
            rows.pack_with("tokens", len, &options).unwrap()
        };
        match self.form {
            Form::Rows => self.run(self.mixed(sources.collect())),
            Form::Windows(len) => {
                if self
                    .sources
                    .iter()
                    .enumerate()
                    .all(|(number, _)| self.anchors(number).iter().any(|id| row_weight(*id) > 0.))
                {
                    self.run(self.mixed(sources.map(|rows| rows.windows(len).within("episode")).collect()))
                }
            }
            Form::Offsets(ref offsets) => {
                let chunks =
                    |rows: Reader<_>| rows.offsets([("action", offsets.clone())]).unwrap().within("episode");
                self.run(self.mixed(sources.map(chunks).collect()))
            }
            Form::Packs(len, whole, true) => {
                self.run(self.mixed(sources.map(|rows| pack(&rows, len, whole)).collect()))
            }
            Form::Packs(len, whole, false) => self.run(pack(&self.mixed(sources.collect()), len, whole)),
        }
    }

    fn mixed<L>(&self, sources: Vec<Reader<Dynamic, L>>) -> Reader<Dynamic, L> {
        let weights = self.sources.iter().map(|source| source.weight);
        self.mix.map_or(sources[0].clone(), |rows| dtype::mix(sources.iter().zip(weights), rows).unwrap())
    }

    fn span(&self) -> usize {
        if let Form::Windows(len) = self.form { len } else { 1 }
    }

    /// Runs of selected neighbours within an episode.
    fn episodes(&self, source: usize) -> Vec<Vec<i64>> {
        self.sources[source]
            .ids(source)
            .chunk_by(|a, b| a + 1 == *b && a / 13 == b / 13)
            .map(Vec::from)
            .collect()
    }

    fn anchors(&self, source: usize) -> Vec<i64> {
        self.episodes(source)
            .iter()
            .flat_map(|ids| ids.windows(self.span()).map(|window| window[0]))
            .collect()
    }

    fn run<L: dtype::Lead>(&self, reader: Reader<Dynamic, L>) {
        let reader = if self.by_length { reader.group_by_length("tokens").unwrap() } else { reader };
        let reader = self
            .shuffle
            .map_or(reader.clone(), |(seed, window)| reader.shuffle(seed).shuffle_window(window))
            .epoch(self.epoch);
        let read = |batches: &mut dyn Iterator<Item = Result<Batch<Dynamic, L>>>| {
            Vec::from_iter(batches.map(|batch| items(&batch.unwrap(), self.span())))
        };
        let (world, size, ..) = self.legs[0];
        if reader.shard(0, world).batches(size).check_settings().is_err() {
            return assert!(reader.shard(0, world).len() < 2 * world * size);
        }
        let mut unbroken = Vec::from_iter(
            (0..world)
                .flat_map(|rank| read(&mut reader.shard(rank, world).threads(1).batches(size)).concat()),
        );
        assert_eq!(unbroken.len(), reader.shard(0, world).len());
        match self.form {
            Form::Packs(len, whole, is_first) => self.check_packs(&unbroken, len, whole, is_first),
            _ => self.check_units(&unbroken),
        }

        let mut reader = reader;
        if self.skips {
            reader = reader.cast_field("level", DType::I8, Rounding::Exact).unwrap().skip_bad_rows(1000);
            unbroken.retain(|item| !item["id"].iter().any(|id| is_bad(*id)));
        }
        let (mut seen, mut position) = (Vec::new(), None::<Position>);
        for (leg, &(world, size, saver, stop)) in self.legs.iter().enumerate() {
            let start = |rank, position: Option<&Position>| {
                let batches = reader.shard(rank, world).threads(1 + rank % 3).batches(size);
                position.into_iter().fold(batches, |batches, position| batches.resume(position).unwrap())
            };
            let steps = start(0, position.as_ref()).len();
            // Packs depend on the world that takes the first batch.
            let least = usize::from(leg == 0).min(steps);
            let taken = if leg + 1 == self.legs.len() { steps } else { stop.index(steps + 1).max(least) };
            let mut saver = start(saver.index(world), position.as_ref());
            read(&mut saver.by_ref().take(taken));
            let saved = serde_json::from_str(&serde_json::to_string(&saver.position()).unwrap()).unwrap();
            for rank in 0..world {
                let own = read(&mut start(rank, position.as_ref()));
                assert_eq!(own.len(), steps);
                assert_eq!(read(&mut start(rank, Some(&saved))), own[taken..]);
                seen.extend(own[..taken].concat());
            }
            position = Some(saved);
        }
        assert_eq!(sorted(seen), sorted(unbroken));
    }

    fn check_units(&self, items: &[Item]) {
        let mut counts = BTreeMap::<i64, usize>::new();
        for item in items {
            let id = item["id"][0];
            *counts.entry(id).or_default() += 1;
            let ids = Vec::from_iter(id..id + self.span() as i64);
            assert_eq!(item["tokens"], Vec::from_iter(ids.iter().flat_map(|id| tokens(*id))));
            let Form::Offsets(offsets) = &self.form else {
                assert_eq!(item["action"], ids);
                continue;
            };
            let episode =
                self.episodes((id / SPACE - 1) as usize).into_iter().find(|ids| ids.contains(&id)).unwrap();
            let wanted = offsets.iter().map(|offset| id + offset);
            let clamped =
                Vec::from_iter(wanted.clone().map(|id| id.clamp(episode[0], episode[episode.len() - 1])));
            let marks = Vec::from_iter(wanted.map(|id| i64::from(!episode.contains(&id))));
            assert_eq!((&item["action"], &item["action_is_pad"]), (&clamped, &marks));
        }
        let all: usize = (0..self.sources.len()).map(|source| self.anchors(source).len()).sum();
        assert_eq!(items.len(), self.mix.flatten().unwrap_or(all));
        self.check_shares(&counts, items.len(), |_| true);
    }

    /// `counts` is how often each anchor came among `total`, which can be told only of those that are `visible`.
    fn check_shares(&self, counts: &BTreeMap<i64, usize>, total: usize, visible: impl Fn(i64) -> bool) {
        let weights: f64 = self.sources.iter().map(|source| source.weight).sum();
        assert!(counts.keys().all(|id| self.anchors((id / SPACE - 1) as usize).contains(id)));
        for (number, source) in self.sources.iter().enumerate() {
            let (anchors, count) = (self.anchors(number), |id: &i64| counts.get(id).copied().unwrap_or(0));
            let share = total as f64 * source.weight / weights;
            if anchors.iter().all(|id| visible(*id)) {
                assert!((anchors.iter().map(count).sum::<usize>() as f64 - share).abs() < 1.);
            }
            let episodes = Vec::from_iter(anchors.chunk_by(|a, b| a / 13 == b / 13));
            for id in anchors.iter().filter(|id| visible(**id)) {
                let part = match source.sampling {
                    Sampling::Even => 1. / anchors.len() as f64,
                    Sampling::Weights => {
                        row_weight(*id) / anchors.iter().copied().map(row_weight).sum::<f64>()
                    }
                    Sampling::Balance => {
                        1. / (episodes.len() * episodes.iter().find(|ids| ids.contains(id)).unwrap().len())
                            as f64
                    }
                };
                // An epoch of a mix starts and ends within a pass, and each pass rounds anew.
                let passes = share / anchors.len() as f64;
                let slack = match (self.mix, source.sampling) {
                    (None, _) => {
                        1. + if source.sampling == Sampling::Balance {
                            1e-9 + part * episodes.len() as f64
                        } else {
                            0.
                        }
                    }
                    (_, Sampling::Even) => {
                        if self.epoch == 0 {
                            1.2
                        } else {
                            2.2
                        }
                    }
                    _ => 2. * (part * anchors.len() as f64 + 2.) + 2. * passes,
                };
                assert!(
                    (count(id) as f64 - share * part).abs() < slack * (1. - 1e-12),
                    "{id} came {} times",
                    count(id)
                );
                assert!(part > 0. || count(id) == 0);
            }
        }
    }

    fn check_packs(&self, packs: &[Item], len: usize, whole: Option<TooLong>, is_packed_first: bool) {
        let mut counts = BTreeMap::<i64, usize>::new();
        for pack in packs {
            let (all, segments, mut start) = (&pack["tokens"], &pack["tokens_segments"], 0);
            assert_eq!((pack.len(), all.len()), (4, len));
            assert_eq!(pack["negated"], Vec::from_iter(all.iter().map(|token| -token)));
            for (segment, number) in segments.chunk_by(|a, b| a == b).zip(1..) {
                let (own, positions) =
                    (&all[start..][..segment.len()], &pack["tokens_positions"][start..][..segment.len()]);
                start += segment.len();
                if segment[0] == 0 {
                    assert!(start == len && own.iter().chain(positions).all(|value| *value == 0));
                    continue;
                }
                assert_eq!((segment[0], positions), (number, &Vec::from_iter(0..own.len() as i64)[..]));
                assert_eq!(own, Vec::from_iter(own[0]..own[0] + own.len() as i64));
                let row = tokens(own[0] / SPACE);
                assert!(whole.is_none() || row.len() > len || own == row);
                own.iter().for_each(|token| *counts.entry(*token).or_default() += 1);
            }
        }
        let kept = |id| match whole {
            Some(TooLong::Skip) if tokens(id).len() > len => Vec::new(),
            Some(TooLong::Truncate) => tokens(id).into_iter().take(len).collect(),
            _ => tokens(id),
        };
        assert!(counts.keys().all(|token| kept(token / SPACE).contains(token)));
        if let (Some(rows), true) = (self.mix, is_packed_first) {
            return assert_eq!(packs.len(), rows.unwrap_or(packs.len()));
        }
        let rows = BTreeMap::from_iter(counts.iter().map(|(token, count)| (token / SPACE, *count)));
        assert!(
            rows.iter().all(|(id, count)| kept(*id).iter().all(|token| counts.get(token) == Some(count)))
        );
        let all = (0..self.sources.len()).map(|source| self.anchors(source).len()).sum();
        self.check_shares(&rows, self.mix.flatten().unwrap_or(all), |id| !kept(id).is_empty());
        let padded = packs.iter().filter(|pack| pack["tokens_segments"].contains(&0)).count();
        assert!(whole.is_some() || padded <= 1);
    }
}

/// Users' checkpoints depend on these orders.
#[test]
fn the_orders_of_all_recipes_are_pinned() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [even, balanced] = [(0, Sampling::Even), (1, Sampling::Balance)].map(|(number, sampling)| {
        Source { files: vec![(600, 1000)], is_foreign: false, gaps: Some(7), sampling, weight: 1. }
            .write(number, folders[number].path())
    });
    let mixed = dtype::mix([(&even, 2.), (&balanced, 1.)], Some(900)).unwrap();
    let readers = [
        even.weights("id").unwrap(),
        even.group_by_length("tokens").unwrap(),
        even.offsets([("action", 0..4)]).unwrap().within("episode"),
        mixed.pack("tokens", 30).unwrap(),
        mixed.pack_with("tokens", 30, &PackOptions::new().whole(TooLong::Refuse)).unwrap(),
        mixed,
    ];
    let digests = readers.map(|reader| {
        let reader = reader.shuffle(7).shuffle_window(30_000).epoch(1);
        let position = reader.shard(0, 2).batches(8).after(3).position();
        let rest = reader.shard(1, 3).batches(5).resume(&position).unwrap();
        let tokens = rest.flat_map(|batch| items(&batch.unwrap(), 1)).flat_map(|item| item["tokens"].clone());
        tokens.fold(0, |hash, token| (hash * 31 + token) % 1_000_000_007)
    });
    assert_eq!(digests, [893386896, 739690076, 564628730, 985906255, 732457945, 311286712]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2),
        cases: if std::env::var_os("DTYPE_FULL").is_some() { 5000 } else { 150 },
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_recipe_gives_its_items_once_through_any_changes_of_world(case in cases()) {
        case.check();
    }
}
