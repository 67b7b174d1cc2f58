//! A run of encoded pages of one chunk. Values that need no encoding go from the table to the file without a copy.

use std::ops::Range;
use std::sync::Mutex;

use dtype_core::raw::memory;
use dtype_core::{Result, err};

use crate::exec::lock;
use crate::parquet::compression::Compressor;
use crate::parquet::header::PageHeader;
use crate::parquet::index::{PageEntry, PageIndex};

/// About how many bytes of values one thread encodes at a time.
pub(crate) const SEGMENT_BYTES: usize = 1 << 20;

pub(crate) struct Segment {
    /// The bytes that are not borrowed from the table, in the order they were made, which is not the file's order.
    pub(crate) own: Vec<u8>,
    /// Ranges of `own` and of the table's leaf, in the file's order.
    parts: Vec<Part>,
    len: usize,
    compressor: Compressor,
    /// With offsets from the segment's start.
    pub(crate) index: PageIndex,
    pub(crate) num_values: usize,
    pub(crate) uncompressed_bytes: usize,
}

enum Part {
    Own(Range<usize>),
    Leaf(Range<usize>),
}

/// The end of a page's body: raw values, then some zeros.
#[derive(Default)]
pub(crate) struct Tail<'v> {
    pub(crate) raw: &'v [u8],
    pub(crate) zeros: usize,
    /// Where `raw` starts in the leaf's bytes, if it need not be copied or compressed.
    pub(crate) in_leaf: Option<usize>,
}

impl Segment {
    pub(crate) fn new(own: Vec<u8>, compressor: Compressor) -> Self {
        let index = PageIndex::default();
        Self { own, parts: Vec::new(), len: 0, compressor, index, num_values: 0, uncompressed_bytes: 0 }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Appends a page of `count` entries. Its body is what `write` appends, and then the tail that it gives.
    pub(crate) fn add<'v>(
        &mut self,
        header: PageHeader,
        count: usize,
        write: impl FnOnce(&mut Vec<u8>) -> Tail<'v>,
        scratch: &mut Vec<u8>,
    ) -> Result<PageEntry> {
        let body_start = self.own.len();
        let tail = write(&mut self.own);
        let lent = tail.in_leaf.map(|offset| (self.own.len(), offset..offset + tail.raw.len()));
        let uncompressed_bytes = self.own.len() - body_start + tail.raw.len() + tail.zeros;
        self.own.extend_from_slice(if lent.is_some() { &[] } else { tail.raw });
        self.own.resize(self.own.len() + tail.zeros, 0);
        self.compressor.compress(&mut self.own, body_start, scratch)?;
        let (split, in_leaf) = lent.unwrap_or((self.own.len(), 0..0));
        let body = [&self.own[body_start..split], &tail.raw[..in_leaf.len()], &self.own[split..]];
        let mut crc = crc32fast::Hasher::new();
        body.iter().for_each(|part| crc.update(part));
        let size = |size: usize| match i32::try_from(size) {
            Ok(size) => Ok(size as u32),
            Err(_) => Err(err!(Limit, "one field of one row needs more than the 2 GiB of a Parquet page")),
        };
        let stored_bytes = size(body.iter().map(|part| part.len()).sum())?;
        let (uncompressed_bytes, count) = (size(uncompressed_bytes)?, size(count)?);
        let header =
            PageHeader { uncompressed_bytes, stored_bytes, crc: Some(crc.finalize()), count, ..header };

        let (start, header_start) = (self.len, self.own.len());
        header.write(&mut self.own);
        let header = header_start..self.own.len();
        let header_crc = Some(crc32fast::hash(&self.own[header.clone()]));
        self.uncompressed_bytes += header.len() + uncompressed_bytes as usize;
        self.len += header.len() + stored_bytes as usize;
        self.parts.extend([
            Part::Own(header),
            Part::Own(body_start..split),
            Part::Leaf(in_leaf),
            Part::Own(split..header_start),
        ]);
        Ok(PageEntry { bytes: start as u64..self.len as u64, header_crc, ..PageEntry::default() })
    }

    /// Appends the slices that make up the segment.
    pub(crate) fn list_parts<'s>(&'s self, leaf: &'s [u8], parts: &mut Vec<&'s [u8]>) {
        parts.extend(self.parts.iter().map(|part| match part {
            Part::Own(bytes) => &self.own[bytes.clone()],
            Part::Leaf(bytes) => &leaf[bytes.clone()],
        }));
    }
}

/// Buffers whose pages have been written out, kept for the next row group.
#[derive(Default)]
pub(crate) struct SpareBuffers(Mutex<Vec<Vec<u8>>>);

impl SpareBuffers {
    /// Smaller buffers are not kept, since the allocator reuses those itself.
    const SMALLEST: usize = SEGMENT_BYTES / 8;

    pub(crate) fn take(&self, bytes: usize) -> Vec<u8> {
        let spare = (bytes >= Self::SMALLEST).then(|| lock(&self.0).pop());
        let mut buffer = spare.flatten().unwrap_or_default();
        memory::reserve(&mut buffer, bytes + bytes / 4);
        buffer
    }

    pub(crate) fn give(&self, mut buffer: Vec<u8>) {
        let mut spare = lock(&self.0);
        if buffer.capacity() >= Self::SMALLEST && spare.iter().map(Vec::capacity).sum::<usize>() < 24 << 20 {
            buffer.clear();
            spare.push(buffer);
        }
    }
}
