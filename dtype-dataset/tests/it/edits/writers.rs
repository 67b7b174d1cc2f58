//! Writers beside a rewrite, and after it.

use std::sync::atomic::{AtomicBool, Ordering};

use dtype::{Batch, Dataset, Dynamic, Edit, ErrorKind, Mode, Result, Unischema, WriteOptions, Writer};

use super::{NewStep, Step, append, new_step, recorded, step};
use crate::files::{entries, read, refused};
use crate::trials::effort;

#[test]
fn a_recorder_loses_nothing_beside_compactions_and_an_evolution() -> Result<()> {
    let ((_parent, path), is_done) = (recorded(40, 1)?, AtomicBool::new(false));
    let end = std::thread::scope(|scope| {
        let recorder = scope.spawn(|| -> Result<i64> {
            let (mut writer, mut id) =
                (WriteOptions::new().durable(false).open::<Step>(&path, Mode::Append)?, 40);
            while !is_done.load(Ordering::Relaxed) {
                writer.write(&step(id)).and_then(|()| writer.commit())?;
                id += 1;
            }
            Ok(id)
        });
        let rounds = (0..effort(6, 200)).try_for_each(|round| {
            let edit = Edit::open(&path)?.durable(false);
            if round == 3 { edit.evolve::<NewStep>() } else { edit.compact() }
        });
        is_done.store(true, Ordering::Relaxed);
        rounds.and(recorder.join().unwrap())
    })?;
    assert_eq!(read::<NewStep>(&path)?, Vec::from_iter((0..end).map(new_step)));
    Ok(())
}

#[test]
fn rows_that_were_written_before_an_evolution_are_committed_after_it() -> Result<()> {
    let (parent, path) = recorded(1, 2)?;
    let [mut writer, mut unfit] =
        [(); 2].map(|()| WriteOptions::new().row_group_bytes(64).open::<Step>(&path, Mode::Append).unwrap());
    (2..30).try_for_each(|id| writer.write(&step(id)))?;
    unfit.write(&step(-1))?;
    Edit::open(&path)?.evolve::<NewStep>()?;
    writer.commit()?;
    assert!(writer.write(&step(-1)).is_err());
    writer.write_all([step(30)])?;
    assert_eq!(read::<NewStep>(&path)?, Vec::from_iter((0..31).map(new_step)));
    assert_eq!(Dataset::open(&path)?.select(["id"])?.fields().len(), 1);

    let error = unfit.finish().unwrap_err();
    let kept = entries(&parent).pop().unwrap();
    assert!(error.to_string().contains(kept.file_name().unwrap().to_str().unwrap()), "{error}");
    assert_eq!(read::<Step>(kept)?, [step(-1)]);
    Ok(())
}

#[test]
fn an_append_with_a_newer_struct_evolves_only_on_request() -> Result<()> {
    let (_parent, path) = recorded(2, 1)?;
    refused(Writer::<NewStep>::append(&path), ErrorKind::Schema, "option `evolve`");
    WriteOptions::new().evolve(true).open::<NewStep>(&path, Mode::Append)?.write_all([new_step(2)])?;
    WriteOptions::new().evolve(true).open::<Step>(&path, Mode::Append)?.write_all([step(3)])?;
    assert_eq!(read::<NewStep>(&path)?, Vec::from_iter((0..4).map(new_step)));
    assert_eq!(read::<Step>(&path)?, Vec::from_iter((0..4).map(step)));
    Ok(())
}

#[test]
fn commits_during_a_change_are_kept_and_a_second_change_is_refused() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Double {
        double: i64,
    }
    let (_parent, path) = recorded(2, 2)?;
    let (delete, late) = (Edit::open(&path)?, Edit::open(&path)?);
    append(&path, 4..6)?;
    assert_eq!(delete.delete("id in (0, 4)")?, 1);
    refused(late.compact(), ErrorKind::Io, "changed");

    let mut more = Some(6..8);
    let double = |batch: Batch<Dynamic>| {
        more.take().map(|ids| append(&path, ids)).transpose()?;
        let id = |row| Step::SCHEMA.get(&batch.value(row).unwrap(), "id").unwrap().get::<i64>().unwrap();
        Batch::<Double>::from_rows((0..batch.len()).map(|row| Double { double: 2 * id(row) }))
    };
    Edit::open(&path)?.add_columns(Step::SCHEMA, Double::SCHEMA, double)?;
    assert_eq!(read::<Double>(&path)?, Vec::from_iter((1..8).map(|id| Double { double: 2 * id })));
    Ok(())
}

#[test]
fn an_append_reads_few_footers_but_sees_a_gap_anywhere() -> Result<()> {
    let (_parent, path) = recorded(80, 1)?;
    let files = entries(&path);
    std::fs::write(&files[20], "no footer")?;
    append(&path, 80..81)?;
    std::fs::remove_file(&files[20])?;
    refused(append(&path, 81..82), ErrorKind::Missing, "is missing");
    Ok(())
}
