//! `DELTA_BINARY_PACKED`, and the two string encodings that build on it.

use dtype_core::__private::memory;
use dtype_core::Result;

use super::thrift::{read_varint, read_zigzag, write_varint, write_zigzag};
use super::{bits, damaged, take};

const BLOCK: usize = 256;
const MINIBLOCKS: usize = 4;
const MINIBLOCK: usize = BLOCK / MINIBLOCKS;

/// Reads exactly `count` integers. 32-bit ones are right in their low half.
pub(crate) fn decode(bytes: &mut &[u8], count: usize) -> Result<Vec<i64>> {
    let mut size = || read_varint(bytes).map(|size| usize::try_from(size).unwrap_or(usize::MAX));
    let (block, miniblocks, total) = (size()?, size()?, size()?);
    let first = read_zigzag(bytes)?;
    let miniblock = block.checked_div(miniblocks).unwrap_or(0);
    if total != count || miniblock == 0 || !miniblock.is_multiple_of(8) || miniblock > 1 << 20 {
        return Err(damaged("a delta encoding has a wrong header"));
    }
    let mut values = Vec::new();
    memory::try_reserve(&mut values, count)?;
    values.extend((count > 0).then_some(first));
    let mut narrow = vec![0; miniblock];
    while values.len() < count {
        let least = read_zigzag(bytes)?;
        for &width in take(bytes, miniblocks)? {
            let (width, used) = (usize::from(width), miniblock.min(count - values.len()));
            if used == 0 {
                break;
            }
            let packed = *bytes;
            if width > 64 || packed.len() < (used * width).div_ceil(8) {
                return Err(damaged("a delta encoding is cut short"));
            }
            *bytes = packed.get(miniblock / 8 * width..).unwrap_or_default();
            // Moved in, so that the sum stays in a register.
            let mut sum = values[values.len() - 1];
            let mut add = move |delta: u64| {
                sum = sum.wrapping_add(least.wrapping_add(delta as i64));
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
    Ok(values)
}

fn wide(packed: &[u8], bit: usize, width: usize) -> u64 {
    let (rest, mut window) = (&packed[bit / 8..], [0; 16]);
    window[..rest.len().min(9)].copy_from_slice(&rest[..rest.len().min(9)]);
    (u128::from_le_bytes(window) >> (bit % 8)) as u64 & u64::MAX >> (64 - width)
}

/// Appends `values`, whose differences must lie within 2³¹ of each other.
#[multiversion::multiversion(targets("x86_64+avx2"))]
pub(crate) fn encode(values: &[i64], out: &mut Vec<u8>) {
    [BLOCK, MINIBLOCKS, values.len()].into_iter().for_each(|size| write_varint(out, size as u64));
    write_zigzag(out, values.first().copied().unwrap_or(0));
    for start in (1..values.len()).step_by(BLOCK) {
        let pairs = &values[start - 1..values.len().min(start + BLOCK)];
        let deltas = || pairs.iter().zip(&pairs[1..]).map(|(before, after)| after.wrapping_sub(*before));
        let least = deltas().min().unwrap_or(0);
        let mut above = [0u32; BLOCK];
        above.iter_mut().zip(deltas()).for_each(|(slot, delta)| *slot = delta.wrapping_sub(least) as u32);
        let miniblocks = above.as_chunks::<MINIBLOCK>().0;
        let widths: [u8; MINIBLOCKS] = std::array::from_fn(|index| {
            bits::width_of(miniblocks[index].iter().fold(0, |all, delta| all | delta).into()) as u8
        });
        write_zigzag(out, least);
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
    decode(&mut bytes, count)?.into_iter().try_for_each(|len| visit(take(&mut bytes, len as u32 as usize)?))
}

/// `DELTA_BYTE_ARRAY`: calls `visit` on each string, which begins with part of the one before.
pub(crate) fn each_prefixed_string(
    mut bytes: &[u8],
    count: usize,
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut prefixes = decode(&mut bytes, count)?.into_iter().map(|len| len as u32 as usize);
    let mut string = Vec::new();
    each_string(bytes, count, |suffix| {
        let prefix = prefixes.next().filter(|prefix| *prefix <= string.len());
        string.truncate(prefix.ok_or_else(|| damaged("a string shares more than the one before it has"))?);
        string.extend_from_slice(suffix);
        visit(&string)
    })
}
