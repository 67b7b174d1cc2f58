use std::os::unix::fs::symlink;

use dtype::ndarray::Array3;
use dtype::{Dataset, Encoded, Unischema, Writer};

use crate::support::Folder;

#[test]
fn a_dataset_is_created_appended_to_and_replaced_only_on_request() {
    let folder = Folder::new();
    folder.scans(100);
    let rows = folder.output(&["cat", "scans"]);
    assert_eq!(folder.output(&["convert", "scans", "copy", "--zstd"]), "Wrote 300 rows to copy\n");
    assert!(folder.failure(1, &["convert", "scans", "copy"]).contains("already holds"));
    folder.output(&["convert", "scans", "copy", "--append"]);
    assert_eq!(folder.output(&["cat", "copy"]), rows.repeat(2));
    folder.output(&["convert", "scans", "copy", "--replace", "--columns", "id", "--zstd=-1"]);
    assert_eq!(folder.output(&["cat", "copy"]), folder.output(&["cat", "scans", "-c", "id"]));
    assert!(folder.failure(1, &["convert", "scans", "copy", "--append"]).contains("`ranges`"));
}

#[test]
fn jpeg_files_are_copied_and_not_encoded_again() {
    #[derive(Unischema)]
    struct Pixels {
        #[unischema(shape = [_, _, 3], codec = jpeg(quality = 60))]
        photo: Array3<u8>,
    }
    #[derive(Unischema)]
    struct File {
        photo: Encoded<Array3<u8>>,
    }
    let folder = Folder::new();
    let photo = Array3::from_shape_fn((20, 30, 3), |(y, x, c)| (y * x * (c + 7)) as u8);
    Writer::<Pixels>::create(folder.path("photos")).unwrap().write_all([Pixels { photo }]).unwrap();
    folder.write("schema.json", folder.output(&["schema", "photos", "--json"]).as_bytes());
    folder.output(&["convert", "photos", "peta", "--petastorm"]);
    folder.output(&["convert", "peta", "back", "--schema", "schema.json"]);
    let file = |name| Dataset::open(folder.path(name)).unwrap().read::<File>().unwrap().get(0).unwrap().photo;
    assert_eq!([file("peta"), file("back")], [file("photos"), file("photos")]);
}

