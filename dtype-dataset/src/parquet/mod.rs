//! The bytes of a Parquet file: footers, indexes, pages and encodings.
//!
//! The `parquet` crate parses and writes footers. Pages are ours, because its readers expand two
//! levels for every element and trust the sizes that a page claims, and it cannot write checksums.

mod arrow_types;
mod bits;
mod chunk;
mod compression;
mod decode;
mod delta;
mod encode;
mod footer;
mod footer_schema;
mod header;
mod hybrid;
mod index;
mod node;
pub(crate) mod plain;
mod small_float;
mod statistics;
mod tensor_extension;
mod thrift;

pub(crate) use arrow_types::{Hints, PRIMITIVES, dtype_of, verifier_options};
pub(crate) use chunk::Chunk;
pub(crate) use compression::Compressor;
pub(crate) use decode::cells::{CellSpec, Cells, Flaw, ListLevel, count_present};
pub(crate) use decode::leaf::{Caches, ChunkSource, LeafReader, LeafRows, Scratch};
use dtype_core::{Error, err};
pub(crate) use encode::copy::StoredChunk;
pub(crate) use encode::group::{EncodedGroup, rows_within};
pub(crate) use encode::output::{Output, Piece, Unfinished};
pub(crate) use encode::segment::SpareBuffers;
pub(crate) use encode::{block_bytes, group, output};
pub(crate) use footer::{COMMIT_KEY, Footer, MAGIC, SCHEMA_KEY, VERSION, VERSION_KEY};
pub(crate) use footer_schema::MAX_DEPTH;
pub(crate) use node::{INT96_MICROS, Leaf, NAT, Node, NodeKind, NullTime};
pub(crate) use plain::{Physical, UNFIT_TIMESTAMP};
pub(crate) use small_float::cast_exactly;
pub(crate) use tensor_extension::{FlatTensor, ShapedTensor, TensorExtension};

/// The error for bytes that are not what the format says.
#[cold]
pub(crate) fn damaged(what: impl std::fmt::Display) -> Error {
    err!(Format, "the file is damaged: {what}")
}

/// Whether `bytes` have this checksum. Always true when fuzzing, or no mutated input would get past it.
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
