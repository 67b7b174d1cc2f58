//! What other tools write only rarely.

use std::fs;
use std::io::Write;

use arrow_array::types::Int32Type;
use arrow_array::{Array, Decimal64Array, FixedSizeListArray, Int64Array, RecordBatch};
use dtype::ndarray::{Array1, array};
use dtype::{Datetime, Decimal, ErrorKind, Result, Schema, Timedelta, Unischema, unit};
use dtype_dataset::{Batch, Dataset, Mode, WriteOptions};

use crate::files::{foreign_with, read, refused, shared};
use crate::handmade::Thrift::{Binary, I32, Struct};
use crate::handmade::{File, GZIP, INT32, PLAIN, REPEATED, REQUIRED, leaf, page};

#[test]
fn a_gzip_page_may_have_several_members() -> Result<()> {
    let (mut members, file) = (Vec::new(), tempfile::Builder::new().suffix(".parquet").tempfile()?);
    for a in [7i32, 8, 9] {
        flate2::write::GzEncoder::new(&mut members, Default::default()).write_all(&a.to_le_bytes())?;
    }
    let rows = |members: &[u8]| {
        let column = File::new([leaf("a", REQUIRED, INT32)], page(3, Some(PLAIN), Some(12), members));
        fs::write(&file, File { codec: GZIP, ..column }.bytes())?;
        read::<Number>(&file)
    };
    assert_eq!(rows(&members)?, [7, 8, 9].map(|a| Number { a }));
    let last_checksum = members.len() - 8;
    members[last_checksum] ^= 1;
    refused(rows(&members), ErrorKind::Format, "does not decompress");
    Ok(())
}

#[test]
fn a_petastorm_time_takes_its_unit_from_the_cells() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        #[unischema(codec = npy)]
        at: Option<Array1<Datetime<unit::Millis>>>,
        #[unischema(codec = npz)]
        took: Array1<Timedelta<unit::Nanos>>,
    }
    let row = |id| Row { at: (id > 70).then(|| array![Datetime::new(id)]), took: array![Timedelta::new(id)] };
    let rows: Vec<_> = (0..80).map(row).collect();
    let (folder, other) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let options = WriteOptions::new().petastorm(true);
    options.open::<Row>(&folder, Mode::Create)?.write_all(&rows)?;
    let schema = Dataset::open(&folder)?.schema().clone();
    let bare = Schema::from_json(&schema.to_json().replace("[ms]", "").replace("[ns]", ""))?;
    options.open_with(&other, Mode::Create, &bare)?.finish()?;
    assert_eq!(Dataset::open(&other)?.schema(), &bare);
    fs::copy(other.path().join("_common_metadata"), folder.path().join("_common_metadata"))?;

    assert_eq!(Dataset::open(&folder)?.schema(), &schema);
    assert_eq!(read::<Row>(&folder)?, rows);
    Ok(())
}

#[derive(Unischema, Debug, PartialEq)]
struct Number {
    a: i32,
}

fn saved(file: &File) -> tempfile::NamedTempFile {
    let path = tempfile::Builder::new().suffix(".parquet").tempfile().unwrap();
    fs::write(&path, file.bytes()).unwrap();
    path
}

#[test]
fn a_block_of_hadoops_lz4_may_have_several_chunks() -> Result<()> {
    let mut block = 12u32.to_be_bytes().to_vec();
    for chunk in [&[7, 0, 0, 0, 8][..], &[0, 0, 0, 9, 0, 0, 0]].map(lz4_flex::block::compress) {
        block.extend([&(chunk.len() as u32).to_be_bytes()[..], &chunk].concat());
    }
    let file =
        File { codec: 5, ..File::new([leaf("a", REQUIRED, INT32)], page(3, Some(PLAIN), Some(12), &block)) };
    assert_eq!(read::<Number>(saved(&file))?, [7, 8, 9].map(|a| Number { a }));
    Ok(())
}

