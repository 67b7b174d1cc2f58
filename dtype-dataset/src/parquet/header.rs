//! Page headers.

use dtype_core::Result;

use super::thrift::{I32, STRUCT, read_size};
use super::{damaged, thrift};

/// The numbers of Parquet's `Encoding`.
pub(crate) mod encoding {
    pub(crate) const PLAIN: u32 = 0;
    pub(crate) const PLAIN_DICTIONARY: u32 = 2;
    pub(crate) const RLE: u32 = 3;
    pub(crate) const BIT_PACKED: u32 = 4;
    pub(crate) const DELTA_BINARY_PACKED: u32 = 5;
    pub(crate) const DELTA_LENGTH_BYTE_ARRAY: u32 = 6;
    pub(crate) const DELTA_BYTE_ARRAY: u32 = 7;
    pub(crate) const RLE_DICTIONARY: u32 = 8;
    pub(crate) const BYTE_STREAM_SPLIT: u32 = 9;
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum PageKind {
    /// An index page, or a kind that the format may gain. Readers skip those.
    #[default]
    Other,
    Dictionary,
    /// Levels and values are compressed together.
    DataV1 {
        definition_encoding: u32,
        repetition_encoding: u32,
    },
    /// The levels are stored uncompressed before the values.
    DataV2 {
        definition_bytes: u32,
        repetition_bytes: u32,
        compressed: bool,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PageHeader {
    pub(crate) kind: PageKind,
    pub(crate) uncompressed_bytes: u32,
    pub(crate) stored_bytes: u32,
    pub(crate) crc: Option<u32>,
    /// Levels in a data page, nulls included; values in a dictionary.
    pub(crate) count: u32,
    pub(crate) encoding: u32,
}

impl PageHeader {
    pub(crate) fn read(bytes: &mut &[u8]) -> Result<Self> {
        let mut header = Self::default();
        let mut page_type = None;
        let mut details = None;
        thrift::read_struct(bytes, |bytes, id, kind| {
            match (id, kind) {
                (1, I32) => page_type = Some(read_size::<u32>(bytes)?),
                (2, I32) => header.uncompressed_bytes = read_size(bytes)?,
                (3, I32) => header.stored_bytes = read_size(bytes)?,
                (4, I32) => header.crc = Some(thrift::read_zigzag(bytes)? as u32),
                (5 | 7 | 8, STRUCT) => details = Some((id, read_details(bytes)?)),
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        (header.kind, header.count, header.encoding) = match (page_type, details) {
            (Some(0), Some((5, [count, encoding, definition_encoding, repetition_encoding, ..]))) => {
                (PageKind::DataV1 { definition_encoding, repetition_encoding }, count, encoding)
            }
            (Some(2), Some((7, [count, encoding, ..]))) => (PageKind::Dictionary, count, encoding),
            (Some(3), Some((8, [count, _, _, encoding, definition_bytes, repetition_bytes, compressed]))) => {
                (
                    PageKind::DataV2 { definition_bytes, repetition_bytes, compressed: compressed == 1 },
                    count,
                    encoding,
                )
            }
            (Some(1 | 4..), None) => (PageKind::Other, 0, 0),
            _ => return Err(damaged("a page header contradicts itself")),
        };
        Ok(header)
    }

    /// Writes the header of a dictionary page or a V1 data page, with its checksum.
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        let int = |value: u32| (I32, i64::from(value as i32));
        let is_dictionary = self.kind == PageKind::Dictionary;
        let page_type = if is_dictionary { 2 } else { 0 };
        thrift::write_ints(
            out,
            &[page_type, self.uncompressed_bytes, self.stored_bytes, self.crc.unwrap_or(0)].map(int),
        );
        thrift::write_field(out, if is_dictionary { 3 } else { 1 }, STRUCT);
        let details = [self.count, self.encoding, encoding::RLE, encoding::RLE].map(int);
        thrift::write_ints(out, &details[..if is_dictionary { 2 } else { 4 }]);
        out.extend([0, 0]);
    }
}

/// Fields 1 to 7 of a `DataPageHeader`, `DictionaryPageHeader` or `DataPageHeaderV2`. Field 7 is `is_compressed`, true
/// if absent.
fn read_details(bytes: &mut &[u8]) -> Result<[u32; 7]> {
    let mut fields = [0, 0, 0, 0, 0, 0, 1];
    thrift::read_struct(bytes, |bytes, id, kind| {
        match (id, kind) {
            (1..=6, I32) => fields[id as usize - 1] = read_size(bytes)?,
            (7, _) => fields[6] = (kind == thrift::TRUE).into(),
            _ => return Ok(false),
        }
        Ok(id < 7)
    })?;
    Ok(fields)
}
