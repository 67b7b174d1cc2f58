use std::io::{Read, Write};
use std::process::Stdio;

use dtype::ndarray::array;
use dtype::{Encoded, Unischema};

use crate::support::Folder;

#[test]
fn an_archive_is_one_object_and_an_array_one_value() {
    let folder = Folder::new();
    let frame =
        r#"{"id":18446744073709551615,"mask":[[0,255]],"camera":{"fx":0.1,"on":true},"a,b":"\u001b[2J"}"#;
    assert_eq!(folder.output(&["cat", "frame.npz"]), format!("{frame}\n"));
    assert_eq!(folder.output(&["cat", "matrix.npy"]), "[[1,3],[2,4]]\n");
    assert_eq!(
        folder.output(&["cat", "cameras.npy"]),
        "[{\"fx\":1.5,\"on\":true},{\"fx\":2.5,\"on\":true}]\n"
    );
}

#[test]
fn columns_pick_and_order_fields() {
    let folder = Folder::new();
    let both = "{\"mask\":[[0,255]],\"id\":18446744073709551615}\n";
    assert_eq!(folder.output(&["cat", "frame.npz", "--columns", "mask, id"]), both);
    assert_eq!(folder.output(&["cat", "-c", "mask", "-c", "id", "frame.npz"]), both);
    assert_eq!(folder.output(&["cat", "frame.npz", "--columns", "a,b"]), "{\"a,b\":\"\\u001b[2J\"}\n");
    assert_eq!(folder.output(&["cat", "cameras.npy", "--columns", "fx"]), "[{\"fx\":1.5},{\"fx\":2.5}]\n");
}

#[test]
fn limit_counts_lines() {
    let folder = Folder::new();
    assert_eq!(folder.output(&["cat", "matrix.npy", "--limit", "0"]), "");
    assert_eq!(folder.output(&["cat", "matrix.npy", "--limit", "1"]), "[[1,3],[2,4]]\n");
}

#[test]
fn images_of_unlike_kinds_print_as_pixels() {
    #[derive(Unischema)]
    struct Album {
        photos: Vec<Encoded<dtype::AnyImage>>,
    }
    fn png(pixels: dtype::Value<'_>) -> Encoded<dtype::AnyImage> {
        Encoded::new(crate::support::png(pixels)).unwrap()
    }
    let (folder, mut bytes) = (Folder::new(), Vec::new());
    let photos = vec![png(array![[7u16]].into()), png(array![[[1u8, 2, 3]]].into())];
    dtype::encode(&Album { photos }, &mut bytes).unwrap();
    folder.write("album.npz", &bytes);
    assert_eq!(folder.output(&["cat", "album.npz"]), "{\"photos\":[[[7]],[[[1,2,3]]]]}\n");
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_like_a_file() {
    let folder = Folder::new();
    let mut command = folder.command(&["cat", "/dev/stdin"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&folder.read("matrix.npy")).unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, b"[[1,3],[2,4]]\n");
}

#[test]
fn a_closed_pipe_is_quiet() {
    let folder = Folder::new();
    dtype::npy::save(folder.0.path().join("long.npy"), &vec![1u8; 2_000_000]).unwrap();
    let mut command = folder.command(&["cat", "long.npy"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
