//! Arrow's files and streams. This finds their messages and checks the sizes that they claim; `arrow-ipc` decodes them.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::{Buffer, MutableBuffer};
use arrow_ipc::{Endianness, reader};
use arrow_schema::{ArrowError, SchemaRef};
use dtype_codec::Limits;
use dtype_codec::file::read_at;
use dtype_core::raw::memory;
use dtype_core::{Error, Result, err};

use crate::parquet::verifier_options;

const FILE_MAGIC: &[u8] = b"ARROW1";
const CONTINUATION: [u8; 4] = [0xff; 4];

/// A record batch or a dictionary whose body has not been read.
pub(crate) struct Message {
    header: Vec<u8>,
    body_start: u64,
    body_len: u64,
    /// `None` for a dictionary.
    pub(crate) rows: Option<u64>,
    /// For each array, whether it has a null, and whether it has anything else.
    pub(crate) nulls: Vec<[bool; 2]>,
}

pub(crate) struct Ipc {
    file: File,
    len: u64,
    limits: Limits,
    pub(crate) schema: SchemaRef,
    /// Where the messages that are left start, last first. In a stream each tells the next.
    starts: Vec<u64>,
    is_stream: bool,
    dictionaries: HashMap<i64, ArrayRef>,
}

fn damaged(cause: impl Display) -> Error {
    err!(Format, "the Arrow data is damaged: {cause}")
}

fn parse(header: &[u8]) -> Result<arrow_ipc::Message<'_>> {
    arrow_ipc::root_as_message_with_opts(&verifier_options(header), header)
        .map_err(|_| damaged("a message cannot be read"))
}

fn batch_of<'m>(message: &arrow_ipc::Message<'m>) -> Result<arrow_ipc::RecordBatch<'m>> {
    let batch = message.header_as_record_batch().or_else(|| message.header_as_dictionary_batch()?.data());
    batch.ok_or_else(|| damaged("a message is neither a batch nor a dictionary"))
}

fn schema_of(schema: Option<arrow_ipc::Schema<'_>>) -> Result<SchemaRef> {
    let schema = schema.ok_or_else(|| damaged("it has no schema"))?;
    if schema.endianness() != Endianness::Little {
        return Err(err!(Unsupported, "expected little-endian Arrow data, found big-endian"));
    }
    guarded(|| arrow_ipc::convert::try_fb_to_schema(schema)).map(Arc::new)
}

/// `arrow-ipc` asserts some of what a damaged file can break.
fn guarded<T>(decode: impl FnOnce() -> Result<T, ArrowError>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(decode))
        .map_err(|_| damaged("its arrays do not fit its schema"))?
        .map_err(damaged)
}

