//! Short text that is `Copy`, so that constants can hold it.

use std::fmt::{self, Debug};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct InlineName {
    len: u8,
    bytes: [u8; Self::MAX_LEN],
}

impl InlineName {
    pub(super) const MAX_LEN: usize = 46;

    /// Text that is too long becomes empty, which no rule accepts as a name.
    pub(super) const fn new(text: &str) -> Self {
        let text = if text.len() <= Self::MAX_LEN { text } else { "" };
        let mut bytes = [0; Self::MAX_LEN];
        bytes.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        Self { len: text.len() as u8, bytes }
    }

    pub(super) const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len as usize).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}

impl Debug for InlineName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Debug::fmt(self.as_str(), f)
    }
}
