//! No value changes on the way through a dataset, and one that does not fit is refused by name.

use arrow_array::builder::{Int32Builder, ListBuilder, MapBuilder, StringBuilder};
use arrow_array::types::{Float32Type, Int32Type};
use arrow_array::{
    BinaryArray, FixedSizeListArray, Int32Array, Int64Array, IntervalYearMonthArray, ListArray, NullArray,
    StringArray, StructArray,
};
use dtype::ndarray::{Array0, Array1, Array2, arr0, array};
use dtype::{Axis, Complex, DType, ErrorKind, Field, Result, Schema, Tensor, Unischema, Value, f16};
use dtype_dataset::{Batch, Dataset, Writer};

use crate::files::{foreign, read, record_batch, refused, shared, written};

#[test]
fn dtypes_and_bits_stay() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        wide: [f64; 2],
        half: [f16; 1],
        #[unischema(shape = [_, 5])]
        boxes: Array2<i32>,
        pose: f64,
        id: Option<i64>,
    }
    let row = |n: usize| Row {
        wide: [0.1, 1e300],
        half: [f16::from_f32(0.1)],
        boxes: Array2::from_elem((n % 3, 5), i32::MIN + n as i32),
        pose: 4_000_000.0 + 0.01 * n as f64,
        id: [Some(9_007_199_254_740_993), None, Some(3)][n % 3],
    };
    let rows: Vec<_> = (0..200).map(row).collect();
    let folder = written(&[&rows]);
    assert_eq!(read::<Row>(&folder)?, rows);

    let batch = Dataset::open(&folder)?.read::<Row>()?.batches(200).next().unwrap()?;
    assert!(batch.column(Row::FIELDS.pose).values().iter().eq(rows.iter().map(|row| &row.pose)));
    assert_eq!(batch.column(Row::FIELDS.wide).stacked()?.row(9), array![0.1, 1e300]);
    assert_eq!(batch.column(Row::FIELDS.half).values()[0], f16::from_f32(0.1));
    let ids = batch.slice(..3);
    assert_eq!(ids.column(Row::FIELDS.id).values(), [9_007_199_254_740_993, 0, 3]);
    assert_eq!(ids.column(Row::FIELDS.id).validity(), [true, false, true]);
    Ok(())
}

/// A column of lists of lists.
fn nested(rows: &[&[&[i32]]]) -> ListArray {
    let mut builder = ListBuilder::new(ListBuilder::new(Int32Builder::new()));
    for row in rows {
        row.iter().for_each(|inner| builder.values().append_value(inner.iter().copied().map(Some)));
        builder.append(true);
    }
    builder.finish()
}

#[test]
fn values_are_never_regrouped() {
    #[derive(Unischema, Debug)]
    struct Row {
        m: [[i32; 2]; 2],
    }
    let good: &[&[i32]] = &[&[1, 2], &[3, 4]];
    for (rows, text) in [
        ([good, &[&[5], &[6, 7, 8]]], "row 1, `m`: expected int32[2, 2], found lists of unequal length"),
        ([&[&[1, 2], &[3, 4], &[5, 6]], good], "row 0, `m`: expected int32[2, 2], found int32[3, 2]"),
    ] {
        let error = refused(read::<Row>(foreign([("m", shared(nested(&rows)))])), ErrorKind::Shape, text);
        assert!(error.file().unwrap().ends_with("a.parquet"));
        refused(
            Batch::<Row>::from_arrow(&record_batch([("m", shared(nested(&rows)))])),
            ErrorKind::Shape,
            text,
        );
    }
}

