//! The files of a source that is not Parquet.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use super::Extent;
use super::chunk::{CHUNK_BYTES, Chunk, Chunks, Origin, Visit, least_row_bytes};
use crate::{Locate, Result, Schema, Value};

type Stream = Box<dyn Read + Send>;

pub(super) struct RowFile {
    pub(super) path: PathBuf,
    size: u64,
    pipe: Option<Box<Pipe>>,
}

/// It can be read only once.
struct Pipe {
    stream: Mutex<Stream>,
    kept: OnceLock<Result<Vec<u8>>>,
}

impl RowFile {
    pub(super) fn on_disk(path: &Path, size: u64) -> Self {
        Self { path: path.into(), size, pipe: None }
    }

    pub(super) fn piped(path: &Path, stream: Stream) -> Self {
        let path = if path == "-" { "standard input".into() } else { path.into() };
        Self {
            path,
            size: 0,
            pipe: Some(Box::new(Pipe { stream: Mutex::new(stream), kept: OnceLock::new() })),
        }
    }

    pub(super) fn stream(&self) -> Result<Stream> {
        let Some(pipe) = &self.pipe else { return Ok(Box::new(File::open(&self.path)?)) };
        Ok(std::mem::replace(&mut pipe.stream.lock().expect("no holder panics"), Box::new(io::empty())))
    }

    pub(super) fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        let Some(pipe) = &self.pipe else { return Ok(std::fs::read(&self.path)?.into()) };
        let kept = pipe.kept.get_or_init(|| {
            let mut bytes = Vec::new();
            self.stream()?.read_to_end(&mut bytes)?;
            Ok(bytes)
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
            None => File::open(&self.path).map_err(Into::into).and_then(|file| of_file(state, &file)),
        }
        .in_file(self.path.display())
    }

    fn size(&self) -> u64 {
        let kept = self.pipe.as_ref().and_then(|pipe| pipe.kept.get()?.as_ref().ok());
        kept.map_or(self.size, |bytes| bytes.len() as u64)
    }
}

#[derive(Default)]
pub(super) struct Files(pub(super) Vec<RowFile>);

/// A format with one row in each file.
pub(super) trait RowFormat: Sync {
    fn row<'a>(&self, schema: &Schema, path: &Path, bytes: &'a [u8]) -> Result<Value<'a>>;
}

impl Files {
    /// With one row in each file.
    pub(super) fn extent(&self) -> Extent {
        let files = self.0.len() as u64;
        Extent { rows: Some(files), files, bytes: self.0.iter().map(RowFile::size).sum() }
    }

    pub(super) fn chunks<'s>(
        &'s self,
        format: &'s dyn RowFormat,
        schema: &'s Schema,
        limit: u64,
    ) -> Chunks<'s> {
        // A small file may inflate to much more.
        let least = least_row_bytes(schema).max(CHUNK_BYTES / 16);
        let mut rest = &self.0[..self.0.len().min(limit as usize)];
        Box::new(std::iter::from_fn(move || {
            let (mut count, mut bytes) = (0, 0);
            while count < rest.len() && bytes < CHUNK_BYTES {
                (count, bytes) = (count + 1, bytes + least.max(rest[count].size() as usize));
            }
            let files = rest.split_off(..count).filter(|files| !files.is_empty())?;
            Some(Ok(Box::new(FileChunk { files, bytes, format, schema }) as _))
        }))
    }
}

struct FileChunk<'s> {
    files: &'s [RowFile],
    bytes: usize,
    format: &'s dyn RowFormat,
    schema: &'s Schema,
}

impl Chunk for FileChunk<'_> {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        self.files.iter().try_for_each(|file| match file.bytes() {
            Ok(bytes) => visit(self.format.row(self.schema, &file.path, &bytes), Origin::File(&file.path)),
            Err(error) => visit(Err(error), Origin::File(&file.path)),
        })
    }
}
