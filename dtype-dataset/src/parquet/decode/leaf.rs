//! Reads chosen rows of one leaf column, touching only the pages that hold them.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use dtype_codec::Limits;
use dtype_core::Result;

use super::cache::Cache;
use super::cells::{CellSpec, Cells, count_present};
use super::dictionary::Dictionary;
use super::find_pages;
use super::page::{DataPage, RawPage, ValueDecoder};
use crate::exec::lock;
use crate::parquet::header::PageKind;
use crate::parquet::index::{PageEntry, PageIndex};
use crate::parquet::{Chunk, Leaf, NAT, NullTime, damaged, plain};
use crate::store::Source;
use crate::table::Values;

/// Neighbouring pages are read together up to this size, which still fits the L2 cache.
const READ_BYTES: u64 = 192 << 10;

/// One column chunk of an open file.
pub(crate) struct ChunkSource<'a> {
    pub(crate) source: &'a dyn Source,
    pub(crate) chunk: &'a Chunk,
    pub(crate) group: usize,
    pub(crate) rows: u64,
    pub(crate) sealed: bool,
    pub(crate) limits: &'a Limits,
    pub(crate) layout: usize,
    pub(crate) memo: &'a Memo,
}

pub(crate) struct Caches {
    pub(crate) indexes: Cache<PageIndex>,
    dictionaries: Cache<Arc<Dictionary>>,
    /// One for each leaf that is read, whatever the number of layouts.
    pub(crate) memos: Vec<Memo>,
}

/// Results from a leaf's latest pages that later pages may reuse, each tagged with its layout.
pub(crate) struct Memo {
    /// Decoded pages of which only some rows were wanted, since the other rows are likely to be wanted next.
    pages: Cache<LeafRows>,
    /// Pages of tensors of one shape have the same levels, which are then parsed once.
    known_levels: Mutex<Option<Arc<KnownLevels>>>,
    /// The latest counting dictionary with its stored bytes, since the next chunk's is often identical.
    dictionary: Mutex<Option<KnownDictionary>>,
    /// Held by a thread that reads the leaf. It guards no data, and only tells others to read another leaf first.
    pub(crate) in_use: Mutex<()>,
}

type KnownDictionary = (usize, Vec<u8>, Arc<Dictionary>);

impl Caches {
    pub(crate) fn new(leaves: usize) -> Self {
        let in_use = 2 * leaves + 1;
        let memo = |_| {
            let (known_levels, dictionary, in_use) = Default::default();
            Memo { pages: Cache::new((4 << 20) / leaves, 2), known_levels, dictionary, in_use }
        };
        Self {
            indexes: Cache::new(16 << 20, in_use),
            dictionaries: Cache::new(8 << 20, in_use),
            memos: (0..leaves).map(memo).collect(),
        }
    }
}

/// Buffers that one thread reuses from page to page.
#[derive(Default)]
pub(crate) struct Scratch {
    stored: Vec<u8>,
    page: PageScratch,
}

#[derive(Default)]
struct PageScratch {
    plain: Vec<u8>,
    rep_levels: Vec<u8>,
    def_levels: Vec<u8>,
}

impl Scratch {
    pub(crate) fn weight(&self) -> usize {
        [&self.stored, &self.page.plain, &self.page.rep_levels, &self.page.def_levels]
            .iter()
            .map(|buffer| buffer.capacity())
            .sum()
    }
}

/// Some whole rows of a leaf column.
pub(crate) struct LeafRows {
    pub(crate) cells: Cells,
    pub(crate) values: Values,
}

pub(crate) struct LeafReader {
    pub(crate) leaf: Leaf,
    pub(crate) spec: CellSpec,
    /// The top-level field, for messages.
    pub(crate) column: String,
    /// Whether the field accepts a null from this leaf.
    pub(crate) admits_null: bool,
}

