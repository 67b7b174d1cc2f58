//! Appending an archive to a buffer. The same members always give the same bytes.

use std::cell::RefCell;

use dtype_core::{Result, err};
use libdeflater::{CompressionLvl, Compressor};

use super::{
    CENTRAL_HEADER, DEFLATED, END, END_64, END_64_LOCATOR, LOCAL_HEADER, LOCAL_HEADER_LEN, SEE_ZIP64, STORED,
    ZIP64_FIELD,
};
use crate::bytes::{append, append_zeros};

/// Stored data starts at a multiple of this from the archive's start. No element needs more.
const ALIGNMENT: usize = 16;
/// The extra field that Android's `zipalign` pads with: the alignment, then zeros.
const PADDING_FIELD: u16 = 0xd935;
const PADDING_FIELD_LEN: usize = 6;
const MADE_ON_UNIX: u16 = 3 << 8;
const VERSION: u16 = 20;
const VERSION_ZIP64: u16 = 45;

macro_rules! put {
    ($out:expr, $($number:expr),*) => {{ $($out.extend_from_slice(&$number.to_le_bytes());)* }};
}

pub(crate) struct Writer<'o> {
    out: &'o mut Vec<u8>,
    start: usize,
    directory: Vec<u8>,
    count: u64,
    /// How many bytes of the archive have left `out`.
    flushed: u64,
}

impl<'o> Writer<'o> {
    pub(crate) fn new(out: &'o mut Vec<u8>) -> Self {
        Self { start: out.len(), out, directory: Vec::with_capacity(1024), count: 0, flushed: 0 }
    }

    /// How many members there are so far.
    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    /// Adds a member with the content that `write` appends.
    pub(crate) fn add(
        &mut self,
        name: &str,
        deflate: bool,
        write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        self.add_headers(name, deflate, |out| {
            let start = out.len();
            if deflate {
                let mut content = Vec::new();
                write(&mut content)?;
                compress(&content, out)?;
                return Ok((
                    [out.len() - start, content.len()].map(|len| len as u64),
                    libdeflater::crc32(&content),
                ));
            }
            write(out)?;
            Ok(([(out.len() - start) as u64; 2], libdeflater::crc32(&out[start..])))
        })
    }

    /// Takes all bytes up to the content of a stored member, which the caller then writes after them.
    #[cfg(feature = "arrays")]
    pub(crate) fn start_member(&mut self, name: &str, len: u64, crc: u32) -> Result<Vec<u8>> {
        self.add_headers(name, false, |_| Ok(([len; 2], crc)))?;
        let bytes = self.out.split_off(self.start);
        self.flushed += bytes.len() as u64 + len;
        Ok(bytes)
    }

