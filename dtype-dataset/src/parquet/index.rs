//! Where a column chunk's pages are: Parquet's offset index, and the seal that we write after it.

use std::ops::Range;

use dtype_core::Result;

use super::thrift::{I32, I64, LIST, STRUCT, read_size, read_varint};
use super::{damaged, has_crc, take_u32, thrift};

/// The page, or spliced pages, that hold some whole rows of one column.
#[derive(Clone, Debug, Default)]
pub(crate) struct PageEntry {
    pub(crate) bytes: Range<u64>,
    /// Counted within the row group.
    pub(crate) rows: Range<u64>,
    /// The writer split rows across pages, so `bytes` may hold several pages and parts of other rows.
    pub(crate) spliced: bool,
    /// The checksum of the page's header, in a file that we wrote.
    pub(crate) header_crc: Option<u32>,
    /// What levels cannot show, in a file that we wrote: the sizes after each empty axis, or for optional
    /// times, how many nulls come before each `NaT`.
    pub(crate) sealed_numbers: Vec<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct PageIndex {
    pub(crate) dictionary: Option<PageEntry>,
    pub(crate) pages: Vec<PageEntry>,
}

impl PageIndex {
    /// Parses the index of the chunk at `chunk`, which has `rows` rows.
    pub(crate) fn read(mut bytes: &[u8], sealed: bool, chunk: Range<u64>, rows: u64) -> Result<Self> {
        if sealed {
            bytes = match bytes.split_last_chunk() {
                Some((body, crc)) if has_crc(body, u32::from_le_bytes(*crc)) => body,
                _ => return Err(damaged("a page index does not match its checksum")),
            };
        }
        let mut pages = Vec::new();
        thrift::read_struct(&mut bytes, |bytes, id, kind| {
            if (id, kind) == (1, LIST) {
                pages =
                    (0..thrift::read_list(bytes)?.0).map(|_| read_location(bytes)).collect::<Result<_>>()?;
            }
            Ok((id, kind) == (1, LIST))
        })?;
        let (mut next_byte, mut next_row) = (chunk.end, rows);
        for page in pages.iter_mut().rev() {
            if page.bytes.end > next_byte || page.rows.start > next_row {
                return Err(damaged("a page index is out of order"));
            }
            page.rows.end = next_row;
            (next_byte, next_row) = (page.bytes.start, page.rows.start);
        }
        if next_row != 0 || next_byte < chunk.start {
            return Err(damaged("a page index does not cover its rows"));
        }
        let mut dictionary = (chunk.start < next_byte)
            .then(|| PageEntry { bytes: chunk.start..next_byte, ..PageEntry::default() });
        for page in dictionary.iter_mut().chain(&mut pages).filter(|_| sealed) {
            page.header_crc = Some(take_u32(&mut bytes)?);
            let sizes =
                (0..read_varint(&mut bytes)?).map(|_| read_varint(&mut bytes).map(|size| size as usize));
            page.sealed_numbers = sizes.collect::<Result<_>>()?;
        }
        pages.retain(|page| !page.rows.is_empty());
        Ok(Self { dictionary, pages })
    }

    /// Moves all pages `offset` bytes on.
    pub(crate) fn shift(&mut self, offset: u64) {
        self.dictionary
            .iter_mut()
            .chain(&mut self.pages)
            .for_each(|page| page.bytes = page.bytes.start + offset..page.bytes.end + offset);
    }

    /// Appends the offset index and its seal. Returns the length of the offset index alone.
    pub(crate) fn write(&self, out: &mut Vec<u8>) -> usize {
        let start = out.len();
        thrift::write_field(out, 1, LIST);
        thrift::write_list(out, self.pages.len(), STRUCT);
        for PageEntry { bytes, rows, .. } in &self.pages {
            let (start, len) = (bytes.start as i64, (bytes.end - bytes.start) as i64);
            thrift::write_ints(out, &[(I64, start), (I32, len), (I64, rows.start as i64)]);
            out.push(0);
        }
        out.push(0);
        let index_len = out.len() - start;
        for page in self.dictionary.iter().chain(&self.pages) {
            out.extend(page.header_crc.unwrap_or(0).to_le_bytes());
            thrift::write_varint(out, page.sealed_numbers.len() as u64);
            page.sealed_numbers.iter().for_each(|size| thrift::write_varint(out, *size as u64));
        }
        out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
        index_len
    }
}

fn read_location(bytes: &mut &[u8]) -> Result<PageEntry> {
    let (mut offset, mut size, mut first_row) = (0u64, 0u32, 0);
    thrift::read_struct(bytes, |bytes, id, kind| {
        match (id, kind) {
            (1, I64) => offset = read_size(bytes)?,
            (2, I32) => size = read_size(bytes)?,
            (3, I64) => first_row = read_size(bytes)?,
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    Ok(PageEntry {
        bytes: offset..offset + u64::from(size),
        rows: first_row..first_row,
        ..PageEntry::default()
    })
}
