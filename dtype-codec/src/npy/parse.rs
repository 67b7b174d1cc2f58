//! The text of an `.npy` header: a Python literal, parsed as data.

use std::borrow::Cow;

use dtype_core::raw::Dims;
use dtype_core::rules::{MAX_RANK, MAX_STRUCT_DEPTH};
use dtype_core::{DType, Error, Locate, Result, err};

use super::descr::{Descr, Plain};
use crate::bytes::malformed;

/// A small deflated header can expand to millions of fields.
const MOST_FIELDS: usize = 1 << 20;

/// The `descr`, `fortran_order` and `shape` of a header in UTF-8 or Latin-1.
#[inline]
pub(super) fn dictionary(text: &[u8], utf8: bool) -> Result<(Descr, bool, Dims)> {
    usual_dictionary(text).map_or_else(|| any_dictionary(text, utf8), Ok)
}

/// A fast path for the header that `np.save` writes for little-endian numbers in C order.
#[inline]
fn usual_dictionary(text: &[u8]) -> Option<(Descr, bool, Dims)> {
    let (typestr, rest) = text.strip_prefix(b"{'descr': '")?.split_first_chunk::<3>()?;
    let dtype = DType::with_typestr(typestr)?;
    let mut rest = rest.strip_prefix(b"', 'fortran_order': False, 'shape': (")?;
    let mut shape = Dims::new();
    while shape.len() < MAX_RANK
        && let Some(size) = number(&mut rest)
    {
        shape.push(size);
        rest = rest.strip_prefix(b", ").or_else(|| rest.strip_prefix(b",")).unwrap_or(rest);
    }
    let plain = Plain { dtype: Some(dtype), size: dtype.size()?, big_endian: false };
    is_blank(rest.strip_prefix(b"), }")?).then_some((Descr::Plain(plain), false, shape))
}

#[inline]
fn number(text: &mut &[u8]) -> Option<usize> {
    let (mut number, mut rest) = (0usize, *text);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        (number, rest) = (number.checked_mul(10)?.checked_add(usize::from(digit - b'0'))?, after);
    }
    (std::mem::replace(text, rest).len() != rest.len()).then_some(number)
}

#[inline]
fn is_blank(text: &[u8]) -> bool {
    // No early exit, so that padding is checked many bytes at a time.
    text.iter().fold(0, |highest, &byte| byte.max(highest)) <= b' '
}

fn any_dictionary(text: &[u8], utf8: bool) -> Result<(Descr, bool, Dims)> {
    let mut parser = Parser { rest: text, utf8, fields: 0 };
    let (mut descr, mut fortran, mut shape) = (None, None, None);
    parser.expect(b'{')?;
    parser.items(b'}', |parser| {
        if descr.is_none() && parser.key(b"descr") {
            descr = Some(parser.descr(0)?);
        } else if fortran.is_none() && parser.key(b"fortran_order") {
            fortran = Some(parser.boolean()?);
        } else if shape.is_none() && parser.key(b"shape") {
            parser.shape(shape.insert(Dims::new()))?;
        } else {
            return Err(parser.unexpected("'descr', 'fortran_order' or 'shape', once each"));
        }
        Ok(())
    })?;
    if !is_blank(parser.rest) {
        return Err(parser.unexpected("its end"));
    }
    match (descr, fortran, shape) {
        (Some(descr), Some(fortran), Some(shape)) => Ok((descr, fortran, shape)),
        _ => Err(malformed("expected 'descr', 'fortran_order' and 'shape' in the .npy header, found fewer")),
    }
}

struct Parser<'t> {
    rest: &'t [u8],
    utf8: bool,
    /// How many struct fields have been read, at any depth.
    fields: usize,
}

impl<'t> Parser<'t> {
    #[cold]
    fn unexpected(&self, expected: &str) -> Error {
        let found = self.rest.trim_ascii();
        let found = String::from_utf8_lossy(&found[..found.len().min(24)]);
        malformed(format_args!("expected {expected} in the .npy header, found {found:?}"))
    }

