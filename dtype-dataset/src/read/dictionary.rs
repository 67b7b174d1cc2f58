//! A chunk's dictionary, and the pages that index it.

use dtype_core::__private::Buffer;
use dtype_core::Result;

use crate::column::{SHORT, Values};
use crate::format::damaged;
use crate::format::hybrid::{self, Run};

const BLOCK: usize = 512;

pub(super) enum Dictionary {
    /// Entry `i` has the bits of `first + i`, as in the dictionaries that we write for small
    /// elements and integers. From 0 and at full width, the indices are the elements themselves.
    Counting {
        first: u64,
        len: usize,
    },
    Listed(Values),
}

impl Dictionary {
    pub(super) fn new(entries: Values) -> Self {
        fn counts_from<const N: usize>(bytes: &[u8]) -> Option<u64> {
            let entries = bytes.as_chunks::<N>().0;
            let mut first = [0; 8];
            first[..N].copy_from_slice(entries.first()?);
            let first = u64::from_le_bytes(first);
            entries
                .iter()
                .zip(0..)
                .all(|(entry, index)| *entry == low_bytes(first.wrapping_add(index)))
                .then_some(first)
        }
        let first = match entries.size {
            1 => counts_from::<1>(entries.bytes.bytes()),
            2 => counts_from::<2>(entries.bytes.bytes()),
            4 => counts_from::<4>(entries.bytes.bytes()),
            8 => counts_from::<8>(entries.bytes.bytes()),
            _ => None,
        };
        let len = entries.len();
        first.map_or(Self::Listed(entries), |first| Self::Counting { first, len })
    }

    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Counting { .. } => size_of::<Self>(),
            Self::Listed(entries) => entries.bytes.capacity() + size_of_val(&*entries.offsets),
        }
    }

    /// Appends the entries that `count` indices of `width` bits name. `make_room` is told the
    /// bytes of strings before they are copied.
    pub(super) fn append(
        &self,
        bytes: &[u8],
        width: usize,
        count: usize,
        out: &mut Values,
        make_room: &dyn Fn(&mut Values, usize) -> Result<()>,
    ) -> Result<()> {
        let is_identity = matches!(*self, Self::Counting { first: 0, len } if width == 8 * out.size && width <= 16 && len == 1 << width);
        let mut block = [0; BLOCK];
        hybrid::each_run(bytes, width, count, |run| match run {
            Run::Packed { packed, count } if is_identity => {
                out.bytes.extend(&packed[..count * out.size]);
                Ok(())
            }
            Run::Packed { packed, count } => {
                hybrid::each_block(packed, width, count, &mut block, |indices| {
                    self.look_up(indices, out, make_room)
                })
            }
            Run::Repeated { value, count } => {
                block[..count.min(BLOCK)].fill(value);
                (0..count)
                    .step_by(BLOCK)
                    .try_for_each(|done| self.look_up(&block[..BLOCK.min(count - done)], out, make_room))
            }
        })
    }

    fn look_up(
        &self,
        indices: &[u32],
        out: &mut Values,
        make_room: &dyn Fn(&mut Values, usize) -> Result<()>,
    ) -> Result<()> {
        let len = match self {
            Self::Counting { len, .. } => *len,
            Self::Listed(entries) => entries.len(),
        };
        let len = u32::try_from(len).unwrap_or(u32::MAX);
        if indices.iter().fold(false, |beyond, index| beyond | (*index >= len)) {
            return Err(damaged("an index lies outside its dictionary"));
        }
        match (self, out.size) {
            (_, 1) => self.fixed::<1>(indices, &mut out.bytes),
            (_, 2) => self.fixed::<2>(indices, &mut out.bytes),
            (_, 4) => self.fixed::<4>(indices, &mut out.bytes),
            (_, 8) => self.fixed::<8>(indices, &mut out.bytes),
            (Self::Listed(entries), 0) => {
                let len =
                    |index: &u32| entries.offsets[*index as usize + 1] - entries.offsets[*index as usize];
                let (mut end, more) = (out.bytes.bytes().len(), indices.iter().map(len).sum::<usize>());
                make_room(out, more + SHORT)?;
                out.bytes.resize(end + more + SHORT);
                let (source, target) = (entries.bytes.bytes(), out.bytes.bytes_mut());
                out.offsets.extend(indices.iter().map(|index| {
                    crate::column::copy_short(
                        &source[entries.offsets[*index as usize]..],
                        len(index),
                        &mut target[end..],
                    );
                    end += len(index);
                    end
                }));
                out.bytes.resize(end);
            }
            _ => self.fixed::<16>(indices, &mut out.bytes),
        }
        Ok(())
    }

    fn fixed<const N: usize>(&self, indices: &[u32], out: &mut Buffer) {
        let start = out.bytes().len();
        out.resize(start + indices.len() * N);
        let slots = out.bytes_mut()[start..].as_chunks_mut::<N>().0.iter_mut().zip(indices);
        match self {
            Self::Counting { first, .. } => {
                slots.for_each(|(slot, index)| *slot = low_bytes(first.wrapping_add((*index).into())))
            }
            Self::Listed(entries) => {
                let entries = entries.bytes.bytes().as_chunks::<N>().0;
                slots.for_each(|(slot, index)| *slot = entries[*index as usize]);
            }
        }
    }
}

#[inline]
fn low_bytes<const N: usize>(number: u64) -> [u8; N] {
    let bytes = u128::from(number).to_le_bytes();
    std::array::from_fn(|index| bytes[index])
}
