//! Elements that differ between a file and memory: other byte orders, and padded strings.

use std::borrow::Cow;

use dtype_core::raw::{Buffer, Data, Elements, format_decimal, memory, parse_decimal};
use dtype_core::{DType, Error, Result, err};

use super::descr::Plain;
use crate::bytes::{append, append_zeros};

/// A little-endian copy of big-endian numbers.
pub(super) fn swapped(dtype: DType, bytes: &[u8]) -> Result<Buffer> {
    let mut buffer = Buffer::new(dtype);
    buffer.try_reserve(bytes.len())?;
    // Copy and swap in pieces, so that each is still in the cache when it is swapped.
    for piece in bytes.chunks(16 << 10) {
        let start = buffer.bytes().len();
        buffer.extend(piece);
        buffer.swap_bytes(start);
    }
    Ok(buffer)
}

/// The text of one `U` element.
#[inline]
pub(super) fn text(plain: Plain, bytes: &[u8]) -> Result<String> {
    if plain.big_endian {
        decode_utf32(bytes, u32::from_be_bytes)
    } else {
        decode_utf32(bytes, u32::from_le_bytes)
    }
}

#[inline]
fn decode_utf32(bytes: &[u8], code: impl Fn([u8; 4]) -> u32) -> Result<String> {
    let units: &[[u8; 4]] = bytes.as_chunks().0;
    let units = &units[..units.iter().rposition(|unit| *unit != [0; 4]).map_or(0, |last| last + 1)];
    let codes = || units.iter().map(|&unit| code(unit));
    if codes().fold(0, |all, code| all | code) < 0x80
        && let Ok(ascii) = String::from_utf8(codes().map(|code| code as u8).collect())
    {
        return Ok(ascii);
    }
    let mut text = String::with_capacity(units.len() * 2);
    for code in codes() {
        text.push(
            char::from_u32(code)
                .ok_or_else(|| err!(Value, "expected Unicode text, found the code point {code:#x}"))?,
        );
    }
    Ok(text)
}

/// The `count` padded strings in `bytes`, as elements of `dtype`.
pub(super) fn read_strings<'a>(plain: Plain, dtype: DType, count: usize, bytes: &[u8]) -> Result<Data<'a>> {
    fn collect<T>(items: impl ExactSizeIterator<Item = Result<T>>) -> Result<Vec<T>> {
        let mut all = Vec::new();
        memory::try_reserve(&mut all, items.len())?;
        for (index, item) in items.enumerate() {
            all.push(item.map_err(|error| {
                Error::new(error.kind(), format!("{} at element {index}", error.message()))
            })?);
        }
        Ok(all)
    }
    let elements = (0..count).map(|index| &bytes[index * plain.size..][..plain.size]);
    Ok(match dtype {
        DType::Str => Data::Texts(collect(elements.map(|element| text(plain, element).map(Cow::Owned)))?),
        DType::Decimal { precision, scale } => {
            let numbers =
                collect(elements.map(|element| parse_decimal(&text(plain, element)?, precision, scale)))?;
            Data::Owned(Buffer::copy_of(dtype, bytemuck::cast_slice(&numbers)))
        }
        _ => Data::Blobs(collect(elements.map(|element| {
            let is_padding = |byte: &&u8| **byte == 0 && plain.dtype.is_some();
            Ok(element[..element.len() - element.iter().rev().take_while(is_padding).count()].to_vec().into())
        }))?),
    })
}

/// Whether NumPy holds elements of `dtype` as padded strings.
#[inline]
pub(super) fn is_string(dtype: DType) -> bool {
    matches!(dtype, DType::Str | DType::Bytes | DType::Decimal { .. })
}

fn decimals(bytes: &[u8], scale: u8) -> impl Iterator<Item = String> {
    bytes.as_chunks().0.iter().map(move |number| format_decimal(i128::from_le_bytes(*number), scale))
}

/// The length of the longest string, in characters for text and in bytes for blobs; 0 for other elements.
#[inline]
pub(super) fn width(dtype: DType, elements: Elements<'_>) -> usize {
    match (elements, dtype) {
        (Elements::Raw(bytes), DType::Decimal { scale, .. }) => {
            decimals(bytes, scale).map(|text| text.len()).fold(0, usize::max)
        }
        (Elements::Raw(_), _) => 0,
        (Elements::Texts(texts), _) => {
            let widen = |widest: usize, text: &Cow<'_, str>| {
                if text.len() > widest { widest.max(text.chars().count()) } else { widest }
            };
            texts.iter().fold(0, widen)
        }
        (Elements::Blobs(blobs), _) => blobs.iter().map(|blob| blob.len()).fold(0, usize::max),
    }
}

/// Appends elements, with strings padded to `width`.
#[inline]
pub(super) fn write(out: &mut Vec<u8>, dtype: DType, elements: Elements<'_>, width: usize) -> Result<()> {
    match (elements, dtype) {
        (Elements::Raw(bytes), DType::Decimal { scale, .. }) => {
            decimals(bytes, scale).try_for_each(|text| write_text(out, &text, width))
        }
        (Elements::Raw(bytes), _) => append(out, bytes),
        (Elements::Texts(texts), _) => texts.iter().try_for_each(|text| write_text(out, text, width)),
        (Elements::Blobs(blobs), _) => blobs.iter().try_for_each(|blob| {
            append_zeros(out, width).map(|element| element[..blob.len()].copy_from_slice(blob))
        }),
    }
}

#[inline]
pub(super) fn write_text(out: &mut Vec<u8>, text: &str, width: usize) -> Result<()> {
    let units = append_zeros(out, width * 4)?.as_chunks_mut().0.iter_mut();
    if text.is_ascii() {
        units.zip(text.bytes()).for_each(|(unit, byte)| *unit = u32::from(byte).to_le_bytes())
    } else {
        units.zip(text.chars()).for_each(|(unit, c)| *unit = u32::from(c).to_le_bytes())
    }
    Ok(())
}
