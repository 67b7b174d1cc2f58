use std::process::Stdio;

use crate::support::Folder;

const SCHEMA: &str = r#"{"fields": [
  {"name": "id", "dtype": "int64"},
  {"name": "gain", "dtype": "float32", "nullable": true}
]}"#;
const CLEAN: &str = "{\"id\":1,\"gain\":0.1}\n{\"id\":2,\"gain\":null}\n";
const CONVERT: [&str; 6] = ["convert", "rows.txt", "out", "--schema", "schema.json", "--replace"];

fn folder(schema: &[u8], rows: &[u8]) -> Folder {
    let folder = Folder::new();
    folder.write("schema.json", schema);
    folder.write("rows.txt", rows);
    folder
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let savers: [fn(&str) -> String; 6] = [
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| format!("\n \t\n{}\r\n", text.replace('\n', "\n\n")),
        |text| text.trim_end().into(),
        |text| text.replace('\n', "  \n\t"),
        |text| {
            text.replace("\"id\":1,\"gain\":0.1", "\"gain\": 1e-1, \"id\": 1.0").replace(",\"gain\":null", "")
        },
    ];
    for save in savers {
        let folder = folder(save(SCHEMA).as_bytes(), save(CLEAN).as_bytes());
        folder.output(&CONVERT);
        assert_eq!(folder.output(&["cat", "out"]), CLEAN, "{:?}", save(CLEAN));
    }
}

#[test]
fn other_encodings_are_refused_by_name() {
    for (mark, to_bytes) in
        [("\u{feff}", u16::to_le_bytes as fn(_) -> _), ("\u{feff}", u16::to_be_bytes), ("", u16::to_le_bytes)]
    {
        let rows = folder(SCHEMA.as_bytes(), &utf16(&format!("{mark}{CLEAN}"), to_bytes));
        assert!(rows.failure(1, &CONVERT).starts_with("error: rows.txt: expected UTF-8, found UTF-16"));
        let schema = folder(&utf16(&format!("{mark}{SCHEMA}"), to_bytes), CLEAN.as_bytes());
        assert!(schema.failure(1, &CONVERT).starts_with("error: schema.json: expected UTF-8, found UTF-16"));
    }
    let latin = folder(SCHEMA.as_bytes(), b"{\"id\":1}\n{\"\xe9\":1}");
    assert!(latin.failure(1, &CONVERT).starts_with("error: rows.txt, line 2: expected UTF-8"));
}

#[test]
fn the_first_bad_line_is_named_and_rounding_is_asked_for() {
    let rows = format!("{}\n{}", CLEAN.repeat(20_000), "{\"id\":3,\"gain\":3.14159265}\n".repeat(20_000));
    let folder = folder(SCHEMA.as_bytes(), rows.as_bytes());
    let message = folder.failure(1, &CONVERT);
    assert!(
        message.starts_with("error: rows.txt, line 40002, `gain`: ") && message.lines().count() == 1,
        "{message}"
    );
    assert!(!folder.path("out").exists());
    folder.output(&[&CONVERT[..], &["--round"]].concat());
    assert!(folder.output(&["cat", "out"]).ends_with("{\"id\":3,\"gain\":3.1415927}\n"));
    assert!(folder.output(&["schema", "rows.txt"]).contains("float64"));
    assert!(
        folder
            .failure(1, &[&CONVERT[..], &["--max-decoded-bytes", "20"]].concat())
            .contains("line 2: the line")
    );
}

#[test]
fn what_cat_prints_converts_back() {
    let folder = Folder::new();
    folder.scans(5000);
    folder.output(&["convert", "frame.npz", "frames"]);
    for source in ["scans", "frames"] {
        let schema = folder.output(&["schema", source, "--json"]);
        folder.write("schema.json", schema.as_bytes());
        let mut cat = folder.command(&["cat", source]).stdout(Stdio::piped()).spawn().unwrap();
        let mut convert = folder.command(&["convert", "-", "copy", "--schema", "schema.json", "--replace"]);
        assert!(convert.stdin(cat.stdout.take().unwrap()).output().unwrap().status.success());
        assert!(cat.wait().unwrap().success());
        assert_eq!(folder.output(&["cat", "copy"]), folder.output(&["cat", source]));
        assert_eq!(folder.output(&["schema", "copy", "--json"]), schema);
    }
    assert!(
        folder
            .failure(1, &["convert", "-", "copy", "--schema", "schema.json", "--replace"])
            .contains("no rows")
    );
}

