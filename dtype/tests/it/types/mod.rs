//! Each field type and attribute through a row, JSON and a dataset.

mod attributes;
mod constraints;
mod enums;
mod everyday;
#[cfg(all(
    feature = "chrono",
    feature = "image",
    feature = "image-rs",
    feature = "jiff",
    feature = "nalgebra",
    feature = "uuid"
))]
mod foreign;
mod times;

use std::fmt::Debug;

use dtype::{
    Dataset, Error, FieldType, Mode, Result, Rounding, Schema, Unischema, UnischemaOwned, WriteOptions, json,
};
use tempfile::TempDir;

#[derive(Unischema, Debug, PartialEq)]
struct One<T> {
    x: T,
}

fn dataset_of<T: Unischema>(rows: &[T]) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    WriteOptions::new().durable(false).open::<T>(&folder, Mode::Create)?.write_all(rows)?;
    Ok(folder)
}

fn encoded<T: Unischema>(row: &T) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    dtype::encode(row, &mut bytes).map(|()| bytes)
}

fn printed<T: Unischema>(row: &T) -> Result<String> {
    let mut text = Vec::new();
    json::write_row(T::SCHEMA, &row.to_row(), &mut text).map(|()| String::from_utf8(text).unwrap())
}

/// `row` as a `U`, by way of an `.npz`, of JSON and of a dataset.
fn read_as<U: UnischemaOwned + Send + 'static>(row: &impl Unischema) -> [Result<U>; 3] {
    let (text, folder) = (printed(row).unwrap(), dataset_of(std::slice::from_ref(row)).unwrap());
    [
        dtype::decode(&encoded(row).unwrap()),
        json::parse_row(U::SCHEMA, &text, Rounding::Exact).and_then(U::from_value),
        Dataset::open(&folder).and_then(|data| data.read::<U>()?.rows().next().unwrap()),
    ]
}

fn assert_round_trip<T: UnischemaOwned + Debug + PartialEq + Send + 'static>(row: &T, text: &str) {
    assert_eq!(printed(row).unwrap(), text);
    read_as::<T>(row).into_iter().for_each(|back| assert_eq!(back.unwrap(), *row));
    assert_eq!(Schema::from_json(&T::SCHEMA.to_json()).unwrap(), *T::SCHEMA);
}

/// `value` has the stored type `ty`, and comes back.
#[track_caller]
fn assert_stored<T: for<'a> FieldType<'a> + Debug + PartialEq + Send + 'static>(
    value: T,
    ty: &str,
    text: &str,
) {
    assert_eq!(One::<T>::SCHEMA.fields()[0].ty().to_string(), ty);
    assert_round_trip(&One { x: value }, &format!("{{\"x\":{text}}}"));
}

#[track_caller]
fn assert_says(error: Option<Error>, path: &str, cause: &str) {
    let error = error.expect("an error");
    assert!(error.path().to_string() == path && error.message().contains(cause), "{error}");
}

/// Every reader refuses `row` as a `U`, and a dataset names the file and the row.
#[track_caller]
fn assert_unreadable<U: UnischemaOwned + Send + 'static>(row: &impl Unischema, path: &str, cause: &str) {
    let errors = read_as::<U>(row).map(Result::err);
    assert!(errors[2].as_ref().is_some_and(|error| error.file().is_some() && error.row() == Some(0)));
    errors.into_iter().for_each(|error| assert_says(error, path, cause));
}

/// Every writer refuses `row`.
#[track_caller]
fn assert_unwritable<T: Unischema>(row: &T, path: &str, cause: &str) {
    let errors =
        [encoded(row).err(), dtype::validate(row).pop(), dataset_of(std::slice::from_ref(row)).err()];
    assert_eq!(errors[2].as_ref().and_then(Error::row), Some(0));
    errors.into_iter().for_each(|error| assert_says(error, path, cause));
}