struct KnownLevels {
    layout: usize,
    count: usize,
    rep_levels: Vec<u8>,
    def_levels: Vec<u8>,
    cells: Cells,
}

impl LeafReader {
    /// The bytes that a row takes in memory even if it is null.
    pub(crate) fn least_row_bytes(&self) -> usize {
        let size = self.leaf.dtype.size().filter(|_| self.spec.rep == 0).unwrap_or(0);
        self.spec.null_bytes(size)
    }

    pub(crate) fn empty(&self) -> LeafRows {
        LeafRows { cells: Cells::new(&self.spec), values: Values::new(self.leaf.dtype) }
    }

    pub(crate) fn index(&self, chunk: &ChunkSource<'_>, caches: &Caches) -> Result<Arc<PageIndex>> {
        caches.indexes.get((chunk.group, self.leaf.column as u64), || {
            let index = match &chunk.chunk.index {
                Some(bytes) => {
                    chunk.limits.check_metadata("a page index", bytes.end - bytes.start)?;
                    let scratch = &mut Vec::new();
                    let stored = chunk.source.read(bytes.clone(), scratch)?;
                    PageIndex::read(stored, chunk.sealed, chunk.chunk.bytes.clone(), chunk.rows)?
                }
                None => find_pages::index(chunk, &self.spec)?,
            };
            let weight =
                index.pages.iter().map(|page| size_of_val(page) + size_of_val(&*page.sealed_numbers)).sum();
            Ok((index, weight))
        })
    }

    /// Appends to `bytes` the ranges that [`read`](Self::read) will ask for.
    pub(crate) fn plan(
        &self,
        group: usize,
        index: &PageIndex,
        rows: &[Range<u64>],
        (caches, memo): (&Caches, &Memo),
        bytes: &mut Vec<Range<u64>>,
    ) {
        let dictionary =
            index.dictionary.iter().filter(|page| !caches.dictionaries.contains((group, page.bytes.start)));
        let pages = wanted_pages(index, rows)
            .map(|(page, _)| page)
            .filter(|page| !memo.pages.contains((group, page.bytes.start)));
        bytes.extend(dictionary.chain(pages).map(|page| page.bytes.clone()));
    }

    /// Appends `rows` to `out`. The ranges count within the row group, ascend, and have gaps between them.
    pub(crate) fn read(
        &self,
        chunk: &ChunkSource<'_>,
        index: &PageIndex,
        rows: &[Range<u64>],
        caches: &Caches,
        scratch: &mut Scratch,
        out: &mut LeafRows,
    ) -> Result<()> {
        let dictionary = index
            .dictionary
            .as_ref()
            .map(|page| {
                caches
                    .dictionaries
                    .get((chunk.group, page.bytes.start), || self.read_dictionary(chunk, page, scratch))
            })
            .transpose()?;
        let decoder = ValueDecoder {
            physical: self.leaf.physical,
            dictionary: dictionary.as_deref().map(|shared| &**shared),
            gives_indices: false,
            limits: chunk.limits,
        };
        let is_whole = |page: &PageEntry, rows: &[Range<u64>]| {
            rows[0].start <= page.rows.start && page.rows.end <= rows[0].end
        };

        let mut pages = wanted_pages(index, rows).peekable();
        let mut together = Vec::new();
        while let Some((page, rows)) = pages.next() {
            if !is_whole(page, rows) {
                let decoded = chunk.memo.pages.get((chunk.group, page.bytes.start), || {
                    let gives_indices =
                        !page.spliced && decoder.dictionary.is_some_and(Dictionary::has_long_strings);
                    let decoder = ValueDecoder { gives_indices, ..decoder };
                    let (mut decoded, bytes) =
                        (self.empty(), chunk.source.read(page.bytes.clone(), &mut scratch.stored)?);
                    let (scratch, values) = (&mut scratch.page, &mut decoded.values);
                    decoded.cells =
                        self.decode(chunk, &decoder, page, bytes, scratch, values, Cells::clone)?;
                    let weight = decoded.values.bytes.capacity()
                        + 8 * (decoded.values.offsets.len() + decoded.cells.count);
                    Ok((decoded, weight))
                })?;
                self.copy_rows(&decoded, decoder.dictionary, page, rows, out)?;
                continue;
            }
            let (start, mut end) = (page.bytes.start, page.bytes.end);
            together.push(page);
            while let Some((next, _)) = pages.next_if(|(next, rows)| {
                next.bytes.start == end && next.bytes.end - start <= READ_BYTES && is_whole(next, rows)
            }) {
                end = next.bytes.end;
                together.push(next);
            }
            let bytes = chunk.source.read(start..end, &mut scratch.stored)?;
            for page in together.drain(..) {
                let bytes = &bytes[(page.bytes.start - start) as usize..(page.bytes.end - start) as usize];
                let append = |cells: &Cells| out.cells.extend_from(&self.spec, cells, 0..cells.count);
                self.decode(chunk, &decoder, page, bytes, &mut scratch.page, &mut out.values, append)?;
            }
        }
        Ok(())
    }

