//! Positions: in another process, on data that has grown, and where they do not belong.

use std::fs;

use dtype::ErrorKind;
use dtype_dataset::{Batches, Position};

use super::*;

#[test]
fn a_new_process_gets_exactly_the_remaining_batches() {
    type Stop = ((usize, usize), Position, Vec<Vec<i64>>);
    let batches = |folder: &Path, (rank, world), epoch| {
        steps(folder).shuffle(7).epoch(epoch).shard(rank, world).batches(7)
    };
    let handover = in_new_process(|folder| {
        let (data, mut stops) = (folder.join("data"), Vec::<Stop>::new());
        append(&data, 0..200, 40);
        for (shard, epoch) in [(0, 1), (0, 2), (1, 2)].into_iter().flat_map(|shard| [(shard, 0), (shard, 1)])
        {
            let (unbroken, mut run) = (ids(batches(&data, shard, epoch)), batches(&data, shard, epoch));
            for taken in 0..=unbroken.len() {
                stops.push((shard, run.position(), unbroken[taken..].to_vec()));
                run.next();
            }
        }
        fs::write(folder.join("stops"), serde_json::to_vec(&stops).unwrap()).unwrap();
        folder.display().to_string()
    });
    let Some(folder) = handover.as_ref().map(Path::new) else { return };
    let stops: Vec<Stop> = serde_json::from_slice(&fs::read(folder.join("stops")).unwrap()).unwrap();
    assert_eq!(stops.len(), 2 * (30 + 16 + 16));
    for (shard, position, remaining) in stops {
        let resumed = batches(&folder.join("data"), shard, position.epoch()).resume(&position);
        assert_eq!(ids(resumed.unwrap()), remaining);
    }
}

fn stopped<B: Send + 'static>(mut batches: Batches<B>, taken: usize) -> Position {
    batches.by_ref().take(taken).for_each(|batch| drop(batch.unwrap()));
    batches.position()
}

#[test]
fn new_files_stay_out_of_a_resumed_epoch_wherever_they_sort() {
    let folder = tempfile::tempdir().unwrap();
    let add = |name: &str, ids| write_plain(&folder.path().join(format!("{name}.parquet")), ids, 40);
    (0..30).for_each(|file| add(&format!("m{file:02}"), file * 5..file * 5 + 5));
    let batches = || steps(&folder).shuffle(1).batches(10);
    let (unbroken, position) = (ids(batches()), stopped(batches(), 4));
    [("a", 150..160), ("m05b", 160..170), ("z", 170..180)].into_iter().for_each(|(name, ids)| add(name, ids));

    let again = stopped(batches().resume(&position).unwrap(), 3);
    assert_eq!(ids(batches().resume(&position).unwrap()), unbroken[4..]);
    assert_eq!(ids(batches().resume(&again).unwrap()), unbroken[7..]);
    assert_eq!(batches().len(), 18);
}

#[test]
fn a_position_follows_a_dataset_that_is_moved() {
    let folder = tempfile::tempdir().unwrap();
    let [here, there] = ["here", "there"].map(|name| folder.path().join(name));
    append(&here, 0..50, 20);
    let mut rows = steps(&here).shuffle(1).rows();
    rows.nth(9);
    let (position, rest) = (rows.position(), rows.collect::<Result<Vec<_>>>().unwrap());
    fs::rename(&here, &there).unwrap();
    let resumed = steps(&there).shuffle(1).rows().resume(&position).unwrap();
    assert_eq!((rest.len(), resumed.collect::<Result<Vec<_>>>().unwrap()), (40, rest));
}

#[test]
fn a_position_of_other_data_or_settings_is_refused() {
    let [folder, same_rows, _] = in_each_layout(200);
    let reader = steps(&folder).shuffle(1).shard(0, 2);
    let position = stopped(reader.batches(10), 3);
    let fewer_files = folder.path().join("part-00000[0-3]*");
    for (batches, expected) in [
        (reader.shuffle(2).batches(10), "shuffle(2)"),
        (steps(&folder).shard(0, 2).batches(10), "shuffle(1)"),
        (reader.epoch(1).batches(10), "epoch(1)"),
        (reader.shuffle_window(99).batches(10), "shuffle_window(99)"),
        (reader.windows(2).into_iter(), "windows(2)"),
        (reader.filter(Step::FIELDS.id, |id| id != 7).unwrap().batches(10), "other filters"),
        (steps(&same_rows).shuffle(1).shard(0, 2).batches(10), "other data"),
        (steps(fewer_files).shuffle(1).shard(0, 2).batches(10), "other data"),
    ] {
        let error = batches.resume(&position).unwrap_err();
        assert!(error.kind() == ErrorKind::Usage && error.to_string().contains(expected), "{error}");
    }

    let edited = serde_json::to_string(&position).unwrap().replace(r#""batches":3"#, r#""batches":11"#);
    let error = reader.batches(10).resume(&serde_json::from_str(&edited).unwrap()).unwrap_err();
    assert!(error.to_string().contains("the epoch has 10"), "{error}");
}

#[test]
fn a_run_time_schema_gives_the_same_epoch() {
    let [folder, ..] = in_each_layout(200);
    let typed = steps(&folder).filter(Step::FIELDS.id, |id| id != 50).unwrap();
    let typed = typed.split(Step::FIELDS.episode, 0.2, 1).unwrap().0.windows(3).within(Step::FIELDS.episode);
    let typed = || typed.shuffle(2).shard(1, 2).batches(4);

    let dynamic = Dataset::open(&folder).unwrap().read_all().unwrap();
    let dynamic = dynamic.filter("id", |id| id != 50i64.into()).unwrap();
    let dynamic = dynamic.split("episode", 0.2, 1).unwrap().0.windows(3).within("episode");
    let resumed = dynamic.shuffle(2).shard(1, 2).batches(4).resume(&stopped(typed(), 5)).unwrap();
    assert!(resumed.len() > 5);
    assert_eq!(ids(resumed), ids(typed())[5..]);
}
