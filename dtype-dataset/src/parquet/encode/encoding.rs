//! Chooses how a chunk's values are encoded, and encodes a page of them.
//!
//! All engines read every encoding chosen here. Tensors get only those that are about as fast as a copy.

use std::hash::Hash;
use std::ops::Range;

use dtype_core::{DType, Element};
use multiversion::multiversion;

use crate::parquet::bits::Word;
use crate::parquet::header::encoding;
use crate::parquet::{Physical, bits, delta, hybrid, plain};
use crate::table::Values;

const BLOCK: usize = 512;
/// fastparquet gives wrong integers for deltas of over 28 bits.
const DELTA_BOUND: u64 = 1 << 28;
/// Readers hold a dictionary in memory, and pyarrow limits its own to about this size.
const MOST_DICTIONARY_BYTES: usize = 1 << 20;

pub(crate) enum Encoding {
    Plain,
    /// A dictionary of `len` consecutive bit patterns. If it covers a whole 8- or 16-bit type, a page's indices are the
    /// elements' own bytes, whereas `PLAIN` would widen each element to four bytes.
    Counting {
        first: i64,
        len: usize,
    },
    Listed {
        entries: Values,
        indices: Vec<u32>,
    },
    Delta,
}

/// Calls `$function::<T>` with the integer type of `$dtype`, or gives `None`.
macro_rules! for_integers {
    ($dtype:expr, $function:ident $arguments:tt) => {
        match $dtype {
            DType::I8 => Some($function::<i8> $arguments),
            DType::U8 => Some($function::<u8> $arguments),
            DType::I16 => Some($function::<i16> $arguments),
            DType::U16 => Some($function::<u16> $arguments),
            DType::I32 => Some($function::<i32> $arguments),
            DType::U32 => Some($function::<u32> $arguments),
            // Wrapping arithmetic on the bits is right for `u64` too.
            DType::I64 | DType::U64 | DType::Datetime(_) | DType::Timedelta(_) => Some($function::<i64> $arguments),
            _ => None,
        }
    };
}

impl Encoding {
    pub(crate) fn choose(values: &Values, physical: Physical, is_tensor: bool) -> Self {
        let count = values.len();
        let plain_size = physical.size().unwrap_or(0);
        let uncompressed_bytes = if physical == Physical::ByteArray {
            values.bytes.bytes().len() + 4 * count
        } else {
            count * plain_size
        };
        let dictionary_bytes =
            |len: usize| len.saturating_mul(plain_size).saturating_add(count * width_for(len) / 8);
        // An encoding must save a fifth of the `PLAIN` size to be worth its time.
        let mut best = (uncompressed_bytes / 5 * 4, Self::Plain);
        let mut consider = |bytes: usize, encoding: Self| {
            if bytes < best.0 {
                best = (bytes, encoding);
            }
            best.0
        };
        if count < 16 || physical == Physical::Boolean || values.dtype.component() != values.dtype {
            return Self::Plain;
        }
        if values.size.is_power_of_two() && values.size <= 2 {
            let len = 1 << (8 * values.size);
            if consider(dictionary_bytes(len), Self::Counting { first: 0, len }) == dictionary_bytes(len)
                && is_tensor
            {
                return best.1;
            }
        }
        let mut smallest = usize::MAX;
        if let Some((least, most)) = for_integers!(values.dtype, bounds(values)) {
            let len =
                usize::try_from(most.abs_diff(least)).map_or(usize::MAX, |range| range.saturating_add(1));
            if len <= MOST_DICTIONARY_BYTES / plain_size {
                smallest = consider(dictionary_bytes(len), Self::Counting { first: least, len });
            }
            // Sums of 32-bit deltas must not wrap, since readers disagree on what happens then.
            // DuckDB 0.9 misreads deltas of `uint64`.
            let may_delta = values.size == 8 && values.dtype != DType::U64
                || values.size == 4 && least > -(1 << 30) && most < 1 << 30;
            // Deltas decode more slowly and beat a small dictionary only on sorted values, so tensors skip them then.
            if may_delta
                && (!is_tensor || len.saturating_mul(plain_size) > smallest / 12 || smallest == usize::MAX)
            {
                // If the values span at most half of `DELTA_BOUND`, any delta fits, so a sample can estimate the width.
                let step = if len as u64 <= DELTA_BOUND / 2 { count.div_ceil(8 * BLOCK) } else { 1 };
                let spread = for_integers!(values.dtype, delta_spread(values, step))
                    .filter(|spread| *spread < DELTA_BOUND);
                let bytes =
                    spread.map_or(usize::MAX, |spread| count * bits::width_of(spread) / 8 + count / 16);
                smallest = consider(bytes.saturating_add(bytes / 32), Self::Delta);
            }
        }
        let repeats_may_pay =
            (!is_tensor || values.size == 0) && values.size != 1 && smallest > count * 3 / 2;
        if repeats_may_pay && let Some((entries, indices)) = list_distinct(values) {
            let entry_bytes = entries.bytes.bytes().len()
                + 4 * entries.len() * usize::from(values.size != plain_size || values.size == 0);
            consider(entry_bytes + count * width_for(entries.len()) / 8, Self::Listed { entries, indices });
        }
        best.1
    }

