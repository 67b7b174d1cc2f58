//! Structs, their attributes and their constants.

use dtype::ndarray::{Array2, Array3, ArrayD, array};
use dtype::{ErrorKind, FieldRef, FieldType, Schema, Unischema, Value, f16, validate};

use crate::{assert_round_trip, fields};

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Frame {
    id: i64,
    #[unischema(shape = [_, _, 3], codec = jpeg(quality = 90))]
    image: Array3<u8>,
    #[unischema(shape = [n, 3])]
    points: Array2<f32>,
    #[unischema(shape = [n])]
    classes: Vec<u8>,
    pose: [[f64; 4]; 4],
    embedding: Option<[f16; 512]>,
    weather: Weather,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq)]
enum Weather {
    Clear,
    Rain,
}

const _: () = assert!(Frame::SCHEMA.fields().len() == 7);

fn frame() -> Frame {
    Frame {
        id: 7,
        image: Array3::from_shape_fn((2, 4, 3), |(y, x, c)| (y * 12 + x * 3 + c) as u8),
        points: array![[1., 2., 3.], [4., 5., 6.]],
        classes: vec![8, 9],
        pose: std::array::from_fn(|row| [row as f64, 0.1, 1e300, -0.0]),
        embedding: Some([f16::from_f32(0.1); 512]),
        weather: Weather::Rain,
    }
}

#[test]
fn a_struct_gives_its_schema_and_round_trips() {
    let expected = "Frame
  id: int64
  image: uint8[_, _, 3], jpeg(quality = 90)
  points: float32[n, 3]
  classes: uint8[n]
  pose: float64[4, 4]
  embedding: optional float16[512]
  weather: label (Clear, Rain)";
    assert_eq!(Frame::SCHEMA.to_string(), expected);
    assert_eq!(&Schema::new("Frame", Frame::SCHEMA.fields().to_vec()).unwrap(), Frame::SCHEMA);
    assert_round_trip(&frame());
    assert_round_trip(&Frame { embedding: None, weather: Weather::Clear, ..frame() });
}

#[test]
fn validate_lists_every_violation() {
    assert!(validate(&frame()).is_empty());
    let bad = Frame { image: Array3::zeros((2, 4, 4)), classes: vec![1], ..frame() };
    let errors: Vec<_> = validate(&bad).iter().map(ToString::to_string).collect();
    assert_eq!(
        errors,
        [
            "`image`: expected uint8[_, _, 3], found uint8[2, 4, 4]",
            "`classes`: expected axis n to be 2, as in `points`, found 1"
        ]
    );
}

#[test]
fn a_value_of_the_wrong_type_names_its_path() {
    #[derive(Unischema, Debug)]
    struct Clip {
        frames: Vec<Frame>,
    }
    let Value::Struct(mut values) = frame().to_row().into_owned() else { panic!("a row is a struct") };
    values[3] = vec![1i32].into();
    let frames = Value::List(vec![frame().to_row().into_owned(), Value::Struct(values)]);
    let error = Clip::from_value(Value::Struct(vec![frames])).unwrap_err();
    assert_eq!(error.to_string(), "`frames[1].classes`: expected uint8[_], found int32[1]");
    assert_eq!(Clip::from_value(Value::Struct(vec![])).unwrap_err().kind(), ErrorKind::DType);
    assert_eq!(Clip::from_value(Value::Null).unwrap_err().kind(), ErrorKind::Null);
}

#[test]
fn attributes_shape_the_schema() {
    const WIDTH: usize = 4;
    #[derive(Unischema)]
    struct Row {
        #[unischema(shape = [{ WIDTH * 2 }, { Self::DEPTH }, 0, H, r#type, in], codec = npz)]
        any: ArrayD<f32>,
        #[unischema(shape = [])]
        #[unischema(codec = npy,)]
        rank_0: ArrayD<i8>,
        #[unischema(shape = [_, _, 3], codec = image, convert = rgb)]
        photo: Array3<u8>,
        #[unischema(codec = png)]
        depth: Vec<Array2<u16>>,
        #[unischema(codec = jpeg)]
        grey: Array2<u8>,
        #[unischema(shape = [n, _])]
        merged: Vec<[f32; Self::DEPTH]>,
        #[unischema(shape = [n, m, 2])]
        with_lists: Vec<Array2<i32>>,
        #[unischema(shape = [m, 2])]
        without_lists: Vec<Array2<i32>>,
        #[unischema(shape = [n])]
        names: Vec<String>,
    }
    impl Row {
        const DEPTH: usize = 5;
    }
    assert_eq!(
        fields::<Row>(),
        [
            "any: float32[8, 5, 0, H, type, in], npz",
            "rank_0: int8, npy",
            "photo: uint8[_, _, 3], image, convert = rgb",
            "depth: list[_] of uint16[_, _], png",
            "grey: uint8[_, _], jpeg(quality = 80)",
            "merged: float32[n, 5]",
            "with_lists: list[n] of int32[m, 2]",
            "without_lists: list[_] of int32[m, 2]",
            "names: list[n] of str",
        ]
    );
}

#[derive(Unischema, Debug, PartialEq)]
struct Named {
    /// The first line.
    ///
    ///     indented
    r#type: u8,
    #[unischema(skip)]
    cache: std::collections::BTreeSet<u8>,
    /** In a block. */
    #[unischema(rename = "a/b \"c\"", default)]
    renamed: Vec<f32>,
    #[doc = concat!("Made by ", "a macro.")]
    #[unischema(default = [1.5, 2.5], shape = [2])]
    gain: [f32; 2],
    #[unischema(skip, default = usize::pow(2, 3))]
    size: usize,
    #[unischema(default)]
    note: Option<String>,
}

#[test]
fn names_and_descriptions_come_from_the_source() {
    let found: Vec<_> =
        Named::SCHEMA.fields().iter().map(|field| (field.name(), field.description())).collect();
    let expected = [
        ("type", "The first line.\n\n    indented"),
        ("a/b \"c\"", "In a block."),
        ("gain", "Made by a macro."),
        ("note", ""),
    ];
    assert_eq!(found, expected);
}

#[test]
fn absent_and_skipped_fields_take_their_defaults() {
    let row = Named::from_value(Named::SCHEMA.row([("type", 3u8.into())]).unwrap()).unwrap();
    let expected =
        Named { r#type: 3, cache: [].into(), renamed: vec![], gain: [1.5, 2.5], size: 8, note: None };
    assert_eq!(row, expected);
}

#[test]
fn field_refs_count_only_stored_fields() {
    let gain: FieldRef<Named, [f32; 2]> = Named::FIELDS.gain;
    assert_eq!((gain.index(), gain.field().name()), (2, "gain"));
    assert_eq!(Named::FIELDS.r#type.index(), 0);
}

#[test]
fn a_macro_can_declare_a_row() {
    macro_rules! row {
        ($name:ident, $field:ident: $type:ty, $size:expr, $stored:literal) => {
            #[derive(Unischema, Debug, PartialEq)]
            struct $name {
                #[unischema(shape = [$size, { $size + 1 }], rename = $stored)]
                $field: $type,
            }
        };
    }
    row!(Row, grid: Array2<u8>, 2, "cells");
    assert_eq!(fields::<Row>(), ["cells: uint8[2, 3]"]);
    assert_round_trip(&Row { grid: Array2::ones((2, 3)) });
}
