//! A dataset opens whole, and different things are never merged.

use std::fs;
use std::path::Path;

use arrow_array::Int64Array;
use dtype::{ErrorKind, Result, Unischema};
use dtype_dataset::{Dataset, Mode, ReadOptions, WriteOptions, Writer};
use tempfile::TempDir;

use crate::files::{copy_of, entries, refused, shared, write_plain, written};

#[derive(Unischema)]
struct Row {
    id: i64,
}

/// Three commits in each format version.
fn datasets() -> [TempDir; 2] {
    let old = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/v1/steps");
    [copy_of(&old), written(&[&[Row { id: 7 }][..]; 3])]
}

fn files_in(location: impl AsRef<Path>) -> Result<usize> {
    Dataset::open(location).map(|dataset| dataset.files().len())
}

/// A folder with a file of one row for each name, with the columns after its `:` or else `id`.
fn folder_of(names: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (row, name) in (0..).zip(names) {
        let (name, columns) = name.split_once(':').unwrap_or((name, "id"));
        let columns = columns.split(',').map(|column| (column, shared(Int64Array::from(vec![row]))));
        write_plain(&folder.path().join(name), &Vec::from_iter(columns));
    }
    folder
}

#[test]
fn a_missing_file_is_named_unless_it_was_not_asked_for() -> Result<()> {
    for (folder, lost) in [0, 1].into_iter().flat_map(|lost| datasets().map(|folder| (folder, lost))) {
        let (schema, files) = (Dataset::open(&folder)?.schema().clone(), entries(&folder));
        fs::remove_file(&files[lost])?;
        let name = format!("part-00000{lost}-");
        refused(Dataset::open(&folder), ErrorKind::Missing, &name);
        refused(Dataset::open(folder.path().join("*.parquet")), ErrorKind::Missing, &name);
        refused(Writer::append_with(&folder, &schema), ErrorKind::Missing, &name);

        assert_eq!((files_in(&files[2])?, files_in(folder.path().join("part-00000[2-9]-*"))?), (1, 1));
        assert_eq!(ReadOptions::new().allow_gaps(true).open(&folder)?.files().len(), 2);
        WriteOptions::new()
            .allow_gaps(true)
            .open_with(&folder, Mode::Append, &schema)?
            .commit_once("more")?;
        assert_eq!(entries(&folder).len(), 3);
    }
    Ok(())
}

#[test]
fn a_copied_file_is_refused_under_any_name() -> Result<()> {
    for name in ["{} (1).parquet", "backup/{}.parquet", "Copy of {}.parquet", "{}.parquet.bak", "other.bin"] {
        for folder in datasets() {
            let (schema, original) = (Dataset::open(&folder)?.schema().clone(), entries(&folder).remove(1));
            let name = name.replace("{}", original.file_stem().unwrap().to_str().unwrap());
            fs::create_dir_all(folder.path().join(&name).parent().unwrap())?;
            fs::copy(&original, folder.path().join(&name))?;
            refused(
                ReadOptions::new().allow_gaps(true).open(&folder),
                ErrorKind::Format,
                &format!("{name}: this is a copy"),
            );
            refused(Writer::append_with(&folder, &schema), ErrorKind::Format, "this is a copy");
        }
    }
    let folder = folder_of(&["a.parquet", "b.parquet"]);
    fs::copy(folder.path().join("a.parquet"), folder.path().join("a (1).parquet"))?;
    refused(Dataset::open(&folder), ErrorKind::Format, "a copy of `a.parquet`");
    Ok(())
}

#[test]
fn a_file_of_another_dataset_is_refused_also_by_a_writer_that_is_open() -> Result<()> {
    let ([_, folder], [_, other]) = (datasets(), datasets());
    let mut writer = Writer::<Row>::append(&folder)?;
    let stray = entries(&other).remove(0);
    let copy = folder.path().join(stray.file_name().unwrap());
    fs::copy(&stray, &copy)?;
    let error = refused(Dataset::open(&folder), ErrorKind::Format, "no part of the dataset");
    assert_eq!(error.file(), copy.to_str());
    refused(writer.commit_once("key"), ErrorKind::Format, "no part of the dataset");
    Ok(())
}

#[test]
fn whole_datasets_side_by_side_and_renamed_files_open() -> Result<()> {
    let root = tempfile::tempdir()?;
    for day in ["day=1", "day=1", "day=2"] {
        Writer::<Row>::append(root.path().join(day))?.write_all([Row { id: 1 }])?;
    }
    assert_eq!(files_in(&root)?, 3);
    for folder in datasets() {
        entries(&folder)
            .iter()
            .zip(["a", "b", "c"])
            .try_for_each(|(file, name)| fs::rename(file, folder.path().join(name)))?;
        assert_eq!(files_in(&folder)?, 3);
    }
    Ok(())
}

#[test]
fn other_tools_files_open_only_as_one_whole_table() -> Result<()> {
    let [first, third] = ["train-00000-of-00003.parquet", "train-00002-of-00003.parquet"];
    let refusals: &[(&[&str], &str, &str)] = &[
        (&[first, third], "", "shard 1 of 3"),
        (&[first, third], "train-*", "shard 1 of 3"),
        (&[first], "", "shard 1 of 3"),
        (&["a-2-of-2.parquet"], "", "`a-1-of-2.parquet`"),
        (&["train-00000-of-00001.parquet", first], "", "two shardings"),
        (&["train-00000-of-00001-aa.parquet", "train-00000-of-00001-bb.parquet"], "", "two shardings"),
        (&["k=1/part-0.parquet", "_temporary/0/part-1.parquet"], "", "no `_SUCCESS`"),
        (&["data/a.parquet:id,task", "meta/b.parquet:task,text"], "", "data`"),
        (&["code-eval/train.parquet", "code-eval/test.parquet"], "", "`code-eval/test*`, `code-eval/train*`"),
        (&["eval_train.parquet", "eval_test.parquet"], "", "2 splits"),
        (&["a.parquet", ".hoodie/hoodie.properties"], "", "Hudi"),
        (&["t/a.parquet", "t/_spark_metadata/0"], "", "Spark streaming"),
        (&["k=1/a.parquet", "_delta_log/0.json"], "k=1", "Delta Lake"),
        (&["k=1/a.parquet", "_delta_log/0.json"], "k=1/*.parquet", "Delta Lake"),
        (&["data/k=1/a.parquet", "metadata/v1.metadata.json"], "data", "Iceberg"),
    ];
    for (names, inner, expected) in refusals {
        let error = Dataset::open(folder_of(names).path().join(inner)).expect_err(expected);
        assert!(error.to_string().contains(expected), "{error}");
    }
    let readable: &[(&[&str], &str, usize)] = &[
        (&[first, third], "train-0000[02]-*", 2),
        (&[first, third], third, 1),
        (&["a-1-of-2.parquet", "a-2-of-2.parquet"], "", 2),
        (&["part-0.parquet", "_temporary/0/part-1.parquet", "_SUCCESS"], "", 1),
        (&["a.parquet:id,more,most", "b.parquet:id", "c.parquet:id,more"], "", 3),
        (&["data.hive", "part-0.parquet", "x.csv"], "", 3),
        (&["k=1/a.parquet", "_delta_log/0.json"], "k=1/a.parquet", 1),
        (&["k=1/a.parquet", "_delta_log/0.json"], "**/*.parquet", 1),
    ];
    for (names, inner, count) in readable {
        assert_eq!(files_in(folder_of(names).path().join(inner))?, *count, "{names:?}");
    }
    Ok(())
}
