//! `head`, `stats`, `diff`, conditions, and the commands that change a dataset.

use serde_json::json;

use crate::support::Folder;

#[test]
fn head_fits_its_width_and_keeps_text_harmless() {
    let folder = Folder::new();
    let expected = "id                    mask       camera.fx  camera.on  a,b\n18446744073709551615  [[0,255]]  0.1        true       \\u{1b}[2J\n";
    assert_eq!(folder.output(&["head", "frame.npz"]), expected);
    let narrow = folder.output(&["head", "frame.npz", "--width", "40"]);
    assert!(
        narrow.lines().all(|line| line.chars().count() <= 40) && narrow.contains("3 more fields"),
        "{narrow}"
    );
    folder.scans(4);
    assert_eq!(
        folder.output(&["head", "scans", "-n", "2", "--where", "id > 4"]),
        "id  ranges     note\n5   [0.5,0.5]  null\n6   []         even\n"
    );
}

#[test]
fn stats_sum_up_each_field() {
    let folder = Folder::new();
    folder.scans(2);
    let found: serde_json::Value = serde_json::from_str(&folder.output(&[
        "stats",
        "scans",
        "--json",
        "--where",
        "id in (1, 2, 3)",
        "-c",
        "ranges,note",
    ]))
    .unwrap();
    let ranges = json!({"name": "ranges", "count": 3, "nulls": 0, "nans": 0, "min": 0.5, "max": 0.5, "mean": 0.5, "std": 0.0, "sizes": [[0, 2]]});
    assert_eq!(
        found,
        json!([ranges, {"name": "note", "count": 1, "nulls": 2, "min": "even", "max": "even"}])
    );
    assert!(folder.output(&["stats", "scans"]).contains("[0..=2]"));
}

#[test]
fn stats_keep_every_bit_of_an_extreme() {
    let folder = Folder::new();
    folder.write("tiny.jsonl", b"{\"x\": 1.5e-300}\n");
    folder.output(&["convert", "tiny.jsonl", "tiny"]);
    let found = folder.output(&["stats", "tiny", "--json"]);
    assert!(found.contains(r#""min":1.5e-300"#) && found.contains(r#""max":1.5e-300"#), "{found}");
}

#[test]
fn a_nested_name_keeps_one_field_of_its_struct() {
    let folder = Folder::new();
    folder.output(&["convert", "frame.npz", "frames"]);
    assert_eq!(
        folder.output(&["cat", "frames", "-c", "camera.on,id", "--where", "camera.fx = 0.1"]),
        "{\"camera\":{\"on\":true},\"id\":18446744073709551615}\n"
    );
    assert!(
        folder
            .failure(2, &["cat", "frame.npz", "--where", "id = 1"])
            .contains("--where applies only to Parquet")
    );
    assert!(folder.output(&["completions", "bash"]).contains("--dry-run"));
}

#[cfg(unix)]
#[test]
fn a_dataset_is_changed_and_compared_with_its_copy() {
    let folder = Folder::new();
    folder.scans(2);
    assert_eq!(folder.output(&["compact", "scans", "--to", "before"]), "Compacted before\n");
    assert_eq!(folder.output(&["diff", "before", "scans"]), "");
    assert_eq!(
        folder.output(&["delete", "scans", "--where", "id = 4", "--dry-run"]),
        "Would delete 1 row from scans\n"
    );
    assert_eq!(folder.output(&["delete", "scans", "--where", "id = 4"]), "Deleted 1 row from scans\n");
    let fields = json!([{"name": "id", "dtype": "int64", "min": 0}, {"name": "ranges", "dtype": "float32", "shape": ["_"]}]);
    folder.write("new.json", json!({"fields": fields}).to_string().as_bytes());
    assert!(folder.failure(1, &["evolve", "scans", "--schema", "new.json"]).contains("--drop"));
    folder.output(&["evolve", "scans", "--schema", "new.json", "--drop", "note"]);
    folder.output(&["notes", "scans", "--field", "ranges", "--set", "unit", "m"]);
    assert!(folder.output(&["notes", "scans"]).contains("\"unit\": \"m\""));
    assert_eq!(folder.output(&["diff", "scans", "new.json"]), "");
    let differences = folder.output(&["diff", "before", "scans"]);
    for line in [
        "~ field `id`",
        "- field `note`",
        "~ rows: 6 -> 5",
        "+ note `unit` of `ranges`: m",
        "~ 1 of the values of `id`, first in row 4: 4 -> 5",
    ] {
        assert!(differences.contains(line), "{differences}");
    }
}
