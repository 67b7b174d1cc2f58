//! The writer's modes and refusals, and commits that are whole or absent.

use std::fs;
use std::ops::Range;

use arrow_array::Int64Array;
use dtype::ndarray::{Array2, ArrayView2, array};
use dtype::{DType, ErrorKind, Field, Result, Schema, Unischema, Value};
use dtype_dataset::{Batch, Compression, Dataset, Mode, WriteOptions, Writer};

use crate::files::{entries, foreign, read, refused, shared, written};
use crate::trials::{child, job};

#[derive(Unischema, Debug, PartialEq)]
struct Step {
    id: i64,
    #[unischema(shape = [6])]
    state: Vec<f32>,
}

fn steps(ids: Range<i64>) -> Vec<Step> {
    ids.map(|id| Step { id, state: vec![id as f32; 6] }).collect()
}

#[test]
fn append_adds_a_file_and_create_refuses_data() -> Result<()> {
    let folder = written(&[&steps(0..100)]);
    let first = entries(&folder).remove(0);
    let bytes = fs::read(&first)?;
    refused(Writer::<Step>::create(&folder), ErrorKind::Exists, "append to it, replace it");
    refused(Writer::<Step>::create(&first), ErrorKind::Exists, "this is a file");

    let snapshot = Dataset::open(&folder)?;
    Writer::<Step>::append(&folder)?.write_all(steps(100..200))?;
    Writer::<Step>::append(&folder)?.finish()?;
    assert_eq!(read::<Step>(&folder)?, steps(0..200));
    assert_eq!((snapshot.read::<Step>()?.rows().count(), entries(&folder).len()), (100, 2));
    assert_eq!(fs::read(&first)?, bytes);
    Ok(())
}

#[test]
fn of_two_writers_that_create_only_the_first_commits() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (first, second) = (Writer::<Step>::create(&folder)?, Writer::<Step>::create(&folder)?);
    first.write_all(steps(0..2))?;
    refused(second.write_all(steps(2..4)), ErrorKind::Exists, "already holds");
    assert_eq!(read::<Step>(&folder)?, steps(0..2));
    Ok(())
}

#[test]
fn replace_swaps_at_the_first_commit_and_spares_other_files() -> Result<()> {
    let parent = tempfile::tempdir()?;
    let path = parent.path().join("set");
    Writer::<Step>::replace(&path)?.write_all(steps(0..3))?;
    let mut writer = Writer::<Step>::replace(&path)?;
    writer.write(&steps(5..6)[0])?;
    assert_eq!(read::<Step>(&path)?, steps(0..3));
    writer.commit()?;
    writer.write_all(steps(6..8))?;
    assert_eq!(read::<Step>(&path)?, steps(5..8));
    assert_eq!(entries(&parent), [&*path]);

    fs::write(path.join("notes.txt"), "mine")?;
    refused(Writer::<Step>::replace(&path), ErrorKind::Exists, "notes.txt");
    Ok(())
}

#[test]
fn an_empty_dataset_keeps_its_schema() -> Result<()> {
    let folder = written::<Step>(&[&[]]);
    let dataset = Dataset::open(&folder)?;
    assert_eq!((dataset.len(), dataset.schema()), (0, Step::SCHEMA));
    assert_eq!(dataset.read::<Step>()?.batches(4).count(), 0);
    assert_eq!(dataset.read::<Step>()?.column(Step::FIELDS.state)?.stacked()?.dim(), (0, 6));
    Ok(())
}

#[test]
fn a_refused_row_leaves_the_writer_usable() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut writer = Writer::create_with(&folder, Step::SCHEMA)?;
    writer.write(&steps(0..1)[0].to_row())?;
    let short = Step { id: 9, state: vec![0.0; 5] };
    refused(
        writer.write(&short.to_row()),
        ErrorKind::Shape,
        "row 1, `state`: expected float32[6], found float32[5]",
    );
    refused(writer.write(&Value::Null), ErrorKind::DType, "row 2");
    writer.write_all([steps(1..2)[0].to_row()])?;
    assert_eq!(read::<Step>(&folder)?, steps(0..2));
    Ok(())
}

