//! CSV and JSON Lines without a schema file.

use crate::support::Folder;

/// The type of the column `x`, and the rows.
fn read(name: &str, text: &str) -> (String, String) {
    let folder = Folder::new();
    folder.write(name, text.as_bytes());
    let schema = dtype::Schema::from_json(&folder.output(&["schema", name, "--json"])).unwrap();
    folder.output(&["convert", name, "out"]);
    let rows = folder.output(&["cat", "out", "-c", "x"]);
    let values = Vec::from_iter(rows.lines().map(|row| &row[5..row.len() - 1]));
    (schema.field("x").unwrap().ty().to_string(), values.join(" "))
}

fn failure(name: &str, text: &[u8]) -> String {
    let folder = Folder::new();
    folder.write(name, text);
    folder.failure(1, &["convert", name, "out"])
}

#[test]
fn numbers_get_a_dtype_that_changes_none() {
    for (numbers, ty, printed) in [
        ("1 9007199254740993", "int64", "1 9007199254740993"),
        ("1 18446744073709551615", "uint64", "1 18446744073709551615"),
        ("-1 18446744073709551615", "decimal(20, 0)", r#""-1" "18446744073709551615""#),
        ("0.5 9007199254740993", "decimal(17, 1)", r#""0.5" "9007199254740993.0""#),
        ("12345678901234567.89", "decimal(19, 2)", r#""12345678901234567.89""#),
        ("1 0.1 1.000000000000000056e-01 5e-324", "float64", "1.0 0.1 0.1 5e-324"),
        ("1 NaN -Infinity", "float64", r#"1.0 "NaN" "-Infinity""#),
    ] {
        let lines = String::from_iter(numbers.split(' ').map(|number| format!("{{\"x\": {number}}}\n")));
        let expected = (ty.to_owned(), printed.to_owned());
        assert_eq!(read("a.jsonl", &lines), expected);
        assert_eq!(read("a.csv", &format!("x\n{}", numbers.replace(' ', "\n"))), expected);
    }
}

#[test]
fn a_cell_stays_text_unless_another_type_is_beyond_doubt() {
    for (text, ty, printed) in [
        ("x\n1\n007", "str", r#""1" "007""#),
        ("x\n+49301234\n1e999", "str", r#""+49301234" "1e999""#),
        ("x\nNA\nnull", "str", r#""NA" "null""#),
        ("x,y\nNA,1\n 2 ,1\n,1", "optional int64", "null 2 null"),
        ("x\nTRUE\nfalse", "bool", "true false"),
        ("x\n.5\n-.25", "float64", "0.5 -0.25"),
        ("x;y\n1,5;a\n2;b", "float64", "1.5 2.0"),
        ("x;y\n1.234;a\n12;b", "str", r#""1.234" "12""#),
        ("x;y\n1.234;a\n0.5;b", "float64", "1.234 0.5"),
        ("x\ty\n8,20\ta", "str", r#""8,20""#),
        ("\u{feff}sep=;\r\n\r\n y ;x;;\r\na,b;1;;\r\n", "int64", "1"),
        ("x,y\n,\n1,2\n\n,\n3,4\n,\n", "optional int64", "null 1 null 3 null"),
        ("x\n\n1\n\n\n2\n\n", "optional int64", "null 1 null null 2 null"),
        ("x\r\n1\r\n\r\n2\r\n3", "optional int64", "1 null 2 3"),
        ("x\r1\r\r2\r", "optional int64", "1 null 2"),
        (",2020,2021,x\na,1,2,3", "int64", "3"),
        ("y,x\r5\" disk,1\r\"a\"\"\",2", "int64", "1 2"),
    ] {
        assert_eq!(read("a.csv", text), (ty.into(), printed.into()), "{text:?}");
    }
}

#[test]
fn csv_that_would_be_misread_is_refused_with_its_line() {
    for (text, cause) in [
        (&b"a,b\n1,\"x\n2,y\n"[..], "line 2: a quote opens"),
        (b"a\tb\n\"x\ny\"\t1\n1\t\"Hi\" he said\n", "line 4: a quote opens"),
        (b"a,b\r\n1,2\r\n\r\n3", "line 4: expected 2 cells"),
        (b"Results,\na,b\n1,2", "line 2: column 2 has a value, but no name in line 1"),
        (b"1.5,2\n3,4", "line 1: expected the names"),
        (b"5.1,3.5,1.4,0.2,setosa\n1,2,3,4,a", "line 1: expected the names"),
        (b"a,b\r1,2\r3", "line 3: expected 2 cells"),
        (b"a,a\n1,2", "two columns are called `a`"),
        (b"a\ngr\xf6\xdfe", "line 2: expected UTF-8"),
        (b"", "found no text"),
    ] {
        let said = failure("a.csv", text);
        assert!(said.contains("a.csv") && said.contains(cause), "{said}");
    }
}

#[test]
fn a_schema_gives_cells_any_type() {
    let folder = Folder::new();
    let fields = r#"{"name": "at", "dtype": "datetime64[s]"}, {"name": "box", "dtype": "float32", "shape": [2]}, {"name": "kind", "labels": ["cat"]}"#;
    folder.write("schema.json", format!(r#"{{"fields": [{fields}]}}"#).as_bytes());
    folder.write("a.csv", b"kind,at,box\ncat,2020-01-02 03:04:05,\"[0.1, 2]\"\n");
    folder.output(&["convert", "a.csv", "out", "--schema", "schema.json"]);
    assert_eq!(
        folder.output(&["cat", "out"]),
        "{\"at\":\"2020-01-02T03:04:05\",\"box\":[0.1,2.0],\"kind\":\"cat\"}\n"
    );
    folder.write("b.csv", b"kind,at,box,more\n");
    assert!(folder.failure(1, &["convert", "b.csv", "out", "--append"]).contains("`more`"));
}

#[test]
fn json_gets_the_shapes_and_keys_of_all_its_rows() {
    for (lines, ty) in [
        (r#"{"x": [[1, 2]]} {"x": [[3, 4.5], [5, 6]]}"#, "float64[_, 2]"),
        (r#"{"y": 1} {"x": ["a"]} {"x": []}"#, "optional list[_] of str"),
        (r#"{"x": null}"#, "optional str"),
        (r#"{"x": "NaN"} {"x": "a"}"#, "str"),
    ] {
        assert_eq!(read("a.jsonl", &lines.replace("} {", "}\n{")).0, ty);
    }
    let late = "{\"x\": {\"a\": 1}}\n".repeat(40_000) + "{\"x\": {\"b\": true}}";
    assert!(read("a.jsonl", &late).1.ends_with(r#"{"a":1,"b":null} {"a":null,"b":true}"#));
}

#[test]
fn a_key_of_two_types_blocks_only_itself() {
    let folder = Folder::new();
    folder.write("a.jsonl", b"{\"id\": 1, \"x\": 1}\n{\"x\": \"1\", \"id\": 2}\n");
    assert!(
        folder
            .failure(1, &["cat", "a.jsonl"])
            .contains("`x`: expected values of one type, found a number in line 1 and a string in line 2")
    );
    assert_eq!(folder.output(&["cat", "a.jsonl", "-c", "id"]), "{\"id\":1}\n{\"id\":2}\n");
}

#[test]
fn json_past_a_limit_is_refused() {
    assert!(
        failure("a.jsonl", format!("{{\"x\": {}", "[".repeat(1 << 20)).as_bytes())
            .contains("nests more than")
    );
    let map = String::from_iter((0..20_000).map(|key| format!("{{\"x\": {{\"{key}\": 1}}}}\n")));
    assert!(failure("a.jsonl", map.as_bytes()).contains("over 10000 keys"));
}

#[test]
fn a_point_beside_decimal_commas_is_not_taken_for_one() {
    let folder = Folder::new();
    folder.write("a.csv", b"x;y\n1,5;a\n");
    folder.write("b.csv", b"x;y\n1.234;a\n2,5;b\n");
    folder.output(&["convert", "a.csv", "out"]);
    assert!(
        folder
            .failure(1, &["convert", "b.csv", "out", "--append"])
            .contains("both decimal commas and points")
    );
}

#[test]
fn partition_folders_are_columns() {
    for (ending, text) in [("csv", "x\n1\n"), ("json", "{\"x\": 1}\n")] {
        let folder = Folder::new();
        folder.write("t/_SUCCESS", b"");
        folder.write(&format!("t/year=2020/x=1/city=a%2Fb/part-0.{ending}"), text.as_bytes());
        folder.write(
            &format!("t/year=2021/x=1/city=__HIVE_DEFAULT_PARTITION__/part-0.{ending}"),
            text.as_bytes(),
        );
        folder.output(&["convert", "t", "out"]);
        assert_eq!(
            folder.output(&["cat", "out"]),
            "{\"x\":1,\"year\":2020,\"city\":\"a/b\"}\n{\"x\":1,\"year\":2021,\"city\":null}\n"
        );
        assert_eq!(folder.output(&["cat", "t", "-c", "year"]), "{\"year\":2020}\n{\"year\":2021}\n");
        folder.output(&["convert", "t", "narrow", "-c", "x"]);
        assert!(folder.failure(1, &["convert", "t", "narrow", "--append"]).contains("`year`"));
    }
}

#[test]
fn a_file_that_would_add_rows_by_mistake_is_named() {
    for other in ["a (1).jsonl", "a - Copy.jsonl", "a.jsonl.gz", "_temporary/0/b.jsonl", "dataset_info.json"]
    {
        let folder = Folder::new();
        folder.write("t/a.jsonl", b"{\"x\": 1}\n");
        folder.write("t/a (2).jsonl", b"{\"x\": 2}\n");
        assert_eq!(folder.output(&["cat", "t"]).lines().count(), 2);
        folder.write(&format!("t/{other}"), b"{\"x\": 1}\n");
        assert!(folder.failure(1, &["cat", "t"]).contains(other), "{other}");
    }
}

#[test]
fn empty_rows_below_a_table_that_has_no_others_are_left_out_and_counted() {
    let folder = Folder::new();
    folder.write("a.csv", b"x,y\r\n1,2\r\n,\r\n,\r\n");
    let output = folder.command(&["cat", "a.csv"]).output().unwrap();
    assert_eq!(output.stdout, b"{\"x\":1,\"y\":2}\n");
    assert_eq!(output.stderr, b"dtype: left out 2 empty rows at the end of a.csv\n");
}

#[test]
fn a_partition_column_that_only_some_files_have_is_refused() {
    for texts in [["x,y\n1,1", "x\n1"], ["x\n1", "x,y\n1,2"]] {
        let folder = Folder::new();
        (1..).zip(texts).for_each(|(y, text)| folder.write(&format!("t/y={y}/a.csv"), text.as_bytes()));
        assert!(folder.failure(1, &["cat", "t"]).contains("`y`"));
    }
}