#[test]
fn a_cell_of_another_dtype_or_shape_is_refused() -> Result<()> {
    for (wanted, stored, kind, text) in [
        (DType::F32, Value::from(vec![1f64; 3]), ErrorKind::DType, "float32[3], found float64[3]"),
        (DType::F32, vec![1f32; 4].into(), ErrorKind::Shape, "float32[3], found float32[4]"),
        (DType::F32, array![[1f32, 2., 3.]].into(), ErrorKind::Shape, "float32[3], found float32[1, 3]"),
        (
            DType::C128,
            vec![Complex::new(1f32, 0.); 3].into(),
            ErrorKind::DType,
            "complex128[3], found complex64[3]",
        ),
    ] {
        let mut cell = Vec::new();
        dtype_codec::npy::encode_tensor(stored.as_tensor().unwrap(), &mut cell)?;
        let folder = foreign([("pose", shared(BinaryArray::from_vec(vec![&cell])))]);
        let field = Field::tensor("pose", wanted, "[3]".parse()?).with_codec(dtype::Codec::Npy);
        let reader = Dataset::open(&folder)?.read_with(&Schema::new("Row", [field])?)?;
        refused(reader.get(0), kind, &format!("row 0, `pose`: expected {text}"));
    }
    Ok(())
}

#[test]
fn empty_axes_and_rank_0_keep_their_shapes() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        #[unischema(shape = [_, 5])]
        boxes: Option<Array2<f32>>,
        single: Array0<f64>,
        any: Array2<u8>,
    }
    let rows = [5, 9, 0].map(|len| Row {
        boxes: Some(Array2::zeros((0, 5))),
        single: arr0(7.0),
        any: Array2::zeros((0, len)),
    });
    assert_eq!(read::<Row>(written(&[&rows]))?, rows);
    Ok(())
}

#[test]
fn the_highest_rank_is_stored_inside_lists_and_structs() -> Result<()> {
    let mut shape = [1; 64];
    (shape[0], shape[63]) = (2, 3);
    let deep =
        Field::tensor("deep", DType::U8, [Axis::Any; 64].into_iter().collect()).nullable().list(Axis::Any);
    let schema = Schema::new("Row", [Field::structure("outer", Schema::new("Outer", [deep])?).nullable()])?;
    let items = vec![Tensor::from_bytes(DType::U8, &shape, &[1, 2, 3, 4, 5, 6])?.into(), Value::Null];
    let (folder, row) = (tempfile::tempdir()?, Value::Struct(vec![Value::Struct(vec![Value::List(items)])]));
    Writer::create_with(&folder, &schema)?.write_all([&row])?;
    assert_eq!(Dataset::open(&folder)?.read_all()?.get(0)?, row);
    Ok(())
}

#[test]
fn every_pattern_of_a_small_type_survives_its_dictionary() -> Result<()> {
    for dtype in DType::NUMERIC.iter().filter(|dtype| **dtype != DType::Bool && dtype.size() <= Some(2)) {
        let bytes: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
        let tensor = Tensor::from_bytes(*dtype, &[bytes.len() / dtype.size().unwrap()], &bytes)?;
        let schema = Schema::new("Row", [Field::tensor("all", *dtype, "[_]".parse()?)])?;
        let (folder, rows) = (tempfile::tempdir()?, vec![Value::Struct(vec![tensor.into()]); 4]);
        Writer::create_with(&folder, &schema)?.write_all(&rows)?;
        assert!(Dataset::open(&folder)?.read_all()?.take(0..4)? == rows, "{dtype}");
    }
    Ok(())
}

#[derive(Unischema, Debug, PartialEq)]
struct Camera {
    gain: i32,
}

fn cameras(gains: Vec<Option<i32>>) -> StructArray {
    record_batch([("gain", shared(Int32Array::from(gains)))]).into()
}

#[test]
fn a_nullable_column_reads_as_required_until_a_null_comes() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        cam: Camera,
    }
    let rows = read::<Row>(foreign([("cam", shared(cameras(vec![Some(1), Some(2)])))]))?;
    assert_eq!(rows, [1, 2].map(|gain| Row { cam: Camera { gain } }));
    let folder = foreign([("cam", shared(cameras(vec![Some(1), None])))]);
    refused(read::<Row>(folder), ErrorKind::Null, "row 1, `cam.gain`: expected int32, found null");
    Ok(())
}

