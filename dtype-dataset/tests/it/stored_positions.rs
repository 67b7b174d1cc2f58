//! The positions in `tests/v1`, which must resume with the same rows in every release.

use std::fs;
use std::path::{Path, PathBuf};

use dtype::ndarray::Array2;
use dtype::{ErrorKind, Result, Unischema};
use dtype_dataset::{Batch, Batches, Dataset, Position, Reader, Writer};
use serde::Deserialize;

use crate::files::refused;

#[derive(Unischema, Debug, PartialEq)]
struct Step {
    id: i64,
    episode: u16,
    gain: f64,
    note: Option<String>,
    tokens: Vec<i32>,
    #[unischema(codec = png)]
    mask: Option<Array2<u8>>,
}

#[derive(Unischema)]
struct Note {
    id: i64,
    note: Option<String>,
}

#[derive(Unischema)]
struct Mask {
    id: i64,
    #[unischema(codec = png)]
    mask: Option<Array2<u8>>,
}

fn step(id: i64) -> Step {
    Step {
        id,
        episode: id as u16 / 13,
        gain: (id / 7) as f64,
        note: (id % 5 > 0).then(|| "é".repeat(id as usize % 23)),
        tokens: (0..id as i32 % 9).collect(),
        mask: (id % 4 == 0).then(|| Array2::from_elem((2, 3), id as u8)),
    }
}

/// A position after three batches, and the ids of the batches that followed it.
#[derive(Deserialize)]
struct Stored {
    position: Position,
    rest: Vec<Vec<i64>>,
}

type Ids = Batches<Vec<i64>>;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/v1")
}

fn stored(name: &str) -> Stored {
    let text = fs::read_to_string(folder().join("positions.json")).unwrap();
    serde_json::from_value(serde_json::from_str::<serde_json::Value>(&text).unwrap()[name].take()).unwrap()
}

fn ids<T, L>(batch: Batch<T, L>, _seed: u64) -> Result<Vec<i64>> {
    Ok(batch.column_named("id")?.of::<i64>()?.values().to_vec())
}

fn epochs(dataset: &Dataset) -> Result<Vec<(&'static str, Ids)>> {
    let steps: Reader<Step> = dataset.read()?;
    let (training, _) = steps.split(Step::FIELDS.episode, 0.3, 1)?;
    let even = steps.filter(Step::FIELDS.id, |id| id % 2 == 0)?;
    let clips = steps.windows(3).stride(2).within(Step::FIELDS.episode);
    Ok(vec![
        ("in order", steps.shard(1, 2).batches(16).par_map(ids)),
        ("shuffled", steps.shuffle(7).epoch(2).batches(16).par_map(ids)),
        ("small window", steps.shuffle(7).shuffle_window(4096).shard(2, 3).batches(8).par_map(ids)),
        ("texts", dataset.read::<Note>()?.shuffle(3).shuffle_window(2048).batches(16).par_map(ids)),
        ("images", dataset.read::<Mask>()?.shuffle(3).shuffle_window(2048).batches(16).par_map(ids)),
        ("filtered", even.shuffle(5).shuffle_window(4096).drop_remainder().batches(16).par_map(ids)),
        ("split", training.shuffle(5).batches(16).par_map(ids)),
        ("windows", clips.shuffle(9).shuffle_window(4096).shard(0, 2).batches(4).par_map(ids)),
    ])
}

fn split_by_floats(dataset: &Dataset) -> Result<Ids> {
    Ok(dataset.read::<Step>()?.split(Step::FIELDS.gain, 0.5, 1)?.1.batches(16).par_map(ids))
}

#[test]
fn positions_of_version_1_resume_with_the_same_rows_also_after_an_append() -> Result<()> {
    let copy = crate::files::copy_of(&folder().join("steps"));
    for appended in [0..0, 300..340] {
        Writer::<Step>::append(&copy)?.write_all(appended.clone().map(step))?;
        let dataset = Dataset::open(&copy)?;
        let rows = dataset.read::<Step>()?.rows().collect::<Result<Vec<_>>>()?;
        assert_eq!(rows, Vec::from_iter((0..300).chain(appended).map(step)));
        for (name, batches) in epochs(&dataset)? {
            let Stored { position, rest } = stored(name);
            assert_eq!(batches.resume(&position)?.collect::<Result<Vec<_>>>()?, rest, "{name}");
        }
    }
    Ok(())
}

#[test]
fn a_position_over_keys_that_have_changed_sides_is_refused() -> Result<()> {
    let batches = split_by_floats(&Dataset::open(folder().join("steps"))?)?;
    refused(batches.resume(&stored("split by floats").position), ErrorKind::Usage, "other filters, splits");
    Ok(())
}

#[test]
fn a_position_has_a_version_and_its_settings_as_data() -> Result<()> {
    let batches = Dataset::open(folder().join("steps"))?.read::<Step>()?.shuffle(u64::MAX).batches(16);
    let mut json = serde_json::to_value(batches.position()).unwrap();
    assert_eq!((&json["version"], &json["settings"]["batch_size"]), (&"2".into(), &16.into()));
    assert_eq!(json["settings"]["seed"], u64::MAX.to_string());
    assert_eq!(serde_json::from_value::<Position>(json.clone()).unwrap(), batches.position());
    (json["version"], json["settings"]) = ("3".into(), 7.into());
    assert!(serde_json::from_value::<Position>(json).unwrap_err().to_string().contains("upgrade dtype"));
    Ok(())
}

#[test]
fn both_versions_read_from_a_format_without_field_names() {
    let old =
        ("epoch(0).shard(1, 2).batches(16)", 0u64, 3u64, 3usize, "7a84a841f7e6c53e", "1938864f23ff9fee");
    let position = stored("in order").position;
    for bytes in [postcard::to_allocvec(&(old, "after")), postcard::to_allocvec(&(&position, "after"))] {
        assert_eq!(
            postcard::from_bytes::<(Position, &str)>(&bytes.unwrap()).unwrap(),
            (position.clone(), "after")
        );
    }
}
