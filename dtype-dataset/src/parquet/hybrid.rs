//! Parquet's RLE/bit-packing hybrid, which holds levels and dictionary indices.

use dtype_core::Result;
use dtype_core::raw::memory;

use super::thrift::{read_varint, write_varint};
use super::{bits, damaged, take};

pub(crate) enum Run<'a> {
    Repeated {
        value: u32,
        count: usize,
    },
    /// `packed` goes on past the run, so that it can be read in whole words.
    Packed {
        packed: &'a [u8],
        count: usize,
    },
}

/// Calls `visit` on the runs that hold the first `count` values.
#[inline]
pub(crate) fn each_run<'a>(
    mut bytes: &'a [u8],
    width: usize,
    mut count: usize,
    mut visit: impl FnMut(Run<'a>) -> Result<()>,
) -> Result<()> {
    if width > 32 {
        return Err(damaged("a bit width is over 32"));
    }
    while count > 0 {
        let head = read_varint(&mut bytes)?;
        let len = usize::try_from(head >> 1).unwrap_or(usize::MAX);
        if head & 1 == 0 {
            let mut value = [0; 4];
            value[..width.div_ceil(8)].copy_from_slice(take(&mut bytes, width.div_ceil(8))?);
            visit(Run::Repeated { value: u32::from_le_bytes(value), count: len.min(count) })?;
            count -= len.min(count);
        } else {
            // Some writers leave out the padding of the last run.
            let (packed, used) = (bytes, len.saturating_mul(8).min(count));
            take(&mut bytes, (used * width).div_ceil(8))?;
            visit(Run::Packed { packed, count: used })?;
            count -= used;
        }
    }
    Ok(())
}

/// Calls `visit` on the values of a packed run, a block at a time.
#[inline]
pub(crate) fn each_block(
    packed: &[u8],
    width: usize,
    count: usize,
    block: &mut [u32],
    mut visit: impl FnMut(&[u32]) -> Result<()>,
) -> Result<()> {
    let step = block.len();
    (0..count).step_by(step).try_for_each(|start| {
        let len = step.min(count - start);
        bits::unpack(&packed[start / 8 * width..], width, &mut block[..len.next_multiple_of(8)]);
        visit(&block[..len])
    })
}

/// The value, if one repeated run holds all `count`.
pub(crate) fn single_value(mut bytes: &[u8], count: usize) -> Option<u8> {
    let head = read_varint(&mut bytes).ok()?;
    (head & 1 == 0 && head >> 1 >= count as u64).then(|| bytes.first().copied())?
}

/// Appends `count` values of at most 8 bits, a byte each.
pub(crate) fn decode_bytes(bytes: &[u8], width: usize, count: usize, out: &mut Vec<u8>) -> Result<()> {
    memory::try_reserve(out, count + 8)?;
    each_run(bytes, width, count, |run| {
        let start = out.len();
        match run {
            Run::Repeated { value, count } => out.resize(start + count, value as u8),
            Run::Packed { packed, count } => {
                out.resize(start + count.next_multiple_of(8), 0);
                bits::unpack_bytes(packed, width, &mut out[start..]);
                out.truncate(start + count);
            }
        }
        Ok(())
    })
}

/// Appends a repeated run of a value of 1 to 8 bits.
pub(crate) fn write_repeated(out: &mut Vec<u8>, value: u8, count: usize) {
    write_varint(out, (count as u64) << 1);
    out.push(value);
}

/// Writes the header of a bit-packed run. The caller appends the `count` values, padded to a multiple of 8.
pub(crate) fn start_packed(out: &mut Vec<u8>, count: usize) {
    write_varint(out, (count.div_ceil(8) as u64) << 1 | 1);
}

/// Encodes `values`, which have 1 to 8 bits and take a byte each.
pub(crate) fn encode_bytes(mut values: &[u8], width: usize, out: &mut Vec<u8>) {
    // Shorter repeats take little more room when bit-packed.
    const WORTH_A_RUN: usize = 24;
    while !values.is_empty() {
        let words = values.as_chunks::<8>().0;
        let is_run = |words: &[[u8; 8]]| {
            let first = u64::from_le_bytes(words[0]);
            first == first.rotate_left(8) && words[1..].iter().all(|word| *word == words[0])
        };
        let packed = words.windows(WORTH_A_RUN / 8).position(is_run).map_or(values.len(), |word| 8 * word);
        if packed > 0 {
            let (head, rest) = values.split_at(packed);
            start_packed(out, head.len());
            bits::pack_bytes(head, width, out);
            values = rest;
        }
        if let Some(&value) = values.first() {
            let whole =
                32 * values.as_chunks::<32>().0.iter().take_while(|block| **block == [value; 32]).count();
            let count = whole + values[whole..].iter().take_while(|next| **next == value).count();
            write_repeated(out, value, count);
            values = &values[count..];
        }
    }
}

/// Levels in the obsolete `BIT_PACKED` encoding, which starts at each byte's highest bit, as one run of this encoding.
pub(crate) fn from_bit_packed(packed: &[u8], width: usize, count: usize) -> Vec<u8> {
    let mut out = Vec::new();
    start_packed(&mut out, count);
    let start = out.len();
    out.resize(start + count.div_ceil(8) * width, 0);
    for bit in (0..count * width).filter(|bit| packed[bit / 8] << (bit % 8) >= 0x80) {
        let mirrored = bit - bit % width + (width - 1 - bit % width);
        out[start + mirrored / 8] |= 1 << (mirrored % 8);
    }
    out
}

#[cfg(test)]
mod tests {
    #[test]
    fn bit_packed_levels_are_read_as_in_the_specifications_example() {
        let (mut levels, encoded) =
            (Vec::new(), super::from_bit_packed(&[0b0000_0101, 0b0011_1001, 0b0111_0111], 3, 8));
        super::decode_bytes(&encoded, 3, 8, &mut levels).unwrap();
        assert_eq!(levels, [0, 1, 2, 3, 4, 5, 6, 7]);
    }
}
