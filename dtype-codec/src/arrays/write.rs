//! Stacks rows into arrays. A file has one array after another, so the rows wait in a temporary file.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use dtype_core::raw::{Dims, Elements, TensorView};
use dtype_core::rules::{check_npy_strings, describe};
use dtype_core::{DType, Locate, Result, err};
use flate2::CrcWriter;

use crate::file::{read_at, replace_with};
use crate::npy::pieces::{header_of, write_text};
use crate::zip;

/// A format of named arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    /// NumPy's archive, without compression.
    Npz,
    /// Hugging Face's format for tensors.
    Safetensors,
}

impl Container {
    /// Fails unless an array can have `dtype`.
    fn check(self, dtype: DType) -> Result<()> {
        match (self, dtype) {
            (Self::Npz, DType::Bytes | DType::Decimal { .. }) => {
                Err(err!(Unsupported, "an array of NumPy cannot hold {dtype} exactly"))
            }
            (Self::Npz, _) => Ok(()),
            #[cfg(feature = "safetensors")]
            (Self::Safetensors, _) => crate::safetensors::stored_dtype(dtype).map(drop),
            #[cfg(not(feature = "safetensors"))]
            (Self::Safetensors, _) => super::no_safetensors(),
        }
    }
}

/// Some rows of one array.
#[derive(Default)]
pub struct StackedRows {
    /// The dtype and shape of each row, once there is one.
    kind: Option<(DType, Dims)>,
    count: usize,
    /// Each string follows its length.
    bytes: Vec<u8>,
    /// The most characters of a string.
    width: usize,
}

impl StackedRows {
    /// Adds a row that is in C order.
    ///
    /// # Errors
    /// Fails if it has another dtype or shape than those before it, or holds a string that ends in NUL.
    pub fn push(&mut self, row: TensorView<'_>) -> Result<()> {
        self.agree(row.dtype, row.shape)?;
        check_npy_strings(row.elements)?;
        match row.elements {
            Elements::Raw(bytes) => self.bytes.extend_from_slice(bytes),
            Elements::Texts(texts) => {
                for text in texts {
                    self.width = self.width.max(text.chars().count());
                    self.bytes.extend(text.len().to_le_bytes());
                    self.bytes.extend_from_slice(text.as_bytes());
                }
            }
            Elements::Blobs(_) => Container::Npz.check(DType::Bytes)?,
        }
        self.count += 1;
        Ok(())
    }

    fn agree(&mut self, dtype: DType, shape: &[usize]) -> Result<()> {
        match self.kind.get_or_insert_with(|| (dtype, shape.into())) {
            (own, sizes) if *own == dtype && sizes.iter().eq(shape) => Ok(()),
            (own, sizes) => {
                let (known, found) = (describe(*own, sizes), describe(dtype, shape));
                Err(err!(
                    Shape,
                    "expected {known}, as in the rows before it, found {found}; an array has one shape"
                ))
            }
        }
    }
}

struct Stack {
    name: String,
    /// All rows so far, without their bytes.
    rows: StackedRows,
    /// The dtype and the shape of a row, should there be none.
    declared: (DType, Dims),
    /// Where the bytes of each added run of rows lie in the temporary file.
    parts: Vec<Range<u64>>,
}

impl Stack {
    fn kind(&self) -> (DType, Dims) {
        let (dtype, row) = self.rows.kind.as_ref().unwrap_or(&self.declared);
        (*dtype, [self.rows.count].iter().chain(row).copied().collect())
    }

    fn write_elements(&self, spool: &File, out: &mut dyn Write) -> io::Result<()> {
        let (mut bytes, mut padded) = (Vec::new(), Vec::new());
        for part in &self.parts {
            bytes.resize((part.end - part.start) as usize, 0);
            read_at(spool, part.start, &mut bytes)?;
            let mut rest = &bytes[..];
            while self.declared.0 == DType::Str
                && let Some((len, after)) = rest.split_first_chunk()
            {
                let (text, after) = after.split_at(usize::from_le_bytes(*len));
                padded.clear();
                write_text(&String::from_utf8_lossy(text), self.rows.width.max(1), &mut padded)
                    .map_err(io::Error::other)?;
                out.write_all(&padded)?;
                rest = after;
            }
            out.write_all(rest)?;
        }
        Ok(())
    }
}

