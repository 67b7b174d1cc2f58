//! Archives that come without a schema, and names that mean something in a path.

use dtype::{DType, ErrorKind, Field, Kind, Schema, Value};
use dtype_codec::{Limits, decode_value, encode_value, infer_schema};

use crate::handmade::{archive, member_names, npy_file, refused};
use crate::npy::encoded as npy;
use crate::rows::{encoded, everything};

fn read(bytes: &[u8]) -> (Schema, Value<'_>) {
    let schema = infer_schema(bytes, &Limits::default()).unwrap();
    let row = decode_value(&schema, bytes, &Limits::default()).unwrap();
    (schema, row)
}

fn written(schema: &Schema, row: &Value<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_value(schema, row, &mut bytes).unwrap();
    bytes
}

#[test]
fn our_rows_come_back_whole() {
    let bytes = encoded(&everything());
    let (schema, row) = read(&bytes);
    assert_eq!(written(&schema, &row), bytes);
    let text = schema.to_string();
    for line in [
        "key: bytes\n",
        "weather: str\n",
        "mask: uint8[50], npz\n",
        "camera: struct Struct\n    fx: float32\n",
        "rig: list[4] of optional struct Struct\n    fx: optional float32\n",
        "ragged: list[2] of int8[_]\n",
        #[cfg(feature = "image")]
        "photo: uint8[1, 2, 3], png\n",
    ] {
        assert!(text.contains(line), "{line} in {text}");
    }
}

const NAMES: &[&str] = &[
    "",
    ".",
    "..",
    ".. ",
    "../up",
    "/root",
    "a",
    "a/b",
    "a/",
    "a//b",
    "a.b",
    "a.npy",
    "a.png",
    "a\\b",
    "C:",
    "0",
    "50%",
    "%2F",
    "%",
    "/",
    "__list__",
    "__struct__",
    "é",
    "\0",
    "\n",
];

#[test]
fn any_name_is_a_safe_path_of_its_own() {
    let inner =
        Schema::new("Inner", NAMES.iter().map(|&name| Field::scalar(name, DType::U8).nullable())).unwrap();
    let schema =
        Schema::new("Outer", NAMES.iter().map(|&name| Field::structure(name, inner.clone()).nullable()))
            .unwrap();
    for outer in NAMES {
        for name in NAMES.iter().map(Some).chain([None]) {
            let part = inner.row(name.map(|&name| (name, 1u8.into()))).unwrap();
            let row = schema.row([(*outer, part)]).unwrap();
            let bytes = written(&schema, &row);
            let [path] = member_names(&bytes)[..] else { panic!("expected one member") };
            assert!(!path.contains(['\\', ':', '\0']) && path.split('/').count() == 2, "{path}");
            assert!(path.split('/').all(|part| !part.trim_matches(['.', ' ']).is_empty()), "{path}");
            assert_eq!(decode_value(&schema, &bytes, &Limits::default()).unwrap(), row, "{path}");

            let (inferred, _) = read(&bytes);
            let Kind::Struct(found) = inferred.field(outer).expect(path).ty().kind() else {
                panic!("{path}")
            };
            assert_eq!(found.fields().first().map(Field::name), name.copied(), "{path}");
        }
    }
}

#[test]
fn numpys_keys_match_fields_as_they_are() {
    for name in NAMES {
        let schema = Schema::new("Row", [Field::scalar(*name, DType::U8)]).unwrap();
        let bytes = archive(&[(&format!("{name}.npy"), &npy(&1u8))]);
        assert_eq!(
            decode_value(&schema, &bytes, &Limits::default()).unwrap(),
            Value::Struct(vec![1u8.into()]),
            "{name}"
        );
    }
}

#[test]
fn no_member_is_left_out() {
    fn numbers(value: &Value<'_>) -> Vec<u8> {
        match value {
            Value::Struct(values) => values.iter().flat_map(numbers).collect(),
            Value::Bytes(bytes) => bytes.to_vec(),
            _ => vec![value.get().unwrap()],
        }
    }
    let deep = format!("{}z.npy", "d/".repeat(1000));
    let names = [
        "a.npy",
        "a/b.npy",
        "a/b/c.npy",
        "a.bin",
        "a-.npy",
        "b/0.npy",
        "b/1.npy",
        "b.c.npy",
        "/x.npy",
        "../y.npy",
        "c/.npy",
        "notes.txt",
        "50%.npy",
        "__list__.npy",
        &deep,
    ];
    let contents: Vec<_> = (0u8..)
        .zip(names)
        .map(|(index, name)| if name.ends_with(".npy") { npy(&index) } else { vec![index] })
        .collect();
    let bytes = archive(&names.into_iter().zip(contents.iter().map(Vec::as_slice)).collect::<Vec<_>>());
    let (schema, row) = read(&bytes);
    assert_eq!(numbers(&row), Vec::from_iter(0..15));
    let fields: Vec<_> = schema.fields().iter().map(Field::name).collect();
    assert_eq!(fields.join(" "), "a a/b a/b/c a.bin a- b b.c  .. c notes.txt 50% __list__ d");
}

#[test]
fn both_forms_of_a_list_of_strings_share_a_type() {
    let schema =
        Schema::new("Row", [Field::scalar("a", DType::Str).list("_".parse().unwrap()).list(3.into())])
            .unwrap();
    let short = Value::List(vec!["a".into()]);
    let lopsided =
        Value::List((0..100).map(|index| "x".repeat(if index == 0 { 20_000 } else { 0 }).into()).collect());
    let row = Value::Struct(vec![Value::List(vec![short.clone(), lopsided, short])]);
    assert_eq!(read(&written(&schema, &row)), (schema, row));
}

#[test]
fn a_member_that_no_field_holds_is_an_error() {
    let infer = |members: &[(&str, &[u8])]| infer_schema(&archive(members), &Limits::default());
    refused(infer(&[("a/b.npy", &npy_file("'|O'", "()", &[]))]), ErrorKind::Unsupported, "`a.b`: ");
    refused(
        infer(&[("a.npy", &npy_file("'<f4'", "(9,)", &[]))]),
        ErrorKind::Format,
        "`a`: expected 36 bytes",
    );
    let mixed = [("a/__list__.npy", &npy(&[true; 2])[..]), ("a/0.npy", &npy(&1u8)), ("a/1.npy", &npy(&1i8))];
    refused(infer(&mixed), ErrorKind::DType, "`a[1]`");
}
