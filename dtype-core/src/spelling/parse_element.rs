//! One JSON token to one element.

use std::borrow::Cow;
use std::fmt::Display;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::number::Number;
use super::parse::Parser;
use super::{floats, iso8601};
use crate::cast::narrow_one;
use crate::error::excerpt;
use crate::types::parse_decimal;
use crate::value::Buffer;
use crate::{Complex, DType, Element, Error, ErrorKind, Result, Rounding, Scalar, TimeUnit, err};

const OUT_OF_RANGE: &str = "which is out of its range";
pub(super) const NOT_FINITE: [(&str, f64); 3] =
    [("NaN", f64::NAN), ("Infinity", f64::INFINITY), ("-Infinity", f64::NEG_INFINITY)];

#[cold]
fn unfit(dtype: DType, found: &str, why: impl Display) -> Error {
    err!(Value, "expected {dtype}, found {}, {why}", excerpt(found))
}

#[cold]
fn unfit_float(dtype: DType, found: &str, stored: f64) -> Error {
    let nearest =
        if found.contains(['.', 'e', 'E']) { format!("{stored:?}") } else { format!("{stored:.0}") };
    if stored.is_finite() {
        unfit(
            dtype,
            found,
            format_args!("which would change to {nearest}; the option `Rounding::Nearest` allows that"),
        )
    } else {
        unfit(dtype, found, OUT_OF_RANGE)
    }
}

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn text(&mut self) -> Result<Cow<'a, str>> {
        self.string_for(&DType::Str)
    }

    pub(super) fn blob(&mut self) -> Result<Vec<u8>> {
        let text = self.string_for(&"bytes as a Base64 string")?;
        BASE64_STANDARD.decode(&*text).map_err(|error| {
            unfit(DType::Bytes, &format!("{text:?}"), format_args!("which is not Base64: {error}"))
        })
    }

    #[inline]
    fn string_for(&mut self, expected: &dyn Display) -> Result<Cow<'a, str>> {
        self.scanner.string()?.ok_or_else(|| self.scanner.mismatch(ErrorKind::DType, expected))
    }

    #[inline(always)]
    fn number_for(&mut self, dtype: DType) -> Result<Number<'a>> {
        self.scanner.number().ok_or_else(|| self.scanner.mismatch(ErrorKind::DType, &dtype))
    }

    /// The rest of a list of fixed-size elements. `len` counts those that were read.
    pub(super) fn elements(&mut self, dtype: DType, buffer: &mut Buffer, len: &mut usize) -> Result<()> {
        match dtype {
            DType::U8 => self.each(buffer, len, |parser| parser.integer::<u8>(dtype)),
            DType::I32 => self.each(buffer, len, |parser| parser.integer::<i32>(dtype)),
            DType::I64 => self.each(buffer, len, |parser| parser.integer::<i64>(dtype)),
            DType::F32 => self.each(buffer, len, Self::single),
            DType::F64 => self.each(buffer, len, Self::double),
            _ => {
                while self.scanner.has_item(*len, b']')? {
                    buffer.push(&self.scalar(dtype)?);
                    *len += 1;
                }
                Ok(())
            }
        }
    }

    /// A list loop specialised for one of the commonest types, which appends a block at a time.
    fn each<T: Element>(
        &mut self,
        buffer: &mut Buffer,
        len: &mut usize,
        read: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<()> {
        const BLOCK: usize = 32;
        let mut block = [T::default(); BLOCK];
        while self.scanner.has_item(*len, b']')? {
            block[*len % BLOCK] = read(self)?;
            *len += 1;
            if len.is_multiple_of(BLOCK) {
                buffer.extend(bytemuck::cast_slice(&block));
            }
        }
        buffer.extend(bytemuck::cast_slice(&block[..*len % BLOCK]));
        Ok(())
    }

    /// One element of fixed size.
    pub(super) fn scalar(&mut self, dtype: DType) -> Result<Scalar> {
        Ok(match dtype {
            DType::Bool if self.scanner.eat_word("true") => Scalar::new(true),
            DType::Bool if self.scanner.eat_word("false") => Scalar::new(false),
            DType::I8 => self.integer_scalar::<i8>()?,
            DType::I16 => self.integer_scalar::<i16>()?,
            DType::I32 => self.integer_scalar::<i32>()?,
            DType::I64 => self.integer_scalar::<i64>()?,
            DType::U8 => self.integer_scalar::<u8>()?,
            DType::U16 => self.integer_scalar::<u16>()?,
            DType::U32 => self.integer_scalar::<u32>()?,
            DType::U64 => self.integer_scalar::<u64>()?,
            DType::F16 | DType::BF16 | DType::F8E4M3FN | DType::F8E5M2 => self.narrow(dtype)?,
            DType::F32 => Scalar::new(self.single()?),
            DType::F64 => Scalar::new(self.double()?),
            DType::C64 => Scalar::new(self.complex(Self::single)?),
            DType::C128 => Scalar::new(self.complex(Self::double)?),
            DType::Datetime(_) | DType::Timedelta(_) => {
                Scalar::from_bytes(dtype, &self.ticks(dtype)?.to_le_bytes())
            }
            DType::Decimal { precision, scale } => {
                let text = match self.scanner.string()? {
                    Some(text) => text,
                    None => self.number_for(dtype)?.text.into(),
                };
                let unscaled = parse_decimal(&text, precision, scale)?;
                Scalar::from_bytes(dtype, &unscaled.to_le_bytes())
            }
            DType::Bool | DType::Str | DType::Bytes => {
                return Err(self.scanner.mismatch(ErrorKind::DType, &dtype));
            }
        })
    }

    #[inline(always)]
    fn integer_scalar<T: Element + TryFrom<i128>>(&mut self) -> Result<Scalar> {
        self.integer::<T>(T::DTYPE).map(Scalar::new)
    }

    #[inline(always)]
    pub(super) fn integer<T: TryFrom<i128>>(&mut self, dtype: DType) -> Result<T> {
        let number = self.number_for(dtype)?;
        let exact = if number.is_integer && number.mantissa < u64::MAX {
            Some(i128::from(number.mantissa) * if number.is_negative() { -1 } else { 1 })
        } else {
            parse_decimal(number.text, 38, 0).ok()
        };
        exact.and_then(|exact| T::try_from(exact).ok()).ok_or_else(|| {
            let has_fraction = exact.is_none() && number.nearest().abs() < 1e30;
            unfit(dtype, number.text, if has_fraction { "which is not a whole number" } else { OUT_OF_RANGE })
        })
    }

    fn ticks(&mut self, dtype: DType) -> Result<i64> {
        if self.scanner.eat_word("\"NaT\"") || self.in_default && self.scanner.eat_word("null") {
            return Ok(i64::MIN);
        }
        match dtype {
            DType::Datetime(step) if step.unit != TimeUnit::Generic => {
                let text = self.string_for(&format_args!("{dtype} as an ISO 8601 string"))?;
                match iso8601::parse(&text, step) {
                    Ok((_, None)) if self.is_zoned => {
                        Err("which lacks the `Z` or offset that a field with a zone needs")
                    }
                    Ok((_, Some(offset))) if offset != 0 && !self.is_zoned && !self.in_default => {
                        Err("whose offset would be lost; give the field a `zone`")
                    }
                    parsed => parsed.map(|(ticks, _)| ticks),
                }
                .map_err(|why| unfit(dtype, &format!("{text:?}"), why))
            }
            DType::Timedelta(step) if let Some(text) = self.scanner.string()? => {
                iso8601::parse_duration(&text, step).map_err(|why| unfit(dtype, &format!("{text:?}"), why))
            }
            _ => match self.integer(dtype)? {
                i64::MIN => Err(unfit(dtype, &i64::MIN.to_string(), "which would become NaT")),
                ticks => Ok(ticks),
            },
        }
    }

    fn complex<T>(&mut self, part: fn(&mut Self) -> Result<T>) -> Result<Complex<T>> {
        const EXPECTED: &str = "a complex number as [re, im]";
        if !self.scanner.eat(b'[') {
            return Err(self.scanner.mismatch(ErrorKind::DType, &EXPECTED));
        }
        let mut parts = smallvec::SmallVec::<[T; 2]>::new();
        while self.scanner.has_item(parts.len(), b']')? {
            parts.push(part(self)?);
        }
        parts
            .into_inner()
            .map(|[re, im]| Complex { re, im })
            .map_err(|parts| err!(Shape, "expected {EXPECTED}, found a list of {}", parts.len()))
    }

    /// NaN or an infinity, in quotes or bare as Python's `json.dumps` writes them.
    #[cold]
    fn not_finite(&mut self, dtype: DType) -> Result<f64> {
        let is_word = |(word, _): &(&str, f64)| {
            self.scanner.eat_word(word) || self.scanner.eat_word(&format!("\"{word}\""))
        };
        let found = NOT_FINITE.into_iter().find(is_word);
        found.map(|(_, number)| number).ok_or_else(|| self.scanner.mismatch(ErrorKind::DType, &dtype))
    }

    /// Refuses overflow, and under `Rounding::Exact` also a `stored` value for which `fit` is false.
    #[inline(always)]
    fn check_float(
        &self,
        dtype: DType,
        number: &Number<'_>,
        stored: f64,
        fit: impl FnOnce() -> bool,
    ) -> Result<()> {
        if stored.is_finite() && (self.rounding == Rounding::Nearest || fit()) {
            Ok(())
        } else {
            Err(unfit_float(dtype, number.text, stored))
        }
    }

    #[inline(always)]
    pub(super) fn double(&mut self) -> Result<f64> {
        let Some(number) = self.scanner.number() else { return self.not_finite(DType::F64) };
        let stored = number.nearest();
        let fit = || {
            if number.is_integer {
                floats::holds_integer(&number, stored)
            } else {
                stored != 0.0 || number.mantissa == 0
            }
        };
        self.check_float(DType::F64, &number, stored, fit).map(|()| stored)
    }

    #[inline(always)]
    pub(super) fn single(&mut self) -> Result<f32> {
        let Some(number) = self.scanner.number() else {
            return self
                .not_finite(DType::F32)
                .map(|wide| if wide.is_nan() { f32::NAN } else { wide as f32 });
        };
        let stored = floats::nearest_f32(&number);
        let fit = || floats::agrees(&number, stored, || stored);
        self.check_float(DType::F32, &number, stored.into(), fit).map(|()| stored)
    }

    fn narrow(&mut self, dtype: DType) -> Result<Scalar> {
        let bits = match self.scanner.number() {
            None => narrow_one(dtype, self.not_finite(dtype)?)
                .ok_or_else(|| unfit(dtype, "an infinity", OUT_OF_RANGE))?,
            Some(number) => {
                let bits = floats::nearest_narrow(dtype, &number)
                    .ok_or_else(|| unfit(dtype, number.text, OUT_OF_RANGE))?;
                let stored = floats::widen(dtype, bits);
                let fit = || floats::agrees(&number, stored, || floats::shortest(dtype, bits));
                self.check_float(dtype, &number, stored.into(), fit)?;
                bits
            }
        };
        // For an 8-bit float the second byte is 0, so it only lands in the scalar's zero padding.
        Ok(Scalar::from_bytes(dtype, &bits.to_le_bytes()))
    }
}