    pub(crate) fn number(&self) -> u32 {
        match self {
            Self::Plain => encoding::PLAIN,
            Self::Counting { .. } | Self::Listed { .. } => encoding::RLE_DICTIONARY,
            Self::Delta => encoding::DELTA_BINARY_PACKED,
        }
    }

    /// The number of entries of the dictionary and their plain bytes, if there is one.
    pub(crate) fn dictionary(&self, dtype: DType, physical: Physical) -> Option<(usize, Vec<u8>)> {
        fn count_up<const N: usize>(bytes: &mut [u8], first: i64) {
            for (entry, index) in bytes.as_chunks_mut::<N>().0.iter_mut().zip(0..) {
                entry.copy_from_slice(&first.wrapping_add(index).to_le_bytes()[..N]);
            }
        }
        let mut counting = Values::new(dtype);
        let entries = match self {
            Self::Plain | Self::Delta => return None,
            Self::Listed { entries, .. } => entries,
            Self::Counting { first, len } => {
                counting.push_blanks(*len);
                [count_up::<1>, count_up::<2>, count_up::<4>, count_up::<8>][counting.size.ilog2() as usize](
                    counting.bytes.bytes_mut(),
                    *first,
                );
                &counting
            }
        };
        let mut bytes = Vec::new();
        plain::encode(physical, entries, 0..entries.len(), &mut bytes);
        Some((entries.len(), bytes))
    }

    /// Whether a page's encoded values are the elements' bytes as they lie in memory.
    pub(crate) fn is_raw(&self, values: &Values, physical: Physical) -> bool {
        match self {
            Self::Plain => physical.is_raw(values.dtype.component()),
            Self::Counting { first, len } => *first == 0 && width_for(*len) == 8 * values.size,
            Self::Listed { .. } | Self::Delta => false,
        }
    }

    /// Encodes `elements` as three consecutive parts: the bytes appended to `out`, the returned slice of `values`, and
    /// the returned number of zero bytes.
    pub(crate) fn encode<'v>(
        &self,
        values: &'v Values,
        physical: Physical,
        elements: Range<usize>,
        out: &mut Vec<u8>,
    ) -> (&'v [u8], usize) {
        let (raw, count) = (values.raw(elements.clone()), elements.len());
        let mut start_indices = |len: usize| {
            out.push(width_for(len) as u8);
            if count > 0 {
                hybrid::start_packed(out, count);
            }
            width_for(len)
        };
        match self {
            Self::Plain if self.is_raw(values, physical) => return (raw, 0),
            Self::Plain => plain::encode(physical, values, elements, out),
            Self::Counting { first, len } => match start_indices(*len) {
                _ if self.is_raw(values, physical) => {
                    return (raw, (count.next_multiple_of(8) - count) * values.size);
                }
                width => [pack_offsets::<u8>, pack_offsets::<u16>, pack_offsets::<u32>, pack_offsets::<u64>]
                    [values.size.ilog2() as usize](raw, *first, width, out),
            },
            Self::Listed { entries, indices } => {
                let width = start_indices(entries.len());
                pack_blocks(&indices[elements], width, out, |index| *index);
            }
            Self::Delta if values.size == 8 => delta::encode::<i64>(bytemuck::cast_slice(raw), out),
            Self::Delta => delta::encode::<i32>(bytemuck::cast_slice(raw), out),
        }
        (&[], 0)
    }
}

fn width_for(dictionary_len: usize) -> usize {
    bits::width_of(dictionary_len as u64 - 1).max(1)
}

