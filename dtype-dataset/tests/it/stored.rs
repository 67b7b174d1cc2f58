//! The files of every field type in `tests/v1` and `tests/v2`, which every release must read. The values here never change either.

use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use dtype::{Codec, DType, Kind, Result, Schema, Tensor, Type, Value};
use dtype_codec::Limits;
use dtype_dataset::{Compression, Dataset, Mode, WriteOptions, Writer};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::files::{copy_of, entries};

const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgBwAACQAIICPDjAAAAABJRU5ErkJggg==";
const ROWS: usize = 72;
/// It has no null and no empty list.
const LONE_ROW: usize = 1;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/v1")
}

fn schema() -> Schema {
    Schema::from_json(include_str!("../v1/schema.json")).unwrap()
}

fn row(schema: &Schema, id: usize) -> Value<'static> {
    Value::Struct(schema.fields().iter().map(|field| value(field.ty(), id)).collect())
}

fn value(ty: Type<'_>, id: usize) -> Value<'static> {
    // Files are large, so few rows have one.
    let period = if ty.field().codec() == Codec::Native { 2 } else { 60 };
    match ty.kind() {
        _ if ty.is_nullable() && id % period != 1 => Value::Null,
        Kind::Label(names) => Value::Label(id % names.len()),
        Kind::Struct(schema) => row(schema, id),
        Kind::List { item, .. } => Value::List((0..id % 3).map(|index| value(item, id + index)).collect()),
        Kind::Image => dtype_codec::image::open(BASE64_STANDARD.decode(PNG).unwrap()).unwrap().into(),
        Kind::Tensor { dtype, shape } => {
            let sizes = shape.iter().zip(3..).map(|(axis, period)| axis.size().unwrap_or(id % period));
            tensor(ty.field().name(), dtype, &sizes.collect::<Vec<_>>(), id).unwrap().into()
        }
    }
}

/// The field's name picks numbers that invite an encoding.
fn tensor(name: &str, dtype: DType, shape: &[usize], id: usize) -> Result<Tensor<'static>> {
    let numbers = (0..shape.iter().product()).map(|index: usize| {
        let noise = xxhash_rust::xxh3::xxh3_128(&[id as u8, index as u8]) as i128;
        match (name, dtype) {
            ("sorted", _) => 1_000_000 * id as i128 + noise.rem_euclid(100),
            ("narrow", _) => noise % 8,
            ("few", _) => noise & 1,
            // JPEG keeps a flat grey exactly.
            ("jpeg", _) => 128,
            (_, DType::Bool) => noise & 1,
            (_, DType::Decimal { precision, .. }) => noise % 10i128.pow(precision.into()),
            _ => noise,
        }
    });
    let text = |number: i128| format!("the longer text é{}", number as u16);
    match (dtype, dtype.size()) {
        (_, Some(size)) => {
            let bytes: Vec<_> =
                numbers.flat_map(|number| number.to_le_bytes().into_iter().take(size)).collect();
            Tensor::from_bytes(dtype, shape, &bytes).map(Tensor::into_owned)
        }
        (DType::Str, _) => Tensor::from_texts(shape, numbers.map(text)),
        _ => Tensor::from_blobs(shape, numbers.map(|number| number.to_le_bytes()[..id % 4].to_vec())),
    }
}

/// [`row`] with its times within Parquet's range, as version 2 needs them.
fn row_in_range(schema: &Schema, id: usize) -> Value<'static> {
    let Value::Struct(mut values) = row(schema, id) else { unreachable!() };
    let ticks = (id as i64 - 9).to_le_bytes();
    for name in ["day", "seconds"] {
        let index = schema.index_of(name).unwrap();
        values[index] = Tensor::from_bytes(schema.fields()[index].dtype().unwrap(), &[], &ticks)
            .unwrap()
            .into_owned()
            .into();
    }
    Value::Struct(values)
}

/// Commits all the rows in two files, the second of them compressed.
pub(crate) fn write_dataset(path: &Path) -> Result<()> {
    let schema = schema();
    [(0..64, Compression::None), (64..ROWS, Compression::Zstd(1))].into_iter().try_for_each(
        |(ids, compression)| {
            let writer =
                WriteOptions::new().compression(compression).open_with(path, Mode::Append, &schema)?;
            writer.write_all(ids.map(|id| row_in_range(&schema, id)))
        },
    )
}

#[test]
fn the_dataset_of_version_2_has_every_value() -> Result<()> {
    let (dataset, schema) = (Dataset::open(folder().join("../v2/dataset"))?, schema());
    assert_eq!(dataset.schema(), &schema);
    let rows = dataset.read_all()?.rows().collect::<Result<Vec<_>>>()?;
    assert_eq!(rows, Vec::from_iter((0..ROWS).map(|id| row_in_range(&schema, id))));
    Ok(())
}

#[test]
fn the_dataset_of_version_1_has_every_value() -> Result<()> {
    let (dataset, schema) = (Dataset::open(folder().join("dataset"))?, schema());
    assert_eq!((dataset.schema(), dataset.len()), (&schema, ROWS));
    let rows = dataset.read_all()?.rows().collect::<Result<Vec<_>>>()?;
    assert_eq!(rows, (0..ROWS).map(|id| row(&schema, id)).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn an_append_to_version_1_keeps_its_column_types() -> Result<()> {
    let (copy, schema) = (copy_of(&folder().join("dataset")), schema());
    Writer::append_with(&copy, &schema)?.write_all((ROWS..99).map(|id| row(&schema, id)))?;
    let rows = Dataset::open(&copy)?.read_all()?.rows().collect::<Result<Vec<_>>>()?;
    assert_eq!(rows, (0..99).map(|id| row(&schema, id)).collect::<Vec<_>>());
    let columns = |path: &PathBuf| {
        let reader = ParquetRecordBatchReaderBuilder::try_new(fs::File::open(path).unwrap()).unwrap();
        reader.schema().fields().clone()
    };
    let files = entries(&copy);
    assert_eq!((files.len(), columns(&files[2])), (3, columns(&files[0])));
    Ok(())
}

#[test]
fn the_row_of_version_1_has_every_value() -> Result<()> {
    let (bytes, schema) = (fs::read(folder().join("row.npz"))?, schema());
    assert_eq!(dtype_codec::decode_value(&schema, &bytes, &Limits::default())?, row(&schema, LONE_ROW));
    Ok(())
}