impl Ipc {
    pub(crate) fn open(file: File, limits: Limits) -> Result<Self> {
        let (len, schema) = (file.metadata()?.len(), arrow_schema::Schema::empty().into());
        let mut ipc = Self {
            file,
            len,
            limits,
            schema,
            starts: Vec::new(),
            is_stream: true,
            dictionaries: HashMap::new(),
        };
        if ipc.metadata(0, FILE_MAGIC.len() as u64)? != FILE_MAGIC {
            let (header, end) = ipc.header(0)?;
            (ipc.schema, ipc.starts) = (schema_of(parse(&header)?.header_as_schema())?, vec![end]);
            return Ok(ipc);
        }
        let tail_start = len.saturating_sub(10);
        let footer_len = match ipc.metadata(tail_start, 10)?.split_first_chunk() {
            Some((footer_len, FILE_MAGIC)) => u64::from(u32::from_le_bytes(*footer_len)),
            _ => return Err(err!(Format, "the Arrow file is cut off after {len} bytes")),
        };
        let footer = ipc.metadata(tail_start.saturating_sub(footer_len), footer_len)?;
        let footer = arrow_ipc::root_as_footer_with_opts(&verifier_options(&footer), &footer)
            .map_err(|_| damaged("its footer cannot be read"))?;
        let blocks = [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten();
        ipc.starts = blocks.map(|block| block.offset() as u64).rev().collect();
        // One batch that is listed many times would make a small file endless.
        if std::collections::HashSet::<_>::from_iter(&ipc.starts).len() < ipc.starts.len() {
            return Err(damaged("its footer lists a batch twice"));
        }
        (ipc.schema, ipc.is_stream) = (schema_of(footer.schema())?, false);
        Ok(ipc)
    }

    fn check_range(&self, start: u64, len: u64) -> Result<()> {
        if start.saturating_add(len) > self.len {
            return Err(err!(Format, "the Arrow data is cut off after {} bytes", self.len));
        }
        Ok(())
    }

    fn metadata(&self, start: u64, len: u64) -> Result<Vec<u8>> {
        self.check_range(start, len)?;
        self.limits.check_metadata("the Arrow header", len)?;
        let mut bytes = memory::try_zeroed(len as usize)?;
        Ok(read_at(&self.file, start, &mut bytes).map(|()| bytes)?)
    }

    /// The header of the message at `start`, which is empty at the end of a stream, and where it ends.
    fn header(&self, mut start: u64) -> Result<(Vec<u8>, u64)> {
        let word = |at| self.metadata(at, 4).map(|bytes| bytemuck::pod_read_unaligned::<[u8; 4]>(&bytes));
        if word(start)? == CONTINUATION {
            start += 4;
        }
        let len = u32::from_le_bytes(word(start)?).into();
        Ok((self.metadata(start + 4, len)?, start + 4 + len))
    }

    pub(crate) fn next_message(&mut self) -> Result<Option<Message>> {
        // The format lets a stream end without its marker.
        let Some(start) = self.starts.pop().filter(|start| !self.is_stream || *start != self.len) else {
            return Ok(None);
        };
        let (header, body_start) = self.header(start)?;
        if header.is_empty() && self.is_stream {
            return if body_start == self.len {
                Ok(None)
            } else {
                Err(damaged("more follows its end, such as a second stream"))
            };
        }
        let message = parse(&header)?;
        let (batch, body_len) = (batch_of(&message)?, message.bodyLength() as u64);
        self.check_range(body_start, body_len)?;
        self.starts.extend(self.is_stream.then_some(body_start + body_len));
        let rows = message.header_as_record_batch().map(|batch| batch.length() as u64);
        let arrays = batch.nodes().into_iter().flatten();
        let nulls =
            arrays.map(|array| [array.null_count() > 0, array.null_count() < array.length()]).collect();
        Ok(Some(Message { header, body_start, body_len, rows, nulls }))
    }

    /// Gives a record batch, or keeps a dictionary for the batches after it.
    pub(crate) fn decode(&mut self, found: &Message) -> Result<Option<RecordBatch>> {
        let message = parse(&found.header)?;
        self.limits.check_decoded("the record batch", found.body_len)?;
        let mut body = MutableBuffer::from_len_zeroed(found.body_len as usize);
        read_at(&self.file, found.body_start, &mut body)?;
        let (body, batch, version) = (Buffer::from(body), batch_of(&message)?, message.version());
        self.check_claims(batch, &body)?;
        let Self { schema, dictionaries, .. } = self;
        guarded(|| match message.header_as_dictionary_batch() {
            Some(dictionary) => {
                reader::read_dictionary(&body, dictionary, schema, dictionaries, &version).map(|()| None)
            }
            None => reader::read_record_batch(&body, batch, schema.clone(), dictionaries, None, &version)
                .map(Some),
        })
    }

    fn check_claims(&self, batch: arrow_ipc::RecordBatch<'_>, body: &[u8]) -> Result<()> {
        /// Arrays of only nulls have no bytes.
        const SPARE_SLOTS: u64 = 1 << 26;
        let mut decoded = 0u64;
        for buffer in batch.buffers().into_iter().flatten() {
            let bytes =
                body.get(buffer.offset() as usize..).and_then(|rest| rest.get(..buffer.length() as usize));
            let bytes = bytes.ok_or_else(|| damaged("a buffer lies outside of its batch"))?;
            // A compressed buffer starts with its plain size, or with -1 if it is stored as it is.
            let plain = batch
                .compression()
                .and(bytes.first_chunk())
                .and_then(|len| i64::from_le_bytes(*len).try_into().ok());
            decoded = decoded.saturating_add(plain.unwrap_or(bytes.len() as u64));
        }
        self.limits.check_decoded("the record batch", decoded)?;
        let (most, mut arrays) =
            (decoded.saturating_mul(8).saturating_add(SPARE_SLOTS), batch.nodes().into_iter().flatten());
        if batch.length() as u64 > most
            || arrays.any(|array| {
                array.length() as u64 > most || array.null_count() as u64 > array.length() as u64
            })
        {
            return Err(damaged("an array claims more values than it has bytes for"));
        }
        Ok(())
    }
}
