//! Some stored pages of one chunk. Raw values stay in their table, and go from there to the file.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use dtype_core::__private::memory;
use dtype_core::{Error, ErrorKind, Result};

use crate::format::compression::Compressor;
use crate::format::header::PageHeader;
use crate::format::index::{PageEntry, PageIndex};

/// The pages that one thread encodes at a time.
pub(super) const SEGMENT_BYTES: usize = 1 << 20;

pub(super) struct Segment {
    /// All bytes but the borrowed ones.
    pub(super) own: Vec<u8>,
    /// Where in `own` each stretch of the leaf's bytes belongs.
    borrowed: Vec<(usize, Range<usize>)>,
    borrowed_bytes: usize,
    compressor: Compressor,
    /// With offsets from the segment's start.
    pub(super) index: PageIndex,
    pub(super) levels: usize,
    pub(super) plain_bytes: usize,
}

/// The end of a page's body: raw values, then some zeros.
#[derive(Default)]
pub(super) struct Tail<'v> {
    pub(super) raw: &'v [u8],
    pub(super) zeros: usize,
    /// Where `raw` starts in the leaf's bytes, if it need not be copied.
    pub(super) in_leaf: Option<usize>,
}

impl Segment {
    pub(super) fn new(own: Vec<u8>, compressor: Compressor) -> Self {
        Self {
            own,
            borrowed: Vec::new(),
            borrowed_bytes: 0,
            compressor,
            index: PageIndex::default(),
            levels: 0,
            plain_bytes: 0,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.own.len() + self.borrowed_bytes
    }

    /// Appends a page of `count` entries whose body is `head` and then `tail`.
    pub(super) fn add(
        &mut self,
        header: PageHeader,
        count: usize,
        head: &mut Vec<u8>,
        tail: Tail<'_>,
        scratch: &mut Vec<u8>,
    ) -> Result<PageEntry> {
        let plain_bytes = head.len() + tail.raw.len() + tail.zeros;
        let body @ [first, raw, zeros] = if self.compressor == Compressor::None {
            [&head[..], tail.raw, &[0; 16][..tail.zeros]]
        } else {
            head.extend_from_slice(tail.raw);
            head.resize(plain_bytes, 0);
            [self.compressor.compress(head, scratch)?, &[], &[]]
        };
        let mut crc = crc32fast::Hasher::new();
        body.iter().for_each(|part| crc.update(part));
        let size = |size: usize| match i32::try_from(size) {
            Ok(size) => Ok(size as u32),
            Err(_) => Err(Error::new(
                ErrorKind::Limit,
                "one field of one row needs more than the 2 GiB of a Parquet page",
            )),
        };
        let stored_bytes = size(body.iter().map(|part| part.len()).sum())?;
        let header = PageHeader {
            plain_bytes: size(plain_bytes)?,
            stored_bytes,
            crc: Some(crc.finalize()),
            count: size(count)?,
            ..header
        };

        let (start, header_start) = (self.len(), self.own.len());
        header.write(&mut self.own);
        let header_crc = Some(crc32fast::hash(&self.own[header_start..]));
        self.plain_bytes += self.len() - start + plain_bytes;
        self.own.extend_from_slice(first);
        match tail.in_leaf {
            Some(offset) => {
                self.borrowed.push((self.own.len(), offset..offset + raw.len()));
                self.borrowed_bytes += raw.len();
            }
            None => self.own.extend_from_slice(raw),
        }
        self.own.extend_from_slice(zeros);
        Ok(PageEntry { bytes: start as u64..self.len() as u64, header_crc, ..PageEntry::default() })
    }

    /// Appends the slices that make up the segment.
    pub(super) fn list_parts<'s>(&'s self, leaf: &'s [u8], parts: &mut Vec<&'s [u8]>) {
        let mut start = 0;
        for (position, bytes) in &self.borrowed {
            parts.extend([
                &self.own[std::mem::replace(&mut start, *position)..*position],
                &leaf[bytes.clone()],
            ]);
        }
        parts.push(&self.own[start..]);
    }
}

/// Buffers that have been written, and can hold the next group's pages.
#[derive(Default)]
pub(super) struct SpareBuffers(Mutex<Vec<Vec<u8>>>);

impl SpareBuffers {
    /// The allocator keeps smaller ones itself.
    const SMALLEST: usize = SEGMENT_BYTES / 8;

    pub(super) fn take(&self, bytes: usize) -> Vec<u8> {
        let spare =
            (bytes >= Self::SMALLEST).then(|| self.0.lock().unwrap_or_else(PoisonError::into_inner).pop());
        let mut buffer = spare.flatten().unwrap_or_default();
        memory::reserve(&mut buffer, bytes + bytes / 4);
        buffer
    }

    pub(super) fn give(&self, mut buffer: Vec<u8>) {
        let mut spare = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if buffer.capacity() >= Self::SMALLEST && spare.iter().map(Vec::capacity).sum::<usize>() < 24 << 20 {
            buffer.clear();
            spare.push(buffer);
        }
    }
}
