//! Small helpers that the byte formats share.

use std::fmt::Display;

use dtype_core::raw::memory;
use dtype_core::{Error, ErrorKind, Result};

/// The error for bytes that are cut, damaged or of another format.
#[cold]
pub(crate) fn malformed(message: impl Display) -> Error {
    Error::new(ErrorKind::Format, message)
}

/// Runs `write`, and takes back what it appended if it fails.
#[inline]
pub(crate) fn all_or_nothing(
    out: &mut Vec<u8>,
    write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    let start = out.len();
    write(out).inspect_err(|_| out.truncate(start))
}

/// Appends `bytes`. A lack of memory is an error, not an abort.
#[inline]
pub(crate) fn append(out: &mut Vec<u8>, bytes: &[u8]) -> Result<()> {
    memory::try_reserve(out, bytes.len())?;
    out.extend_from_slice(bytes);
    Ok(())
}

/// Appends `count` zeros and returns them.
#[inline]
pub(crate) fn append_zeros(out: &mut Vec<u8>, count: usize) -> Result<&mut [u8]> {
    let start = out.len();
    memory::try_reserve(out, count)?;
    out.resize(start + count, 0);
    Ok(&mut out[start..])
}