#[test]
fn nulls_among_fixed_size_lists_stay_in_their_rows() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        pair: Option<[i32; 2]>,
    }
    let pairs = [Some([1, 2]), None, Some([3, 4])];
    let rows = pairs.map(|pair| Row { pair });
    assert_eq!(read::<Row>(written(&[&rows]))?, rows);
    let lists = FixedSizeListArray::from_iter_primitive::<Int32Type, _, _>(
        pairs.map(|pair| pair.map(|pair| pair.map(Some))),
        2,
    );
    assert_eq!(read::<Row>(foreign([("pair", shared(lists))]))?, rows);
    Ok(())
}

#[test]
fn columns_match_by_name_and_all_mismatches_are_listed() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        a: i32,
        b: String,
        absent: Option<u8>,
        #[unischema(default = 1.5)]
        gain: f32,
    }
    #[derive(Unischema)]
    struct Wrong {
        extra: i32,
        absent: u8,
        b: f32,
    }
    let folder = foreign([
        ("b", shared(StringArray::from(vec!["x"]))),
        ("extra", shared(IntervalYearMonthArray::from(vec![1]))),
        ("a", shared(Int32Array::from(vec![7]))),
    ]);
    assert_eq!(read::<Row>(&folder)?, [Row { a: 7, b: "x".into(), absent: None, gain: 1.5 }]);
    let dataset = Dataset::open(&folder)?;
    refused(dataset.read_all(), ErrorKind::Unsupported, "`extra`");
    let error = refused(dataset.read::<Wrong>(), ErrorKind::Unsupported, "`extra`");
    let others: Vec<_> =
        error.others().iter().map(|other| (other.path().to_string(), other.kind())).collect();
    assert_eq!(others, [("absent".into(), ErrorKind::Missing), ("b".into(), ErrorKind::DType)]);
    Ok(())
}

#[test]
fn nested_lists_and_structs_of_other_tools_are_read() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        #[unischema(shape = [_, 2])]
        m: Array2<i32>,
        cam: Camera,
    }
    let folder = foreign([
        ("m", shared(nested(&[&[&[1, 2], &[3, 4], &[5, 6]]]))),
        ("cam", shared(cameras(vec![Some(4)]))),
    ]);
    assert_eq!(read::<Row>(&folder)?, [Row { m: array![[1, 2], [3, 4], [5, 6]], cam: Camera { gain: 4 } }]);
    let schema = Dataset::open(&folder)?.schema().to_string();
    assert_eq!(schema, "Row\n  m: list[_] of int32[_]\n  cam: struct cam\n    gain: int32");
    Ok(())
}

#[test]
fn only_another_tools_column_reads_as_another_dtype_and_only_exactly() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Narrow {
        n: u8,
    }
    #[derive(Unischema)]
    struct Wide {
        n: i64,
    }
    let column = |numbers: Vec<i64>| foreign([("n", shared(Int64Array::from(numbers)))]);
    assert_eq!(read::<Narrow>(column(vec![255]))?, [Narrow { n: 255 }]);
    refused(read::<Narrow>(column(vec![1, 256])), ErrorKind::Value, "row 1, `n`: cannot cast 256");
    refused(read::<Narrow>(written(&[&[Wide { n: 1 }]])), ErrorKind::DType, "expected uint8, found int64");
    Ok(())
}

#[test]
fn named_axes_and_null_elements_are_checked_on_reading() -> Result<()> {
    #[derive(Unischema, Debug)]
    struct Row {
        #[unischema(shape = [n])]
        x: Array1<f32>,
        #[unischema(shape = [n])]
        y: Vec<f32>,
    }
    let lists = |rows: [&[Option<f32>]; 3]| {
        shared(ListArray::from_iter_primitive::<Float32Type, _, _>(rows.map(|row| Some(row.to_vec()))))
    };
    let folder = foreign([("x", lists([&[], &[Some(1.)], &[None]])), ("y", lists([&[], &[], &[Some(1.)]]))]);
    let found: Vec<_> = Dataset::open(&folder)?.read::<Row>()?.violations().collect();
    let found: Vec<_> =
        found.iter().map(|error| (error.row(), error.path().to_string(), error.kind())).collect();
    assert_eq!(found, [(Some(1), "y".into(), ErrorKind::Shape), (Some(2), "x".into(), ErrorKind::Null)]);
    Ok(())
}

