//! The files of a source that is not Parquet.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use dtype_dataset::exec::{Job, in_order};
use flate2::bufread::MultiGzDecoder;

use super::Extent;
use crate::{Error, Locate, Result};

pub(super) type Stream = Box<dyn Read + Send>;

pub(super) struct RowFile {
    pub(super) path: PathBuf,
    size: u64,
    pipe: Option<Box<Pipe>>,
}

/// It can be read only once, so a second pass needs a copy.
struct Pipe {
    stream: Mutex<Stream>,
    in_memory: OnceLock<Result<Vec<u8>>>,
    on_disk: OnceLock<Result<File>>,
}

impl Pipe {
    fn take(&self) -> Stream {
        std::mem::replace(&mut self.stream.lock().expect("no holder panics"), Box::new(io::empty()))
    }
}

/// Whether a file that starts so is gzip or Zstandard.
pub(super) fn is_compressed(start: &[u8]) -> bool {
    matches!(start, [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

pub(super) fn decompressed<'r>(stream: impl Read + Send + 'r) -> io::Result<Box<dyn Read + Send + 'r>> {
    let mut stream = BufReader::with_capacity(64 << 10, stream);
    Ok(match stream.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(stream)),
        start if is_compressed(start) => {
            let mut decoder = zstd::Decoder::with_buffer(stream)?;
            // As `zstd --long=31` writes.
            decoder.window_log_max(usize::BITS.min(32) - 1)?;
            Box::new(decoder)
        }
        _ => Box::new(stream),
    })
}

impl RowFile {
    pub(super) fn on_disk(path: &Path, size: u64) -> Self {
        Self { path: path.into(), size, pipe: None }
    }

    pub(super) fn piped(path: &Path, stream: Stream) -> Self {
        let path = if path == "-" { "standard input".into() } else { path.into() };
        let pipe = Pipe { stream: Mutex::new(stream), in_memory: OnceLock::new(), on_disk: OnceLock::new() };
        Self { path, size: 0, pipe: Some(Box::new(pipe)) }
    }

    /// The file at its start. A pipe is first copied to a temporary file.
    pub(super) fn open(&self) -> Result<File> {
        let Some(pipe) = &self.pipe else { return Ok(File::open(&self.path)?) };
        let copy = pipe.on_disk.get_or_init(|| {
            let mut copy = tempfile::tempfile()?;
            Ok(io::copy(&mut pipe.take(), &mut copy).map(|_| copy)?)
        });
        let mut file = copy.as_ref().map_err(Clone::clone)?.try_clone()?;
        Ok(file.rewind().map(|()| file)?)
    }

    /// Whether [`open`](Self::open) copies nothing.
    pub(super) fn is_on_disk(&self) -> bool {
        self.pipe.as_ref().is_none_or(|pipe| pipe.on_disk.get().is_some())
    }

    /// The decompressed content. Unless it `is_read_again`, a pipe is not copied.
    pub(super) fn stream(&self, is_read_again: bool) -> Result<Stream> {
        Ok(match &self.pipe {
            Some(pipe) if !is_read_again && !self.is_on_disk() => decompressed(pipe.take()),
            _ => decompressed(self.open()?),
        }?)
    }

    pub(super) fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        let Some(pipe) = &self.pipe else { return Ok(std::fs::read(&self.path)?.into()) };
        let kept = pipe.in_memory.get_or_init(|| {
            let mut bytes = Vec::new();
            Ok(pipe.take().read_to_end(&mut bytes).map(|_| bytes)?)
        });
        kept.as_ref().map(Cow::from).map_err(Clone::clone)
    }

    /// Runs `of_file` on a file, which may read only its headers, and `of_bytes` on all that a pipe holds.
    pub(super) fn inspect<S, T>(
        &self,
        state: S,
        of_file: impl FnOnce(S, &File) -> Result<T>,
        of_bytes: impl FnOnce(S, &[u8]) -> Result<T>,
    ) -> Result<T> {
        match self.pipe {
            Some(_) => self.bytes().and_then(|bytes| of_bytes(state, &bytes)),
            None => self.open().and_then(|file| of_file(state, &file)),
        }
        .in_file(self.path.display())
    }

    pub(super) fn locate(&self, error: Error) -> Error {
        error.in_file(self.path.display())
    }

    pub(super) fn size(&self) -> u64 {
        let Some(pipe) = &self.pipe else { return self.size };
        let in_memory = || Some(pipe.in_memory.get()?.as_ref().ok()?.len() as u64);
        let on_disk = || Some(pipe.on_disk.get()?.as_ref().ok()?.metadata().ok()?.len());
        in_memory().or_else(on_disk).unwrap_or(0)
    }
}

#[derive(Default)]
pub(super) struct Files(pub(super) Vec<RowFile>);

impl Files {
    pub(super) fn extent(&self, rows: Option<u64>) -> Extent {
        Extent { rows, files: self.0.len() as u64, bytes: self.0.iter().map(RowFile::size).sum() }
    }

    /// Each file with its path and its number.
    pub(super) fn numbered(&self) -> impl Iterator<Item = (&Path, (usize, &RowFile))> + Send {
        self.0.iter().enumerate().map(|(number, file)| (&*file.path, (number, file)))
    }

    /// Names a line, or a sample, of the file with this number.
    pub(super) fn describe(&self, unit: &str, (file, number): (usize, u64)) -> String {
        match &self.0[..] {
            [_] => format!("{unit} {number}"),
            files => format!("{unit} {number} of {}", files[file].path.display()),
        }
    }

    /// An error that belongs to all files.
    pub(super) fn locate(&self, error: Error) -> Error {
        if let [only] = &self.0[..] { only.locate(error) } else { error }
    }

    /// Sums up all files on all cores. `open` gives a function that cuts a file's next piece. `look` sums up a piece, and
    /// `join` gets those sums in order.
    pub(super) fn survey<'s, P: Send + 's, T: Send, C: FnMut() -> Result<Option<P>> + Send + 's>(
        &'s self,
        open: impl Fn(usize, &'s RowFile) -> Result<C> + Send + 's,
        look: &'s (impl Fn(P) -> Result<T> + Sync),
        mut join: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let jobs = self.0.iter().enumerate().flat_map(move |(number, file)| {
            let mut state = Some(open(number, file));
            std::iter::from_fn(move || {
                let piece = state
                    .take()?
                    .and_then(|mut next| next().inspect(|_| state = Some(Ok(next))))
                    .transpose()?;
                let run = Box::new(move || piece.and_then(look).map_err(|error| file.locate(error)));
                Some(Job { bytes: 0, run })
            })
        });
        in_order(jobs, |sum| join(sum).map(ControlFlow::Continue))
    }
}
