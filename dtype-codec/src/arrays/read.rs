//! Reads an array along its first axis.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use dtype_core::raw::memory;
use dtype_core::rules::NamedAxes;
use dtype_core::{Field, Locate, Result, Value, err};
use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;

use crate::budget::Budget;
use crate::bytes::malformed;
use crate::file::read_at;
use crate::npy::{self, ARRAY_START, Header, Payload};
use crate::{Limits, row, zip};

/// An array in a file, of which only the header has been read.
#[derive(Debug)]
pub struct StoredArray {
    file: Arc<File>,
    header: Header,
    /// Where the file stores its header and its data.
    bytes: Range<u64>,
    /// For a member of an archive: its CRC, and whether it is deflated.
    member: Option<(u32, bool)>,
}

impl StoredArray {
    /// The arrays of a file by name, in their order. That of an `.npy` is called `array`.
    ///
    /// # Errors
    /// Fails if the file is damaged. An array that cannot be read has its own error.
    pub fn list(file: File, limits: &Limits) -> Result<Vec<(String, Result<Self>)>> {
        let (len, file) = (file.metadata()?.len(), Arc::new(file));
        let mut start = vec![0; len.min(9) as usize];
        read_at(&file, 0, &mut start)?;
        if start.starts_with(npy::MAGIC) {
            let header = Header::of_file(&file, limits)?;
            return Ok(vec![("array".into(), Ok(Self { file, header, bytes: 0..len, member: None }))]);
        }
        if super::is_safetensors(&start) {
            #[cfg(not(feature = "safetensors"))]
            return super::no_safetensors();
            #[cfg(feature = "safetensors")]
            return Ok(Vec::from_iter(crate::safetensors::tensors_in(&file, limits)?.into_iter().map(
                |(name, tensor, bytes)| {
                    let header =
                        tensor.and_then(|(dtype, shape)| Header::bare(dtype, &shape)).in_field(&name);
                    (name, header.map(|header| Self { file: file.clone(), header, bytes, member: None }))
                },
            )));
        }
        let pieces = typed_arena::Arena::new();
        let members = zip::read_members(
            len,
            |offset, count| zip::read_piece(&file, offset, count, &pieces),
            |_| ARRAY_START,
        )?;
        let array = |member: &zip::Member<'_>| -> Result<Self> {
            let (header, (bytes, crc)) =
                (row::read::array_header(member, &mut Budget::new(limits, len))?, member.place());
            Ok(Self { file: file.clone(), header, bytes, member: Some((crc, member.is_deflated()?)) })
        };
        let named = members.iter().filter(|member| !member.name.ends_with(b"/")).map(|member| {
            let name = String::from_utf8_lossy(member.name);
            match name.strip_suffix(".npy") {
                Some(name) => (name.to_owned(), array(member).in_field(name)),
                None => (name.to_string(), Err(err!(Unsupported, "the member is no array").in_field(&name))),
            }
        });
        Ok(named.collect())
    }

    /// The same elements with a first axis of 1, if they are in C order.
    #[must_use]
    pub fn as_one_row(mut self) -> Self {
        self.header.shape.insert(0, 1);
        self
    }

    /// The size of the first axis.
    ///
    /// # Errors
    /// Fails if it has no axes.
    pub fn rows(&self) -> Result<usize> {
        self.header
            .shape
            .first()
            .copied()
            .ok_or_else(|| err!(Unsupported, "expected an axis for the rows, found a single value"))
    }

    /// The bytes of one row.
    pub fn row_bytes(&self) -> usize {
        self.header.data_len / self.rows().unwrap_or(1).max(1)
    }

    /// Whether its rows are interleaved, as in Fortran order, so that many should be read at once.
    pub fn is_interleaved(&self) -> bool {
        self.header.interleaved_size().is_some()
    }

    /// The nameless field of one row.
    ///
    /// # Errors
    /// Fails if it has no axes, or no field holds its elements.
    pub fn row_field(&self) -> Result<Field> {
        self.rows().and_then(|_| self.header.descr.field("", &self.header.axes()[1..]))
    }

    /// Starts at the first row.
    ///
    /// # Errors
    /// Fails if it has no axes, or cannot be read.
    pub fn into_reader(self, limits: &Limits) -> Result<ArrayReader> {
        self.rows()?;
        limits.check_decoded("the row", self.row_bytes() as u64)?;
        let Self { file, header, bytes, member } = self;
        let data_start = header.len as u64;
        let data = match member {
            None => Data::InFile(file, bytes.start + data_start),
            Some((crc, is_deflated)) => {
                let stored = Section { file, bytes };
                let content: Box<dyn Read + Send> = if is_deflated {
                    Box::new(DeflateDecoder::new(BufReader::with_capacity(256 << 10, stored)))
                } else {
                    Box::new(stored)
                };
                let mut member = Member {
                    content: CrcReader::new(content),
                    crc,
                    left: data_start + header.data_len as u64,
                };
                member.copy(data_start, &mut io::sink())?;
                if header.interleaved_size().is_some() {
                    let mut unpacked = tempfile::tempfile()?;
                    member.copy(member.left, &mut unpacked)?;
                    Data::InFile(unpacked.into(), 0)
                } else {
                    Data::InArchive(member)
                }
            }
        };
        Ok(ArrayReader { header, data, next_row: 0 })
    }
}

