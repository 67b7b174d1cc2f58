//! Shuffles and shards of known datasets.

use std::collections::HashSet;
use std::fs;

use dtype::ErrorKind;

use super::*;

#[test]
fn a_seed_and_an_epoch_give_one_order() {
    let [folder, ..] = in_each_layout(200);
    let copy = tempfile::tempdir().unwrap();
    for (path, _) in sorted(Dataset::open(&folder).unwrap().files().collect()).iter().rev() {
        fs::copy(path, copy.path().join(Path::new(path).file_name().unwrap())).unwrap();
    }
    let mut orders = HashSet::from([Vec::from_iter(0..200)]);
    for (seed, epoch) in [0, 7].into_iter().flat_map(|seed| (0..3).map(move |epoch| (seed, epoch))) {
        let order =
            |folder, threads| ids(steps(folder).shuffle(seed).epoch(epoch).threads(threads).batches(16));
        let first = order(&folder, 1);
        assert_eq!([order(&folder, 8), order(&copy, 8)], [first.clone(), first.clone()]);
        assert_eq!(sorted(first.concat()), Vec::from_iter(0..200));
        assert!(orders.insert(first.concat()), "seed {seed}, epoch {epoch}");
    }
}

/// Users' checkpoints depend on these numbers. They must never change.
#[test]
fn the_shuffled_order_is_pinned() {
    let [ours, plain] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    [0..700, 700..2000].into_iter().for_each(|ids| append(ours.path(), ids, 10_000));
    write_plain(&plain.path().join("a.parquet"), 0..2000, 300);
    let (ours, plain) = (steps(&ours).shuffle(7), steps(&plain).shuffle(7));
    let digest = |order: &[i64]| order.iter().fold(0, |hash, id| (hash * 31 + id) % 1_000_000_007);
    let orders = [
        ids(ours.batches(50)),
        ids(ours.epoch(1).shard(1, 3).batches(50)),
        ids(ours.shuffle_window(8192).batches(50)),
        ids(ours.shuffle_window(8192).shard(1, 3).batches(50)),
        ids(ours.shuffle_window(8192).windows(2).stride(3).batches(50)),
        ids(plain.shuffle_window(8192).batches(50)),
    ];
    let found = orders.map(|order| (*order[0].first_chunk().unwrap(), digest(&order.concat())));
    let expected = [
        ([1301, 182, 806, 220], 916954421),
        ([1355, 180, 39, 1205], 682643807),
        ([688, 1166, 783, 241], 426769148),
        ([1256, 681, 116, 1732], 294578634),
        ([915, 916, 1353, 1354], 748996710),
        ([986, 1044, 997, 931], 612515725),
    ];
    assert_eq!(found, expected);
}

/// The same, where blocks are as large as the default window makes them.
#[test]
fn the_order_of_large_blocks_is_pinned() {
    #[derive(Unischema)]
    struct Large {
        id: i64,
        values: Vec<f64>,
    }
    let folder = tempfile::tempdir().unwrap();
    let writer = options().row_group_bytes(1 << 30).open::<Large>(&folder, Mode::Create).unwrap();
    writer.write_all((0..400).map(|id| Large { id, values: vec![0.5; 5000] })).unwrap();
    let reader = Dataset::open(&folder).unwrap().read::<Large>().unwrap().shuffle(7).shard(1, 2);
    assert_eq!(ids(reader.batches(8).take(1)), [[274, 155, 28, 392, 109, 393, 214, 188]]);
}

#[test]
fn ranks_get_as_many_batches_however_the_row_groups_fall() {
    for rows in [200, 201] {
        for folder in in_each_layout(rows) {
            for reader in [steps(&folder), steps(&folder).shuffle(1)] {
                let ranks = [0, 1].map(|rank| ids(reader.shard(rank, 2).batches(10)));
                assert_eq!(ranks.each_ref().map(Vec::len), [if rows == 200 { 10 } else { 11 }; 2]);
                assert_eq!(ranks.each_ref().map(|rank| rank.concat().len()), [rows as usize - 100, 100]);
                assert_eq!(sorted(ranks.concat().concat()), Vec::from_iter(0..rows));
            }
        }
    }
}

#[test]
fn one_row_group_is_shared_among_ranks() {
    for folder in in_each_layout(8) {
        let ranks = [0, 1, 2, 3].map(|rank| ids(steps(&folder).shard(rank, 4).batches(2)));
        assert_eq!(ranks, [[[0, 1]], [[2, 3]], [[4, 5]], [[6, 7]]]);
    }
}

