//! The bytes that a read fetches and the threads that it holds, as Linux counts them for a process.

use std::fs;

use dtype::{DType, Field, Schema, Value};
use dtype_dataset::Writer;

use super::*;

#[derive(Unischema)]
struct Sample {
    id: i64,
    values: Vec<f64>,
}

fn is_alone() -> bool {
    in_new_process(|_| String::new()).is_some()
}

/// What `work` reads, as a share of the dataset.
fn fetched(dataset: &Dataset, work: impl FnOnce()) -> f64 {
    let so_far = || -> f64 {
        let counts = fs::read_to_string("/proc/self/io").unwrap();
        counts.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap()
    };
    let before = so_far();
    work();
    (so_far() - before) / dataset.files().map(|(_, bytes)| bytes as f64).sum::<f64>()
}

fn drain<B>(batches: impl Iterator<Item = Result<B>>) {
    batches.for_each(|batch| drop(batch.unwrap()));
}

fn assert_ranks_fetch_their_share(dataset: &Dataset) {
    let reader = dataset.read_all().unwrap().shard(1, 4);
    for (order, reader) in [("in order", reader.clone()), ("shuffled", reader.shuffle(1))] {
        let share = 4.0 * fetched(dataset, || drain(reader.batches(50)));
        assert!((0.9..1.25).contains(&share), "{order}: {share}");
    }
}

#[test]
fn ranks_resumes_and_filters_fetch_little_more_than_their_rows() {
    if !is_alone() {
        return;
    }
    let sample = |id: i64| Sample { id, values: vec![id as f64; 400 + id as usize * 7 % 200] };
    let folder = dataset_of((0..6000).map(sample));
    let dataset = Dataset::open(&folder).unwrap();
    assert_ranks_fetch_their_share(&dataset);

    let reader = dataset.read::<Sample>().unwrap();
    for (reader, most) in [(reader.clone(), 0.11), (reader.shuffle(1).shuffle_window(20 << 20), 0.4)] {
        let mut batches = reader.batches(60);
        drain(batches.by_ref().take(90));
        let position = batches.position();
        drop(batches);
        let share = fetched(&dataset, || drain(reader.batches(60).resume(&position).unwrap()));
        assert!((0.09..most).contains(&share), "resumed: {share}");
    }

    let few = || reader.filter(Sample::FIELDS.id, |id| id % 1000 < 50).unwrap();
    let share = fetched(&dataset, || drain(few().shuffle(1).batches(60)));
    assert!((0.04..0.09).contains(&share), "filtered: {share}");
}

#[test]
fn a_rank_fetches_its_share_of_many_columns() {
    if !is_alone() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let column = |index| Field::tensor(format!("c{index}"), DType::F64, "[16]".parse().unwrap());
    let schema = Schema::new("Wide", (0..16).map(column).collect::<Vec<_>>()).unwrap();
    let cell = Value::from(Vec::from_iter((0..16).map(f64::from)));
    let row = Value::Struct(vec![cell; 16]);
    Writer::create_with(&folder, &schema).unwrap().write_all(std::iter::repeat_n(&row, 10_000)).unwrap();
    assert_ranks_fetch_their_share(&Dataset::open(&folder).unwrap());
}

#[test]
fn dropping_an_iterator_stops_its_threads() {
    if !is_alone() {
        return;
    }
    let folder = dataset_of((0..2000).map(step));
    let threads = || fs::read_dir("/proc/self/task").unwrap().count();
    let (reader, witness) = (steps(&folder).threads(4), Arc::new(()));
    let (before, held) = (threads(), witness.clone());
    let mut batches = reader.batches(1).par_map(move |_, _| Ok::<_, String>(held.clone()));
    batches.next();
    assert_eq!(threads(), before + 4);
    drop(batches);
    assert_eq!(Arc::strong_count(&witness), 1);
    // The kernel lists a thread for a moment after it was joined.
    let gone = (0..1000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(5));
        threads() == before
    });
    assert!(gone);
}

#[test]
fn small_rows_before_large_ones_bring_no_flood_of_those() {
    if !is_alone() {
        return;
    }
    let sample = |id: i64| Sample { id, values: vec![0.5; if id < 3 { 0 } else { 10_000 }] };
    let samples: Vec<_> = (0..500).map(sample).collect();
    let folder = crate::files::written(&[&samples[..3], &samples[3..]]);
    let dataset = Dataset::open(&folder).unwrap();
    let reader = dataset.read::<Sample>().unwrap().threads(1);
    for share in [
        fetched(&dataset, || drain(reader.rows().take(4))),
        fetched(&dataset, || drain(reader.batches(2).take(2))),
        fetched(&dataset, || drain(reader.windows(4).batches(1).take(1))),
    ] {
        assert!(share < 0.1, "{share}");
    }
    assert_eq!(ids(reader.batches(7)).concat(), Vec::from_iter(0..500));
}
