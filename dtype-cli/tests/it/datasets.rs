use crate::support::Folder;

#[test]
fn cat_prints_all_rows_in_order_and_stops_at_the_limit() {
    let folder = Folder::new();
    folder.scans(7000);
    let lines = |count| (0..count).map(|id| format!("{{\"id\":{id}}}\n")).collect::<String>();
    assert_eq!(folder.output(&["cat", "scans", "-c", "id"]), lines(21_000));
    for limit in [0, 1, 65, 20_001] {
        assert_eq!(folder.output(&["cat", "scans", "-c", "id", "-n", &limit.to_string()]), lines(limit));
    }
}

#[test]
fn globs_and_urls_pick_files() {
    let folder = Folder::new();
    folder.scans(1);
    let second = "{\"id\":1,\"ranges\":[0.5],\"note\":null}\n";
    assert_eq!(folder.output(&["cat", "scans/part-000001-*"]), second);
    assert_eq!(
        folder.output(&["cat", &format!("file://{}/*-000001-*", folder.path("scans").display())]),
        second
    );
    assert!(
        folder
            .output(&["schema", "scans"])
            .contains("ranges  float32[_]\nnote    optional str\n\n3 rows, 3 files, ")
    );
}

#[test]
fn splits_are_not_merged() {
    let folder = Folder::new();
    for (file, name) in folder.scans(1).iter().zip(["repo/train.parquet", "repo/test.parquet"]) {
        folder.write(name, &folder.read(file));
    }
    assert!(folder.failure(1, &["cat", "repo"]).contains("pick one"));
}

#[test]
fn a_cut_file_is_named_and_never_makes_a_shorter_dataset() {
    let folder = Folder::new();
    let files = folder.scans(10);
    folder.output(&["convert", "scans", "whole"]);
    let bytes = folder.read(&files[2]);
    folder.write(&files[2], &bytes[..bytes.len() / 2]);
    for args in [
        &["cat", "scans"][..],
        &["schema", "scans"],
        &["convert", "scans", "copy"],
        &["convert", "whole", "scans", "--append"],
        &["preview", "scans", "sheet.png"],
    ] {
        let message = folder.failure(1, args);
        assert!(message.contains(&files[2]), "{args:?}: {message}");
    }
    assert!(!folder.path("copy").exists());
    assert_eq!(folder.list("scans"), files);
}

#[test]
fn a_damaged_petastorm_schema_is_named() {
    let folder = Folder::new();
    folder.scans(1);
    folder.output(&["convert", "scans", "peta", "--petastorm"]);
    assert_eq!(folder.output(&["cat", "peta"]), folder.output(&["cat", "scans"]));
    let bytes = folder.read("peta/_common_metadata");
    folder.write("peta/_common_metadata", &bytes[..bytes.len() - 20]);
    assert!(folder.failure(1, &["cat", "peta"]).contains("peta/_common_metadata"));
}

#[test]
fn limits_can_be_lowered_and_raised() {
    let folder = Folder::new();
    folder.scans(1);
    assert!(
        folder
            .failure(1, &["cat", "scans", "--max-metadata-bytes", "50"])
            .contains("`max_metadata_bytes` of 50")
    );
    assert!(
        folder
            .failure(1, &["cat", "frame.npz", "--max-image-bytes", "1B"])
            .contains("`max_image_bytes` of 1")
    );
    assert_eq!(folder.output(&["cat", "scans", "--max-decoded-bytes", "1TiB"]).lines().count(), 3);
}
