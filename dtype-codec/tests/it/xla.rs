//! `peers/test_xla.py` has XLA itself read and write every type.

use dtype::ndarray::{Array2, Array3, ArrayD, array};
use dtype::{Axis, DType, ErrorKind, Field, Schema, Tensor, Unischema};
use dtype_codec::xla::{self, XlaShape};

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Scan {
    id: i64,
    #[unischema(shape = [n, 3])]
    points: Array2<f32>,
    #[unischema(shape = [n])]
    classes: Vec<i32>,
}

fn scan() -> Scan {
    Scan { id: -1, points: array![[1., 2., 3.], [4., 5., 6.]], classes: vec![i32::MIN, 300] }
}

fn hex(text: &str) -> Vec<u8> {
    let digits = text.replace(' ', "");
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

#[test]
fn a_row_round_trips_and_every_cut_is_refused() {
    let mut literal = Vec::new();
    xla::encode(&scan(), &mut literal).unwrap();
    assert_eq!(xla::decode::<Scan>(&literal).unwrap(), scan());
    assert_eq!(xla::decode_row(Scan::SCHEMA, &literal).unwrap(), scan().to_row());
    for len in 0..literal.len() {
        assert_eq!(xla::decode::<Scan>(&literal[..len]).unwrap_err().kind(), ErrorKind::Format, "{len}");
    }
    assert_eq!(xla::decode::<Scan>(&literal.repeat(2)).unwrap_err().kind(), ErrorKind::Format);
}

#[test]
fn a_changed_byte_gives_an_error_or_a_row_that_fits() {
    let mut literal = Vec::new();
    xla::encode(&scan(), &mut literal).unwrap();
    for (at, byte) in (0..literal.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
        let mut changed = literal.clone();
        changed[at] = byte;
        if let Ok(row) = xla::decode_row(Scan::SCHEMA, &changed) {
            Scan::SCHEMA.check(&row).unwrap();
        }
    }
}

#[test]
fn both_directions_pass_the_rule_book() {
    #[derive(Unischema)]
    struct Loose {
        id: i64,
        points: Array2<f32>,
        classes: Vec<i32>,
    }
    let mut literal = Vec::new();
    let written = xla::encode(&Scan { classes: vec![1], ..scan() }, &mut literal).unwrap_err();
    assert!(literal.is_empty());
    xla::encode(&Loose { id: 0, points: scan().points, classes: vec![1] }, &mut literal).unwrap();
    for error in [written, xla::decode::<Scan>(&literal).unwrap_err()] {
        assert_eq!(error.to_string(), "`classes`: expected axis n to be 2, as in `points`, found 1");
    }
}

#[test]
fn a_field_with_no_xla_type_is_named() {
    let number = || Field::scalar("x", DType::F32);
    for field in [
        Field::scalar("x", DType::Str),
        Field::scalar("x", "datetime64[s]".parse().unwrap()),
        Field::label("x", ["a"]),
        Field::image("x"),
        number().nullable(),
        number().list(Axis::Any),
    ] {
        let schema =
            Schema::new("Row", [Field::structure("inner", Schema::new("Inner", [field]).unwrap())]).unwrap();
        for error in [XlaShape::of_row(&schema).unwrap_err(), xla::decode_row(&schema, &[]).unwrap_err()] {
            assert!(error.to_string().starts_with("`inner.x`: XLA has no type for"), "{error}");
        }
    }
}

#[test]
fn a_tensor_keeps_its_values_in_any_layout() {
    let array = Array3::from_shape_fn((2, 3, 4), |(i, j, k)| (i * 100 + j * 10 + k) as i64);
    let tensor = Tensor::from_view(array.view());
    for layout in [[2, 1, 0], [0, 1, 2], [1, 2, 0], [0, 2, 1]] {
        let mut literal = Vec::new();
        xla::encode_tensor(&tensor, &layout, &mut literal).unwrap();
        assert_eq!(xla::decode::<ArrayD<i64>>(&literal).unwrap(), array.view().into_dyn());
    }
    assert_eq!(
        xla::encode_tensor(&tensor, &[0, 1, 1], &mut Vec::new()).unwrap_err().kind(),
        ErrorKind::Usage
    );
}

#[test]
fn repeated_fields_may_come_one_by_one() {
    let floats = hex("0a0a 100b 1a0102 2a030a0100 450000803f 42040000 0040");
    assert_eq!(xla::decode::<Vec<f32>>(&floats).unwrap(), [1., 2.]);
    let integers = hex("0a08 1004 1802 2a020800 2007 20ffffffffffffffffff01");
    assert_eq!(xla::decode::<Vec<i32>>(&integers).unwrap(), [7, -1]);
}

#[test]
fn data_that_is_not_what_the_shape_says_is_refused() {
    for (case, literal) in [
        ("u8 in `s8s`", "0a0a 1006 1a0102 2a030a0100 7a020102"),
        ("too many elements", "0a0a 1004 1a0101 2a030a0100 22020102"),
        ("a u32 of 33 bits", "0a0a 1008 1a0101 2a030a0100 32058080808010"),
        ("a bool of 2", "0a0a 1001 1a0101 2a030a0100 120102"),
        ("a terabyte in one byte", "0a0f 1005 1a06808080808020 2a030a0100 2a0101"),
        ("an axis that the shape lacks", "0a0a 1006 1a0101 2a030a0101 1a0101"),
        ("a dynamic size past its bound", "0a0c 1006 1a0101 2a030a0100 3001 1a0101 900202"),
    ] {
        let error = xla::decode_tensor(&hex(literal)).expect_err(case);
        assert!(matches!(error.kind(), ErrorKind::Format | ErrorKind::Value), "{case}: {error}");
    }
}
