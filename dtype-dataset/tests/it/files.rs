//! Making datasets and other tools' files, and looking at them.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use dtype::{Error, ErrorKind, Result, Unischema, UnischemaOwned};
use dtype_dataset::{Dataset, Writer};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use tempfile::TempDir;

/// A dataset with a commit for each of `commits`.
pub(crate) fn written<T: Unischema>(commits: &[&[T]]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    commits.iter().for_each(|rows| Writer::<T>::append(&folder).unwrap().write_all(*rows).unwrap());
    folder
}

pub(crate) fn read<T: UnischemaOwned + Send + 'static>(path: impl AsRef<Path>) -> Result<Vec<T>> {
    Dataset::open(&path)?.read::<T>()?.rows().collect()
}

/// All that is in the folder, hidden or not, in order.
pub(crate) fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.as_ref().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// A folder with a file that the `parquet` crate wrote.
pub(crate) fn foreign_with(batch: &RecordBatch, properties: WriterProperties) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let file = File::create(folder.path().join("a.parquet")).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
    folder
}

pub(crate) fn record_batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true))).unwrap()
}

pub(crate) fn foreign<const N: usize>(columns: [(&str, ArrayRef); N]) -> TempDir {
    foreign_with(&record_batch(columns), WriterProperties::default())
}

pub(crate) fn shared(array: impl arrow_array::Array + 'static) -> ArrayRef {
    Arc::new(array)
}

/// Asserts that `result` is an error of `kind` whose text holds `text`.
#[track_caller]
pub(crate) fn refused<T>(result: Result<T>, kind: ErrorKind, text: &str) -> Error {
    let Err(error) = result else { panic!("expected an error with {text:?}") };
    assert!(error.kind() == kind && error.to_string().contains(text), "{error:?}");
    error
}

/// A new folder with copies of the files in `folder`.
pub(crate) fn copy_of(folder: &Path) -> TempDir {
    let copy = tempfile::tempdir().unwrap();
    for file in entries(folder) {
        std::fs::copy(&file, copy.path().join(file.file_name().unwrap())).unwrap();
    }
    copy
}

/// Has the `parquet` crate write a file, and makes its folders.
pub(crate) fn write_plain(path: &Path, columns: &[(&str, ArrayRef)]) {
    let columns = columns.iter().map(|(name, array)| (name, array.clone(), true));
    let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut writer = ArrowWriter::try_new(File::create(path).unwrap(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
}