#[test]
fn epochs_do_not_blend() {
    let folder = dataset_of((0..8).map(step));
    let reader = steps(&folder).shuffle(3);
    let seen: Vec<_> =
        (0..3).flat_map(|epoch| reader.epoch(epoch).rows()).map(|row| row.unwrap().id).collect();
    assert_eq!(
        Vec::from_iter(seen.chunks(8).map(|epoch| sorted(epoch.to_vec()))),
        [[0, 1, 2, 3, 4, 5, 6, 7]; 3]
    );
}

#[test]
fn lengths_come_from_the_footers() {
    for folder in in_each_layout(200) {
        let reader = steps(&folder);
        assert_eq!(Vec::from_iter(ids(reader.batches(64)).iter().map(Vec::len)), [64, 64, 64, 8]);
        drop(folder);
        assert_eq!((reader.len(), reader.batches(64).len()), (200, 4));
    }
}

#[test]
fn settings_that_make_no_sense_are_reported_once() {
    let folder = dataset_of((0..5).map(step));
    let reader = steps(&folder);
    for (mut batches, expected) in [
        (reader.batches(0), "0 rows"),
        (reader.shard(2, 2).batches(1), "no rank 2"),
        (reader.shard(0, 0).batches(1), "no rank 0"),
        (reader.threads(0).batches(1), "one thread"),
        (reader.shuffle(1).shuffle_window(0).batches(1), "0 bytes"),
        (reader.windows(0).into_iter(), "0 rows"),
        (reader.windows(2).stride(0).into_iter(), "stride"),
        (reader.windows(2).within("absent").into_iter(), "absent"),
        (reader.shard(0, 2).batches(1), "same number of batches"),
        (reader.shard(0, 6).batches(4), "same number of batches"),
    ] {
        let error = batches.next().unwrap().unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
        assert!(matches!(error.kind(), ErrorKind::Usage | ErrorKind::Missing));
        assert!(batches.next().is_none());
    }
}

#[test]
fn the_largest_settings_work() {
    const MOST: usize = usize::MAX;
    let folder = dataset_of((0..5).map(step));
    for reader in [steps(&folder), steps(&folder).shuffle(u64::MAX).epoch(u64::MAX).shuffle_window(MOST)] {
        assert_eq!(sorted(ids(reader.batches(MOST)).concat()), [0, 1, 2, 3, 4]);
        assert_eq!(ids(reader.threads(MOST).batches(1)).len(), 5);
        assert_eq!(ids(reader.windows(2).stride(MOST)), [[0, 1]]);
        assert_eq!(reader.windows(MOST).into_iter().count(), 0);
        assert_eq!(reader.shard(MOST - 1, MOST).rows().count(), 0);
    }
}

/// The distinct classes in a batch of 64, over what a true permutation gives, for each of some ranks.
fn mixing(rows: i64, row_bytes: usize, worlds: &[usize]) -> Vec<f64> {
    #[derive(Unischema)]
    struct Sample {
        id: i64,
        values: Vec<f64>,
    }
    let folder = dataset_of((0..rows).map(|id| Sample { id, values: vec![0.5; row_bytes / 8 - 3] }));
    let reader = Dataset::open(&folder).unwrap().read::<Sample>().unwrap();
    let reader = reader.shuffle(5).shuffle_window(rows as usize * row_bytes / 8).drop_remainder();
    let absent: f64 = (0..64).map(|taken| 1.0 - (rows / 100) as f64 / (rows - taken) as f64).product();
    let of_world = |world: &usize| {
        let batches = ids(reader.shard(world - 1, *world).batches(64).take(60));
        let classes =
            |batch: &Vec<i64>| HashSet::<i64>::from_iter(batch.iter().map(|id| id * 100 / rows)).len();
        batches.iter().map(classes).sum::<usize>() as f64 / batches.len() as f64 / (100.0 * (1.0 - absent))
    };
    worlds.iter().map(of_world).collect()
}

#[test]
fn sorted_classes_are_well_mixed_by_an_eighth_of_their_size() {
    for (rows, row_bytes) in [(20_000, 64), (3000, 1024), (500, 8192)] {
        let ratios = mixing(rows, row_bytes, &[1, 2, 3, 7]);
        assert!(ratios.iter().all(|ratio| *ratio >= 0.85), "{rows} rows: {ratios:?}");
    }
    assert!(mixing(20_000, 64, &[8, 32]).iter().all(|ratio| *ratio >= 0.85));
}
