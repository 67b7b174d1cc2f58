//! The table with the `parquet` crate and serde_arrow: uncompressed, with no dictionary and no
//! statistics, which is their fastest.

use std::fs::File;
use std::sync::Arc;

use dtype::arrow_array::cast::AsArray;
use dtype::arrow_array::{Array, RecordBatch};
use dtype::{Dataset, Result};
use dtype_bench::time_with_setup;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::rows::{Record, Summed, sum};
use crate::{add, time_sum};

const CHUNK_ROWS: usize = 4096;

pub(crate) fn run(job: &[&str]) -> Result<()> {
    let builder = |path: &str| ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap();
    let chunks =
        |path| builder(path).with_batch_size(CHUNK_ROWS).build().unwrap().map(|chunk| chunk.unwrap());
    match *job {
        ["write", source, target] => {
            let rows = Dataset::open(source)?.read::<Record>()?.rows().collect::<Result<Vec<_>>>()?;
            let schema = Arc::clone(builder(source).schema());
            let write = |()| {
                let settings = WriterProperties::builder()
                    .set_dictionary_enabled(false)
                    .set_statistics_enabled(EnabledStatistics::None);
                let settings = settings.set_max_row_group_row_count(Some(1 << 16)).build();
                let mut writer =
                    ArrowWriter::try_new(File::create(target).unwrap(), schema.clone(), Some(settings))
                        .unwrap();
                rows.chunks(CHUNK_ROWS).for_each(|rows| {
                    writer.write(&serde_arrow::to_record_batch(schema.fields(), &rows).unwrap()).unwrap()
                });
                writer.close().unwrap()
            };
            time_with_setup("dtype", || _ = std::fs::remove_file(target), write);
        }
        ["epoch", path] => time_sum(|| Ok(chunks(path).map(|chunk| sum_in_batches(&chunk)).fold(0, add))),
        ["rows", path] => time_sum(|| {
            let rows =
                chunks(path).flat_map(|chunk| serde_arrow::from_record_batch::<Vec<Record>>(&chunk).unwrap());
            Ok(rows.map(|row| row.sum_of_row()).fold(0, add))
        }),
        _ => panic!("unknown job {job:?}"),
    }
    Ok(())
}

/// Sums 64 rows at a time straight from the buffers, which spares the peer making batches.
fn sum_in_batches(chunk: &RecordBatch) -> u64 {
    let starts = || (0..chunk.num_rows()).step_by(64).map(|start| start..chunk.num_rows().min(start + 64));
    let column = |array: &Arc<dyn Array>| {
        let data = array.to_data();
        match array.data_type().primitive_width() {
            Some(1) => starts().map(|rows| sum(&data.buffer::<u8>(0)[rows])).fold(0, add),
            Some(2) => starts().map(|rows| sum(&data.buffer::<u16>(0)[rows])).fold(0, add),
            Some(4) => starts().map(|rows| sum(&data.buffer::<u32>(0)[rows])).fold(0, add),
            Some(_) => starts().map(|rows| sum(&data.buffer::<u64>(0)[rows])).fold(0, add),
            None => match array.as_string_opt::<i32>() {
                Some(texts) => {
                    let offset = |row: usize| texts.value_offsets()[row] as usize;
                    starts()
                        .map(|rows| sum(&texts.value_data()[offset(rows.start)..offset(rows.end)]))
                        .fold(0, add)
                }
                None => array.as_boolean().true_count() as u64,
            },
        }
    };
    chunk.columns().iter().map(column).fold(0, add)
}
