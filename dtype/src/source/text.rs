//! The text files that people write.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Limits, Locate, Result, Schema, err};

/// Reads a schema file, which may be a pipe.
///
/// # Errors
/// Fails if it is not UTF-8, too large, or no valid schema.
pub fn read_schema(path: &Path, limits: &Limits) -> Result<Schema> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(limits.max_metadata_bytes.saturating_add(1)).read_to_end(&mut bytes)?;
        limits.check_metadata("the schema", bytes.len() as u64)?;
        refuse_utf16(&bytes)?;
        Schema::from_json(utf8(&bytes)?)
    };
    read().in_file(path.display())
}

/// JSON starts with an ASCII character, which in UTF-16 has a zero byte, or with a byte order mark.
pub(crate) fn is_utf16(start: &[u8]) -> bool {
    matches!(
        start,
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, b'{' | b'\n' | b'\r', ..] | [b'{' | b'\n' | b'\r', 0, ..]
    )
}

pub(crate) fn refuse_utf16(start: &[u8]) -> Result<()> {
    if is_utf16(start) {
        return Err(err!(Format, "expected UTF-8, found UTF-16; save the file as UTF-8"));
    }
    Ok(())
}

pub(crate) fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|error| {
        let at = error.valid_up_to();
        err!(Format, "expected UTF-8, found {:#04x} at byte {}; save the file as UTF-8", bytes[at], at + 1)
    })
}
