//! JSON's tokens.

use std::borrow::Cow;

use super::number::{Number, ONES};
use crate::error::excerpt;
use crate::{Error, ErrorKind, Result, err};

/// A position in JSON text.
pub(super) struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text: text.trim_start_matches('\u{feff}'), at: 0 }
    }

    /// The next byte that is not white space; 0 at the end.
    #[inline]
    pub(super) fn peek(&mut self) -> u8 {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b' ' | b'\t' | b'\n' | b'\r') => self.at += 1,
                byte => return byte.copied().unwrap_or(0),
            }
        }
    }

    #[inline]
    fn rest(&mut self) -> &'a str {
        self.peek();
        &self.text[self.at..]
    }

    #[inline]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.at += usize::from(found);
        found
    }

    #[inline]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        let found = self.peek() == word.as_bytes()[0] && self.rest().starts_with(word);
        self.at += if found { word.len() } else { 0 };
        found
    }

    #[inline]
    pub(super) fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.syntax(&format!("`{}`", char::from(byte)))) }
    }

    /// Whether a list or object has another item after `count` of them. Consumes the comma, or else `close`.
    #[inline(always)]
    pub(super) fn has_item(&mut self, count: usize, close: u8) -> Result<bool> {
        if count > 0 && self.eat(b',') {
            Ok(true)
        } else if self.eat(close) {
            Ok(false)
        } else if count == 0 {
            Ok(true)
        } else {
            Err(self.syntax(if close == b']' { "`,` or `]`" } else { "`,` or `}`" }))
        }
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        if self.rest().is_empty() { Ok(()) } else { Err(self.syntax("the end of the text")) }
    }

    #[inline(always)]
    pub(super) fn number(&mut self) -> Option<Number<'a>> {
        Number::scan(self.rest()).inspect(|number| self.at += number.text.len())
    }

    /// The next token, if it is a string.
    #[inline]
    pub(super) fn string(&mut self) -> Result<Option<Cow<'a, str>>> {
        if self.peek() != b'"' {
            return Ok(None);
        }
        let inside = &self.text[self.at + 1..];
        match first_special(inside.as_bytes()) {
            Some(end) if inside.as_bytes()[end] == b'"' => {
                self.at += end + 2;
                Ok(Some(inside[..end].into()))
            }
            _ => self.deserialize::<String>().map(|text| Some(text.into())),
        }
    }

    /// Takes `"name":` if that comes next, spelled without escapes.
    #[inline(always)]
    pub(super) fn eat_key(&mut self, name: &str) -> bool {
        let is_plain =
            |(found, wanted): (&u8, &u8)| found == wanted && !matches!(found, b'"' | b'\\' | ..0x20);
        let found = self.peek() == b'"'
            && matches!(
                self.text.as_bytes().get(self.at + 1..self.at + name.len() + 3),
                Some([inside @ .., b'"', b':']) if inside.iter().zip(name.as_bytes()).all(is_plain)
            );
        self.at += if found { name.len() + 3 } else { 0 };
        found
    }

    /// The next value, through serde.
    pub(super) fn deserialize<T: serde::Deserialize<'a>>(&mut self) -> Result<T> {
        let mut values = serde_json::Deserializer::from_str(self.rest()).into_iter();
        let value = values.next().ok_or_else(|| self.syntax("a value"))?.map_err(|error| {
            // Drop serde's line and column, which count from the start of this value.
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            err!(Format, "invalid JSON in the value at byte {}: {cause}", self.at)
        })?;
        self.at += values.byte_offset();
        Ok(value)
    }

    #[cold]
    pub(super) fn syntax(&mut self, expected: &str) -> Error {
        let found = match self.rest() {
            "" => "the end of the text".into(),
            rest => format!("`{}`", excerpt(rest)),
        };
        err!(Format, "invalid JSON at byte {}: expected {expected}, found {found}", self.at)
    }

    /// The error for a next value that is not the `expected` one.
    #[cold]
    pub(super) fn mismatch(&mut self, kind: ErrorKind, expected: &dyn std::fmt::Display) -> Error {
        let rest = self.rest();
        let word = ["null", "true", "false", "NaN", "Infinity", "-Infinity"]
            .into_iter()
            .find(|word| rest.starts_with(word));
        let (kind, found) = match (self.peek(), word.or(Number::scan(rest).map(|number| number.text))) {
            (_, Some("null")) => (ErrorKind::Null, "null".into()),
            (_, Some(token)) => (kind, excerpt(token)),
            (b'[', _) => (ErrorKind::Shape, "a list".into()),
            (b'{', _) => (ErrorKind::DType, "an object".into()),
            _ => match self.string() {
                Ok(Some(text)) => (kind, format!("the string {:?}", excerpt(&text))),
                Ok(None) => return self.syntax("a value"),
                Err(error) => return error,
            },
        };
        Error::new(kind, format!("expected {expected}, found {found}"))
    }
}

/// The position of the first quote, backslash or control character, sought eight bytes at a time.
#[inline(always)]
fn first_special(bytes: &[u8]) -> Option<usize> {
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let below = |word: u64, bound: u64| word.wrapping_sub(ONES * bound) & !word;
        let found = (below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1))
            & (ONES << 7);
        if found != 0 {
            return Some(8 * index + found.trailing_zeros() as usize / 8);
        }
    }
    rest.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20)).map(|at| 8 * words.len() + at)
}