    fn copy_rows(
        &self,
        decoded: &LeafRows,
        dictionary: Option<&Dictionary>,
        page: &PageEntry,
        rows: &[Range<u64>],
        out: &mut LeafRows,
    ) -> Result<()> {
        let within = |row: u64| (row.clamp(page.rows.start, page.rows.end) - page.rows.start) as usize;
        let (mut entry, mut element) = (0, 0);
        for rows in rows {
            let entries = decoded.cells.entries(within(rows.start)..within(rows.end));
            let start = element + decoded.cells.elements(&self.spec, entry..entries.start);
            (entry, element) = (entries.end, start + decoded.cells.elements(&self.spec, entries.clone()));
            out.cells.extend_from(&self.spec, &decoded.cells, entries);
            if let Some(dictionary) = dictionary.filter(|_| decoded.values.dtype != self.leaf.dtype) {
                let indices = &decoded.values.typed()[start..element];
                dictionary.look_up(indices, &mut out.values, &|out, bytes| out.bytes.try_reserve(bytes))?;
                continue;
            }
            out.values.bytes.try_reserve(decoded.values.raw(start..element).len())?;
            out.values.extend_from(&decoded.values, start..element);
        }
        Ok(())
    }

    fn read_dictionary(
        &self,
        chunk: &ChunkSource<'_>,
        entry: &PageEntry,
        scratch: &mut Scratch,
    ) -> Result<(Arc<Dictionary>, usize)> {
        let bytes = chunk.source.read(entry.bytes.clone(), &mut scratch.stored)?;
        let last = || lock(&chunk.memo.dictionary);
        if let Some((.., dictionary)) =
            last().as_ref().filter(|(layout, known, _)| *layout == chunk.layout && known == bytes)
        {
            return Ok((dictionary.clone(), 0));
        }
        let page = RawPage::take(&mut &*bytes, entry.header_crc)?;
        if page.header.kind != PageKind::Dictionary {
            return Err(damaged("a page is missing from the index"));
        }
        let mut entries = Values::new(self.leaf.dtype);
        let plain = page.decompress(chunk.chunk.codec, chunk.limits, &mut scratch.page.plain)?;
        plain::decode(self.leaf.physical, plain, page.header.count as usize, &mut entries)?;
        let dictionary = Arc::new(Dictionary::new(entries));
        if let Dictionary::Counting { .. } = *dictionary {
            *last() = Some((chunk.layout, bytes.to_vec(), dictionary.clone()));
        }
        let weight = dictionary.weight();
        Ok((dictionary, weight))
    }