#[test]
fn what_is_not_json_lines_is_told_how_to_become_that() {
    for (rows, hint) in [
        ("[{\"id\":1}]", "jq -c '.[]'"),
        ("{\n\"id\":1\n}", "one line"),
        (&CLEAN.replace('\n', "\r"), "CR alone"),
    ] {
        let message = folder(SCHEMA.as_bytes(), rows.as_bytes()).failure(1, &CONVERT);
        assert!(message.starts_with("error: rows.txt, line 1: ") && message.contains(hint), "{message}");
    }
}

#[test]
fn a_table_of_every_kind_of_cell_comes_back_line_for_line() {
    let schema = r#"{"fields": [{"name": "id", "dtype": "int64"}, {"name": "on", "dtype": "bool", "nullable": true},
        {"name": "a \"long\" name of more than thirty-two bytes", "dtype": "float16", "nullable": true},
        {"name": "at", "dtype": "datetime64[s]"}, {"name": "price", "dtype": "decimal(6, 2)"},
        {"name": "text", "dtype": "str", "nullable": true}, {"name": "blob", "dtype": "bytes"},
        {"name": "z", "dtype": "complex64"}, {"name": "pet", "labels": ["cat", "dog"]},
        {"name": "points", "dtype": "float32", "shape": ["_", "n"]}, {"name": "n", "dtype": "uint8", "shape": ["n"]}]}"#;
    let line = |id: i64| {
        let or_null = |text: String| if id % 3 == 0 { "null".into() } else { text };
        let (on, half, text) = (
            or_null((id % 2 == 0).to_string()),
            or_null(format!("{id}.5")),
            or_null(format!("{:?}", "é\n".repeat(id as usize % 20))),
        );
        let (points, id) = (if id % 5 == 0 { "[]" } else { "[[0.1,\"NaN\"]]" }, (id - 150).pow(5));
        format!(
            r#"{{"id":{id},"on":{on},"a \"long\" name of more than thirty-two bytes":{half},"at":"2024-02-29T13:05:00","price":"-1.50","text":{text},"blob":"AQI=","z":[1.0,-2.5],"pet":"dog","points":{points},"n":[1,2]}}"#
        ) + "\n"
    };
    let lines: String = (0..300).map(line).collect();
    let folder = folder(schema.as_bytes(), lines.as_bytes());
    folder.write("rows/a.json", lines.as_bytes());
    folder.output(&["convert", "rows/*.json", "out", "--schema", "schema.json"]);
    assert_eq!(folder.output(&["cat", "out"]), lines);
}

#[test]
fn lines_are_appended_with_the_schema_of_their_dataset() {
    let folder = folder(SCHEMA.as_bytes(), CLEAN.as_bytes());
    folder.output(&CONVERT);
    folder.output(&["convert", "rows.txt", "out", "--append"]);
    assert_eq!(folder.output(&["cat", "out"]), CLEAN.repeat(2));
    assert!(folder.failure(2, &["convert", "out", "rows.jsonl"]).contains("`dtype cat`"));
}

#[test]
fn check_goes_on_behind_a_file_or_a_line_that_cannot_be_read() {
    let folder = folder(SCHEMA.as_bytes(), b"");
    folder.write("rows/a.jsonl", &utf16(CLEAN, u16::to_le_bytes));
    folder.write("rows/b.jsonl", format!("{{\"id\":0.5}}\n{}\n", " ".repeat(99)).as_bytes());
    folder.write("rows/c.jsonl", b"{\"id\":1.5}");
    let check = ["check", "rows", "--schema", "schema.json", "--max-decoded-bytes", "50"];
    let report = String::from_utf8(folder.command(&check).output().unwrap().stdout).unwrap();
    for part in
        ["a.jsonl: expected UTF-8", "b.jsonl, line 1, `id`", "b.jsonl, line 2: the line", "c.jsonl, line 1"]
    {
        assert!(report.contains(part), "{part}: {report}");
    }
}

#[test]
fn an_append_of_lines_may_round_and_names_a_damaged_dataset() {
    let folder = folder(SCHEMA.as_bytes(), CLEAN.as_bytes());
    folder.output(&CONVERT);
    folder.write("pi.jsonl", b"{\"id\":3,\"gain\":3.14159265}");
    folder.output(&["convert", "pi.jsonl", "out", "--append", "--round"]);
    assert!(folder.output(&["cat", "out"]).ends_with("3.1415927}\n"));
    folder.write("out/cut.parquet", b"PAR1");
    assert!(folder.failure(1, &["convert", "rows.txt", "out", "--append"]).contains("cut.parquet"));
}
