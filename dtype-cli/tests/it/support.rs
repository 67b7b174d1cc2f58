use std::path::PathBuf;
use std::process::Command;

use dtype::ndarray::{Array2, array};
use dtype::{Codec, Unischema, Value, Writer, npy};
use tempfile::TempDir;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(codec = png)]
    mask: Array2<u8>,
    camera: Camera,
    #[unischema(rename = "a,b")]
    note: String,
}

#[derive(Unischema)]
struct Camera {
    fx: f32,
    on: bool,
}

#[derive(Unischema)]
pub(crate) struct Scan {
    id: i64,
    ranges: Vec<f32>,
    note: Option<String>,
}

/// Has `id % 3` ranges, and a note unless `id` is odd.
pub(crate) fn scan(id: i64) -> Scan {
    Scan { id, ranges: vec![0.5; id as usize % 3], note: (id % 2 == 0).then(|| "even".into()) }
}

pub(crate) fn image_file<'a>(codec: Codec, pixels: impl Into<Value<'a>>) -> Vec<u8> {
    dtype::image::from_pixels(pixels.into().as_tensor().unwrap(), codec).unwrap().into_bytes().into_owned()
}

pub(crate) fn png<'a>(pixels: impl Into<Value<'a>>) -> Vec<u8> {
    image_file(Codec::Png, pixels)
}

/// A PNG file whose header and end are right, and whose pixels are not.
pub(crate) fn damaged_png() -> Vec<u8> {
    let mut file = png(Array2::from_elem((9, 9), 7u8));
    let data = file.windows(4).position(|window| window == b"IDAT").unwrap();
    file[data + 8] ^= 0xff;
    file
}

/// A folder with `frame.npz`, `matrix.npy` and `cameras.npy`, in which the command runs.
pub(crate) struct Folder(pub(crate) TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        let camera = |fx| Camera { fx, on: true };
        let mut bytes = Vec::new();
        let frame =
            Frame { id: u64::MAX, mask: array![[0, 255]], camera: camera(0.1), note: "\x1b[2J".into() };
        dtype::encode(&frame, &mut bytes).unwrap();
        folder.write("frame.npz", &bytes);
        npy::save(folder.0.path().join("matrix.npy"), &array![[1i16, 2], [3, 4]].reversed_axes()).unwrap();
        npy::save(folder.0.path().join("cameras.npy"), &vec![camera(1.5), camera(2.5)]).unwrap();
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes the dataset `scans` as three files of `rows` rows each, and returns their names.
    pub(crate) fn scans(&self, rows: i64) -> Vec<String> {
        for file in 0..3 {
            Writer::<Scan>::append(self.path("scans"))
                .unwrap()
                .write_all((file * rows..(file + 1) * rows).map(scan))
                .unwrap();
        }
        self.list("scans")
    }

    pub(crate) fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display())).collect();
        names.sort();
        names
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, bytes: &[u8]) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dtype"));
        command.current_dir(&self.0).args(args);
        command
    }

    /// The stdout of a run that succeeds in silence.
    #[track_caller]
    pub(crate) fn output(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The stderr of a run that exits with `status` and prints nothing else.
    #[track_caller]
    pub(crate) fn failure(&self, status: i32, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        assert!(output.status.code() == Some(status) && output.stdout.is_empty(), "{args:?}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}
