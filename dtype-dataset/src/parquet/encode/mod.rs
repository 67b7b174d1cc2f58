//! From a table to the pages and the footer of a file.

pub(crate) mod encoding;
pub(crate) mod group;
mod levels;
pub(crate) mod output;
pub(crate) mod segment;
mod times;

/// The bytes of all columns between two rows at which every column starts a page. A shuffle reads such
/// blocks of rows without decoding their neighbours.
pub(crate) fn block_bytes(leaves: usize) -> usize {
    (256 << 10).max(leaves * (16 << 10))
}