struct Section {
    file: Arc<File>,
    bytes: Range<u64>,
}

impl Read for Section {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = (self.bytes.end - self.bytes.start).min(out.len() as u64) as usize;
        read_at(&self.file, self.bytes.start, &mut out[..len])?;
        self.bytes.start += len as u64;
        Ok(len)
    }
}

/// The content of a member, which is verified when its last byte is read.
struct Member {
    content: CrcReader<Box<dyn Read + Send>>,
    crc: u32,
    left: u64,
}

impl Member {
    fn fill(&mut self, out: &mut [u8]) -> Result<()> {
        self.content
            .read_exact(out)
            .map_err(|cause| malformed(format_args!("the member is damaged: {cause}")))?;
        self.left -= out.len() as u64;
        if self.left == 0 && self.content.crc().sum() != self.crc {
            return Err(malformed("the member is damaged: its CRC does not match"));
        }
        Ok(())
    }

    fn copy(&mut self, mut len: u64, out: &mut dyn io::Write) -> Result<()> {
        let mut block = vec![0; len.min(1 << 20) as usize];
        while len > 0 {
            block.truncate(len.min(1 << 20) as usize);
            self.fill(&mut block)?;
            out.write_all(&block)?;
            len -= block.len() as u64;
        }
        Ok(())
    }
}

enum Data {
    /// The elements start at this offset.
    InFile(Arc<File>, u64),
    InArchive(Member),
}

/// Yields the rows of a [`StoredArray`] in order.
pub struct ArrayReader {
    header: Header,
    data: Data,
    next_row: usize,
}

impl ArrayReader {
    /// The next `count` rows, or all that are left.
    ///
    /// # Errors
    /// Fails if the file is damaged. The checksum of an `.npz` member is verified with its last row.
    pub fn read(&mut self, count: usize) -> Result<ArrayRows> {
        let (all, first) = (self.header.shape[0], self.next_row);
        let header = self.header.of_rows(count.min(all - first))?;
        let (mut bytes, count) = (memory::try_zeroed(header.data_len)?, header.shape[0]);
        match (&mut self.data, header.interleaved_size()) {
            (Data::InArchive(member), _) => member.fill(&mut bytes)?,
            (Data::InFile(file, start), None) => {
                read_at(file, *start + (self.header.data_len / all.max(1) * first) as u64, &mut bytes)?
            }
            (Data::InFile(file, start), Some(size)) => {
                for (element, run) in bytes.chunks_exact_mut(count * size).enumerate() {
                    read_at(file, *start + ((element * all + first) * size) as u64, run)?;
                }
            }
        }
        self.next_row += count;
        Ok(ArrayRows { header, bytes })
    }
}

/// Some rows of an array, as they are stored.
pub struct ArrayRows {
    header: Header,
    bytes: Vec<u8>,
}

impl ArrayRows {
    /// All of them as one value of `field`, whose first axis or list is the rows.
    ///
    /// # Errors
    /// Fails if they do not fit it. Nothing is cast.
    pub fn decode(&self, field: &Field, limits: &Limits) -> Result<Value<'_>> {
        let budget = &mut Budget::new(limits, self.bytes.len() as u64);
        npy::read(field.ty(), &self.header, &mut NamedAxes::default(), budget, |_| {
            Ok(Payload::Borrowed(&self.bytes))
        })
    }
}
