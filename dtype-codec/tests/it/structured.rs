//! Derived structs as the elements of an `.npy` file.

use dtype::ndarray::{Array2, ArrayD, array};
use dtype::{Bytes, Decimal, ErrorKind, Unischema};
use dtype_codec::{Limits, npy};

use crate::handmade::{npy_file, npy_with, refused};
use crate::npy::{encoded, round_trip};

#[derive(Unischema, Clone, Copy, Debug, PartialEq)]
struct Point {
    x: u8,
    y: i16,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq)]
enum Side {
    Left,
    Right,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Track {
    name: String,
    key: Bytes,
    side: Side,
    price: Decimal<5, 2>,
    seen: bool,
    ends: [Point; 2],
    #[unischema(shape = [n, 2])]
    path: Array2<f32>,
    #[unischema(shape = [n])]
    tags: Vec<String>,
}

fn point(x: u8) -> Point {
    Point { x, y: -i16::from(x) }
}

fn track(name: &str) -> Track {
    Track {
        name: name.into(),
        key: name.into(),
        side: Side::Right,
        price: "-1.5".parse().unwrap(),
        seen: true,
        ends: [point(1), point(2)],
        path: array![[1., 2.], [3., 4.]].reversed_axes(),
        tags: vec!["a".into(), name.into()],
    }
}

#[test]
fn containers_of_structs_round_trip() {
    round_trip(point(1));
    round_trip([point(1), point(2)]);
    round_trip(vec![[point(1), point(2)]]);
    round_trip(array![[point(1), point(2)], [point(3), point(4)]].reversed_axes());
    round_trip(ArrayD::from_elem(vec![2, 0, 3], point(1)));
    round_trip(vec![Some(point(1))]);
    round_trip(vec![Side::Left, Side::Right]);
    round_trip(vec![track(""), track("längster"), track("b")]);
    round_trip(Vec::<Track>::new());
}

#[test]
fn run_time_values_give_the_same_bytes() {
    let bytes = encoded(&array![[track("a")], [track("bc")]]);
    let (field, value) = npy::decode_value(&bytes, &Limits::default()).unwrap();
    assert_eq!(field.to_string(), "array: list[2] of list[1] of struct Element");
    let mut again = Vec::new();
    npy::encode_value(&field, &value, &mut again).unwrap();
    assert_eq!(again, bytes);
}

#[test]
fn fields_match_by_name_around_padding_and_titles() {
    let descr = "[('extra', '<U1'), (('a title', 'y'), '>i2'), ('', '|V1'), ('x', '|u1')]";
    assert_eq!(
        npy::decode::<Vec<Point>>(&npy_file(descr, "(1,)", &[9, 9, 9, 9, 0xff, 0xfe, 9, 2])).unwrap(),
        [point(2)]
    );
}

#[test]
fn fortran_order_moves_whole_elements() {
    let header = "{'descr': [('x', '|u1'), ('y', '<i2')], 'fortran_order': True, 'shape': (2, 2)}";
    let file = npy_with(header, &[1, 255, 255, 3, 253, 255, 2, 254, 255, 4, 252, 255]);
    assert_eq!(
        npy::decode::<Array2<Point>>(&file).unwrap(),
        array![[point(1), point(2)], [point(3), point(4)]]
    );
}

#[test]
fn absent_fields_are_filled_in() {
    #[derive(Unischema, Debug, PartialEq)]
    struct Newer {
        y: i16,
        #[unischema(default = 5)]
        z: u32,
        note: Option<String>,
    }
    assert_eq!(
        npy::decode::<Vec<Newer>>(&encoded(&vec![point(1)])).unwrap(),
        [Newer { y: -1, z: 5, note: None }]
    );
    refused(
        npy::encode(&vec![Newer { y: 0, z: 0, note: None }], &mut Vec::new()),
        ErrorKind::Null,
        "`[0].note`",
    );
}

#[test]
fn mismatches_name_the_field() {
    let decode = |descr, shape, data: &[u8]| npy::decode::<Vec<Point>>(&npy_file(descr, shape, data));
    refused(
        decode("[('x', '|u1'), ('y', '<u2')]", "(0,)", &[]),
        ErrorKind::DType,
        "`y`: expected int16, found uint16",
    );
    refused(decode("[('x', '|u1')]", "(1,)", &[0]), ErrorKind::Missing, "`y`");
    refused(decode("[('x', '|u1'), ('y', '<i2')]", "(1, 1)", &[0; 3]), ErrorKind::Shape, "[1, 1]");
    refused(decode("'|u1'", "(1,)", &[0]), ErrorKind::DType, "expected struct Point, found uint8");
    refused(
        npy::decode::<Vec<Side>>(&encoded(&["Left", "Up"])),
        ErrorKind::Value,
        "`[1]`: expected label (Left, Right)",
    );

    let mut out = Vec::new();
    let short = Track { path: array![[1., 2.]], ..track("") };
    refused(
        npy::encode(&vec![short.clone()], &mut out),
        ErrorKind::Shape,
        "`[0].tags`: expected axis n to be 1",
    );
    let ragged = vec![track(""), Track { tags: vec![String::new()], ..short }];
    refused(npy::encode(&ragged, &mut out), ErrorKind::Shape, "`[1].path`: expected the shape [2, 2]");
    assert!(out.is_empty());
}

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Wrapped(Point);

/// Numbers alone, so that it is copied without making values.
#[derive(Unischema, Clone, Debug, PartialEq)]
struct Plain {
    at: Wrapped,
    #[unischema(skip)]
    cache: u8,
    seen: [bool; 2],
    size: [[u8; 1]; 2],
}

#[test]
fn structs_of_numbers_have_the_same_bytes_and_checks() {
    let plain = |x| Plain { at: Wrapped(point(x)), cache: 0, seen: [true, false], size: [[8], [9]] };
    let mut bytes = encoded(&vec![plain(1), plain(2)]);
    assert!(bytes.ends_with(&[1, 255, 255, 1, 0, 8, 9, 2, 254, 255, 1, 0, 8, 9]));
    assert_eq!(bytes, encoded(&[plain(1), plain(2)]));
    assert_eq!(npy::decode::<Vec<Plain>>(&bytes).unwrap(), [plain(1), plain(2)]);
    *bytes.iter_mut().nth_back(2).unwrap() = 2;
    refused(npy::decode::<Vec<Plain>>(&bytes), ErrorKind::Value, "`[1].seen`");

    let reordered =
        npy_file("[('y', '<i2'), ('z', '|u1'), ('x', '|u1')]", "(2,)", &[255, 255, 9, 1, 254, 255, 9, 2]);
    assert_eq!(npy::decode::<Vec<Point>>(&reordered).unwrap(), [point(1), point(2)]);
}

#[test]
fn a_header_of_over_a_million_fields_is_refused() {
    let header = format!(
        "{{'descr': [{}], 'fortran_order': False, 'shape': (), }}\n",
        "('','|V0'),".repeat((1 << 20) + 1)
    );
    let file = [&b"\x93NUMPY\x02\0"[..], &(header.len() as u32).to_le_bytes(), header.as_bytes()].concat();
    crate::handmade::refused(npy::infer_field(&file, &Default::default()), ErrorKind::Limit, "fields");
}
