//! The bytes of a Parquet file: footers, indexes, pages and encodings.
//!
//! The `parquet` crate parses and writes footers. Pages are ours, because its readers expand two
//! levels for every element and trust the sizes that a page claims, and it cannot write checksums.

pub(crate) mod arrow_types;
pub(crate) mod bits;
pub(crate) mod chunk;
pub(crate) mod compression;
pub(crate) mod decode;
pub(crate) mod delta;
pub(crate) mod encode;
pub(crate) mod footer;
pub(crate) mod footer_schema;
pub(crate) mod header;
pub(crate) mod hybrid;
pub(crate) mod index;
pub(crate) mod node;
pub(crate) mod plain;
pub(crate) mod small_float;
pub(crate) mod tensor_extension;
pub(crate) mod thrift;

use dtype_core::{Error, ErrorKind};

/// The error for bytes that are not what the format says.
#[cold]
pub(crate) fn damaged(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Format, format!("the file is damaged: {what}"))
}

/// Whether `bytes` have this checksum. A fuzzer could never get past one.
#[inline]
pub(crate) fn has_crc(bytes: &[u8], crc: u32) -> bool {
    cfg!(fuzzing) || crc32fast::hash(bytes) == crc
}

/// Parses `bytes` as a page header and as both kinds of page index, for a fuzzer.
#[cfg(fuzzing)]
pub fn parse_header_and_index(bytes: &[u8]) {
    _ = header::PageHeader::read(&mut &*bytes);
    _ = [false, true].map(|sealed| index::PageIndex::read(bytes, sealed, 4..1 << 16, 100));
}

/// Splits `len` bytes off the front of `bytes`.
#[inline]
pub(crate) fn take<'a>(bytes: &mut &'a [u8], len: usize) -> dtype_core::Result<&'a [u8]> {
    bytes.split_off(..len).ok_or_else(|| damaged("data ends sooner than it claims"))
}

#[inline]
pub(crate) fn take_u32(bytes: &mut &[u8]) -> dtype_core::Result<u32> {
    take(bytes, 4).map(|word| u32::from_le_bytes([word[0], word[1], word[2], word[3]]))
}
