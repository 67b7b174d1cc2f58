use dtype::ndarray::array;
use dtype::{Encoded, Unischema, Writer};
use serde_json::{Value, json};

use crate::support::{Folder, damaged_png, png};

/// The report of a check that fails.
fn report(folder: &Folder, args: &[&str]) -> Value {
    let output = folder.command(&[&["check", "--json"], args].concat()).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

fn pluck(groups: &Value, key: &str) -> Value {
    groups.as_array().unwrap().iter().map(|group| group[key].clone()).collect()
}

#[test]
fn sound_data_passes() {
    let folder = Folder::new();
    folder.scans(10);
    assert_eq!(folder.output(&["check", "scans"]), "Checked 30 rows, and all is well\n");
    let report: Value = serde_json::from_str(&folder.output(&["check", "frame.npz", "--json"])).unwrap();
    assert_eq!(report, json!({"ok": true, "rows": 1, "violations": [], "damage": []}));
}

#[test]
fn violations_are_counted_by_field() {
    let folder = Folder::new();
    let files = folder.scans(100);
    let schema = r#"{"fields": [{"name": "absent", "dtype": "int8"},
        {"name": "ranges", "dtype": "float32", "shape": [2]}, {"name": "note", "dtype": "str"}]}"#;
    folder.write("schema.json", schema.as_bytes());
    let found = &report(&folder, &["scans", "--schema", "schema.json"])["violations"];
    assert_eq!(pluck(found, "field"), json!(["absent", "note", "ranges"]));
    assert_eq!(pluck(found, "count"), json!([1, 150, 200]));
    assert_eq!(pluck(&found[2]["first"], "row"), json!([0, 1, 3, 4, 6]));

    let text = folder.command(&["check", "scans", "--schema", "schema.json"]).output().unwrap().stdout;
    let expected =
        format!("`note`: 150 violations\n  {}, row 1, `note`: expected str, found null\n", files[0]);
    assert!(String::from_utf8(text).unwrap().contains(&expected));
}

#[test]
fn every_damaged_file_is_named_and_the_others_are_read() {
    let folder = Folder::new();
    let files = folder.scans(1000);
    let mut flipped = folder.read(&files[0]);
    flipped[200] ^= 1;
    folder.write(&files[0], &flipped);
    folder.write(&files[2], &flipped[..300]);
    let report = report(&folder, &["scans"]);
    assert_eq!(pluck(&report["damage"], "file"), json!([files[0], files[2]]));
    assert_eq!((&report["rows"], &report["violations"]), (&json!(2000), &json!([])));
}

#[test]
fn images_that_stay_encoded_are_decoded_even_behind_a_violation() {
    #[derive(Unischema)]
    struct Row {
        image: Option<Encoded>,
    }
    let folder = Folder::new();
    let files = [Some(damaged_png()), Some(png(array![[1u16]])), None, Some(damaged_png())];
    let rows = files.map(|file| Row { image: file.map(|file| Encoded::new(file).unwrap()) });
    Writer::<Row>::create(folder.path("photos")).unwrap().write_all(rows).unwrap();
    assert_eq!(pluck(&report(&folder, &["photos"])["violations"][0]["first"], "row"), json!([0, 3]));
    folder.write("schema.json", br#"{"fields": [{"name": "image", "dtype": "image"}]}"#);
    let report = report(&folder, &["photos", "--schema", "schema.json"]);
    assert_eq!(pluck(&report["violations"][0]["first"], "row"), json!([2, 0, 3]));
}

#[test]
fn bad_lines_are_listed_and_their_text_stays_text() {
    let folder = Folder::new();
    folder.write("schema.json", br#"{"fields": [{"name": "id", "dtype": "uint8"}]}"#);
    folder
        .write("rows.jsonl", "{\"id\":256}\n{\"id\":1}\n\n{\"id\":-1}\n{\"\u{9b}\":1}\nnonsense".as_bytes());
    let found = &report(&folder, &["rows.jsonl", "--schema", "schema.json"])["violations"];
    assert_eq!(pluck(found, "field"), json!([null, "id", "\u{9b}"]));
    assert_eq!(pluck(&found[1]["first"], "line"), json!([1, 4]));
    for form in ["--json", "--round"] {
        let output =
            folder.command(&["check", "rows.jsonl", "--schema", "schema.json", form]).output().unwrap();
        assert!(!String::from_utf8(output.stdout).unwrap().contains('\u{9b}'));
    }
}

#[test]
fn a_bad_image_is_named_by_its_own_file_and_row() {
    #[derive(Unischema)]
    struct Row {
        image: Encoded,
    }
    let folder = Folder::new();
    for file in [png(array![[1u8]]), damaged_png()] {
        let row = Row { image: Encoded::new(file).unwrap() };
        Writer::<Row>::append(folder.path("photos")).unwrap().write_all([row]).unwrap();
    }
    let first = &report(&folder, &["photos"])["violations"][0]["first"][0];
    assert_eq!((&first["file"], &first["row"]), (&json!(folder.list("photos")[1]), &json!(0)));
}

#[test]
fn damaged_rows_do_not_keep_the_others_from_being_checked() {
    let folder = Folder::new();
    let row = folder.read("frame.npz");
    for (name, len) in [("a", 100), ("b", row.len()), ("c", 200), ("d", row.len())] {
        folder.write(&format!("rows/{name}.npz"), &row[..len]);
    }
    let report = report(&folder, &["rows"]);
    assert_eq!(
        (pluck(&report["damage"], "file"), &report["rows"]),
        (json!(["rows/a.npz", "rows/c.npz"]), &json!(4))
    );
}

#[test]
fn a_damaged_member_that_other_rows_lack_is_found() {
    #[derive(Unischema)]
    struct Row {
        id: u8,
        more: Option<u8>,
    }
    let folder = Folder::new();
    for (name, more) in [("a", None), ("b", Some(1))] {
        let mut bytes = Vec::new();
        dtype::encode(&Row { id: 1, more }, &mut bytes).unwrap();
        let last_array = bytes.windows(5).rposition(|window| window == b"NUMPY").unwrap();
        bytes[last_array] ^= more.unwrap_or(0);
        folder.write(&format!("rows/{name}.npz"), &bytes);
    }
    assert_eq!(pluck(&report(&folder, &["rows"])["damage"], "file"), json!(["rows/b.npz"]));
}

#[test]
fn a_file_of_no_known_format_is_not_taken_for_parquet() {
    let folder = Folder::new();
    folder.write("notes.txt", b"some notes");
    let message = &report(&folder, &["notes.txt"])["damage"][0]["first"][0]["message"];
    assert!(message.as_str().unwrap().contains("expected a format of rows"), "{message}");
}
