use dtype::ndarray::{Array2, Array3, array, s};
use dtype::{Encoded, Unischema, Writer};

use crate::support::{Folder, png};

#[derive(Unischema)]
struct Row {
    camera: Camera,
    mask: Array2<u8>,
}

#[derive(Unischema)]
struct Camera {
    image: Option<Encoded>,
}

fn sheet(folder: &Folder) -> Array3<u8> {
    Encoded::<Array3<u8>>::open(folder.path("sheet.png")).unwrap().decode().unwrap()
}

#[test]
fn images_of_all_kinds_share_a_sheet() {
    let folder = Folder::new();
    let files = [
        Some(png(array![[[255u8, 0, 0]]])),
        Some(png(Array2::from_elem((40, 20), 100u8))),
        Some(png(array![[0x8080u16]])),
        Some(png(array![[1000u16]])),
        Some(png(array![[[0u8, 0, 255, 0]]])),
        None,
    ];
    let rows = files.map(|file| Row {
        camera: Camera { image: file.map(|file| Encoded::new(file).unwrap()) },
        mask: array![[0, 200]],
    });
    Writer::<Row>::create(folder.path("rows")).unwrap().write_all(rows).unwrap();

    assert_eq!(
        folder.output(&["preview", "rows", "sheet.png", "--size", "8"]),
        "Drew 6 tiles of `camera.image` in sheet.png\n"
    );
    let pixels = sheet(&folder);
    assert_eq!(pixels.dim(), (28, 40, 3));
    let middles = (0..6).map(|tile| pixels.slice(s![6 + tile / 3 * 12, 8 + tile % 3 * 12, ..]).to_vec());
    assert_eq!(Vec::from_iter(middles), [[255, 0, 0], [100; 3], [128; 3], [255; 3], [204; 3], [56; 3]]);
    assert_eq!(pixels[[6, 16, 0]], 32, "a narrow image keeps its proportions");

    folder.output(&["preview", "rows", "sheet.png", "--size", "1", "--column", "mask", "--limit", "1"]);
    assert_eq!((sheet(&folder).dim(), sheet(&folder)[[4, 4, 0]]), ((9, 9, 3), 100));
    assert!(
        folder
            .failure(2, &["preview", "rows", "sheet.png", "-c", "x"])
            .ends_with("there are camera.image, mask\n")
    );
}

#[test]
fn data_is_never_overwritten() {
    let folder = Folder::new();
    folder.write("pets/a.png", &png(array![[1u8]]));
    assert!(folder.failure(1, &["preview", "pets", "pets/a.png"]).contains("this is the source"));
    folder.write("pets/b.png", &png(array![[2u8]]));
    assert!(folder.failure(1, &["preview", "pets/a.png", "pets/b.png"]).contains("no contact sheet"));
    assert_eq!(folder.read("pets/b.png"), png(array![[2u8]]));
    assert!(folder.failure(2, &["preview", "pets", "frame.npz"]).contains(".png"));
    assert!(folder.failure(1, &["preview", "matrix.npy", "sheet.png"]).contains("no column of images"));
}
