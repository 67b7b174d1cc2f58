//! `par_map`, and how an epoch ends when something goes wrong.

use std::collections::HashSet;
use std::error::Error as _;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::{fs, io};

use dtype::{Error, ErrorKind};
use dtype_dataset::Batches;

use super::*;

#[test]
fn the_function_runs_on_several_threads_and_order_is_kept() {
    let folder = dataset_of((0..200).map(step));
    for reader in [steps(&folder), steps(&folder).shuffle(1)] {
        let expected = ids(reader.batches(10));
        // The first batch cannot end before the third has begun.
        let (meeting, guests) = (Barrier::new(2), [expected[0].clone(), expected[2].clone()]);
        let mapped = reader.threads(3).batches(10).par_map(move |batch, _| {
            if guests.contains(&batch_ids(&batch)) {
                meeting.wait();
            }
            Ok::<_, Error>(batch)
        });
        assert_eq!(ids(mapped), expected);
    }
}

#[test]
fn each_batch_has_its_own_seed_which_a_resume_keeps() {
    let folder = dataset_of((0..200).map(step));
    let seeds = |reader: &Reader<Step>| reader.batches(10).par_map(|_, seed| Ok::<_, Error>(seed));
    let all = |seeds: Batches<u64>| seeds.map(Result::unwrap).collect::<Vec<_>>();
    let reader = steps(&folder).shuffle(0).shard(0, 2);
    let others = [
        reader.epoch(1),
        reader.shuffle(1),
        steps(&folder).shuffle(0).shard(1, 2),
        steps(&folder).shard(0, 2),
    ];
    let distinct: HashSet<_> = others.iter().chain([&reader]).flat_map(|reader| all(seeds(reader))).collect();
    assert_eq!(distinct.len(), 50);

    let (unbroken, mut run) = (all(seeds(&reader)), seeds(&reader.threads(1)));
    assert_eq!(run.next().unwrap().unwrap(), 0x11512d23d3c61c30);
    assert_eq!(all(seeds(&reader).resume(&run.position()).unwrap()), unbroken[1..]);
}

fn failing_at_the_fourth<E>(folder: &TempDir, fail: fn() -> E) -> Batches<()>
where
    E: Into<Box<dyn std::error::Error + Send + Sync>> + 'static,
{
    let batches = steps(folder).batches(10);
    let mut batches =
        batches.par_map(move |batch, _| if batch_ids(&batch)[0] < 30 { Ok(()) } else { Err(fail()) });
    assert_eq!(batches.by_ref().take(3).flatten().count(), 3);
    batches
}

#[test]
fn an_error_arrives_at_its_batch_and_ends_the_epoch() {
    let folder = dataset_of((0..200).map(step));
    let mut batches = failing_at_the_fourth(&folder, || io::Error::other("no luck"));
    let error = batches.next().unwrap().unwrap_err();
    assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Callback, "batch 3: no luck"));
    assert!(error.source().unwrap().is::<io::Error>());
    assert_eq!((batches.len(), batches.next().is_none(), batches.position().batches()), (0, true, 3));

    let mut batches = failing_at_the_fourth(&folder, || Error::new(ErrorKind::Shape, "ours"));
    assert_eq!(batches.next().unwrap().unwrap_err().kind(), ErrorKind::Shape);
}

#[test]
fn a_panic_arrives_at_its_batch_and_ends_the_epoch() {
    let folder = dataset_of((0..200).map(step));
    let mut batches = failing_at_the_fourth::<Error>(&folder, || panic!("no luck"));
    let payload = catch_unwind(AssertUnwindSafe(|| batches.next())).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"no luck"));
    assert_eq!((batches.next().is_none(), batches.position().batches()), (true, 3));
}

#[test]
fn a_failed_read_ends_the_epoch_at_a_position_to_resume_from() {
    let [folder, ..] = in_each_layout(200);
    let (file, _) = Dataset::open(&folder).unwrap().files().nth(3).unwrap();
    let aside = folder.path().join(".aside");
    for reader in [steps(&folder), steps(&folder).shuffle(1).shuffle_window(256)] {
        fs::rename(&file, &aside).unwrap();
        let mut batches = reader.batches(2);
        let mut before: Vec<_> = batches.by_ref().collect();
        assert_eq!(before.pop().unwrap().unwrap_err().file(), Some(&*file));
        fs::rename(&aside, &file).unwrap();
        let rest = reader.batches(2).resume(&batches.position()).unwrap();
        assert_eq!([ids(before), ids(rest)].concat(), ids(reader.batches(2)));
    }
}

#[test]
fn each_map_of_a_chain_gets_its_own_seed() {
    let folder = dataset_of((0..4).map(step));
    let seeds = steps(&folder)
        .batches(2)
        .par_map(|_, seed| Result::<_>::Ok(seed))
        .par_map(|first, second| Result::<_>::Ok([first, second]));
    assert_eq!(std::collections::HashSet::<u64>::from_iter(seeds.flat_map(Result::unwrap)).len(), 4);
}

#[test]
fn an_interrupted_wait_loses_no_batch() {
    let folder = dataset_of((0..40).map(step));
    let was_asked = std::sync::Arc::new(std::sync::OnceLock::new());
    let (batches, asked) =
        (Dataset::open(&folder).unwrap().read::<Step>().unwrap().batches(10), was_asked.clone());
    let mut firsts = batches.par_map(move |batch, _| {
        let first = batch.column(Step::FIELDS.id).values()[0];
        if first == 20 {
            asked.wait();
        }
        Ok::<_, dtype::Error>(first)
    });
    let should_stop = move || *was_asked.get_or_init(|| true);
    let mut seen = Vec::new();
    let error =
        dtype::interruptible(should_stop, || firsts.by_ref().try_for_each(|id| id.map(|id| seen.push(id))));
    assert_eq!(error.unwrap_err().kind(), dtype::ErrorKind::Interrupted);
    seen.extend(firsts.map(Result::unwrap));
    assert_eq!(seen, [0, 10, 20, 30]);
}
