//! Evolving, adding columns, deleting, compacting and notes.
#![cfg(unix)]

mod crashes;
mod model;
mod writers;

use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use dtype::ndarray::Array2;
use dtype::{Batch, DType, Dataset, Edit, ErrorKind, Field, Result, Schema, Unischema, Writer};
use tempfile::TempDir;

use crate::files::{entries, read, refused};

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Step {
    id: i64,
    name: String,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
struct NewStep {
    #[unischema(default)]
    gain: [f32; 2],
    #[unischema(alias = "name")]
    title: Option<String>,
    #[unischema(range = 0..)]
    id: i64,
}

fn step(id: i64) -> Step {
    Step { id, name: format!("secret-{id}-") }
}

fn new_step(id: i64) -> NewStep {
    NewStep { gain: [0.0; 2], title: Some(step(id).name), id }
}

fn append(path: &Path, ids: Range<i64>) -> Result<()> {
    Writer::<Step>::append(path)?.write_all(ids.map(step))
}

/// A dataset of `files` files with `rows` steps each.
fn recorded(files: i64, rows: i64) -> Result<(TempDir, PathBuf)> {
    let parent = tempfile::tempdir()?;
    let path = parent.path().join("steps");
    let mut writer = dtype::WriteOptions::new().durable(false).open::<Step>(&path, dtype::Mode::Append)?;
    for file in 0..files {
        (file * rows..(file + 1) * rows).try_for_each(|id| writer.write(&step(id)))?;
        writer.commit_once(&format!("key {file}"))?;
    }
    Ok((parent, path))
}

fn inodes(path: &Path) -> Vec<u64> {
    entries(path).iter().map(|file| file.metadata().unwrap().ino()).collect()
}

#[test]
fn a_delete_leaves_no_bytes_and_links_the_other_files() -> Result<()> {
    let (parent, path) = recorded(3, 4)?;
    std::fs::write(path.join("README.md"), "mine")?;
    let (before, open) = (inodes(&path), Dataset::open(&path)?.read::<Step>()?);
    let mut batches = open.batches(2);
    batches.next();
    let position = batches.position();
    assert_eq!(Edit::open(&path)?.dry_run(true).delete("id = 7")?, 1);
    assert_eq!(inodes(&path), before);

    assert_eq!(Edit::open(&path)?.delete("id = 7")?, 1);
    assert_eq!(read::<Step>(&path)?, Vec::from_iter((0..12).filter(|id| *id != 7).map(step)));
    assert_eq!(
        Vec::from_iter(inodes(&path).iter().zip(&before).map(|(new, old)| new == old)),
        [true, true, false, true]
    );
    assert_eq!(entries(&parent), [&*path]);
    assert!(
        entries(&path)
            .iter()
            .all(|file| !std::fs::read(file).unwrap().windows(9).any(|bytes| bytes == b"secret-7-"))
    );
    refused(open.get(7), ErrorKind::Io, "changed after the dataset was opened");
    assert!(Dataset::open(&path)?.read::<Step>()?.batches(2).resume(&position).is_err());
    Ok(())
}

#[test]
fn a_compacted_dataset_still_knows_its_keys_gaps_and_leftovers() -> Result<()> {
    let (parent, path) = recorded(6, 2)?;
    let (old, kept) = (entries(&path).swap_remove(1), parent.path().join("kept"));
    std::fs::copy(&old, &kept)?;
    Edit::open(&path)?.file_bytes(old.metadata()?.len() * 7 / 2).compact()?;
    let mut writer = Writer::<Step>::append(&path)?;
    writer.write(&step(12))?;
    assert!(!writer.commit_once("key 1")?);
    append(&path, 12..13)?;
    assert_eq!((entries(&path).len(), read::<Step>(&path)?), (3, (0..13).map(step).collect()));

    std::fs::copy(&kept, &old)?;
    refused(Dataset::open(&path), ErrorKind::Format, "would count twice");
    std::fs::remove_file(&old)?;
    std::fs::remove_file(&entries(&path)[1])?;
    refused(Dataset::open(&path), ErrorKind::Missing, "not whole");
    refused(Writer::<Step>::append(&path), ErrorKind::Missing, "not whole");
    Ok(())
}

#[test]
fn a_change_that_would_lose_a_value_is_refused_and_changes_nothing() -> Result<()> {
    #[derive(Unischema)]
    struct OnlyId {
        id: i64,
    }
    #[derive(Unischema)]
    struct Lossy {
        id: i32,
        name: String,
        more: u8,
    }
    let (parent, path) = recorded(2, 2)?;
    append(&path, -1..0)?;
    let before = inodes(&path);
    refused(Edit::open(&path)?.evolve::<OnlyId>(), ErrorKind::Schema, "option `drop`");
    let error = refused(Edit::open(&path)?.evolve::<Lossy>(), ErrorKind::Schema, "int64 cannot become int32");
    assert!(error.to_string().contains("neither optional"), "{error}");
    let error = Edit::open(&path)?.evolve::<NewStep>().unwrap_err();
    assert_eq!((error.row(), error.file()), (Some(0), entries(&path)[2].to_str()));
    refused(
        Edit::open(&path)?.drop_fields(["name"]).evolve::<Step>(),
        ErrorKind::Schema,
        "the new schema has it",
    );
    let one_file = Edit::open(&entries(&path)[0])?;
    refused(one_file.compact(), ErrorKind::Unsupported, "only the folder");
    refused(Edit::open(path.join("part-00000[02]*"))?.compact(), ErrorKind::Missing, "only a whole dataset");
    assert_eq!((inodes(&path), entries(&parent).len()), (before, 1));

    Edit::open(&path)?.drop_fields(["name"]).evolve::<OnlyId>()?;
    append(&path, 5..6)?;
    assert_eq!(Dataset::open(&path)?.schema().fields().len(), 1);
    Ok(())
}

#[test]
fn a_damaged_page_is_not_copied() -> Result<()> {
    let (_parent, path) = recorded(2, 50)?;
    let file = &entries(&path)[1];
    let mut bytes = std::fs::read(file)?;
    bytes[30] ^= 1;
    std::fs::write(file, bytes)?;
    let error = refused(
        Edit::open(&path)?.set_note(None, "a", Some("b")).and_then(|()| Edit::open(&path)?.compact()),
        ErrorKind::Format,
        "checksum",
    );
    assert_eq!(error.file(), file.to_str());
    #[derive(Unischema)]
    struct Reordered {
        name: String,
        id: i64,
    }
    refused(Edit::open(&path)?.evolve::<Reordered>(), ErrorKind::Format, "checksum");
    Ok(())
}

#[test]
fn notes_follow_their_fields_through_every_change() -> Result<()> {
    let (parent, path) = recorded(3, 2)?;
    Edit::open(&path)?.set_note(None, "calibration", Some("v7"))?;
    Edit::open(&path)?.set_note(Some("name"), "unit", Some("none"))?;
    refused(Edit::open(&path)?.set_note(Some("nmae"), "unit", Some("none")), ErrorKind::Missing, "nmae");
    Edit::open(&path)?.evolve::<NewStep>()?;
    append(&path, 6..7)?;
    Edit::open(&path)?.delete("id < 2")?;
    Edit::open(&path)?.compact()?;
    Edit::open(&path)?.to(parent.path().join("copy")).delete("id = 2")?;
    for place in [path, parent.path().join("copy")] {
        let notes = Dataset::open(&place)?.notes();
        assert_eq!((&*notes.dataset["calibration"], &*notes.fields["title"]["unit"]), ("v7", "none"));
        assert!(!Writer::<Step>::append(&place)?.commit_once("key 0")?);
    }
    assert_eq!(read::<NewStep>(parent.path().join("copy"))?, Vec::from_iter((3..7).map(new_step)));
    Ok(())
}

#[test]
fn a_lossy_image_keeps_its_bytes_when_its_struct_grows() -> Result<()> {
    #[derive(Unischema)]
    struct Camera {
        #[unischema(codec = jpeg(quality = 50))]
        frame: Array2<u8>,
    }
    #[derive(Unischema)]
    struct NewCamera {
        #[unischema(codec = jpeg(quality = 50), alias = "frame")]
        picture: Array2<u8>,
        #[unischema(codec = png)]
        mask: Option<Array2<u8>>,
    }
    #[derive(Unischema)]
    struct Rig<C> {
        cameras: Vec<C>,
    }
    let parent = tempfile::tempdir()?;
    let (path, frame) =
        (parent.path().join("rig"), Array2::from_shape_fn((24, 24), |(y, x)| (x * y * 7) as u8));
    Writer::<Rig<Camera>>::create(&path)?.write_all([Rig { cameras: vec![Camera { frame }] }])?;
    let before = read::<Rig<Camera>>(&path)?.remove(0).cameras.remove(0).frame;
    Edit::open(&path)?.evolve::<Rig<NewCamera>>()?;
    let after = read::<Rig<NewCamera>>(&path)?.remove(0).cameras.remove(0);
    assert_eq!((after.picture, after.mask), (before, None));
    Ok(())
}

#[test]
fn added_columns_are_checked_against_the_rows() -> Result<()> {
    #[derive(Unischema)]
    struct Cloud {
        #[unischema(shape = [n])]
        depths: Vec<f32>,
    }
    #[derive(Unischema, Debug, PartialEq)]
    struct Classes {
        #[unischema(shape = [n])]
        classes: Vec<u8>,
    }
    let parent = tempfile::tempdir()?;
    let path = parent.path().join("clouds");
    Writer::<Cloud>::create(&path)?.write_all((0..5).map(|len| Cloud { depths: vec![0.0; len] }))?;
    let add = |len, size: fn(usize) -> usize| {
        let rows = |rows: Range<usize>| {
            Batch::<Classes>::from_rows(rows.map(|row| Classes { classes: vec![1; size(row)] }))
        };
        Edit::open(&path)?.batch_size(2).add_values(Classes::SCHEMA, len, rows)
    };
    refused(add(4, |row| row), ErrorKind::Usage, "5 rows");
    assert_eq!(add(5, |row| row.min(2)).unwrap_err().row(), Some(3));
    add(5, |row| row)?;
    assert_eq!(read::<Classes>(&path)?[4].classes, [1; 4]);
    refused(add(5, |row| row), ErrorKind::Schema, "two fields have this name");
    Ok(())
}

#[test]
fn version_1_stays_until_it_is_upgraded() -> Result<()> {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/v1/dataset");
    let (copy, old) = (crate::files::copy_of(&stored), Dataset::open(&stored)?);
    // Its dates go beyond those of Parquet's own type.
    let error = Edit::open(&copy)?.upgrade(true).compact().unwrap_err();
    assert!(error.row().is_some() && !error.path().is_empty(), "{error}");
    let steps = stored.with_file_name("steps");
    for (copy, old, upgrades, version) in
        [(copy, old, false, "1"), (crate::files::copy_of(&steps), Dataset::open(&steps)?, true, "2")]
    {
        Edit::open(&copy)?.upgrade(upgrades).compact()?;
        let file = parquet::file::metadata::ParquetMetaDataReader::new()
            .parse_and_finish(&std::fs::File::open(&entries(&copy)[0])?)
            .unwrap();
        let pairs = file.file_metadata().key_value_metadata().unwrap();
        assert_eq!(
            pairs.iter().find(|pair| pair.key == "dtype.version").unwrap().value.as_deref(),
            Some(version)
        );
        assert_eq!(dtype::diff::datasets(&old, &Dataset::open(&copy)?, |_| ())?, []);
    }
    Ok(())
}

#[test]
fn many_files_of_large_row_groups_are_rewritten_at_once() -> Result<()> {
    let (_parent, path) = recorded(12, 6000)?;
    assert_eq!(Edit::open(&path)?.delete("name > 'secret-9' or id > 0 and name < 'secret-2'")?, 12_222);
    Edit::open(&path)?.file_bytes(200_000).compact()?;
    assert_eq!(Dataset::open(&path)?.len(), 72_000 - 12_222);
    Ok(())
}

#[test]
fn a_name_never_leads_to_the_values_of_another_field() -> Result<()> {
    let (_parent, path) = recorded(1, 2)?;
    refused(Edit::open(&path)?.to(path.join("copy")).compact(), ErrorKind::Usage, "out of the dataset");
    Edit::open(&path)?.evolve::<NewStep>()?;
    let with = |field: Field| {
        Schema::new(
            "",
            NewStep::SCHEMA
                .select(["gain", "id"])
                .unwrap()
                .fields()
                .iter()
                .cloned()
                .chain([field.nullable()]),
        )
    };
    let reused = with(Field::scalar("name", DType::Str))?;
    refused(
        Edit::open(&path)?.drop_fields(["title"]).evolve_with(&reused),
        ErrorKind::Schema,
        "earlier name of `title`",
    );

    // Only a field of the dropped type is taken for the dropped one.
    Edit::open(&path)?.drop_fields(["title"]).evolve_with(&NewStep::SCHEMA.select(["gain", "id"])?)?;
    append(&path, 2..3)?;
    refused(
        Writer::append_with(&path, &with(Field::scalar("title", DType::U8))?),
        ErrorKind::Schema,
        "newer schema",
    );

    let old = crate::files::copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/v1/steps"));
    let mut fields = Dataset::open(&old)?.schema().fields().to_vec();
    fields[0] = fields[0].clone().with_name("renamed").with_aliases([fields[0].name()]).nullable();
    refused(
        Edit::open(&old)?.evolve_with(&Schema::new("", fields)?),
        ErrorKind::Unsupported,
        "option `upgrade`",
    );
    Ok(())
}
