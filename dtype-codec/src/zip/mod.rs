//! As much of ZIP as `.npz` needs: stored and deflated members, and ZIP64.

mod content;
mod read;
mod write;

pub(crate) use read::{Member, members, read_members, read_piece};
pub(crate) use write::Writer;

const LOCAL_HEADER: &[u8; 4] = b"PK\x03\x04";
const CENTRAL_HEADER: &[u8; 4] = b"PK\x01\x02";
const END: &[u8; 4] = b"PK\x05\x06";
const END_64: &[u8; 4] = b"PK\x06\x06";
const END_64_LOCATOR: &[u8; 4] = b"PK\x06\x07";

const LOCAL_HEADER_LEN: usize = 30;
const CENTRAL_HEADER_LEN: usize = 46;

const STORED: u16 = 0;
const DEFLATED: u16 = 8;

/// The extra field that holds sizes and offsets of 4 GiB and more.
const ZIP64_FIELD: u16 = 1;
/// The value of a 32-bit field whose real value is in the ZIP64 extra field.
const SEE_ZIP64: u64 = u32::MAX as u64;

/// Whether `bytes` start as an archive does.
pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(LOCAL_HEADER) || bytes.starts_with(END)
}
