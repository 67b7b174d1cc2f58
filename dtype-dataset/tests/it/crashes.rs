//! Whatever happens to a writer, a reader gets the old dataset or the new one.

use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use dtype::{ErrorKind, Result, Unischema};
use dtype_dataset::{Dataset, Mode, WriteOptions, Writer};
use tempfile::TempDir;

use crate::files::{entries, read};
use crate::trials::{child, draw, effort, job};

#[derive(Unischema, Debug, PartialEq)]
struct Step {
    id: i64,
    state: [f32; 6],
}

fn steps(ids: Range<i64>) -> Vec<Step> {
    ids.map(|id| Step { id, state: [id as f32; 6] }).collect()
}

const ADDED: Range<i64> = 100..1500;
/// Each job, with the ids before and after it.
const JOBS: [(&str, Range<i64>, Range<i64>); 3] =
    [("create", 0..0, ADDED), ("append", 0..100, 0..ADDED.end), ("replace", 0..100, ADDED)];

fn write(job: &str, path: &Path, announce: impl Fn()) -> Result<()> {
    let mode = match job {
        "create" => Mode::Create,
        "append" => Mode::Append,
        _ => Mode::Replace,
    };
    let rows = steps(ADDED);
    announce();
    let mut writer = WriteOptions::new().row_group_bytes(1 << 13).open::<Step>(path, mode)?;
    rows.iter().try_for_each(|step| writer.write(step))?;
    announce();
    writer.finish()
}

fn do_job() {
    let Some((job, path)) = job() else { return };
    let result = write(&job, &path, || eprintln!("next stage"));
    std::process::exit(result.inspect_err(|error| eprintln!("{error}")).is_err().into())
}

fn prepare(old: Range<i64>) -> Result<(TempDir, PathBuf)> {
    let parent = tempfile::tempdir()?;
    let path = parent.path().join("set");
    if !old.is_empty() {
        Writer::<Step>::create(&path)?.write_all(steps(old))?;
    }
    Ok((parent, path))
}

/// The rows at `path`. Also checks that the next write works and leaves nothing else behind.
fn survivors(job: &str, path: &Path) -> Result<Vec<Step>> {
    let rows = if path.exists() && !entries(path).is_empty() { read::<Step>(path)? } else { Vec::new() };
    let next = if job == "create" && !rows.is_empty() { "append" } else { job };
    write(next, path, || ())?;
    let dataset = Dataset::open(path)?;
    assert_eq!(dataset.len(), ADDED.count() + if next == "append" { rows.len() } else { 0 });
    assert_eq!(entries(path).len(), dataset.files().len());
    assert_eq!(entries(path.parent().unwrap()), [path]);
    Ok(rows)
}

#[test]
fn a_killed_writer_leaves_the_old_dataset_or_the_new() -> Result<()> {
    do_job();
    for (job, old, new) in JOBS {
        // How long a writer lives from its start, and from the start of its commit.
        let (mut spans, mut committed) = ([None::<Duration>; 2], 0);
        let kills = effort(10, 200);
        for trial in 0..kills + 2 {
            let (_parent, path) = prepare(old.clone())?;
            let (mut writer, stage) = (child("", job, &path).spawn()?, trial as usize % 2);
            let mut said = BufReader::new(writer.stderr.take().unwrap()).lines();
            assert_eq!(said.nth(stage).unwrap()?, "next stage");
            let began = Instant::now();
            if let Some(span) = spans[stage] {
                std::thread::sleep(span * draw(trial, 1000) as u32 / 1000);
                writer.kill()?;
            }
            let finished = writer.wait()?.success();
            assert!(finished || spans[stage].is_some());
            if finished {
                spans[stage] = Some(spans[stage].unwrap_or(Duration::MAX).min(began.elapsed()));
            }
            let rows = survivors(job, &path)?;
            let is_new = rows == steps(new.clone());
            assert!(is_new || !finished && rows == steps(old.clone()), "{job}, trial {trial}");
            committed += u64::from(is_new && trial >= 2);
        }
        println!("{job}: {kills} kills left {} old datasets and {committed} new ones", kills - committed);
    }
    Ok(())
}

#[test]
fn a_writer_without_room_fails_and_leaves_the_old_dataset() -> Result<()> {
    do_job();
    let (_parent, whole) = prepare(0..0)?;
    write("create", &whole, || ())?;
    let blocks = Dataset::open(&whole)?.files().map(|(_, size)| size / 512).sum();
    for (job, old, _) in JOBS {
        // The last leaves out only the end of the footer.
        for room in (0..effort(2, 50)).map(|trial| draw(trial, blocks)).chain([0, blocks - 1]) {
            let (parent, path) = prepare(old.clone())?;
            // In POSIX mode, bash too counts blocks of 512 bytes.
            let output = child(&format!("trap '' XFSZ; ulimit -f {room}"), job, &path).output()?;
            let said = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.code() == Some(1) && said.contains(path.to_str().unwrap()), "{said}");
            assert_eq!(entries(&parent).len(), usize::from(!old.is_empty()));
            assert_eq!(survivors(job, &path)?, steps(old.clone()), "{job} in {room} blocks");
        }
    }
    Ok(())
}

#[test]
fn a_reader_beside_a_writer_gets_one_version_or_an_error() -> Result<()> {
    let (_parent, path) = prepare(0..50)?;
    // Each replace starts a new thousand, and three appends follow it.
    let commit = |count: i64| {
        let first = count / 4 * 1000 + count % 4 * 50;
        let mode = if count % 4 == 0 { Mode::Replace } else { Mode::Append };
        WriteOptions::new().durable(false).open::<Step>(&path, mode)?.write_all(steps(first..first + 50))
    };
    let (mut versions, mut errors) = (0, 0);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (1..effort(100, 2000) as i64).try_for_each(commit));
        loop {
            let is_last = writer.is_finished();
            match read::<Step>(&path) {
                Ok(rows) => {
                    let (first, len) = (rows[0].id, rows.len() as i64);
                    assert!(first % 1000 == 0 && len % 50 == 0 && rows == steps(first..first + len));
                    versions += 1;
                }
                Err(error) => {
                    assert!(!is_last && error.kind() == ErrorKind::Io && error.file().is_some(), "{error:?}");
                    errors += 1;
                }
            }
            if is_last {
                return writer.join().unwrap();
            }
        }
    })?;
    println!("{versions} reads gave one version, and {errors} an error");
    Ok(())
}