    /// `content` appends the member's bytes, and gives their stored and plain size and their CRC.
    #[inline]
    fn add_headers(
        &mut self,
        name: &str,
        deflate: bool,
        content: impl FnOnce(&mut Vec<u8>) -> Result<([u64; 2], u32)>,
    ) -> Result<()> {
        let name_len = u16::try_from(name.len()).map_err(|_| {
            err!(Limit, "expected a member name of at most 65535 bytes, found {}", name.len())
        })?;
        let out = &mut *self.out;
        let header_at = out.len();
        out.extend_from_slice(&[0; LOCAL_HEADER_LEN]);
        out.extend_from_slice(name.as_bytes());
        let extra_at = out.len();
        let unaligned = extra_at - self.start + (self.flushed % ALIGNMENT as u64) as usize;
        if !deflate && !unaligned.is_multiple_of(ALIGNMENT) {
            pad(out, (unaligned + PADDING_FIELD_LEN).next_multiple_of(ALIGNMENT) - unaligned);
        }
        let data_at = out.len();
        let (([stored_len, len], crc), offset) =
            (content(out)?, (header_at - self.start) as u64 + self.flushed);

        let mut extra_len = data_at - extra_at;
        let mut sizes = [stored_len, len];
        let mut wide = Vec::new();
        if len.max(stored_len) >= SEE_ZIP64 {
            // Members of 4 GiB are rare, so shift the data here instead of reserving a ZIP64 field in every header.
            let mut extra = Vec::new();
            put!(extra, ZIP64_FIELD, 16u16, len, stored_len);
            pad(&mut extra, 12);
            extra_len += extra.len();
            out.splice(extra_at..extra_at, extra);
            put!(wide, len, stored_len);
            sizes = [SEE_ZIP64; 2];
        }
        if offset >= SEE_ZIP64 {
            put!(wide, offset);
        }

        // The two headers share their fields from the version to the name's length.
        let directory = &mut self.directory;
        let version = if wide.is_empty() { VERSION } else { VERSION_ZIP64 };
        let flags: u16 = if name.is_ascii() { 0 } else { 1 << 11 };
        let (time, date_1980_01_01) = (0u16, 0x21u16);
        directory.extend_from_slice(CENTRAL_HEADER);
        put!(directory, MADE_ON_UNIX | version);
        let shared_at = directory.len();
        put!(directory, version, flags, if deflate { DEFLATED } else { STORED }, time, date_1980_01_01);
        put!(directory, crc, sizes[0] as u32, sizes[1] as u32, name_len);
        let local = &mut out[header_at..][..LOCAL_HEADER_LEN];
        local[..4].copy_from_slice(LOCAL_HEADER);
        local[4..28].copy_from_slice(&directory[shared_at..]);
        local[28..].copy_from_slice(&(extra_len as u16).to_le_bytes());

        let wide_field_len = if wide.is_empty() { 0 } else { 4 + wide.len() as u16 };
        let (comment_len, disk, is_text, mode) = (0u16, 0u16, 0u16, 0o100_644u32 << 16);
        put!(directory, wide_field_len, comment_len, disk, is_text, mode, offset.min(SEE_ZIP64) as u32);
        directory.extend_from_slice(name.as_bytes());
        if !wide.is_empty() {
            put!(directory, ZIP64_FIELD, wide.len() as u16);
            directory.extend(wide);
        }
        self.count += 1;
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<()> {
        let Self { out, start, mut directory, count, flushed } = self;
        let (offset, len) = ((out.len() - start) as u64 + flushed, directory.len() as u64);
        if count >= u16::MAX.into() || offset.max(len) >= SEE_ZIP64 {
            let (record_len, disks) = (44u64, 0u64);
            directory.extend_from_slice(END_64);
            put!(
                directory,
                record_len,
                MADE_ON_UNIX | VERSION_ZIP64,
                VERSION_ZIP64,
                disks,
                count,
                count,
                len,
                offset
            );
            let (disk, disk_count) = (0u32, 1u32);
            directory.extend_from_slice(END_64_LOCATOR);
            put!(directory, disk, offset + len, disk_count);
        }
        let (disks, count, comment_len) = (0u32, u16::try_from(count).unwrap_or(u16::MAX), 0u16);
        directory.extend_from_slice(END);
        put!(
            directory,
            disks,
            count,
            count,
            len.min(SEE_ZIP64) as u32,
            offset.min(SEE_ZIP64) as u32,
            comment_len
        );
        append(out, &directory)
    }
}

/// Appends a padding extra field of `len` bytes.
fn pad(out: &mut Vec<u8>, len: usize) {
    let end = out.len() + len;
    put!(out, PADDING_FIELD, len as u16 - 4, ALIGNMENT as u16);
    out.resize(end, 0);
}

fn compress(content: &[u8], out: &mut Vec<u8>) -> Result<()> {
    thread_local!(static COMPRESSOR: RefCell<Compressor> = RefCell::new(Compressor::new(CompressionLvl::default())));
    COMPRESSOR.with_borrow_mut(|compressor| {
        let start = out.len();
        let room = append_zeros(out, compressor.deflate_compress_bound(content.len()))?;
        let len = compressor.deflate_compress(content, room).expect("the bound is enough");
        out.truncate(start + len);
        Ok(())
    })
}
