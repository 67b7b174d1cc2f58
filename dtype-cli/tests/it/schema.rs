use dtype::{DType, Field, Schema};

use crate::support::Folder;

#[test]
fn the_table_shows_every_field() {
    let table = Folder::new().output(&["schema", "frame.npz"]);
    let expected = "\
field   type           codec
id      uint64
mask    uint8[1, 2]    png
camera  struct Struct
  fx    float32
  on    bool
a,b     str

1 row, 1 file, ";
    assert!(table.starts_with(expected), "{table}");
}

#[test]
fn json_is_a_schema_file() {
    let schema = Schema::from_json(&Folder::new().output(&["schema", "matrix.npy", "--json"])).unwrap();
    assert_eq!(schema.fields(), [Field::tensor("array", DType::I16, "[2, 2]".parse().unwrap())]);
}

#[test]
fn rust_declares_the_fields() {
    let source = Folder::new().output(&["schema", "frame.npz", "--rust"]);
    assert!(source.contains("pub struct Row {\n    pub id: u64,"), "{source}");
}

#[test]
fn names_stay_text() {
    let (folder, mut bytes) = (Folder::new(), Vec::new());
    let schema = Schema::new("Row", [Field::scalar("\x1b[2J\u{9b}", DType::I8)]).unwrap();
    dtype::encode_value(&schema, &dtype::Value::Struct(vec![1i8.into()]), &mut bytes).unwrap();
    folder.write("odd.npz", &bytes);
    for args in [&["schema", "odd.npz"][..], &["schema", "odd.npz", "--json"], &["cat", "odd.npz"]] {
        let text = folder.output(args);
        assert!(text.contains("[2J") && !text.contains(['\x1b', '\u{9b}']), "{text:?}");
    }
}
