//! What only format version 2 stores, in `tests/v2`. Every release must read it, and resume with the same rows.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use dtype::{Result, Schema, Unischema};
use dtype_dataset::{Batch, Batches, Dataset, PackOptions, Position, TooLong, Writer, mix};
use serde::Deserialize;

use crate::files::copy_of;

#[derive(Unischema, Debug, PartialEq)]
enum Event {
    Idle,
    Moved { by: f32 },
}

#[derive(Unischema, Debug, PartialEq)]
struct Step {
    id: i64,
    #[unischema(alias = "run")]
    episode: u16,
    at: SystemTime,
    #[unischema(finite, range = -1.0..=1.0)]
    action: [f32; 2],
    event: Event,
    gains: BTreeMap<String, f32>,
    tokens: Vec<i64>,
    /// Added when 200 rows were there.
    force: Option<f32>,
}

fn step(id: i64) -> Step {
    Step {
        id,
        episode: id as u16 / 13,
        at: SystemTime::UNIX_EPOCH + Duration::from_nanos(1_000_000_007 * id as u64),
        action: [id as f32 / 512.0, -1.0],
        event: if id % 3 == 0 { Event::Idle } else { Event::Moved { by: id as f32 } },
        gains: (0..id % 3).map(|key| (key.to_string(), 0.5)).collect(),
        tokens: vec![id; 1 + id as usize % 9],
        force: (id >= 200).then_some(2.5),
    }
}

/// A position after three batches, and the numbers in the batches that followed it.
#[derive(Deserialize)]
struct Stored {
    position: Position,
    rest: Vec<Vec<i64>>,
}

type Numbers = Batches<Vec<i64>>;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/v2")
}

fn numbers<T, L>(batch: Batch<T, L>, _seed: u64) -> Result<Vec<i64>> {
    let column = batch.column_named("id").or_else(|_| batch.column_named("tokens"))?;
    Ok(column.of::<i64>()?.values().to_vec())
}

/// With `world` ranks. The positions were taken on 2.
fn epochs(dataset: &Dataset, world: usize) -> Result<Vec<(&'static str, Numbers)>> {
    let all = dataset.read_all()?;
    let (early, late) = (all.query("id < 250")?, all.query("id >= 250")?);
    let readers = [
        ("shuffled", all.clone()),
        ("of fixed size", all.select(["id", "action"])?),
        ("split", dataset.read_all()?.split("episode", 0.3, 1)?.0),
        ("mixed", mix([(&early, 0.6), (&late, 0.4)], Some(200))?),
        ("packed", all.pack("tokens", 16)?),
        ("packed whole", all.pack_with("tokens", 16, &PackOptions::new().whole(TooLong::Refuse))?),
        ("grouped by length", all.group_by_length("tokens")?),
        ("with offsets", all.offsets([("id", -1..2)])?.within("episode")),
        ("balanced", all.balance("episode")?.draws(200)),
    ];
    let epoch = |reader: dtype::Reader<_>| {
        reader.shuffle(7).epoch(1).shuffle_window(16 << 10).shard(1, world).batches(8)
    };
    Ok(readers.into_iter().map(|(name, reader)| (name, epoch(reader).par_map(numbers))).collect())
}

#[test]
fn a_dataset_that_was_changed_has_its_rows_notes_and_keys() -> Result<()> {
    let copy = copy_of(&folder().join("steps"));
    let mut writer = Writer::<Step>::append(&copy)?;
    writer.write(&step(400))?;
    assert!(!writer.commit_once("first")?);
    writer.write_all([step(300)])?;
    let dataset = Dataset::open(&copy)?;
    let kept = (0..=300).map(step).filter(|step| step.episode != 3);
    assert_eq!(dataset.read::<Step>()?.rows().collect::<Result<Vec<_>>>()?, Vec::from_iter(kept));
    assert_eq!(dataset.notes().fields["force"]["unit"], "newton");
    Ok(())
}

#[test]
fn the_schema_file_and_the_row_are_those_of_the_struct() -> Result<()> {
    assert_eq!(&Schema::from_json(&fs::read_to_string(folder().join("schema.json"))?)?, Step::SCHEMA);
    assert_eq!(dtype::decode::<Step>(&fs::read(folder().join("row.npz"))?)?, step(202));
    Ok(())
}

#[test]
fn positions_resume_with_the_same_rows_on_as_many_ranks_and_on_more() -> Result<()> {
    let stored: BTreeMap<String, Stored> =
        serde_json::from_slice(&fs::read(folder().join("positions.json"))?).unwrap();
    for world in [2, 3] {
        for (name, batches) in epochs(&Dataset::open(folder().join("steps"))?, world)? {
            let Stored { position, rest } = &stored[&format!("{name}, {world} ranks")];
            assert_eq!(
                &batches.resume(position)?.collect::<Result<Vec<_>>>()?,
                rest,
                "{name}, {world} ranks"
            );
        }
    }
    Ok(())
}