#[multiversion(targets("x86_64+avx2"))]
fn bounds<T: Element + Ord + Into<i64>>(values: &Values) -> (i64, i64) {
    let ints = values.typed::<T>();
    let (mut least, mut most) = (ints[0], ints[0]);
    for int in ints {
        (least, most) = (least.min(*int), most.max(*int));
    }
    (least.into(), most.into())
}

/// The largest delta between neighbours minus the smallest, over every `step`th block.
#[multiversion(targets("x86_64+avx2"))]
fn delta_spread<T: Element + Into<i64>>(values: &Values, step: usize) -> u64 {
    let ints = values.typed::<T>();
    let (mut least, mut most) = (i64::MAX, i64::MIN);
    for (block, next) in ints.chunks(BLOCK).zip(ints[1..].chunks(BLOCK)).step_by(step) {
        for (before, after) in block.iter().zip(next) {
            let delta = (*after).into().wrapping_sub((*before).into());
            (least, most) = (least.min(delta), most.max(delta));
        }
        if most.abs_diff(least) >= DELTA_BOUND {
            break;
        }
    }
    most.abs_diff(least)
}

#[multiversion(targets("x86_64+avx2"))]
fn pack_offsets<W: Word>(raw: &[u8], first: i64, width: usize, out: &mut Vec<u8>) {
    let (words, back) = (bytemuck::cast_slice::<u8, W>(raw), W::low(first.wrapping_neg() as u64));
    pack_blocks(words, width, out, |word| word.plus(back).into() as u32);
}

#[inline(always)]
fn pack_blocks<T>(items: &[T], width: usize, out: &mut Vec<u8>, index: impl Fn(&T) -> u32) {
    let mut block = [0; BLOCK];
    for items in items.chunks(BLOCK) {
        let padded = items.len().next_multiple_of(8);
        block.iter_mut().zip(items).for_each(|(slot, item)| *slot = index(item));
        block[items.len()..padded].fill(0);
        bits::pack(&block[..padded], width, out);
    }
}

/// The distinct values and each value's index among them, unless it turns out that few repeat.
fn list_distinct(values: &Values) -> Option<(Values, Vec<u32>)> {
    fn list<K: Hash + Eq>(values: &Values, key_at: impl Fn(usize) -> K) -> Option<(Values, Vec<u32>)> {
        const SAMPLE: usize = 1024;
        // With half as many distinct values as values, about nine repeats would show by here (birthday bound).
        let first_look = (3 * values.len().isqrt()).max(128);
        let (mut entries, mut indices) = (Values::new(values.dtype), Vec::new());
        let mut known =
            foldhash::HashMap::with_capacity_and_hasher(SAMPLE.min(first_look + 1), Default::default());
        for position in 0..values.len() {
            let (key, next) = (key_at(position), known.len() as u32);
            let index = known.get(&key).copied().unwrap_or(next);
            if index == next {
                known.insert(key, next);
                entries.extend_from(values, position..position + 1);
                // Cyclic values, such as sensor ids, repeat only later, so probe ahead before giving up.
                let later =
                    || (1..=32).map(|step| position + 1 + step * step * 7919 % (values.len() - position - 1));
                let all_differ = position == first_look
                    && 2 * first_look < values.len()
                    && known.len() > position
                    && !later().any(|at| known.contains_key(&key_at(at)))
                    || position >= SAMPLE && known.len() > position - position / 32;
                if all_differ
                    || known.len() > values.len() / 2
                    || entries.bytes.bytes().len() > MOST_DICTIONARY_BYTES
                {
                    return None;
                }
            }
            indices.push(index);
        }
        Some((entries, indices))
    }
    match values.size {
        4 => list(values, |index| values.bytes.element::<u32>(index)),
        8 => list(values, |index| values.bytes.element::<u64>(index)),
        // Comparing short strings as numbers spares a call to `memcmp` for each.
        0 if values.offsets.windows(2).all(|ends| ends[1] - ends[0] < 16) => {
            let (bytes, offsets) = (values.bytes.bytes(), &values.offsets[..]);
            list(values, |index| {
                let (rest, len) = (&bytes[offsets[index]..], offsets[index + 1] - offsets[index]);
                let word = rest
                    .first_chunk()
                    .copied()
                    .unwrap_or_else(|| std::array::from_fn(|byte| rest.get(byte).copied().unwrap_or(0)));
                u128::from_le_bytes(word) & ((1 << (8 * len)) - 1) | (len as u128) << 120
            })
        }
        _ => list(values, |index| values.raw(index..index + 1)),
    }
}
