//! From a table to the pages and the footer of a file.

pub(crate) mod copy;
pub(crate) mod encoding;
pub(crate) mod group;
mod levels;
pub(crate) mod output;
pub(crate) mod segment;
mod times;

/// The target size, over all columns, of a block of rows at whose start every column starts a page. A shuffle can read
/// such a block without decoding its neighbours.
pub(crate) fn block_bytes(leaves: usize) -> usize {
    (256 << 10).max(leaves * (16 << 10))
}
