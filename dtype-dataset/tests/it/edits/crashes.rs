//! A killed change leaves the old dataset or the new.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::Instant;

use dtype::{Batch, Dataset, Edit, Result, Unischema, Value};

use super::{NewStep, recorded};
use crate::files::entries;
use crate::trials::{child, draw, effort, job};

#[derive(Unischema)]
struct Score {
    score: f32,
}

fn change(job: &str, path: &Path) -> Result<()> {
    let edit = Edit::open(path)?;
    match job {
        "evolve" => edit.evolve::<NewStep>(),
        "add" => edit.add_values(Score::SCHEMA, 800, |rows| {
            Batch::<Score>::from_rows(rows.map(|row| Score { score: row as f32 }))
        }),
        "delete" => edit.delete("id in (5, 405, 799)").map(drop),
        "note" => edit.set_note(None, "rig", Some("b")),
        _ => edit.compact(),
    }
}

fn state(path: &Path) -> Result<(Vec<Value<'static>>, usize, dtype::Notes)> {
    let dataset = Dataset::open(path)?;
    assert_eq!(entries(path).len(), dataset.files().len());
    Ok((dataset.read_all()?.rows().collect::<Result<_>>()?, dataset.files().len(), dataset.notes()))
}

#[test]
fn a_killed_change_leaves_the_old_dataset_or_the_new() -> Result<()> {
    if let Some((job, path)) = job() {
        eprintln!("begun");
        return change(&job, &path);
    }
    for job in ["evolve", "add", "delete", "compact", "note"] {
        let (mut unbroken, mut new_ones, kills) = (None, 0, effort(4, 200));
        for trial in 0..=kills {
            let (parent, path) = recorded(8, 100)?;
            let (old, mut process) = (state(&path)?, child("", job, &path).spawn()?);
            assert_eq!(BufReader::new(process.stderr.take().unwrap()).lines().next().unwrap()?, "begun");
            let began = Instant::now();
            let Some((span, new)) = &unbroken else {
                assert!(process.wait()?.success());
                unbroken = Some((began.elapsed(), state(&path)?));
                continue;
            };
            std::thread::sleep(*span * draw(trial, 1100) as u32 / 1000);
            process.kill().and_then(|()| process.wait())?;
            let found = state(&path)?;
            assert!(old != *new && (found == old || found == *new), "{job}, trial {trial}");
            new_ones += u64::from(found == *new);
            // The next change clears away what the killed one left.
            Edit::open(&path)?.delete("id = 0")?;
            assert_eq!(entries(&parent), [path]);
        }
        println!("{job}: {kills} kills left {} old datasets and {new_ones} new ones", kills - new_ones);
    }
    Ok(())
}