    /// Appends the values of `entry`'s rows, and hands their cells to `then`.
    #[expect(clippy::too_many_arguments, reason = "each is borrowed from another owner")]
    fn decode<R>(
        &self,
        chunk: &ChunkSource<'_>,
        decoder: &ValueDecoder<'_>,
        entry: &PageEntry,
        mut bytes: &[u8],
        scratch: &mut PageScratch,
        values: &mut Values,
        then: impl FnOnce(&Cells) -> R,
    ) -> Result<R> {
        let (spec, rows) = (&self.spec, (entry.rows.end - entry.rows.start) as usize);
        scratch.rep_levels.clear();
        scratch.def_levels.clear();
        if entry.spliced {
            return self
                .decode_spliced(chunk, decoder, rows, bytes, scratch, values)
                .map(|cells| then(&cells));
        }
        let page = RawPage::take(&mut bytes, entry.header_crc)?;
        self.check_count(&page, chunk)?;
        let data = page.data(spec, chunk.chunk.codec, chunk.limits, &mut scratch.plain)?;
        let last = || lock(&chunk.memo.known_levels);
        let repeats = !spec.lists.is_empty() && entry.sealed_numbers.is_empty();
        let known = repeats.then(|| last().clone()).flatten().filter(|known| {
            (known.layout, known.count, &*known.rep_levels, &*known.def_levels)
                == (chunk.layout, data.count, &data.rep_levels, &data.def_levels)
        });
        let mut finish = |cells: &Cells, is_stored: &[bool]| {
            if cells.rows() != rows {
                return Err(damaged(format_args!("a page has {} rows in place of {rows}", cells.rows())));
            }
            if is_stored.is_empty() {
                return decoder.append(&page, data.values, cells.elements(spec, 0..cells.count), values);
            }
            let mut times = Values::new(self.leaf.dtype);
            let count = is_stored.iter().filter(|is_stored| **is_stored).count();
            decoder.append(&page, data.values, count, &mut times)?;
            let mut ticks = times.typed::<i64>().iter();
            values.try_reserve(is_stored.len())?;
            for &is_stored in is_stored {
                values
                    .bytes
                    .push_element(is_stored.then(|| ticks.next()).flatten().map_or(NAT, |ticks| *ticks));
            }
            Ok(())
        };
        if let Some(known) = known {
            return finish(&known.cells, &[]).map(|()| then(&known.cells));
        }

        data.append_rep_levels(spec, &mut scratch.rep_levels)?;
        if !data.is_dense(spec) {
            data.append_def_levels(spec, &mut scratch.def_levels)?;
        }
        let is_stored = self.leaf.null_time.map_or(Vec::new(), |null| {
            restore_nats(null, spec.max_def, &entry.sealed_numbers, &mut scratch.def_levels)
        });
        page.check_cells(spec, &scratch.rep_levels, &scratch.def_levels, self.leaf.dtype, chunk.limits)?;
        let cells =
            Cells::parse(spec, data.count, &scratch.rep_levels, &scratch.def_levels, &entry.sealed_numbers)?;
        let result = finish(&cells, &is_stored).map(|()| then(&cells))?;
        if repeats
            && is_stored.is_empty()
            && cells.is_regular(spec.lists.len())
            && (cells.count > 1 || data.rep_levels.len() < 1 << 20)
        {
            let DataPage { count, rep_levels, def_levels, .. } = data;
            let (rep_levels, def_levels) = (rep_levels.to_vec(), def_levels.to_vec());
            *last() =
                Some(Arc::new(KnownLevels { layout: chunk.layout, count, rep_levels, def_levels, cells }));
        }
        Ok(result)
    }

