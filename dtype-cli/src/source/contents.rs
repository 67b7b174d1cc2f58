//! The bytes of a file. This is the crate's only unsafe code.

#![expect(unsafe_code, reason = "mapping a file has no safe form")]

use std::fs::File;
use std::io::{Read, Result};
use std::path::Path;

use memmap2::Mmap;

pub(super) enum Contents {
    /// So that the header of a huge file, or one of its members, costs only its own pages.
    Mapped(Mmap),
    /// A pipe, or a file system that cannot map.
    Read(Vec<u8>),
}

impl Contents {
    pub(super) fn of(path: &Path, looks_right: fn(&[u8]) -> bool) -> Result<Self> {
        let mut file = File::open(path)?;
        if file.metadata()?.is_file() {
            // SAFETY: the map is only read, and dtype replaces files and never changes one in place. As
            // in any tool that maps its input, no other program may rewrite the file while it is read.
            if let Ok(map) = unsafe { Mmap::map(&file) } {
                return Ok(Self::Mapped(map));
            }
        }
        // A stream of something else may never end.
        let mut bytes = Vec::new();
        file.by_ref().take(8).read_to_end(&mut bytes)?;
        if looks_right(&bytes) {
            file.read_to_end(&mut bytes)?;
        }
        Ok(Self::Read(bytes))
    }

    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Read(bytes) => bytes,
        }
    }
}
