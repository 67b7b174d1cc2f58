//! `DELTA_BINARY_PACKED`, and the two string encodings that build on it.

use dtype_core::Result;
use dtype_core::raw::memory;

use super::bits::Word;
use super::thrift::{read_varint, read_zigzag, write_varint, write_zigzag};
use super::{bits, damaged, take};

const BLOCK: usize = 256;
const MINIBLOCKS: usize = 4;
const MINIBLOCK: usize = BLOCK / MINIBLOCKS;

/// Appends exactly `count` integers, each truncated to a `W`.
pub(crate) fn decode<W: Word>(bytes: &mut &[u8], count: usize, values: &mut Vec<W>) -> Result<()> {
    let mut size = || read_varint(bytes).map(|size| usize::try_from(size).unwrap_or(usize::MAX));
    let (block, miniblocks, total) = (size()?, size()?, size()?);
    let first = read_zigzag(bytes)?;
    let miniblock = block.checked_div(miniblocks).unwrap_or(0);
    if total != count || miniblock == 0 || !miniblock.is_multiple_of(8) || miniblock > 1 << 20 {
        return Err(damaged("a delta encoding has a wrong header"));
    }
    memory::try_reserve(values, count)?;
    let end = values.len() + count;
    values.extend((count > 0).then_some(W::low(first as u64)));
    let mut narrow = vec![0; miniblock];
    while values.len() < end {
        let least = W::low(read_zigzag(bytes)? as u64);
        for &width in take(bytes, miniblocks)? {
            let (width, used) = (usize::from(width), miniblock.min(end - values.len()));
            if used == 0 {
                break;
            }
            let packed = *bytes;
            if width > 64 || packed.len() < (used * width).div_ceil(8) {
                return Err(damaged("a delta encoding is cut short"));
            }
            *bytes = packed.get(miniblock / 8 * width..).unwrap_or_default();
            // The closure takes `sum` by value, so that it stays in a register.
            let mut sum = values[values.len() - 1];
            let mut add = move |delta: u64| {
                sum = sum.plus(least.plus(W::low(delta)));
                sum
            };
            if width <= 32 {
                bits::unpack(packed, width, &mut narrow[..used.next_multiple_of(8)]);
                values.extend(narrow[..used].iter().map(move |&delta| add(delta.into())));
            } else {
                values.extend((0..used).map(move |index| add(wide(packed, index * width, width))));
            }
        }
    }
    Ok(())
}

fn lengths(bytes: &mut &[u8], count: usize) -> Result<Vec<u32>> {
    let mut lengths = Vec::new();
    decode(bytes, count, &mut lengths).map(|()| lengths)
}

fn wide(packed: &[u8], bit: usize, width: usize) -> u64 {
    let (rest, mut window) = (&packed[bit / 8..], [0; 16]);
    window[..rest.len().min(9)].copy_from_slice(&rest[..rest.len().min(9)]);
    (u128::from_le_bytes(window) >> (bit % 8)) as u64 & u64::MAX >> (64 - width)
}

/// Appends `values`, whose differences must lie within 2³¹ of each other.
#[multiversion::multiversion(targets("x86_64+avx2"))]
pub(crate) fn encode<T: Copy + Into<i64>>(values: &[T], out: &mut Vec<u8>) {
    [BLOCK, MINIBLOCKS, values.len()].into_iter().for_each(|size| write_varint(out, size as u64));
    write_zigzag(out, values.first().map_or(0, |first| (*first).into()));
    // Plain loops, since `multiversion` would not compile a closure for AVX2.
    for start in (1..values.len()).step_by(BLOCK) {
        let (before, after) = (&values[start - 1..], &values[start..values.len().min(start + BLOCK)]);
        let first = after[0].into().wrapping_sub(before[0].into());
        // All deltas lie within 2³¹ of the first, so 32 bits give their distance from it exactly.
        let (mut above, mut lowest) = ([0u32; BLOCK], 0);
        for ((slot, before), after) in above.iter_mut().zip(before).zip(after) {
            *slot = ((*after).into() as u32).wrapping_sub((*before).into() as u32).wrapping_sub(first as u32);
            lowest = lowest.min(*slot as i32);
        }
        for slot in &mut above[..after.len()] {
            *slot = slot.wrapping_sub(lowest as u32);
        }
        let (miniblocks, mut widths) = (above.as_chunks::<MINIBLOCK>().0, [0; MINIBLOCKS]);
        for (width, deltas) in widths.iter_mut().zip(miniblocks) {
            let mut all = 0;
            for delta in deltas {
                all |= delta;
            }
            *width = bits::width_of(all.into()) as u8;
        }
        write_zigzag(out, first.wrapping_add(lowest.into()));
        out.extend(widths);
        miniblocks.iter().zip(widths).for_each(|(deltas, width)| bits::pack(deltas, width.into(), out));
    }
}

/// `DELTA_LENGTH_BYTE_ARRAY`: calls `visit` on each string.
pub(crate) fn each_string(
    mut bytes: &[u8],
    count: usize,
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    lengths(&mut bytes, count)?.into_iter().try_for_each(|len| visit(take(&mut bytes, len as usize)?))
}

/// `DELTA_BYTE_ARRAY`: calls `visit` on each string, which begins with part of the one before.
pub(crate) fn each_prefixed_string(
    mut bytes: &[u8],
    count: usize,
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut prefixes = lengths(&mut bytes, count)?.into_iter().map(|len| len as usize);
    let mut string = Vec::new();
    each_string(bytes, count, |suffix| {
        let prefix = prefixes.next().filter(|prefix| *prefix <= string.len());
        string.truncate(prefix.ok_or_else(|| damaged("a string shares more than the one before it has"))?);
        string.extend_from_slice(suffix);
        visit(&string)
    })
}