    /// Decodes pages whose boundaries cut through rows, and keeps the first `rows` rows that start in `bytes`.
    fn decode_spliced(
        &self,
        chunk: &ChunkSource<'_>,
        decoder: &ValueDecoder<'_>,
        rows: usize,
        mut bytes: &[u8],
        scratch: &mut PageScratch,
        values: &mut Values,
    ) -> Result<Cells> {
        let (spec, PageScratch { plain, rep_levels, def_levels }) = (&self.spec, scratch);
        let mut all = Values::new(self.leaf.dtype);
        while !bytes.is_empty() {
            let page = RawPage::take(&mut bytes, None)?;
            if page.header.kind != PageKind::Other {
                self.check_count(&page, chunk)?;
                chunk.limits.check_decoded(
                    "a row",
                    (all.bytes.bytes().len() + rep_levels.len() + def_levels.len()) as u64,
                )?;
                let (data, start) =
                    (page.data(spec, chunk.chunk.codec, chunk.limits, plain)?, def_levels.len());
                data.append_rep_levels(spec, rep_levels)?;
                data.append_def_levels(spec, def_levels)?;
                let (reps, defs) = (&rep_levels[start..], &def_levels[start..]);
                page.check_cells(spec, reps, defs, self.leaf.dtype, chunk.limits)?;
                decoder.append(&page, data.values, count_present(defs, spec.max_def), &mut all)?;
            }
        }
        let mut row_starts = memchr::memchr_iter(0, rep_levels).chain([rep_levels.len()]);
        let (start, end) = row_starts
            .next()
            .zip(row_starts.nth(rows - 1))
            .ok_or_else(|| damaged("a page has too few rows"))?;
        let cells = Cells::parse(spec, end - start, &rep_levels[start..end], &def_levels[start..end], &[])?;
        let first = count_present(&def_levels[..start], spec.max_def);
        values.extend_from(&all, first..first + cells.elements(spec, 0..cells.count));
        Ok(cells)
    }

    /// Bounds a page's claimed value count, since an RLE run of a few bytes can expand to any number of values.
    fn check_count(&self, page: &RawPage<'_>, chunk: &ChunkSource<'_>) -> Result<()> {
        if u64::from(page.header.count) > chunk.chunk.num_values {
            return Err(damaged("a page claims more values than its column has"));
        }
        page.check_size(
            (page.header.count as usize).saturating_mul(self.leaf.dtype.size().unwrap_or(8)),
            chunk.limits,
        )
    }
}

/// Raises the definition level of each null that stands for a `NaT` to `max_def`. Returns for each value whether the
/// page stores it, or an empty vector if it stores all. `nulls_before`, from the index seal, counts the real nulls
/// between each `NaT` and the one before.
fn restore_nats(null: NullTime, max_def: u8, nulls_before: &[usize], def_levels: &mut [u8]) -> Vec<bool> {
    if null == NullTime::MayBeNat && nulls_before.is_empty() || !def_levels.contains(&(max_def - 1)) {
        return Vec::new();
    }
    let (mut nulls_before, mut nulls, mut is_stored) = (nulls_before.iter().peekable(), 0, Vec::new());
    for def in def_levels {
        if *def >= max_def {
            is_stored.push(true);
        } else if *def + 1 == max_def
            && (null == NullTime::IsNat || nulls_before.next_if_eq(&&nulls).is_some())
        {
            (*def, nulls) = (max_def, 0);
            is_stored.push(false);
        } else {
            nulls += usize::from(*def + 1 == max_def);
        }
    }
    is_stored
}

/// Each page that holds some of `rows`, with the ranges that reach into it.
fn wanted_pages<'a>(
    index: &'a PageIndex,
    mut rows: &'a [Range<u64>],
) -> impl Iterator<Item = (&'a PageEntry, &'a [Range<u64>])> {
    let mut pages = &index.pages[..];
    std::iter::from_fn(move || {
        let first_row = rows.first()?.start;
        pages = &pages[pages.partition_point(|page| page.rows.end <= first_row)..];
        let page = pages.split_off_first()?;
        let inside = &rows[..rows.partition_point(|rows| rows.start < page.rows.end)];
        rows = &rows[inside.partition_point(|rows| rows.end <= page.rows.end)..];
        Some((page, inside))
    })
}
