//! `PLAIN` values, and the step between Parquet's few physical types and our dtypes.

use std::ops::Range;

use dtype_core::raw::Buffer;
use dtype_core::raw::memory::SHORT;
use dtype_core::{DType, Result, TimeUnit};

use super::small_float::SmallFloat;
use super::{bits, damaged, take, take_u32};
use crate::table::Values;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Physical {
    Boolean,
    Int32,
    Int64,
    Int96,
    Float,
    Double,
    ByteArray,
    Fixed(usize),
}

impl Physical {
    /// The size in bytes of one `PLAIN` value; `None` for booleans and byte arrays.
    pub(crate) fn size(self) -> Option<usize> {
        match self {
            Self::Int32 | Self::Float => Some(4),
            Self::Int64 | Self::Double => Some(8),
            Self::Int96 => Some(12),
            Self::Fixed(size) => Some(size),
            Self::Boolean | Self::ByteArray => None,
        }
    }

    /// Whether `PLAIN` values have the same bytes as `dtype`'s elements in memory.
    pub(crate) fn is_raw(self, dtype: DType) -> bool {
        self.size().is_some() && self.size() == dtype.size() && !matches!(dtype, DType::Decimal { .. })
    }
}

/// Appends `count` plain values.
pub(crate) fn decode(physical: Physical, mut bytes: &[u8], count: usize, out: &mut Values) -> Result<()> {
    let Some(size) = physical.size() else {
        return if physical == Physical::Boolean {
            decode_bools(bytes, count, out)
        } else {
            decode_strings(bytes, count, out)
        };
    };
    let bytes = take(&mut bytes, count.saturating_mul(size))?;
    out.try_reserve(count)?;
    let ints = || bytes.as_chunks().0.iter().map(|int| i32::from_le_bytes(*int));
    let narrow =
        |fits: bool| fits.then_some(()).ok_or_else(|| damaged("a value is outside its column's type"));
    let within =
        |least: i32, most: i32| narrow(ints().fold(true, |all, int| all & (least..=most).contains(&int)));
    match (physical, out.dtype) {
        _ if physical.is_raw(out.dtype) => out.bytes.extend(bytes),
        (Physical::Int32, DType::U8 | DType::I8) => {
            if out.dtype == DType::U8 { within(0, 255) } else { within(-128, 127) }?;
            append(&mut out.bytes, ints().map(|int| [int as u8]));
        }
        (Physical::Int32, DType::U16 | DType::I16) => {
            if out.dtype == DType::U16 { within(0, 65_535) } else { within(-32_768, 32_767) }?;
            append(&mut out.bytes, ints().map(|int| (int as u16).to_le_bytes()));
        }
        (Physical::Int32, DType::Decimal { .. }) => {
            append(&mut out.bytes, ints().map(|int| i128::from(int).to_le_bytes()))
        }
        (Physical::Int32, _) => append(&mut out.bytes, ints().map(|int| i64::from(int).to_le_bytes())),
        (Physical::Int64, _) => {
            append(
                &mut out.bytes,
                bytes.as_chunks().0.iter().map(|int| i128::from(i64::from_le_bytes(*int)).to_le_bytes()),
            );
        }
        (Physical::Int96, dtype) => {
            for stamp in bytes.as_chunks().0 {
                out.bytes.extend(&legacy_timestamp(stamp, dtype).to_le_bytes());
            }
        }
        (Physical::Float, dtype) => {
            let format = SmallFloat::of(dtype);
            let patterns = || ints().map(|int| format.narrow(int as u32));
            narrow(patterns().zip(ints()).all(|(pattern, int)| format.widen(pattern) == int as u32))?;
            match out.size {
                1 => append(&mut out.bytes, patterns().map(|pattern| [pattern as u8])),
                _ => append(&mut out.bytes, patterns().map(u16::to_le_bytes)),
            }
        }
        (Physical::Fixed(16), DType::Str) => {
            let text = |id: &[u8; 16]| uuid::Uuid::from_bytes(*id).hyphenated();
            bytes
                .as_chunks()
                .0
                .iter()
                .try_for_each(|id| push_string(out, text(id).encode_lower(&mut [0; 36]).as_bytes()))?
        }
        _ => (0..count).try_for_each(|index| push_string(out, &bytes[index * size..][..size]))?,
    }
    Ok(())
}

#[inline]
fn append<const N: usize>(out: &mut Buffer, values: impl ExactSizeIterator<Item = [u8; N]>) {
    let start = out.bytes().len();
    out.resize(start + values.len() * N);
    out.bytes_mut()[start..].as_chunks_mut().0.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
}

fn decode_bools(mut bytes: &[u8], count: usize, out: &mut Values) -> Result<()> {
    let (packed, start) = (take(&mut bytes, count.div_ceil(8))?, out.len());
    out.try_reserve(count + 8)?;
    out.push_blanks(count.next_multiple_of(8));
    bits::unpack_bytes(packed, 1, &mut out.bytes.bytes_mut()[start..]);
    out.truncate(start + count);
    Ok(())
}

