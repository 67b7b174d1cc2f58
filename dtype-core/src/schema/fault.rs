//! What is wrong with a declaration, as a message that can be built at compile time.

pub(super) const DEFAULT_ON_OPTION: &str = "an optional field cannot have a default value, since absent already means `None`; remove the default or the `Option`";

/// The part of a declaration that a fault is reported at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// The Rust type.
    Type,
    /// `shape = …`
    Shape,
    /// `codec = …`
    Codec,
    /// `convert = …`
    Convert,
    /// `upright`
    Upright,
    /// `zone = …`
    Zone,
    /// `default = …`
    Default,
    /// `finite`
    Finite,
    /// `range = …`
    Range,
}

/// A message built in a constant, where `format!` is not available.
#[derive(Clone, Copy)]
pub(super) struct Fault {
    pub(super) aspect: Aspect,
    len: usize,
    bytes: [u8; 256],
}

impl Fault {
    pub(super) const fn new(aspect: Aspect, text: &str) -> Self {
        Self { aspect, len: 0, bytes: [0; 256] }.text(text)
    }

    pub(super) const fn text(mut self, text: &str) -> Self {
        self.bytes.split_at_mut(self.len).1.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        self.len += text.len();
        self
    }

    pub(super) const fn number(mut self, number: usize) -> Self {
        if number >= 10 {
            self = self.number(number / 10);
        }
        self.bytes[self.len] = b'0' + (number % 10) as u8;
        self.len += 1;
        self
    }

    pub(super) const fn axes(self, count: usize) -> Self {
        self.number(count).text(if count == 1 { " axis" } else { " axes" })
    }

    pub(super) const fn message(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}
