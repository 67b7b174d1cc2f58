//! Random schemas and rows, through every way of reading and beside the `parquet` crate.

use std::fs::File;

use arrow_array::RecordBatch;
use dtype::{Result, Schema, Value};
use dtype_dataset::{Batch, Compression, Dataset, Mode, WriteOptions};
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression as Codec, Encoding, Type as Physical};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use crate::files::{entries, foreign_with};
use crate::random;

type Rows = Vec<Value<'static>>;

/// Writes a third of the rows one by one and, after a commit, the rest as a batch.
fn written(schema: &Schema, rows: &Rows, seed: u64) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    let mut writer = WriteOptions::new()
        .durable(false)
        .compression(if seed >> 16 & 3 == 0 { Compression::Zstd(1) } else { Compression::None })
        .row_group_bytes([300, 5000, 1 << 20][(seed >> 24) as usize % 3])
        .open_with(&folder, Mode::Create, schema)?;
    let first = rows.len() / 3;
    rows[..first].iter().try_for_each(|row| writer.write(row))?;
    writer.commit()?;
    writer.write_batch(&Batch::from_values(schema, rows)?.slice(first..))?;
    writer.finish().map(|()| folder)
}

/// The rows as lists show them, without the sizes behind empty axes.
fn as_lists(schema: &Schema, rows: &Rows) -> Result<Rows> {
    Batch::from_arrow_with(schema, &Batch::from_values(schema, rows)?.to_arrow()?)?.to_rows()
}

fn read_by_the_parquet_crate(schema: &Schema, folder: &TempDir) -> Result<Rows> {
    let mut rows = Vec::new();
    for path in entries(folder) {
        for batch in ParquetRecordBatchReaderBuilder::try_new(File::open(path)?).unwrap().build().unwrap() {
            rows.extend(Batch::from_arrow_with(schema, &batch.unwrap())?.to_rows()?);
        }
    }
    Ok(rows)
}

fn assert_same(found: &[Value<'_>], expected: &[Value<'_>], way: &str) {
    assert_eq!(found.len(), expected.len(), "{way}");
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found, expected, "{way}, row {row}");
    }
}

fn assert_every_way_reads(folder: &TempDir, schema: &Schema, rows: &Rows, seed: u64) -> Result<()> {
    let reader = Dataset::open(folder)?.read_with(schema)?;
    assert_same(&reader.rows().collect::<Result<Rows>>()?, rows, "rows");
    assert_eq!(reader.violations().count(), 0);

    let size = 1 + seed as usize % 50;
    let batches = reader.batches(size).collect::<Result<Vec<_>>>()?;
    assert_eq!(batches.len(), rows.len().div_ceil(size));
    for (batch, rows) in batches.iter().zip(rows.chunks(size)) {
        assert_same(&batch.to_rows()?, rows, "batches");
        assert_eq!(batch.to_arrow()?, Batch::from_values(schema, rows)?.to_arrow()?);
    }

    let indices: Vec<_> = (0..rows.len().min(9)).map(|n| (n * n * 31 + size) % rows.len()).collect();
    let picked: Rows = indices.iter().map(|index| rows[*index].clone()).collect();
    assert_same(&reader.take(&indices)?, &picked, "take");
    assert_same(&reader.take_batch(&indices)?.to_rows()?, &picked, "take_batch");

    for field in schema.fields() {
        let column = reader.column_named(field.name())?;
        let found = (0..column.len()).map(|row| column.view().value(row)).collect::<Result<Vec<_>>>()?;
        let expected: Rows = rows.iter().map(|row| schema.get(row, field.name()).unwrap().clone()).collect();
        assert_same(&found, &expected, "column");
    }
    Ok(())
}

