use dtype::ndarray::{Array3, array};
use dtype::{Codec, Dataset, Encoded, Unischema};

use crate::support::{Folder, image_file, png, scan};

fn write_scan(folder: &Folder, name: &str, id: i64) {
    let mut bytes = Vec::new();
    dtype::encode(&scan(id), &mut bytes).unwrap();
    folder.write(name, &bytes);
}

#[test]
fn archives_get_one_schema_that_holds_them_all() {
    let folder = Folder::new();
    folder.scans(20);
    (0..60).for_each(|id| write_scan(&folder, &format!("rows/{id:02}.npz"), id));
    folder.output(&["convert", "rows", "out"]);
    assert!(folder.output(&["schema", "out"]).contains("ranges  float32[_]\nnote    optional str\n"));
    assert_eq!(folder.output(&["cat", "out"]), folder.output(&["cat", "scans"]));
    // Alone, these would have a fixed size and a required note.
    assert_eq!(folder.output(&["convert", "rows/{02,08}.npz", "out", "--append"]), "Wrote 2 rows to out\n");
}

#[test]
fn an_archive_of_another_type_is_named() {
    #[derive(Unischema)]
    struct Other {
        id: f32,
    }
    let (folder, mut bytes) = (Folder::new(), Vec::new());
    write_scan(&folder, "rows/a.npz", 0);
    dtype::encode(&Other { id: 1.0 }, &mut bytes).unwrap();
    folder.write("rows/b.npz", &bytes);
    assert!(folder.failure(1, &["convert", "rows", "out"]).starts_with("error: rows/b.npz, `id`: "));
    assert!(folder.failure(1, &["convert", "*.npy", "out"]).contains("np.savez"));
    assert!(!folder.path("out").exists());
}

#[test]
fn subfolders_are_labels_and_files_are_kept() {
    #[derive(Unischema)]
    struct Row {
        image: Encoded,
    }
    let folder = Folder::new();
    let jpeg = image_file(Codec::Jpeg { quality: 90 }, Array3::from_elem((8, 8, 3), 9u8));
    let files = [
        ("cat/1.PNG", png(array![[300u16]])),
        ("cat/no extension", jpeg.clone()),
        ("dog/a.jpg", jpeg),
        ("loose.png", png(array![[1u8]])),
    ];
    files.iter().rev().for_each(|(name, bytes)| folder.write(&format!("pets/{name}"), bytes));
    for litter in [".DS_Store", "cat/._1.PNG", "dog/Thumbs.db", "__MACOSX/cat/x.png", ".git/config"] {
        folder.write(&format!("pets/{litter}"), b"litter");
    }
    folder.output(&["convert", "pets", "out"]);
    let expected = r#"{"label":"cat","path":"cat/1.PNG"}
{"label":"cat","path":"cat/no extension"}
{"label":"dog","path":"dog/a.jpg"}
{"label":null,"path":"loose.png"}
"#;
    assert_eq!(folder.output(&["cat", "out", "-c", "label,path"]), expected);
    let rows = Dataset::open(folder.path("out")).unwrap().read::<Row>().unwrap().rows();
    assert!(rows.map(|row| row.unwrap().image.into_bytes()).eq(files.map(|(_, bytes)| bytes)));
    // Petastorm holds only RGB, and the writer's complaint is about a file.
    assert!(
        folder
            .failure(1, &["convert", "pets/cat", "peta", "--petastorm"])
            .starts_with("error: pets/cat/1.PNG, `image`: ")
    );
}

#[test]
fn other_files_are_never_dropped_in_silence() {
    let folder = Folder::new();
    let file = png(array![[1u8]]);
    folder.write("pets/cat/a.png", &file);
    folder.write("pets/cat/b.png", &file);
    folder.write("pets/cat/c.svg", b"<svg/>");
    assert!(folder.failure(1, &["convert", "pets", "out"]).starts_with("error: pets/cat/c.svg: "));
    let output = folder.command(&["convert", "pets", "out", "--skip-other-files"]).output().unwrap();
    assert!(output.status.success() && output.stderr.starts_with(b"warning: pets/cat/c.svg: "), "{output:?}");

    folder.write("pets/table.parquet", &folder.read(&folder.scans(1)[0]));
    assert!(folder.failure(1, &["convert", "pets", "table"]).contains("--from"));
    assert_eq!(folder.output(&["convert", "pets", "table", "--from", "parquet"]), "Wrote 1 row to table\n");

    folder.write("pets/cat/b.png", &file[..file.len() - 9]);
    assert!(
        folder
            .failure(1, &["convert", "pets/*/*.png", "cut"])
            .starts_with("error: pets/cat/b.png, `image`: ")
    );
}