/// Arrays that grow along their first axis, and then become one file.
pub struct Stacks {
    container: Container,
    stacks: Vec<Stack>,
    spool: File,
    spooled: u64,
}

impl Stacks {
    /// Keeps its temporary file in `folder`.
    ///
    /// # Errors
    /// Fails if that cannot be made.
    pub fn new(container: Container, folder: &Path) -> Result<Self> {
        Ok(Self { container, stacks: Vec::new(), spool: tempfile::tempfile_in(folder)?, spooled: 0 })
    }

    /// Adds an array with no rows. The first row may have another `dtype` and `shape`.
    ///
    /// # Errors
    /// Fails if the container cannot hold `dtype`, or has an array of this name.
    pub fn declare(&mut self, name: &str, dtype: DType, shape: &[usize]) -> Result<()> {
        self.container.check(dtype)?;
        if self.stacks.iter().any(|stack| stack.name == name) {
            return Err(err!(Schema, "two fields would both be the array `{name}`"));
        }
        let (name, declared) = (name.into(), (dtype, shape.into()));
        self.stacks.push(Stack { name, rows: StackedRows::default(), declared, parts: Vec::new() });
        Ok(())
    }

    /// Adds rows to each array, in the order in which they were declared.
    ///
    /// # Errors
    /// Fails if they differ in shape from the rows before them.
    pub fn append(&mut self, runs: Vec<StackedRows>) -> Result<()> {
        for (stack, run) in self.stacks.iter_mut().zip(runs) {
            run.kind
                .map_or(Ok(()), |(dtype, shape)| stack.rows.agree(dtype, &shape))
                .in_field(&stack.name)?;
            (stack.rows.count, stack.rows.width) =
                (stack.rows.count + run.count, stack.rows.width.max(run.width));
            self.spool.write_all(&run.bytes)?;
            stack.parts.push(self.spooled..self.spooled + run.bytes.len() as u64);
            self.spooled += run.bytes.len() as u64;
        }
        Ok(())
    }

    /// Writes the file at `path`, whole or not at all.
    ///
    /// # Errors
    /// Fails if it cannot be written.
    pub fn save(self, path: &Path) -> Result<()> {
        let (before, after) = match self.container {
            Container::Npz => self.zip_headers()?,
            #[cfg(feature = "safetensors")]
            Container::Safetensors => {
                let (header, order) =
                    crate::safetensors::header(self.stacks.iter().map(|stack| (&*stack.name, stack.kind())))?;
                (
                    order
                        .into_iter()
                        .zip([header].into_iter().chain(std::iter::repeat(Vec::new())))
                        .collect(),
                    Vec::new(),
                )
            }
            #[cfg(not(feature = "safetensors"))]
            Container::Safetensors => super::no_safetensors()?,
        };
        let write = |file: &File| {
            let mut out = io::BufWriter::new(file);
            for (index, header) in before {
                out.write_all(&header)?;
                self.stacks[index].write_elements(&self.spool, &mut out)?;
            }
            out.write_all(&after).and_then(|()| out.flush())
        };
        Ok(replace_with(path, 0, write)?)
    }

    /// Each array's zip and `.npy` headers, and the central directory, which ends the file.
    fn zip_headers(&self) -> Result<(Vec<Lead>, Vec<u8>)> {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        let mut archive = zip::Writer::new(&mut after);
        for (index, stack) in self.stacks.iter().enumerate() {
            let ((dtype, shape), width) = (stack.kind(), stack.rows.width.max(1));
            let (header, mut content) = (header_of(dtype, width, &shape)?, CrcWriter::new(io::sink()));
            content.write_all(&header)?;
            stack.write_elements(&self.spool, &mut content)?;
            let len = header.len() + shape.iter().product::<usize>() * dtype.size().unwrap_or(4 * width);
            let name = format!("{}.npy", crate::row::names::escape(&stack.name));
            before.push((
                index,
                [archive.start_member(&name, len as u64, content.crc().sum())?, header].concat(),
            ));
        }
        archive.finish()?;
        Ok((before, after))
    }
}

/// The number of an array, and the bytes before its elements.
type Lead = (usize, Vec<u8>);