#[test]
fn rows_that_are_not_committed_are_never_seen() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut writer = WriteOptions::new().row_group_bytes(1).open::<Step>(&folder, Mode::Create)?;
    writer.write_batch(&Batch::from_rows(steps(0..10))?)?;
    writer.commit()?;
    steps(10..15).iter().try_for_each(|step| writer.write(step))?;
    assert_eq!(entries(&folder).len(), 1);
    writer.abort();

    let rows = steps(10..15).into_iter().chain([Step { id: 15, state: vec![] }]);
    refused(Writer::<Step>::append(&folder)?.write_all(rows), ErrorKind::Shape, "row 5");
    assert_eq!((read::<Step>(&folder)?, entries(&folder).len()), (steps(0..10), 1));

    Writer::<Step>::create(folder.path().join("new/set"))?.abort();
    assert_eq!(entries(&folder).len(), 1);
    Ok(())
}

#[test]
fn append_refuses_another_schema_or_layout() -> Result<()> {
    let folder = written(&[&steps(0..3)]);
    let [id, state] = [0, 1].map(|index| Step::SCHEMA.fields()[index].clone());
    let longer = Field::tensor("state", DType::F32, "[7]".parse()?);
    for (fields, text) in [
        (vec![id.clone(), longer], "`state`: expected float32[6], as in the dataset, found float32[7]"),
        (
            vec![id.clone().nullable(), state.clone()],
            "`id`: expected int64, as in the dataset, found optional int64",
        ),
        (vec![id.clone()], "`state`: the dataset has float32[6]"),
        (
            vec![id, state, Field::scalar("new", DType::U8).nullable()],
            "`new`: the dataset has no such column",
        ),
    ] {
        refused(Writer::append_with(&folder, &Schema::new("Step", fields)?), ErrorKind::Schema, text);
    }
    assert_eq!((read::<Step>(&folder)?, entries(&folder).len()), (steps(0..3), 1));

    let theirs = foreign([("id", shared(Int64Array::from(vec![1])))]);
    refused(Writer::<Step>::append(&theirs), ErrorKind::Unsupported, "another tool's layout");
    Ok(())
}

#[test]
fn senseless_options_and_schemas_are_refused() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (options, text) in [
        (WriteOptions::new().compression(Compression::Zstd(23)), "zstd level"),
        (WriteOptions::new().row_group_bytes(0), "row group"),
        (WriteOptions::new().petastorm(true), "cannot be appended to"),
    ] {
        refused(options.open::<Step>(&folder, Mode::Append), ErrorKind::Usage, text);
    }
    refused(Writer::create_with(&folder, &Schema::new("Row", [])?), ErrorKind::Schema, "no fields");
    assert_eq!(entries(&folder).len(), 0);
    Ok(())
}

#[test]
fn labels_and_fields_are_matched_by_name() -> Result<()> {
    let schema = |labels: &[&str], flipped: bool| {
        let label = Field::label("pet", labels.iter().copied());
        let mut fields = [label.clone(), label.with_name("pets").list(dtype::Axis::Any)];
        fields.rotate_left(flipped.into());
        Schema::new("Row", fields).unwrap()
    };
    let row = |schema: &Schema, name: &str| {
        let item = schema.field("pet").unwrap().ty().label(name)?;
        schema.row([("pet", item.clone()), ("pets", Value::List(vec![item]))])
    };
    let folder = tempfile::tempdir()?;
    let (first, second) = (schema(&["cat", "dog", "eel"], false), schema(&["eel", "cat"], true));
    Writer::create_with(&folder, &first)?.write_all([row(&first, "cat")?])?;
    let mut writer = Writer::append_with(&folder, &second)?;
    writer.write(&row(&second, "eel")?)?;
    writer.write_batch(&Batch::from_values(&second, [row(&second, "cat")?])?)?;
    writer.finish()?;
    refused(
        Writer::append_with(&folder, &schema(&["fox"], false)),
        ErrorKind::Schema,
        "no label \"fox\"; an append cannot add one",
    );

    let dataset = Dataset::open(&folder)?;
    assert_eq!(dataset.schema(), &first);
    for schema in [&first, &second] {
        assert_eq!(
            dataset.read_with(schema)?.take(0..3)?,
            ["cat", "eel", "cat"].map(|name| row(schema, name).unwrap())
        );
    }
    refused(dataset.read_with(&schema(&["cat"], false))?.get(1), ErrorKind::Value, "found \"eel\"");
    Ok(())
}

