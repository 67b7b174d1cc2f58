//! The start of a page, without reading and decompressing all of it.

use std::io::Read;

use crate::parquet::compression::PageCodec;
use crate::parquet::thrift::{read_varint, write_varint};

/// Decompresses at least the first `len` bytes of a page from `stored`, a prefix of its compressed body. `None` if the
/// prefix is too short, or the codec cannot stop early.
pub(crate) fn decompress(codec: PageCodec, stored: &[u8], len: usize) -> Option<Vec<u8>> {
    match codec {
        PageCodec::UNCOMPRESSED => stored.get(..len).map(<[u8]>::to_vec),
        PageCodec::SNAPPY => snap::raw::Decoder::new().decompress_vec(&cut_snappy(stored, len)?).ok(),
        PageCodec::ZSTD => {
            let mut plain = Vec::new();
            zstd::Decoder::with_buffer(stored).ok()?.take(len as u64).read_to_end(&mut plain).ok()?;
            (plain.len() == len).then_some(plain)
        }
        _ => None,
    }
}

/// Builds a valid Snappy stream from as many leading elements of `stored` as it takes to give `len` bytes.
fn cut_snappy(mut stored: &[u8], len: usize) -> Option<Vec<u8>> {
    read_varint(&mut stored).ok()?;
    let (mut end, mut plain) = (0, 0);
    while plain < len {
        let tag = usize::from(*stored.get(end)?);
        let (size, gives) = match (tag & 3, tag >> 2) {
            (0, short @ ..60) => (short + 2, short + 1),
            (0, long) => {
                let digits = stored.get(end + 1..end + long - 58)?;
                let literal = digits.iter().rfold(0, |number, digit| number << 8 | usize::from(*digit)) + 1;
                (1 + digits.len() + literal, literal)
            }
            (1, bits) => (2, 4 + (bits & 7)),
            (kind, bits) => (2 * kind - 1, bits + 1),
        };
        (end, plain) = (end + size, plain + gives);
    }
    let mut stream = Vec::new();
    write_varint(&mut stream, plain as u64);
    stream.extend_from_slice(stored.get(..end)?);
    Some(stream)
}
