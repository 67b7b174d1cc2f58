//! JSON's tokens.

use std::borrow::Cow;

use crate::{Error, ErrorKind, Result};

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

    /// Whether a list or object that has had `count` items has another; else takes its `close`.
    #[inline]
    pub(super) fn has_item(&mut self, count: usize, close: u8) -> Result<bool> {
        if count > 0 && self.eat(b',') {
            Ok(true)
        } else if self.eat(close) {
            Ok(false)
        } else if count == 0 {
            Ok(true)
        } else {
            Err(self.syntax(&format!("`,` or `{}`", char::from(close))))
        }
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        if self.rest().is_empty() { Ok(()) } else { Err(self.syntax("the end of the text")) }
    }

    #[inline]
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
        match inside.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20)) {
            Some(end) if inside.as_bytes()[end] == b'"' => {
                self.at += end + 2;
                Ok(Some(inside[..end].into()))
            }
            _ => self.deserialize::<String>().map(|text| Some(text.into())),
        }
    }

    /// The next value, through serde.
    pub(super) fn deserialize<T: serde::Deserialize<'a>>(&mut self) -> Result<T> {
        let mut values = serde_json::Deserializer::from_str(self.rest()).into_iter();
        let value = values.next().ok_or_else(|| self.syntax("a value"))?.map_err(|error| {
            // Its own position counts from the start of this value.
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            Error::new(ErrorKind::Format, format!("invalid JSON in the value at byte {}: {cause}", self.at))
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
        Error::new(
            ErrorKind::Format,
            format!("invalid JSON at byte {}: expected {expected}, found {found}", self.at),
        )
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

/// As much of `text` as a message should show.
pub(super) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(48) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// A number as it is written.
pub(super) struct Number<'a> {
    pub(super) text: &'a str,
    /// It has no point and no exponent.
    pub(super) is_integer: bool,
    /// How many digits stand before the exponent, from the first that is not 0.
    pub(super) digits: usize,
    /// The power of ten of the last of them.
    pub(super) last_place: i32,
    /// Those digits as a number, if there are at most 19.
    pub(super) mantissa: u64,
}

impl<'a> Number<'a> {
    /// The number that `text` starts with.
    #[inline]
    pub(super) fn scan(text: &'a str) -> Option<Self> {
        let bytes = text.as_bytes();
        let (mut digits, mut mantissa) = (0, 0u64);
        let mut run = |start: usize| {
            let mut end = start;
            while let Some(digit @ b'0'..=b'9') = bytes.get(end) {
                mantissa = mantissa.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
                digits += usize::from(digits > 0 || *digit != b'0');
                end += 1;
            }
            (end > start).then_some(end)
        };
        let start = usize::from(bytes.first() == Some(&b'-'));
        let whole = run(start).filter(|&end| bytes[start] != b'0' || end == start + 1)?;
        let mut end = if bytes.get(whole) == Some(&b'.') { run(whole + 1)? } else { whole };
        let mut last_place = -((end - whole).saturating_sub(1) as i64);
        if let Some(b'e' | b'E') = bytes.get(end) {
            let sign = bytes.get(end + 1).filter(|sign| matches!(sign, b'+' | b'-'));
            let start = end + 1 + usize::from(sign.is_some());
            end = start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            let exponent = i64::from(text[start..end].parse().ok().or((end > start).then_some(u32::MAX))?);
            last_place += if sign == Some(&b'-') { -exponent } else { exponent };
        }
        let last_place = last_place.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        Some(Self { text: &text[..end], is_integer: end == whole, digits, last_place, mantissa })
    }

    #[inline]
    pub(super) fn is_negative(&self) -> bool {
        self.text.starts_with('-')
    }

    /// The nearest `f64`; infinite on overflow.
    #[inline]
    pub(super) fn nearest(&self) -> f64 {
        self.text.parse().expect("JSON's numbers are among Rust's")
    }

    /// The magnitude in a form that is equal for equal numbers, however they are written.
    #[inline]
    pub(super) fn significant(&self) -> Significant {
        let mut digits = Significant::default();
        let before_exponent = self.text.bytes().take_while(|byte| !matches!(byte, b'e' | b'E'));
        digits.0.extend(before_exponent.filter(u8::is_ascii_digit).skip_while(|&digit| digit == b'0'));
        while digits.0.last() == Some(&b'0') {
            digits.0.pop();
        }
        if self.digits > 0 {
            digits.1 = i64::from(self.last_place) + self.digits as i64;
        }
        digits
    }
}

/// Digits without zeros at either end, and the position of the point.
#[derive(Default, PartialEq)]
pub(super) struct Significant(smallvec::SmallVec<[u8; 24]>, i64);

impl Significant {
    /// Whether this lies halfway between two numbers of `digits` digits, and `given` is the odd one.
    /// Rust prints the even one, but other languages do not.
    pub(super) fn is_tie_for(mut self, given: &Self, digits: usize) -> bool {
        if self.0.len() != digits + 1 || digits == 0 || self.0.pop() != Some(b'5') {
            return false;
        }
        self.0[digits - 1] |= 1;
        self == *given
    }
}
