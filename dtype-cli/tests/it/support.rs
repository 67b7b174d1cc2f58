use std::process::Command;

use dtype::ndarray::{Array2, array};
use dtype::{Unischema, npy};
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

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, bytes: &[u8]) {
        std::fs::write(self.0.path().join(name), bytes).unwrap();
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
