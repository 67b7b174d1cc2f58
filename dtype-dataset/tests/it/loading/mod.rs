//! The loader: which rows come in which order, and what that costs.

#[cfg(target_os = "linux")]
mod costs;
#[cfg(unix)]
mod fork;
mod images;
mod lengths;
mod map;
mod offsets;
mod order;
mod properties;
mod recipes;
mod resume;
mod sampling;
mod scatter;
mod select;

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use dtype::{Result, Unischema};
use dtype_dataset::{Batch, Dataset, Mode, Reader, WriteOptions};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use tempfile::TempDir;

#[derive(Unischema, Clone, Copy, Debug, PartialEq)]
struct Step {
    id: i64,
    episode: i64,
}

fn step(id: i64) -> Step {
    Step { id, episode: id / 13 }
}

fn options() -> WriteOptions {
    WriteOptions::new().durable(false)
}

/// A dataset of one file.
fn dataset_of<T: Unischema>(rows: impl IntoIterator<Item = T>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    options().open::<T>(&folder, Mode::Create).unwrap().write_all(rows).unwrap();
    folder
}

/// Adds a file of ours, in row groups of about `group_rows`.
fn append(folder: &Path, ids: Range<i64>, group_rows: usize) {
    let writer = options().row_group_bytes(group_rows * size_of::<Step>()).open::<Step>(folder, Mode::Append);
    writer.unwrap().write_all(ids.map(step)).unwrap();
}

/// Writes a file with the `parquet` crate, with no page index.
fn write_plain(path: &Path, ids: Range<i64>, group_rows: usize) {
    let column = |field: fn(Step) -> i64| -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(ids.clone().map(step).map(field)))
    };
    let rows =
        RecordBatch::try_from_iter([("id", column(|row| row.id)), ("episode", column(|row| row.episode))]);
    let rows = rows.unwrap();
    let properties = WriterProperties::builder()
        .set_max_row_group_row_count(Some(group_rows))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let file = File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, rows.schema(), Some(properties.build())).unwrap();
    writer.write(&rows).unwrap();
    writer.close().unwrap();
}

/// Steps from 0 on in row groups of 40: as our files, as one file of ours, and as plain Parquet.
fn in_each_layout(rows: i64) -> [TempDir; 3] {
    let folders = [(); 3].map(|()| tempfile::tempdir().unwrap());
    (0..rows).step_by(40).for_each(|start| append(folders[0].path(), start..rows.min(start + 40), 1000));
    append(folders[1].path(), 0..rows, 40);
    write_plain(&folders[2].path().join("a.parquet"), 0..rows, 40);
    folders
}

fn steps(folder: impl AsRef<Path>) -> Reader<Step> {
    Dataset::open(folder).unwrap().read().unwrap()
}

fn batch_ids<T, L>(batch: &Batch<T, L>) -> Vec<i64> {
    batch.column_named("id").unwrap().of::<i64>().unwrap().values().to_vec()
}

fn ids<T, L>(batches: impl IntoIterator<Item = Result<Batch<T, L>>>) -> Vec<Vec<i64>> {
    batches.into_iter().map(|batch| batch_ids(&batch.unwrap())).collect()
}

fn assert_refused<T>(result: Result<T>, cause: &str) {
    let error = result.err().unwrap_or_else(|| panic!("expected an error about {cause}"));
    assert!(error.to_string().contains(cause), "{error}");
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

/// In the test's own process, runs the calling test anew in another and returns `None`. In that
/// other process, returns what `prepare` gave.
fn in_new_process(prepare: impl FnOnce(&Path) -> String) -> Option<String> {
    const VARIABLE: &str = "DTYPE_TEST_HANDOVER";
    if let Ok(handover) = std::env::var(VARIABLE) {
        return Some(handover);
    }
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(VARIABLE, prepare(folder.path()))
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(said.contains("ok. 1 passed"), "{said}");
    None
}
