//! The bytes of a file. This is the crate's only unsafe code.

#![expect(unsafe_code, reason = "mapping a file has no safe form")]

use std::fs::File;
use std::io::Read;
use std::path::Path;

use dtype::__private::memory;
use dtype::Result;
use memmap2::Mmap;

/// A copy of the whole file.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    memory::try_reserve(&mut bytes, file.metadata()?.len() as usize)?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Lends the bytes to a brief `look` at their headers, which in a large file costs only their pages.
///
/// Rows are not read this way, since a mapped file that another program cuts kills the process.
pub(super) fn glance<T>(path: &Path, look: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    const LARGE: u64 = 256 << 10;
    let file = File::open(path)?;
    // SAFETY: the map is only read, for a moment, and dtype never changes a file in place.
    match (file.metadata()?.len() >= LARGE).then(|| unsafe { Mmap::map(&file) }) {
        Some(Ok(map)) => look(&map),
        _ => look(&read(path)?),
    }
}
