//! A damaged file is an error that names it, never fewer rows or wrong values.

use std::fs;

use dtype::ndarray::Array2;
use dtype::{ErrorKind, Result, Unischema};
use dtype_dataset::{Dataset, Mode, WriteOptions, Writer};

use crate::files::{entries, read, refused, written};
use crate::stored;
use crate::trials::{draw, effort};

#[derive(Unischema, Debug, PartialEq)]
struct Row {
    id: i64,
    kind: Option<String>,
    grid: Array2<f32>,
}

fn rows() -> Vec<Row> {
    let row = |id: usize| Row {
        id: id as i64,
        kind: (!id.is_multiple_of(4)).then(|| "kind".into()),
        grid: Array2::from_elem((id % 2, id % 3), id as f32),
    };
    (0..40).map(row).collect()
}

fn replace_first(bytes: &mut [u8], old: &[u8], new: &[u8]) {
    let start = memchr::memmem::find(bytes, old).unwrap();
    bytes[start..start + new.len()].copy_from_slice(new);
}

#[test]
fn a_flipped_bit_in_any_byte_is_found() -> Result<()> {
    let folder = written(&[&rows()]);
    let path = &entries(&folder)[0];
    let (whole, file) = (fs::read(path)?, fs::File::options().write(true).open(path)?);
    // Nothing relies on the magic that opens the file.
    for (position, byte) in whole.iter().enumerate().skip(4) {
        let put = |byte: u8| std::os::unix::fs::FileExt::write_all_at(&file, &[byte], position as u64);
        put(byte ^ 1 << (position % 8))?;
        let error = read::<Row>(&folder).expect_err(&format!("byte {position}"));
        assert_eq!(error.file(), path.to_str(), "byte {position}: {error}");
        put(*byte)?;
    }
    assert_eq!(read::<Row>(&folder)?, rows());
    Ok(())
}

#[test]
fn random_flips_in_every_type_and_encoding_give_an_error_or_the_right_rows() -> Result<()> {
    let folder = tempfile::tempdir()?;
    stored::write_dataset(folder.path())?;
    let rows = |path| Dataset::open(path)?.read_all()?.threads(1).rows().collect::<Result<Vec<_>>>();
    let (paths, flips, mut errors) = (entries(&folder), effort(400, 10_000), 0);
    for (number, path) in (0..).zip(&paths) {
        let (whole, file, right) =
            (fs::read(path)?, fs::File::options().write(true).open(path)?, rows(path)?);
        let bits = 8 * whole.len() as u64;
        // Chance would seldom hit the magic at either end.
        let trials = (number..flips).step_by(paths.len()).skip(2);
        for bit in trials.map(|trial| draw(trial, bits)).chain([0, bits - 1]) {
            let put = |byte: u8| std::os::unix::fs::FileExt::write_all_at(&file, &[byte], bit / 8);
            put(whole[bit as usize / 8] ^ 1 << (bit % 8))?;
            match rows(path) {
                Ok(rows) => assert!(rows == right, "bit {bit} changed the rows"),
                Err(error) => {
                    assert_eq!(error.file(), path.to_str(), "bit {bit}: {error}");
                    errors += 1;
                }
            }
            put(whole[bit as usize / 8])?;
        }
    }
    println!("{flips} flips gave {errors} errors, and the right rows {} times", flips - errors);
    Ok(())
}

#[test]
fn a_cut_file_is_named_and_not_appended_to() -> Result<()> {
    let folder = written(&[&rows(), &rows(), &rows()]);
    let last = entries(&folder).pop().unwrap();
    let (whole, name) = (fs::read(&last)?, last.to_str().unwrap());
    for len in [0, 3, 4, 100, whole.len() - 9, whole.len() - 1] {
        fs::write(&last, &whole[..len])?;
        refused(Dataset::open(&folder), ErrorKind::Format, name);
        refused(Writer::<Row>::append(&folder), ErrorKind::Format, name);
    }
    Ok(())
}

#[test]
fn an_iterator_ends_after_an_error() -> Result<()> {
    let folder = written(&[&rows(), &rows(), &rows()]);
    let middle = &entries(&folder)[1];
    let mut bytes = fs::read(middle)?;
    bytes[30] ^= 1;
    fs::write(middle, bytes)?;
    let mut batches = Dataset::open(&folder)?.read::<Row>()?.batches(10);
    refused(batches.find(Result::is_err).unwrap(), ErrorKind::Format, middle.to_str().unwrap());
    assert!(batches.next().is_none());
    Ok(())
}

#[test]
fn a_newer_format_is_refused_by_name() -> Result<()> {
    let folder = written(&[&rows()]);
    let path = &entries(&folder)[0];
    let mut bytes = fs::read(path)?;
    replace_first(&mut bytes, b"dtype.version\x18\x012", b"dtype.version\x18\x013");
    fs::write(path, bytes)?;
    refused(Dataset::open(&folder), ErrorKind::Unsupported, "format version 3");
    refused(Writer::<Row>::append(&folder), ErrorKind::Unsupported, "format version 3");
    Ok(())
}

#[test]
fn a_stray_file_of_other_columns_is_named() -> Result<()> {
    #[derive(Unischema)]
    struct Other {
        id: i64,
    }
    let (folder, other) = (written(&[&rows()]), written(&[&[Other { id: 1 }]]));
    fs::copy(&entries(&other)[0], folder.path().join("stray.parquet"))?;
    refused(Dataset::open(&folder), ErrorKind::Schema, "stray.parquet");
    Ok(())
}

#[test]
fn petastorms_damaged_metadata_is_named() -> Result<()> {
    let folder = tempfile::tempdir()?;
    WriteOptions::new().petastorm(true).open::<Row>(&folder, Mode::Create)?.write_all(rows())?;
    assert_eq!(read::<Row>(&folder)?, rows());
    let path = folder.path().join("_common_metadata");
    let mut bytes = fs::read(&path)?;
    fs::write(&path, &bytes[..bytes.len() / 2])?;
    refused(Dataset::open(&folder), ErrorKind::Format, "_common_metadata");
    refused(Writer::<Row>::append(&folder), ErrorKind::Format, "_common_metadata");
    replace_first(&mut bytes, b"float32", b"float64");
    fs::write(&path, bytes)?;
    refused(Dataset::open(&folder), ErrorKind::Format, "_common_metadata");
    Ok(())
}
