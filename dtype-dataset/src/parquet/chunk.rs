//! What a footer says of one column chunk.

use std::ops::Range;

use parquet::basic::{Encoding, PageType};
use parquet::file::metadata::ColumnChunkMetaData;

use crate::parquet::compression::PageCodec;
use crate::parquet::statistics;

/// An offset, a size and a row number, in Thrift.
const INDEX_BYTES_A_PAGE: u32 = 13;

/// One leaf column of one row group.
pub(crate) struct Chunk {
    pub(crate) bytes: Range<u64>,
    /// The offset index, with its seal if it has one.
    pub(crate) index: Option<Range<u64>>,
    pub(crate) codec: PageCodec,
    /// The number of values, nulls included.
    pub(crate) num_values: u64,
    /// The size of the pages, or of their strings if that is larger, once decompressed.
    pub(crate) uncompressed_bytes: u64,
    /// About how many data pages it has. A footer that gives no hint is taken to mean one.
    pub(crate) pages: u32,
    /// The chunk holds dictionary-encoded strings, and the footer does not give their decoded size.
    pub(crate) hides_size: bool,
    /// The least and the greatest value as the footer states them: integers, or the bits of an `f64`.
    pub(crate) extremes: Option<[i64; 2]>,
}

impl Chunk {
    pub(crate) fn new(column: &ColumnChunkMetaData, rows: u64, data_end: u64) -> Option<Self> {
        let range = |start: i64, len: i64| {
            let start = u64::try_from(start).ok()?;
            Some(start..start + u64::try_from(len).ok()?).filter(|range| range.end <= data_end)
        };
        // Some writers give the offset 0 to mean that there is no dictionary page.
        let start =
            column.dictionary_page_offset().filter(|start| (1..column.data_page_offset()).contains(start));
        let index = match column.offset_index_offset().zip(column.offset_index_length()) {
            Some((start, len)) => Some(range(start, len.into())?),
            None => None,
        };
        let counted = column.page_encoding_stats().map(|stats| {
            let data = stats.iter().filter(|pages| pages.page_type != PageType::DICTIONARY_PAGE);
            data.map(|pages| pages.count.unsigned_abs()).fold(0, u32::saturating_add)
        });
        let indexed = column.offset_index_length().map(|len| len.unsigned_abs() / INDEX_BYTES_A_PAGE);
        Some(Self {
            pages: counted.or(indexed).unwrap_or(1),
            bytes: range(start.unwrap_or(column.data_page_offset()), column.compressed_size())?,
            index,
            extremes: column.statistics().and_then(statistics::read),
            hides_size: column.column_type() == parquet::basic::Type::BYTE_ARRAY
                && column.unencoded_byte_array_data_bytes().is_none()
                && column.encodings().any(|encoding| {
                    matches!(encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY)
                }),
            codec: column.compression_codec(),
            num_values: u64::try_from(column.num_values()).ok().filter(|count| *count >= rows)?,
            uncompressed_bytes: column
                .uncompressed_size()
                .max(column.unencoded_byte_array_data_bytes().unwrap_or(0))
                .try_into()
                .ok()?,
        })
    }
}
