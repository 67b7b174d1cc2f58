//! Random files and settings, against a plain model of what an epoch holds.

use dtype_dataset::Windowed;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Clone, Debug)]
struct Case {
    /// The rows of each file and of its row groups.
    files: Vec<(i64, usize)>,
    plain: bool,
    /// Rejects the ids whose quotient by the first is a multiple of the second.
    filter: Option<(i64, i64)>,
    span: usize,
    stride: usize,
    within: bool,
    /// The seed and the window.
    shuffle: Option<(u64, usize)>,
    world: usize,
    size: usize,
    drop_remainder: bool,
    threads: usize,
    stop: prop::sample::Index,
}

fn cases() -> impl Strategy<Value = Case> {
    let small = || prop_oneof![Just(1usize), 1..7usize];
    let data = (prop::collection::vec((0..150i64, 5..90usize), 1..4), any::<bool>());
    let units = (prop::option::of((1..80i64, 2..9i64)), small(), small(), any::<bool>());
    let shuffle = prop::option::weighted(0.7, (any::<u64>(), (4..15u32).prop_map(|bits| 3 << bits)));
    let order = (
        shuffle,
        1..6usize,
        prop_oneof![1..4usize, 1..40usize],
        any::<bool>(),
        2..5usize,
        any::<prop::sample::Index>(),
    );
    (data, units, order).prop_map(|(data, units, order)| {
        let ((files, plain), (filter, span, stride, within)) = (data, units);
        let (shuffle, world, size, drop_remainder, threads, stop) = order;
        Case {
            files,
            plain,
            filter,
            span,
            stride,
            within,
            shuffle,
            world,
            size,
            drop_remainder,
            threads,
            stop,
        }
    })
}

impl Case {
    fn keeps(&self, id: i64) -> bool {
        self.filter.is_none_or(|(run, every)| id / run % every != 0)
    }

    /// Returns the number of rows.
    fn write(&self, folder: &Path) -> i64 {
        self.files.iter().enumerate().fold(0, |start, (number, &(rows, group_rows))| {
            match self.plain {
                true => {
                    write_plain(&folder.join(format!("{number}.parquet")), start..start + rows, group_rows)
                }
                false => append(folder, start..start + rows, group_rows),
            }
            start + rows
        })
    }

    fn expected_windows(&self, rows: i64) -> Vec<Vec<i64>> {
        let kept: Vec<_> = (0..rows).filter(|id| self.keeps(*id)).collect();
        let follows =
            |a: &i64, b: &i64| a + 1 == *b && (!self.within || step(*a).episode == step(*b).episode);
        kept.chunk_by(follows)
            .flat_map(|run| run.windows(self.span).step_by(self.stride))
            .map(Vec::from)
            .collect()
    }

    fn reader(&self, folder: &Path) -> Reader<Step, Windowed> {
        let reader = steps(folder).filter(Step::FIELDS.id, |id| self.keeps(id)).unwrap();
        let reader = reader.windows(self.span).stride(self.stride);
        let reader = if self.within { reader.within(Step::FIELDS.episode) } else { reader };
        let reader = if self.drop_remainder { reader.drop_remainder() } else { reader };
        self.shuffle.map_or(reader.clone(), |(seed, window)| reader.shuffle(seed).shuffle_window(window))
    }

    fn check(&self) {
        let folder = tempfile::tempdir().unwrap();
        let rows = self.write(folder.path());
        let (expected, reader) = (self.expected_windows(rows), self.reader(folder.path()));
        assert_eq!(reader.len(), expected.len());
        let batches = |rank| reader.shard(rank, self.world).threads(1).batches(self.size);

        let count = match self.drop_remainder {
            true => expected.len() / self.world / self.size,
            false => expected.len().div_ceil(self.world * self.size),
        };
        if count * self.world > expected.len() {
            return (0..self.world).for_each(|rank| assert!(batches(rank).next().unwrap().is_err()));
        }
        let ranks: Vec<_> = (0..self.world).map(|rank| ids(batches(rank))).collect();
        for (rank, own) in ranks.iter().enumerate() {
            assert_eq!((own.len(), batches(rank).len()), (count, count));
            let full = if self.drop_remainder { count } else { count.saturating_sub(2) };
            assert!(own[..full].iter().all(|batch| batch.len() == self.size * self.span));
            assert!(own.iter().all(|batch| (1..=self.size * self.span).contains(&batch.len())));
        }
        let seen: Vec<_> = ranks.concat().concat().chunks(self.span).map(Vec::from).collect();
        assert!(self.shuffle.is_some() || seen.is_sorted());
        let seen = sorted(seen);
        if self.drop_remainder {
            assert!(seen.is_sorted_by(|a, b| a < b) && seen.iter().all(|window| expected.contains(window)));
        } else {
            assert_eq!(seen, expected);
        }

        let (rank, stop) = (self.stop.index(self.world), self.stop.index(count + 1));
        let mut first = reader.shard(rank, self.world).threads(self.threads).batches(self.size);
        assert_eq!(ids(first.by_ref().take(stop)), ranks[rank][..stop]);
        match self.plain {
            true => write_plain(&folder.path().join("new.parquet"), rows..rows + 20, 7),
            false => append(folder.path(), rows..rows + 20, 7),
        }
        let later = self.reader(folder.path()).shard(rank, self.world).batches(self.size);
        let rest = later.resume(&first.position()).unwrap();
        assert_eq!(rest.len(), count - stop);
        assert_eq!(ids(rest), ranks[rank][stop..]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 150,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn ranks_get_each_window_once_and_resume_anywhere(case in cases()) {
        case.check();
    }
}