#[test]
fn a_list_or_map_in_a_place_that_has_none_is_no_panic() -> Result<()> {
    let (map, list) = (1, 3);
    let marked = |name: &str, mark| {
        Struct(vec![(3, I32(REQUIRED)), (4, Binary(name.into())), (5, I32(1)), (6, I32(mark))])
    };
    let bare = File { rows: 0, ..File::new([marked("m", map), leaf("k", REPEATED, INT32)], Vec::new()) };
    assert!(Dataset::open(saved(&bare))?.unsupported()[0].message().contains("no pairs"));
    for mark in [map, list] {
        let file = File { schema: vec![marked("schema", mark), leaf("k", REPEATED, INT32)], ..bare.clone() };
        let dataset = Dataset::open(saved(&file))?;
        assert_eq!(dataset.schema().to_string(), "Row\n  k: int32[_]", "{:?}", dataset.unsupported());
    }
    Ok(())
}

#[test]
fn a_map_may_have_optional_keys_as_athena_writes_them() -> Result<()> {
    use parquet::file::writer::SerializedFileWriter;

    let schema = "message m { required group m (MAP) { repeated group key_value { optional int32 key; optional int32 value; } } }";
    let (schema, path) =
        (parquet::schema::parser::parse_message_type(schema).unwrap(), tempfile::NamedTempFile::new()?);
    let mut file = SerializedFileWriter::new(path.as_file(), schema.into(), Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for number in [7, 8] {
        let mut column = group.next_column().unwrap().unwrap();
        column
            .typed::<parquet::data_type::Int32Type>()
            .write_batch(&[number], Some(&[2]), Some(&[0]))
            .unwrap();
        column.close().unwrap();
    }
    group.close().and_then(|_| file.close()).unwrap();
    let pair = dtype::Value::Struct(vec![7i32.into(), 8i32.into()]);
    assert_eq!(
        Dataset::open(&path)?.read_all()?.get(0)?,
        dtype::Value::Struct(vec![dtype::Value::List(vec![pair])])
    );
    Ok(())
}

fn with_notes<const N: usize>(notes: [(&str, &str); N]) -> std::collections::HashMap<String, String> {
    notes.map(|(key, text)| (key.into(), text.into())).into()
}

#[test]
fn a_permutation_is_also_read_under_the_name_that_arrow_for_rust_gives_it() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        t: [[i32; 2]; 2],
    }
    let cells = FixedSizeListArray::from_iter_primitive::<Int32Type, _, _>([Some([1, 2, 3, 4].map(Some))], 4);
    let field = arrow_schema::Field::new("t", cells.data_type().clone(), false).with_metadata(with_notes([
        ("ARROW:extension:name", "arrow.fixed_shape_tensor"),
        ("ARROW:extension:metadata", r#"{"shape":[2,2],"dim_names":null,"permutations":[1,0]}"#),
    ]));
    let batch =
        RecordBatch::try_new(arrow_schema::Schema::new(vec![field]).into(), vec![shared(cells)]).unwrap();
    let expected = [Row { t: [[1, 3], [2, 4]] }];
    assert_eq!(read::<Row>(foreign_with(&batch, Default::default()))?, expected);
    assert_eq!(Batch::<Row>::from_arrow(&batch)?.to_rows()?, expected);
    Ok(())
}

#[test]
fn arrow_and_parquet_agree_on_class_labels_and_narrow_decimals() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    enum Pet {
        Cat,
        Dog,
    }
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        pet: Pet,
        price: Decimal<12, 2>,
    }
    let prices = Decimal64Array::from(vec![-150]).with_precision_and_scale(12, 2).unwrap();
    let batch =
        crate::files::record_batch([("pet", shared(Int64Array::from(vec![0]))), ("price", shared(prices))]);
    let features = r#"{"info": {"features": {"pet": {"names": ["Dog", "Cat"], "_type": "ClassLabel"}}}}"#;
    let schema =
        arrow_schema::Schema::clone(&batch.schema()).with_metadata(with_notes([("huggingface", features)]));
    let (batch, expected) =
        (batch.with_schema(schema.into()).unwrap(), [Row { pet: Pet::Dog, price: "-1.5".parse()? }]);
    assert_eq!(read::<Row>(foreign_with(&batch, Default::default()))?, expected);
    assert_eq!(Batch::<Row>::from_arrow(&batch)?.to_rows()?, expected);
    Ok(())
}
