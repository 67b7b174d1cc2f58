//! Fields encoded apart from their rows.

use dtype::ndarray::array;
use dtype::{Codec, Complex, DType, ErrorKind, Field, Unischema, Value};
use dtype_codec::{Limits, decode_field, decode_field_of, encode_field, encode_field_of};

use crate::handmade::{archive, member_names, refused};
use crate::npy::encoded as npy;
use crate::rows::{Everything, everything};

#[derive(Unischema)]
struct Sample {
    pose: [f32; 3],
    #[unischema(codec = npz)]
    packed: [f32; 3],
    wave: Option<Complex<f64>>,
    m: [[i32; 2]; 2],
}

#[test]
fn cells_are_petastorms() {
    let (mut plain, mut packed) = (Vec::new(), Vec::new());
    encode_field_of(Sample::FIELDS.pose, &[1., 2., 3.], &mut plain).unwrap();
    encode_field_of(Sample::FIELDS.packed, &[1., 2., 3.], &mut packed).unwrap();
    assert_eq!(plain, npy(&[1f32, 2., 3.]));
    assert_eq!(member_names(&packed), ["arr.npy"]);
    assert_eq!(decode_field_of(Sample::FIELDS.pose, &packed).unwrap(), [1., 2., 3.]);
    assert_eq!(decode_field_of(Sample::FIELDS.packed, &plain).unwrap(), [1., 2., 3.]);
}

#[test]
fn every_field_type_round_trips_alone() {
    let row = everything();
    let Value::Struct(values) = row.to_row() else { unreachable!() };
    for (field, value) in Everything::SCHEMA.fields().iter().zip(values) {
        let mut cell = Vec::new();
        encode_field(field, &value, &mut cell).unwrap();
        assert_eq!(decode_field(field, &cell, &Limits::default()).unwrap(), value, "{field}");
    }
}

#[test]
fn wrong_cells_are_refused_in_both_forms() {
    for (cell, kind, found) in [
        (npy(&[0f64; 3]), ErrorKind::DType, "float64[3]"),
        (npy(&[0f32; 4]), ErrorKind::Shape, "float32[4]"),
        (npy(&[[0f32; 3]]), ErrorKind::Shape, "float32[1, 3]"),
    ] {
        for cell in [archive(&[("arr.npy", &cell)]), cell] {
            refused(
                decode_field_of(Sample::FIELDS.pose, &cell),
                kind,
                &format!("`pose`: expected float32[3], found {found}"),
            );
        }
    }
    let wave = |cell: &[u8]| decode_field_of(Sample::FIELDS.wave, cell);
    refused(wave(&npy(&Complex::new(1f32, 0.))), ErrorKind::DType, "expected complex128, found complex64");
    refused(wave(&archive(&[("arr_0.npy", &npy(&1))])), ErrorKind::Missing, "found \"arr_0.npy\"");
    refused(decode_field_of(Sample::FIELDS.m, &npy(&[0i32; 4])), ErrorKind::Shape, "`m`: ");
}

#[test]
fn wrong_values_are_never_regrouped_or_cast() {
    let mut out = Vec::new();
    let ragged = Value::List(vec![vec![5].into(), vec![6, 7, 8].into()]);
    refused(
        encode_field(Sample::FIELDS.m.field(), &ragged, &mut out),
        ErrorKind::DType,
        "`m`: expected int32[2, 2]",
    );
    refused(encode_field(Sample::FIELDS.m.field(), &Value::Null, &mut out), ErrorKind::Null, "`m`: ");

    let depth = Field::tensor("depth", DType::U8, "[_, _]".parse().unwrap()).with_codec(Codec::Png);
    refused(encode_field(&depth, &array![[300, -1]].into(), &mut out), ErrorKind::DType, "found int32[1, 2]");
    refused(
        encode_field(&depth, &array![[0.5f32, 2.75]].into(), &mut out),
        ErrorKind::DType,
        "found float32[1, 2]",
    );
    let invalid = Field::scalar("dot", DType::U8).with_codec(Codec::Png);
    refused(encode_field(&invalid, &1u8.into(), &mut out), ErrorKind::Schema, "`dot`: ");
    assert!(out.is_empty());
}
