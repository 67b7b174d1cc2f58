//! An index for a chunk that has none, made by walking its pages.

use std::ops::Range;

use dtype_core::Result;

use super::cells::CellSpec;
use super::leaf::ChunkSource;
use super::page::{DataPage, RawPage};
use super::page_start;
use crate::parquet::compression::PageCodec;
use crate::parquet::header::{PageHeader, PageKind, encoding};
use crate::parquet::index::{PageEntry, PageIndex};
use crate::parquet::{damaged, take_u32};

pub(crate) fn index(chunk: &ChunkSource<'_>, spec: &CellSpec) -> Result<PageIndex> {
    let mut index = PageIndex::default();
    let mut headers = Vec::new();
    for (bytes, header) in read_headers(chunk)? {
        match header.kind {
            PageKind::Dictionary => index.dictionary = Some(PageEntry { bytes, ..PageEntry::default() }),
            PageKind::DataV1 { .. } | PageKind::DataV2 { .. } if header.count > 0 => {
                headers.push((bytes, header))
            }
            _ => {}
        }
    }

    let (mut stored, mut plain, mut rep_levels) = (Vec::new(), Vec::new(), Vec::new());
    let (mut next_row, alone) = (0, headers.len() == 1);
    for (bytes, header) in headers {
        let (rows, continues) = match header.kind {
            _ if spec.max_rep() == 0 => (header.count.into(), false),
            _ if alone => (chunk.rows, false),
            // Only the repetition levels tell how many rows start in a page, and whether it begins within a row.
            _ => {
                rep_levels.clear();
                if let Some(encoded) = peek_rep_levels(chunk, &bytes, &header, &mut stored) {
                    chunk.limits.check_inflated("a page", bytes.end - bytes.start, header.count.into())?;
                    DataPage {
                        count: header.count as usize,
                        rep_levels: (&encoded).into(),
                        def_levels: Default::default(),
                        values: &[],
                    }
                    .append_rep_levels(spec, &mut rep_levels)?;
                } else {
                    let page = RawPage::take(&mut chunk.source.read(bytes.clone(), &mut stored)?, None)?;
                    page.check_size(header.count as usize, chunk.limits)?;
                    page.data(spec, chunk.chunk.codec, chunk.limits, &mut plain)?
                        .append_rep_levels(spec, &mut rep_levels)?;
                }
                (memchr::memchr_iter(0, &rep_levels).count() as u64, rep_levels[0] != 0)
            }
        };
        if continues {
            let before = index.pages.last_mut().ok_or_else(|| damaged("a column starts within a row"))?;
            (before.bytes.end, before.spliced) = (bytes.end, true);
        }
        if rows > 0 {
            let own = next_row..next_row + rows;
            index.pages.push(PageEntry { bytes, rows: own, spliced: continues, ..PageEntry::default() });
            next_row += rows;
        }
    }
    if next_row != chunk.rows {
        return Err(damaged(format_args!("a column has {next_row} rows in a row group of {}", chunk.rows)));
    }
    Ok(index)
}

/// A page's encoded repetition levels, if they can be read without decompressing the whole page. The checksum is
/// verified later, when the page is decoded.
fn peek_rep_levels(
    chunk: &ChunkSource<'_>,
    page: &Range<u64>,
    header: &PageHeader,
    scratch: &mut Vec<u8>,
) -> Option<Vec<u8>> {
    /// Extra stored bytes to read, since Snappy and zstd need the whole block that holds the last wanted byte.
    const BLOCK: u64 = 132 << 10;

    let (start, codec) = (page.end - u64::from(header.stored_bytes), chunk.chunk.codec);
    let mut first = |codec: PageCodec, len: u32| {
        let stored = if codec == PageCodec::UNCOMPRESSED { len.into() } else { u64::from(len) + BLOCK };
        let fits = len <= header.uncompressed_bytes && u64::from(len) <= 64 * u64::from(header.stored_bytes);
        page_start::decompress(
            codec,
            chunk.source.read(start..page.end.min(start + stored), scratch).ok().filter(|_| fits)?,
            len as usize,
        )
    };
    match header.kind {
        PageKind::DataV2 { repetition_bytes, .. } => first(PageCodec::UNCOMPRESSED, repetition_bytes),
        PageKind::DataV1 { repetition_encoding: encoding::RLE, .. } => {
            let mut plain = first(codec, header.uncompressed_bytes.min(16 << 10))?;
            let end = take_u32(&mut &*plain).ok()?.checked_add(4)?;
            if plain.len() < end as usize {
                plain = first(codec, end)?;
            }
            Some(plain[4..end as usize].to_vec())
        }
        _ => None,
    }
}

fn read_headers(chunk: &ChunkSource<'_>) -> Result<Vec<(Range<u64>, PageHeader)>> {
    let Range { start: mut position, end } = chunk.chunk.bytes;
    let (mut headers, mut num_values, mut scratch) = (Vec::new(), 0, Vec::new());
    let mut step = chunk.source.cheap_bytes();
    while position < end && num_values < chunk.chunk.num_values {
        let (start, stop) = (position, end.min(position + step));
        let window = chunk.source.read(start..stop, &mut scratch)?;
        while position < stop && num_values < chunk.chunk.num_values {
            let mut rest = &window[(position - start) as usize..];
            let header = match PageHeader::read(&mut rest) {
                Ok(header) => header,
                // Statistics can make a header longer than what we read.
                Err(_) if stop < end && (position > start || step < 16 << 20) => {
                    step *= if position == start { 16 } else { 1 };
                    break;
                }
                Err(error) => return Err(error),
            };
            let next = stop - rest.len() as u64 + u64::from(header.stored_bytes);
            if next > end {
                return Err(damaged("a page runs past the end of its column"));
            }
            num_values += if header.kind == PageKind::Dictionary { 0 } else { header.count.into() };
            headers.push((std::mem::replace(&mut position, next)..next, header));
        }
    }
    Ok(headers)
}