    #[inline]
    fn take(&mut self, word: &[u8]) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(word).map(|rest| self.rest = rest).is_some()
    }

    #[inline]
    fn expect(&mut self, sign: u8) -> Result<()> {
        if self.take(&[sign]) { Ok(()) } else { Err(self.unexpected(&format!("`{}`", char::from(sign)))) }
    }

    /// Items between commas, up to and including `close`.
    #[inline]
    fn items(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.take(&[close]) {
            item(self)?;
            if !self.take(b",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    /// Takes `'name':` if it is next.
    #[inline]
    fn key(&mut self, name: &[u8]) -> bool {
        let after = || {
            let ([quote @ (b'\'' | b'"'), rest @ ..] | [b'u', quote @ (b'\'' | b'"'), rest @ ..]) = self.rest
            else {
                return None;
            };
            rest.strip_prefix(name)?.strip_prefix(&[*quote])?.trim_ascii_start().strip_prefix(b":")
        };
        after().map(|rest| self.rest = rest).is_some()
    }

    #[inline]
    fn boolean(&mut self) -> Result<bool> {
        match () {
            () if self.take(b"False") => Ok(false),
            () if self.take(b"True") => Ok(true),
            () => Err(self.unexpected("True or False")),
        }
    }

    #[inline]
    fn size(&mut self) -> Result<usize> {
        let size = number(&mut self.rest).ok_or_else(|| self.unexpected("the size of an axis"))?;
        // Python 2 wrote `3L`.
        self.take(b"L");
        Ok(size)
    }

    /// Appends the sizes of a tuple to `shape`.
    #[inline]
    fn shape(&mut self, shape: &mut Dims) -> Result<()> {
        self.expect(b'(')?;
        self.items(b')', |parser| {
            if shape.len() == MAX_RANK {
                return Err(err!(Limit, "expected at most {MAX_RANK} axes, found more"));
            }
            shape.push(parser.size()?);
            Ok(())
        })
    }

    #[inline]
    fn descr(&mut self, depth: usize) -> Result<Descr> {
        if self.take(b"[") { self.record(depth) } else { Plain::parse(&self.string()?).map(Descr::Plain) }
    }

    fn record(&mut self, depth: usize) -> Result<Descr> {
        let mut parts = Vec::new();
        self.items(b']', |parser| {
            parser.fields += 1;
            if parser.fields > MOST_FIELDS {
                return Err(err!(Limit, "expected at most {MOST_FIELDS} fields, found more"));
            }
            parser.expect(b'(')?;
            let name = parser.field_name()?;
            parser.expect(b',')?;
            let (descr, shape) = parser.field_type(depth + 1).in_field(&name)?;
            parts.push((name, descr, shape));
            Ok(())
        })?;
        Descr::record(parts)
    }

    /// `'name'` or `('title', 'name')`
    fn field_name(&mut self) -> Result<String> {
        if !self.take(b"(") {
            return Ok(self.string()?.into_owned());
        }
        let mut name = String::new();
        self.items(b')', |parser| parser.string().map(|last| name = last.into_owned()))?;
        Ok(name)
    }

    /// Parses the rest of a field's tuple: `descr)` or `descr, shape)`, where `descr` may itself be `(descr, shape)`.
    fn field_type(&mut self, depth: usize) -> Result<(Descr, Dims)> {
        if depth > MAX_STRUCT_DEPTH {
            return Err(err!(Limit, "structs nest more than {MAX_STRUCT_DEPTH} deep"));
        }
        let (descr, inner) =
            if self.take(b"(") { self.field_type(depth + 1)? } else { (self.descr(depth)?, Dims::new()) };
        let mut shape = Dims::new();
        if self.take(b",") && !self.rest.trim_ascii_start().starts_with(b")") {
            self.shape(&mut shape)?;
            self.take(b",");
        }
        self.expect(b')')?;
        shape.extend(inner);
        Ok((descr, shape))
    }

    #[inline]
    fn string(&mut self) -> Result<Cow<'t, str>> {
        self.take(b"u");
        let [quote @ (b'\'' | b'"'), rest @ ..] = self.rest else {
            return Err(self.unexpected("a string"));
        };
        let plain =
            rest.iter().take_while(|&byte| byte != quote && *byte != b'\\' && byte.is_ascii()).count();
        if let (Some(end), Ok(text)) = (rest.get(plain), str::from_utf8(&rest[..plain]))
            && end == quote
        {
            self.rest = &rest[plain + 1..];
            return Ok(text.into());
        }
        let (text, rest) =
            self.escaped_string(*quote, rest).ok_or_else(|| self.unexpected("a valid string"))?;
        self.rest = rest;
        Ok(text.into())
    }

    fn escaped_string(&self, quote: u8, mut rest: &'t [u8]) -> Option<(String, &'t [u8])> {
        let mut text = String::new();
        loop {
            let plain = rest.split_off(..rest.iter().position(|&byte| byte == quote || byte == b'\\')?)?;
            if self.utf8 {
                text += str::from_utf8(plain).ok()?
            } else {
                text.extend(plain.iter().copied().map(char::from))
            }
            if *rest.split_off_first()? == quote {
                return Some((text, rest));
            }
            let escape = *rest.split_off_first()?;
            let mut code = |digits| {
                let digits = rest.split_off(..digits)?;
                char::from_u32(
                    digits
                        .iter()
                        .try_fold(0, |code, &digit| Some(code << 4 | char::from(digit).to_digit(16)?))?,
                )
            };
            text.push(match escape {
                b'\\' | b'\'' | b'"' => char::from(escape),
                b't' => '\t',
                b'n' => '\n',
                b'r' => '\r',
                b'x' => code(2)?,
                b'u' => code(4)?,
                b'U' => code(8)?,
                _ => return None,
            });
        }
    }
}