#[test]
fn a_narrower_schema_is_checked_and_a_bad_row_commits_nothing() {
    let folder = Folder::new();
    let files = folder.scans(2);
    folder.write("id.json", br#"{"fields": [{"name": "id", "dtype": "int64"}]}"#);
    folder.write("note.json", br#"{"fields": [{"name": "note", "dtype": "str"}]}"#);
    folder.output(&["convert", "scans", "ids", "--schema", "id.json"]);
    let before = folder.list("ids");
    let message = folder.failure(1, &["convert", "scans", "ids", "--schema", "note.json", "--replace"]);
    assert_eq!(message, format!("error: {}, row 1, `note`: expected str, found null\n", files[0]));
    assert_eq!(folder.list("ids"), before);
}

#[test]
fn the_source_is_never_the_destination() {
    let folder = Folder::new();
    let files = folder.scans(1);
    folder.output(&["convert", "scans", "outer/inner"]);
    symlink("scans", folder.path("link")).unwrap();
    symlink("scans/new", folder.path("dangling")).unwrap();
    std::fs::create_dir(folder.path("links")).unwrap();
    symlink(folder.path(&files[0]), folder.path("links/a.parquet")).unwrap();
    let url = format!("file://{}", folder.path("scans").display());
    for (source, destination) in [
        ("scans", "scans"),
        ("scans", "./scans/"),
        ("scans", "scans/a/b"),
        ("scans", "absent/../scans"),
        ("scans", "link"),
        ("scans", "dangling"),
        ("scans", &url),
        (&url, "scans"),
        ("link", "scans/new"),
        ("links", "scans"),
        ("links/a.parquet", "links"),
        ("outer/inner", "outer"),
        ("outer/in*", "outer/inner"),
        ("outer/in*", "outer/inside"),
        ("scans/*.parquet", "scans"),
        (&files[0], "scans"),
    ] {
        for mode in ["--append", "--replace"] {
            let message = folder.failure(1, &["convert", source, destination, mode]);
            assert!(message.contains("this is the source"), "{source} to {destination}: {message}");
        }
    }
    assert_eq!(folder.list("scans"), files);
    folder.output(&["convert", "scans", "scans2"]);
    folder.output(&["convert", "*.npz", "beside"]);
}

#[test]
fn rows_with_labels_and_nulls_join_the_dataset_of_their_struct() {
    #[derive(Unischema, Debug, PartialEq)]
    enum Pet {
        Cat,
    }
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        pet: Pet,
        weights: Vec<f32>,
        note: Option<String>,
    }
    let (folder, mut bytes) = (Folder::new(), Vec::new());
    let row = || Row { pet: Pet::Cat, weights: vec![1.5], note: None };
    Writer::<Row>::create(folder.path("pets")).unwrap().write_all([row()]).unwrap();
    dtype::encode(&row(), &mut bytes).unwrap();
    folder.write("rows/a.npz", &bytes);
    folder.output(&["convert", "rows/*.npz", "pets", "--append"]);
    assert_eq!(Dataset::open(folder.path("pets")).unwrap().read::<Row>().unwrap().get(1).unwrap(), row());
}

#[test]
fn an_invalid_glob_is_not_printed() {
    let error = Folder::new().failure(2, &["schema", "s3://bucket/x?signature=secret&a=[b"]);
    assert!(error.contains("invalid glob") && !error.contains("secret"), "{error}");
}

#[test]
fn an_append_never_brings_in_a_column_that_was_left_out() {
    let (folder, mut bytes) = (Folder::new(), Vec::new());
    let files = folder.scans(1);
    dtype::encode(&crate::support::scan(2), &mut bytes).unwrap();
    folder.write("rows/a.npz", &bytes);
    let message = folder.failure(1, &["convert", "rows", "scans", "--append", "--columns", "id,ranges"]);
    assert!(message.contains("`note`: the dataset has"), "{message}");
    assert_eq!(folder.list("scans"), files);
}

#[test]
fn a_dash_is_always_standard_input() {
    let folder = Folder::new();
    folder.scans(1);
    assert!(folder.failure(2, &["convert", "scans", "-"]).contains("`dtype cat`"));
    folder.output(&["convert", "scans", "./-"]);
    let mut cat = folder.command(&["cat", "-"]);
    let output = cat.stdin(std::fs::File::open(folder.path("matrix.npy")).unwrap()).output().unwrap();
    assert_eq!(output.stdout, b"[[1,3],[2,4]]\n");
}

#[test]
fn figures_in_a_folder_that_readers_pass_over_do_not_hide_a_dataset() {
    let folder = Folder::new();
    folder.scans(1);
    (0..4).for_each(|number| folder.write(&format!("scans/_figures/{number}.png"), b""));
    assert_eq!(folder.output(&["cat", "scans"]).lines().count(), 3);
}

#[test]
fn a_name_of_another_format_is_no_destination() {
    let folder = Folder::new();
    for name in ["out.csv", "out.JSON", "out.arrow", "out.npy"] {
        assert!(folder.failure(2, &["convert", "frame.npz", name]).contains("a folder of Parquet"));
        assert!(!folder.path(name).exists());
    }
}

#[test]
fn a_key_makes_a_second_run_add_nothing() {
    let folder = Folder::new();
    let run = || folder.output(&["convert", "frame.npz", "out", "--append", "--key", "monday"]);
    assert!(run().starts_with("Wrote 1 row") && run().starts_with("Wrote nothing"));
    assert_eq!(folder.list("out").len(), 1);
}

#[test]
fn check_refuses_the_rows_that_convert_refuses() {
    use dtype::ndarray::Array3;
    use dtype::{Codec, DType, Field, Schema};

    let folder = Folder::new();
    folder.write(
        "png.json",
        br#"{"fields": [{"name": "img", "dtype": "uint8", "shape": ["_", "_", 3], "codec": "png"}]}"#,
    );
    for (name, height, codec) in [("empty", 0, Codec::Native), ("other", 2, Codec::Jpeg { quality: 90 })] {
        let schema = Schema::new(
            "Row",
            [Field::tensor("img", DType::U8, "[_, _, 3]".parse().unwrap()).with_codec(codec)],
        )
        .unwrap();
        let (row, mut bytes) =
            (schema.row([("img", Array3::<u8>::zeros((height, 4, 3)).into())]).unwrap(), Vec::new());
        dtype::encode_value(&schema, &row, &mut bytes).unwrap();
        folder.write(&format!("{name}.npz"), &bytes);
        dtype::Writer::create_with(folder.path(name), &schema).unwrap().write_all([row]).unwrap();
        for source in [name, &format!("{name}.npz")] {
            folder.failure(1, &["convert", source, "out", "--schema", "png.json"]);
            let checked = folder.command(&["check", source, "--schema", "png.json"]).output().unwrap();
            assert_eq!(checked.status.code(), Some(1), "{source}");
        }
    }
}

#[test]
fn splits_of_an_image_folder_stay_apart_and_share_their_labels() {
    let (folder, image) = (Folder::new(), crate::support::png(dtype::ndarray::array![[7u8]]));
    for name in ["pets/train/cat/0", "pets/train/dog/0", "pets/val/dog/0", "rides/train/0", "rides/car/0"] {
        folder.write(&format!("{name}.png"), &image);
    }
    assert!(folder.failure(1, &["schema", "pets"]).contains("`train/*`, `val/*`"));
    for source in ["pets/val", "pets/val/*", "pets/v*", "pets/train"] {
        assert!(folder.output(&["schema", source]).contains("label (cat, dog)"), "{source}");
    }
    assert!(folder.output(&["schema", "rides"]).contains("label (car, train)"));

    ["lines/train.jsonl", "lines/test.jsonl"].into_iter().for_each(|name| folder.write(name, b"{}"));
    assert!(folder.failure(1, &["convert", "lines", "out"]).contains("2 splits"));
}

#[test]
fn a_dataset_with_a_gap_needs_an_option() {
    let folder = Folder::new();
    std::fs::remove_file(folder.path(&folder.scans(2)[1])).unwrap();
    let checked = folder.command(&["check", "scans"]).output().unwrap();
    assert!(!checked.status.success() && String::from_utf8_lossy(&checked.stdout).contains("is missing"));
    assert_eq!(folder.output(&["cat", "scans", "--allow-gaps"]).lines().count(), 4);
}

#[test]
fn an_enum_stays_one() {
    #[derive(dtype::Unischema)]
    enum Event {
        Moved { by: f32 },
        Stopped { at: i64 },
    }
    #[derive(dtype::Unischema)]
    struct Step {
        event: Event,
    }
    let (folder, steps) =
        (Folder::new(), [Event::Moved { by: 0.5 }, Event::Stopped { at: 1 }].map(|event| Step { event }));
    dtype::Writer::<Step>::create(folder.path("steps")).unwrap().write_all(steps).unwrap();
    folder.output(&["convert", "steps", "out"]);
    assert!(dtype::Dataset::open(folder.path("out")).unwrap().schema().fields()[0].is_enum());
}