#[test]
fn rows_may_borrow_for_less_long_than_the_writer_lives() -> Result<()> {
    #[derive(Unischema)]
    struct Borrowed<'a> {
        name: &'a str,
        grid: ArrayView2<'a, i32>,
    }
    #[derive(Unischema, Debug, PartialEq)]
    struct Owned {
        name: String,
        grid: Array2<i32>,
    }
    let folder = tempfile::tempdir()?;
    let mut writer = Writer::<Borrowed<'_>>::create(&folder)?;
    for n in 0..2 {
        let (name, grid) = (n.to_string(), array![[n, 1, 2], [3, 4, 5]]);
        writer.write(&Borrowed { name: &name, grid: grid.t() })?;
    }
    writer.finish()?;
    let expected = [0, 1].map(|n| Owned { name: n.to_string(), grid: array![[n, 3], [1, 4], [2, 5]] });
    assert_eq!(read::<Owned>(&folder)?, expected);
    Ok(())
}

fn do_job() -> Result<()> {
    let Some((job, path)) = job() else { return Ok(()) };
    let mut writer = Writer::<Step>::append(path)?;
    match job.parse::<i64>() {
        Ok(first) => steps(first..first + 10)
            .iter()
            .try_for_each(|step| writer.write(step).and_then(|()| writer.commit()))?,
        Err(_) => steps(10..15).iter().try_for_each(|step| writer.write(step))?,
    }
    drop(writer);
    std::process::exit(0)
}

#[test]
fn a_dropped_writer_commits_nothing_and_says_so() -> Result<()> {
    do_job()?;
    let folder = written(&[&steps(0..10)]);
    let said = String::from_utf8(child("", "drop", folder.path()).output()?.stderr).unwrap();
    assert!(said.contains(&format!("5 rows were not written to {}", folder.path().display())), "{said}");
    assert_eq!((read::<Step>(&folder)?, entries(&folder).len()), (steps(0..10), 1));
    Ok(())
}

#[test]
fn processes_append_at_once() -> Result<()> {
    do_job()?;
    let parent = tempfile::tempdir()?;
    let path = parent.path().join("set");
    for child in ["0", "10", "20"].map(|first| child("", first, &path).spawn()) {
        let output = child?.wait_with_output()?;
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    let mut rows = read::<Step>(&path)?;
    // A stable sort, so that each process's commits must already be in order.
    rows.sort_by_key(|step| step.id / 10);
    assert_eq!(rows, steps(0..30));
    Ok(())
}

#[test]
fn values_that_come_in_turn_are_stored_once() -> Result<()> {
    #[derive(Unischema)]
    struct Reading {
        gain: f64,
    }
    for period in [50, 400, 900] {
        let rows: Vec<_> = (0..12_000).map(|row| Reading { gain: f64::from(row % period).sqrt() }).collect();
        let size = Dataset::open(crate::files::written(&[&rows]))?.files().map(|(_, size)| size).sum::<u64>();
        assert!(size < 25_000, "{size} bytes with a period of {period}");
    }
    Ok(())
}

#[test]
fn a_row_that_would_grow_too_large_is_refused_at_once_and_alone() -> Result<()> {
    #[derive(Unischema, Clone, Debug, PartialEq)]
    struct Page {
        #[unischema(codec = npy)]
        words: dtype::ndarray::Array1<String>,
        empty: Array2<u8>,
    }
    let good = Page { words: array!["a".into()], empty: Array2::zeros((2, 0)) };
    let long = (0..30_000).map(|index| "a".repeat(if index == 7 { 10_000 } else { 1 })).collect();

    let folder = tempfile::tempdir()?;
    let mut writer = Writer::<Page>::create(&folder)?;
    writer.write(&good)?;
    refused(writer.write(&Page { words: long, ..good.clone() }), ErrorKind::Limit, "row 1, `words`");
    let empty = Array2::zeros((2_000_000_000, 0));
    refused(writer.write(&Page { empty, ..good.clone() }), ErrorKind::Limit, "row 2, `empty`");
    writer.finish()?;
    assert_eq!(read::<Page>(&folder)?, [good]);
    Ok(())
}