fn writer_properties(batch: &RecordBatch, seed: u64) -> WriterProperties {
    let mut rest = seed;
    let mut pick = |count: usize| {
        rest = rest.rotate_right(5);
        rest as usize % count
    };
    let codecs =
        [Codec::UNCOMPRESSED, Codec::SNAPPY, Codec::LZ4, Codec::LZ4_RAW, Codec::ZSTD(Default::default())];
    let mut properties = WriterProperties::builder()
        .set_writer_version([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][pick(2)])
        .set_compression(codecs[pick(5)])
        .set_dictionary_enabled(pick(2) == 0)
        .set_dictionary_page_size_limit([16, 1 << 20][pick(2)])
        .set_statistics_enabled(
            [EnabledStatistics::None, EnabledStatistics::Chunk, EnabledStatistics::Page][pick(3)],
        )
        .set_offset_index_disabled(pick(2) == 0)
        .set_write_batch_size([3, 1024][pick(2)])
        .set_data_page_row_count_limit([1, 10, 1000][pick(3)])
        .set_max_row_group_row_count(Some([7, 1000][pick(2)]));
    for leaf in ArrowSchemaConverter::new().convert(&batch.schema()).unwrap().columns() {
        let encodings = match leaf.physical_type() {
            Physical::BOOLEAN => [Encoding::PLAIN, Encoding::RLE, Encoding::RLE],
            Physical::INT32 | Physical::INT64 => {
                [Encoding::PLAIN, Encoding::DELTA_BINARY_PACKED, Encoding::BYTE_STREAM_SPLIT]
            }
            Physical::BYTE_ARRAY => {
                [Encoding::PLAIN, Encoding::DELTA_LENGTH_BYTE_ARRAY, Encoding::DELTA_BYTE_ARRAY]
            }
            Physical::FIXED_LEN_BYTE_ARRAY => {
                [Encoding::PLAIN, Encoding::BYTE_STREAM_SPLIT, Encoding::DELTA_BYTE_ARRAY]
            }
            _ => [Encoding::PLAIN, Encoding::PLAIN, Encoding::BYTE_STREAM_SPLIT],
        };
        properties = properties.set_column_encoding(leaf.path().clone(), encodings[pick(3)]);
    }
    properties.build()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 50, cases: 160, ..ProptestConfig::default() })]

    #[test]
    fn our_files_give_back_their_rows(
        schema in random::schema(false), count in select(&[0, 1, 5, 40, 150][..]), seed: u64
    ) {
        let rows = random::rows(&schema, count, seed);
        let folder = written(&schema, &rows, seed)?;
        prop_assert_eq!(Dataset::open(&folder)?.schema().clone(), schema.clone());
        assert_every_way_reads(&folder, &schema, &rows, seed)?;
        let theirs = read_by_the_parquet_crate(&schema, &folder)?;
        assert_same(&as_lists(&schema, &theirs)?, &as_lists(&schema, &rows)?, "the parquet crate");
    }

    #[test]
    fn files_of_the_parquet_crate_read_as_it_reads_them(
        schema in random::schema(true), count in select(&[1, 5, 60][..]), seed: u64, choices: u64
    ) {
        let batch = Batch::from_values(&schema, random::rows(&schema, count, seed))?.to_arrow()?;
        let folder = foreign_with(&batch, writer_properties(&batch, choices));
        let theirs = read_by_the_parquet_crate(&schema, &folder)?;
        assert_every_way_reads(&folder, &schema, &theirs, seed)?;

        let inferred = Dataset::open(&folder)?.read_all()?.take_batch(0..count)?.to_arrow()?;
        assert_same(&Batch::from_arrow_with(&schema, &inferred)?.to_rows()?, &theirs, "inferred");
    }

    #[test]
    fn arrow_loses_only_the_sizes_behind_empty_axes(schema in random::schema(false), seed: u64) {
        let rows = random::rows(&schema, 12, seed);
        let arrow = Batch::from_values(&schema, &rows)?.to_arrow()?;
        prop_assert_eq!(arrow.schema(), Batch::from_values(&schema, &rows[..0])?.to_arrow()?.schema());
        let back = Batch::from_arrow_with(&schema, &arrow.slice(3, 9))?.to_rows()?;
        for (back, row) in back.into_iter().zip(&rows[3..]) {
            prop_assert_eq!(without_hidden_sizes(back), without_hidden_sizes(row.clone()));
        }
    }
}

fn without_hidden_sizes(value: Value<'_>) -> Value<'_> {
    let all = |values: Vec<_>| values.into_iter().map(without_hidden_sizes).collect();
    match value {
        Value::List(items) => Value::List(all(items)),
        Value::Struct(values) => Value::Struct(all(values)),
        Value::Tensor(tensor) if tensor.shape().contains(&0) => {
            let shown: Vec<_> = tensor.shape().iter().take_while(|size| **size > 0).collect();
            format!("{} {shown:?}", tensor.dtype()).into()
        }
        other => other,
    }
}