fn decode_strings(mut bytes: &[u8], count: usize, out: &mut Values) -> Result<()> {
    let payload = bytes
        .len()
        .checked_sub(count.saturating_mul(4))
        .ok_or_else(|| damaged("a page claims more strings than it holds"))?;
    out.try_reserve(count)?;
    out.bytes.try_reserve(payload + SHORT)?;
    if out.size == 0 && payload < 256 * count {
        let (mut room, before) = (payload, out.len());
        let strings = std::iter::from_fn(|| {
            let (len, rest) = bytes.split_first_chunk()?;
            let len = u32::from_le_bytes(*len) as usize;
            (room, bytes) = (room.checked_sub(len)?, rest.get(len..)?);
            Some((rest, len))
        });
        out.extend_strings(payload, strings.take(count));
        return if out.len() == before + count {
            Ok(())
        } else {
            Err(damaged("a string is longer than its page"))
        };
    }
    (0..count).try_for_each(|_| {
        let len = take_u32(&mut bytes)? as usize;
        push_string(out, take(&mut bytes, len)?)
    })
}

/// Appends a value that Parquet holds as a byte string.
#[inline]
pub(crate) fn push_string(out: &mut Values, string: &[u8]) -> Result<()> {
    match out.dtype {
        DType::Str | DType::Bytes => out.push_string(string),
        DType::Decimal { .. } => {
            let sign = if string.first().is_some_and(|byte| *byte >= 0x80) { 0xff } else { 0 };
            let (excess, digits) = string.split_at(string.len().saturating_sub(16));
            let mut number = [sign; 16];
            number[16 - digits.len()..].copy_from_slice(digits);
            if excess.iter().any(|byte| *byte != sign) || (number[0] ^ sign) >= 0x80 {
                return Err(damaged("a decimal has more than 128 bits"));
            }
            out.bytes.extend(&i128::from_be_bytes(number).to_le_bytes());
        }
        _ if string.len() == out.size => out.bytes.extend(string),
        _ => return Err(damaged("a value has the wrong length")),
    }
    Ok(())
}

/// Marks an `INT96` that its dtype cannot hold. The error is raised later, when the row is known.
pub(crate) const UNFIT_TIMESTAMP: i64 = i64::MIN;

/// Converts an `INT96` (nanoseconds of the day, then a Julian day number) to ticks of `dtype`.
fn legacy_timestamp(stamp: &[u8; 12], dtype: DType) -> i64 {
    const JULIAN_1970: i128 = 2_440_588;
    let (nanos, day): (i64, i32) =
        (bytemuck::pod_read_unaligned(&stamp[..8]), bytemuck::pod_read_unaligned(&stamp[8..]));
    let nanos = (i128::from(day) - JULIAN_1970) * 86_400_000_000_000 + i128::from(nanos);
    let tick = if matches!(dtype, DType::Datetime(step) if step.unit == TimeUnit::Micros) { 1000 } else { 1 };
    i64::try_from(nanos / tick).ok().filter(|_| nanos % tick == 0).unwrap_or(UNFIT_TIMESTAMP)
}

/// Appends `elements` of `values` in the plain encoding.
pub(crate) fn encode(physical: Physical, values: &Values, elements: Range<usize>, out: &mut Vec<u8>) {
    fn each<const N: usize, const M: usize>(
        bytes: &[u8],
        out: &mut Vec<u8>,
        convert: impl Fn([u8; N]) -> [u8; M],
    ) {
        out.extend(bytes.as_chunks().0.iter().flat_map(|value| convert(*value)));
    }
    let (bytes, dtype) = (values.raw(elements.clone()), values.dtype.component());
    match (physical, dtype) {
        _ if physical.is_raw(dtype) => out.extend_from_slice(bytes),
        (Physical::Boolean, _) => bits::pack_bytes(bytes, 1, out),
        (Physical::ByteArray, _) => elements.map(|index| values.string(index)).for_each(|string| {
            out.extend((string.len() as u32).to_le_bytes());
            out.extend_from_slice(string);
        }),
        (Physical::Fixed(size), _) => {
            bytes
                .as_chunks()
                .0
                .iter()
                .for_each(|number| out.extend(&i128::from_le_bytes(*number).to_be_bytes()[16 - size..]));
        }
        (Physical::Int32, DType::Decimal { .. }) => {
            each(bytes, out, |number| (i128::from_le_bytes(number) as i32).to_le_bytes())
        }
        (_, DType::Decimal { .. }) => {
            each(bytes, out, |number| (i128::from_le_bytes(number) as i64).to_le_bytes())
        }
        (_, DType::I8) => each(bytes, out, |int| i32::from(i8::from_le_bytes(int)).to_le_bytes()),
        (_, DType::U8) => each(bytes, out, |int| i32::from(u8::from_le_bytes(int)).to_le_bytes()),
        (_, DType::I16) => each(bytes, out, |int| i32::from(i16::from_le_bytes(int)).to_le_bytes()),
        (_, DType::U16) => each(bytes, out, |int| i32::from(u16::from_le_bytes(int)).to_le_bytes()),
        _ => {
            let format = SmallFloat::of(dtype);
            match values.size {
                1 => each(bytes, out, |[pattern]| format.widen(pattern.into()).to_le_bytes()),
                _ => each(bytes, out, |pattern| format.widen(u16::from_le_bytes(pattern)).to_le_bytes()),
            }
        }
    }
}