#[test]
fn arrow_maps_nulls_and_hugging_face_cells_convert_as_they_read() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Entry {
        key: String,
        value: i32,
    }
    #[derive(Unischema, Debug, PartialEq)]
    enum Pet {
        Cat,
    }
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        map: Vec<Entry>,
        nothing: Option<String>,
        pet: Option<Pet>,
    }
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    map.keys().append_value("a");
    map.values().append_value(1);
    map.append(true).unwrap();
    let columns = [
        ("map", shared(map.finish())),
        ("nothing", shared(NullArray::new(1))),
        ("pet", shared(Int64Array::from(vec![-1]))),
    ];
    let expected = [Row { map: vec![Entry { key: "a".into(), value: 1 }], nothing: None, pet: None }];
    assert_eq!(Batch::<Row>::from_arrow(&record_batch(columns.clone()))?.to_rows()?, expected);
    assert_eq!(read::<Row>(foreign(columns))?, expected);

    let parts = record_batch([
        ("bytes", shared(BinaryArray::new_null(1))),
        ("path", shared(StringArray::from(vec!["a.png"]))),
    ]);
    let batch = record_batch([("image", shared(StructArray::from(parts)))]);
    let schema = Schema::new("Row", [Field::image("image").nullable()])?;
    refused(Batch::from_arrow_with(&schema, &batch), ErrorKind::Missing, "only a path");
    Ok(())
}

#[test]
fn a_slice_of_arrow_lists_keeps_its_own_items_and_the_size_of_its_type() -> Result<()> {
    use arrow_array::builder::{BooleanBuilder, FixedSizeListBuilder, ListBuilder};

    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        mask: Array2<bool>,
    }
    let masks = [array![[true, true]], Array2::default((0, 2)), array![[false, true], [true, false]]];
    let mut lists = ListBuilder::new(FixedSizeListBuilder::new(BooleanBuilder::new(), 2));
    for mask in &masks {
        for row in mask.rows() {
            lists.values().values().append_slice(&row.to_vec());
            lists.values().append(true);
        }
        lists.append(true);
    }
    let (whole, rows) = (record_batch([("mask", shared(lists.finish()))]), masks.map(|mask| Row { mask }));
    for first in 0..=3 {
        let batch = Batch::<Row>::from_arrow(&whole.slice(first, 3 - first))?;
        assert_eq!(batch.to_rows()?, rows[first..]);
    }
    let padded = Batch::<Row>::from_arrow(&whole)?.slice(1..).column(Row::FIELDS.mask).padded(true).0;
    assert_eq!(padded, array![[[true, true], [true, true]], [[false, true], [true, false]]]);
    Ok(())
}

#[test]
fn a_class_label_in_arrow_reads_as_its_name() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        pet: Option<String>,
    }
    let note = r#"{"info": {"features": {"pet": {"names": ["cat", "dog"], "_type": "ClassLabel"}}}}"#;
    let mut batch = record_batch([("pet", shared(Int64Array::from(vec![1, -1, 2])))]);
    batch.schema_metadata_mut().insert("huggingface", note);
    let rows = Batch::<Row>::from_arrow(&batch.slice(0, 2))?.to_rows()?;
    assert_eq!(rows, [Row { pet: Some("dog".into()) }, Row { pet: None }]);
    refused(Batch::<Row>::from_arrow(&batch), ErrorKind::Value, "row 2, `pet`");
    Ok(())
}

#[test]
fn empty_lists_take_no_room_for_the_tensors_that_they_lack() -> Result<()> {
    #[derive(Unischema, Clone, Debug, PartialEq)]
    struct Object {
        #[unischema(shape = [512, 512])]
        mask: Array2<f32>,
    }
    #[derive(Unischema, Clone, Debug, PartialEq)]
    struct Frame {
        objects: Vec<Object>,
    }
    let frames = vec![Frame { objects: Vec::new() }; 20_000];
    assert_eq!(read::<Frame>(written(&[&frames]))?, frames);
    Ok(())
}
