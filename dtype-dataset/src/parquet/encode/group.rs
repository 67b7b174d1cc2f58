//! Encodes one row group into pages, on all cores.

use std::borrow::Cow;
use std::ops::Range;

use dtype_core::{DType, Result};
use parquet::file::statistics::Statistics;

use super::encoding::Encoding;
use super::levels::{LeafPath, Levels};
use super::segment::{SEGMENT_BYTES, Segment, SpareBuffers, Tail};
use super::{block_bytes, times};
use crate::exec;
use crate::exec::Work;
use crate::parquet::compression::Compressor;
use crate::parquet::header::{PageHeader, PageKind, encoding};
use crate::parquet::index::{PageEntry, PageIndex};
use crate::parquet::{Node, Physical, statistics};
use crate::table::{Shapes, Table, Tensors, Values};

/// The target page size. A page's row count is a power of two, so a typical page has half to all of this.
const PAGE_BYTES: usize = 96 << 10;

pub(crate) struct EncodedGroup {
    pub(crate) rows: usize,
    pub(crate) chunks: Vec<EncodedChunk>,
}

pub(crate) struct EncodedChunk {
    /// The stored pages, in order.
    pub(crate) segments: Vec<Segment>,
    /// Which of the table's leaves the segments borrow from.
    pub(crate) leaf: usize,
    /// With offsets from the chunk's start.
    pub(crate) index: PageIndex,
    pub(crate) compressor: Compressor,
    pub(crate) encoding: u32,
    pub(crate) num_values: usize,
    pub(crate) statistics: Statistics,
    pub(crate) uncompressed_bytes: usize,
    pub(crate) string_bytes: Option<usize>,
}

impl EncodedChunk {
    /// Appends its bytes to `parts`. `leaves` are those of the table that it was encoded from.
    pub(super) fn list_parts<'a>(&'a self, leaves: &[&'a Tensors], parts: &mut Vec<&'a [u8]>) {
        self.segments
            .iter()
            .for_each(|segment| segment.list_parts(leaves[self.leaf].values.bytes.bytes(), parts));
    }
}

/// The largest power-of-two row count that fits in `bytes`, given that `rows` rows take `all_bytes`. At least 1.
pub(crate) fn rows_within(bytes: usize, rows: usize, all_bytes: usize) -> usize {
    1 << (bytes / all_bytes.div_ceil(rows.max(1)).max(1)).max(1).ilog2()
}

pub(crate) fn encode(
    table: &Table,
    nodes: &[Node],
    zstd: Option<i32>,
    spare: &SpareBuffers,
) -> Result<EncodedGroup> {
    let mut paths = Vec::new();
    nodes
        .iter()
        .zip(&table.columns)
        .for_each(|(node, data)| LeafPath::collect(node, data, &mut Vec::new(), &mut paths));
    let bytes = table.weight(0..table.len);

    let block_rows = rows_within(block_bytes(paths.len()), table.len, bytes);
    let work = if bytes > 64 << 10 { Work::Compute } else { Work::Small };
    let chunks = exec::map(work, &paths, |path| ChunkPlan::plan(path, table.len, block_rows, zstd))?;

    let jobs: Vec<_> =
        chunks.iter().flat_map(|chunk| chunk.segments().map(move |pages| (chunk, pages))).collect();
    let mut segments =
        exec::map(work, &jobs, |(chunk, pages)| chunk.encode(pages.clone(), spare))?.into_iter();
    let chunks = chunks
        .iter()
        .enumerate()
        .map(|(leaf, chunk)| chunk.join(leaf, segments.by_ref().take(chunk.segments().count())));
    Ok(EncodedGroup { rows: table.len, chunks: chunks.collect() })
}

struct ChunkPlan<'t> {
    path: &'t LeafPath<'t>,
    /// The values to store, without the placeholders that the table keeps for nulls.
    values: Cow<'t, Values>,
    encoding: Encoding,
    compressor: Compressor,
    pages: Vec<Page>,
    /// For each time that is not null, whether it is a `NaT` and so is not among `values`. Empty if none is.
    nats: Vec<bool>,
    extremes: Statistics,
}

struct Page {
    rows: Range<usize>,
    /// Its part of the chunk's `values`.
    elements: Range<usize>,
    /// Its part of the chunk's `nats`.
    nats: Range<usize>,
}

