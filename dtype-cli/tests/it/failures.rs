use crate::support::Folder;

#[test]
fn bad_data_exits_with_1_and_names_the_file() {
    let folder = Folder::new();
    for name in ["frame.npz", "matrix.npy", "cameras.npy"] {
        let bytes = folder.read(name);
        folder.write(name, &bytes[..bytes.len() - 1]);
    }
    folder.write("empty.npy", b"");
    folder.write("pointer.npy", b"version https://git-lfs");
    for name in ["frame.npz", "matrix.npy", "cameras.npy", "empty.npy", "pointer.npy", "absent.npy", "."] {
        for command in ["cat", "schema"] {
            let message = folder.failure(1, &[command, name]);
            assert!(message.starts_with(&format!("error: {name}")), "{message}");
        }
    }
}

#[test]
fn damage_in_the_last_member_prints_no_part_of_the_row() {
    let folder = Folder::new();
    let mut bytes = folder.read("frame.npz");
    let text = bytes.windows(8).position(|window| window == b"2\0\0\0J\0\0\0").unwrap();
    bytes[text] ^= 1;
    folder.write("frame.npz", &bytes);
    assert!(folder.failure(1, &["cat", "frame.npz"]).starts_with("error: frame.npz, `a,b`: "));
}

#[test]
fn bad_usage_exits_with_2() {
    let folder = Folder::new();
    for (args, message) in [
        (&[][..], "Examples:"),
        (&["cat"], "<PATH>"),
        (&["schema", "frame.npz", "--json", "--rust"], "cannot be used with"),
        (&["cat", "frame.npz", "--limit", "few"], "--limit"),
        (&["cat", "frame.npz", "--columns", "ID"], "--columns `ID`: no such field; there are id, mask"),
        (&["cat", "frame.npz", "--columns", "id,id"], "--columns `id`: it is named twice"),
        (&["cat", "matrix.npy", "--columns", "x"], "a plain array of int16[2, 2]"),
    ] {
        let found = folder.failure(2, args);
        assert!(found.contains(message), "{args:?}: {found}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let output = Folder::new().command(&["cat", "matrix.npy"]).stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
}