impl<'t> ChunkPlan<'t> {
    fn plan(path: &'t LeafPath<'t>, rows: usize, block_rows: usize, zstd: Option<i32>) -> Result<Self> {
        let (cells, tensors) = (path.cells(), path.tensors());
        let blanks = match tensors.shapes {
            Shapes::Fixed { count, .. } if !cells.valid.is_empty() => Some(count),
            _ => None,
        };
        let mut values = match blanks {
            Some(count) => Cow::Owned(tensors.values.without_blanks(&cells.valid, count)),
            None => Cow::Borrowed(&tensors.values),
        };
        let nats = if path.leaf.null_time.is_some() { times::find_nats(&values) } else { Vec::new() };
        if !nats.is_empty() {
            values = Cow::Owned(values.without_blanks(&Vec::from_iter(nats.iter().map(|is_nat| !is_nat)), 1));
        }
        let is_date = path.leaf.physical == Physical::Int32;
        if path.leaf.null_time.is_some() && (is_date || values.dtype != path.leaf.dtype) {
            values = Cow::Owned(times::to_stored(&values, path.leaf.dtype, is_date)?);
        }

        let mut pages = Vec::new();
        let weight = |rows: Range<usize>| cells.weight(path.slots(rows));
        let page_rows = rows_within(PAGE_BYTES, rows, weight(0..rows)).min(block_rows);
        let mut unplanned: Vec<_> =
            (0..rows).step_by(page_rows).rev().map(|start| start..rows.min(start + page_rows)).collect();
        let (mut end, mut stored_end) = (0, 0);
        while let Some(rows) = unplanned.pop() {
            if rows.len() > 1 && weight(rows.clone()) > 3 * PAGE_BYTES {
                let middle = rows.start + rows.len().next_power_of_two() / 2;
                unplanned.extend([middle..rows.end, rows.start..middle]);
                continue;
            }
            let (start, slots) = (end, path.slots(rows.clone()));
            end += match blanks {
                Some(count) => count * cells.valid[slots].iter().filter(|valid| **valid).count(),
                None => tensors.elements(slots).len(),
            };
            let own_nats = if nats.is_empty() { 0..0 } else { start..end };
            let stored_start = stored_end;
            stored_end += end - start - nats[own_nats.clone()].iter().filter(|is_nat| **is_nat).count();
            pages.push(Page { rows, elements: stored_start..stored_end, nats: own_nats });
        }

        let encoding = Encoding::choose(&values, path.leaf.physical, tensors.rank() > 0);
        // Short strings that are all distinct, such as names and ids, mostly share substrings and compress well.
        let is_short_text =
            values.dtype == DType::Str && (1024..64 * values.len()).contains(&values.bytes.bytes().len());
        let compressor = match (zstd, &encoding) {
            (Some(level), _) => Compressor::Zstd(level),
            (None, Encoding::Plain) if is_short_text => Compressor::Snappy,
            _ => Compressor::None,
        };
        let extremes = statistics::of(&values, path.leaf.physical, path.is_scalar());
        Ok(Self { path, values, encoding, compressor, pages, nats, extremes })
    }

    fn segments(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let count = self.pages.len();
        let each = (SEGMENT_BYTES * count / self.values.bytes.bytes().len().max(1)).clamp(1, count);
        (0..count).step_by(each).map(move |start| start..count.min(start + each))
    }

    fn encode(&self, pages: Range<usize>, spare: &SpareBuffers) -> Result<Segment> {
        let (physical, is_first, pages) = (self.path.leaf.physical, pages.start == 0, &self.pages[pages]);
        let (elements, is_shared) = (
            pages[0].elements.start..pages[pages.len() - 1].elements.end,
            matches!(self.values, Cow::Borrowed(_)),
        );
        let borrows =
            is_shared && self.compressor == Compressor::None && self.encoding.is_raw(&self.values, physical);
        let mut segment = Segment::new(
            spare.take(if borrows { 0 } else { self.values.raw(elements).len() }),
            self.compressor,
        );
        let (mut levels, mut scratch) = (Levels::default(), Vec::new());

        if is_first && let Some((count, entries)) = self.encoding.dictionary(self.values.dtype, physical) {
            let header =
                PageHeader { kind: PageKind::Dictionary, encoding: encoding::PLAIN, ..PageHeader::default() };
            let tail = |_: &mut _| Tail { raw: &entries, ..Tail::default() };
            segment.index.dictionary = Some(segment.add(header, count, tail, &mut scratch)?);
        }
        for Page { rows, elements, nats } in pages {
            levels.make(self.path, rows.clone(), &self.nats[nats.clone()]);
            let write = |out: &mut Vec<u8>| {
                out.extend_from_slice(&levels.encoded);
                let (raw, zeros) = self.encoding.encode(&self.values, physical, elements.clone(), out);
                Tail { raw, zeros, in_leaf: borrows.then(|| self.values.byte_range(elements.clone()).start) }
            };
            let kind =
                PageKind::DataV1 { definition_encoding: encoding::RLE, repetition_encoding: encoding::RLE };
            let header = PageHeader { kind, encoding: self.encoding.number(), ..PageHeader::default() };
            let entry = segment.add(header, levels.count, write, &mut scratch)?;
            segment.index.pages.push(PageEntry {
                rows: rows.start as u64..rows.end as u64,
                sealed_numbers: levels.sealed_numbers.clone(),
                ..entry
            });
            segment.num_values += levels.count;
        }
        Ok(segment)
    }

    fn join(&self, leaf: usize, segments: impl Iterator<Item = Segment>) -> EncodedChunk {
        let mut chunk = EncodedChunk {
            segments: Vec::new(),
            leaf,
            index: PageIndex::default(),
            compressor: self.compressor,
            encoding: self.encoding.number(),
            num_values: 0,
            statistics: self.extremes.clone(),
            uncompressed_bytes: 0,
            string_bytes: (self.values.size == 0).then(|| self.values.bytes.bytes().len()),
        };
        let mut offset = 0;
        for mut segment in segments {
            segment.index.shift(offset);
            offset += segment.len() as u64;
            chunk.index.dictionary = chunk.index.dictionary.or(segment.index.dictionary.take());
            chunk.index.pages.append(&mut segment.index.pages);
            chunk.num_values += segment.num_values;
            chunk.uncompressed_bytes += segment.uncompressed_bytes;
            chunk.segments.push(segment);
        }
        let parts = if self.values.dtype.component() == self.values.dtype { 1 } else { 2 };
        chunk.statistics =
            statistics::with_nulls(chunk.statistics, chunk.num_values - self.values.len() * parts);
        chunk
    }
}
