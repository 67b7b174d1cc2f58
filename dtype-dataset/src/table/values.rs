//! A flat run of elements.

use std::ops::Range;

use bytemuck::{CheckedBitPattern, Pod};
pub(crate) use dtype_core::raw::memory::SHORT;
use dtype_core::raw::memory::copy_short;
use dtype_core::raw::{Buffer, Data};
use dtype_core::{DType, Result};

use super::column::extend_offsets;

/// Elements of one dtype, end to end.
#[derive(Clone, Debug)]
pub(crate) struct Values {
    pub(crate) dtype: DType,
    /// The bytes of one element; 0 for strings.
    pub(crate) size: usize,
    pub(crate) bytes: Buffer,
    /// For strings, where each starts in `bytes`, and where the last ends. Text is valid UTF-8
    /// by the time that it is in a column.
    pub(crate) offsets: Vec<usize>,
}

impl Values {
    pub(crate) fn new(dtype: DType) -> Self {
        let size = dtype.size().unwrap_or(0);
        Self { dtype, size, bytes: Buffer::new(dtype), offsets: if size == 0 { vec![0] } else { Vec::new() } }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        match self.size {
            0 => self.offsets.len() - 1,
            size => self.bytes.bytes().len() >> size.trailing_zeros(),
        }
    }

    /// The bytes of these elements.
    #[inline]
    pub(crate) fn raw(&self, elements: Range<usize>) -> &[u8] {
        &self.bytes.bytes()[self.byte_range(elements)]
    }

    #[inline]
    pub(crate) fn byte_range(&self, elements: Range<usize>) -> Range<usize> {
        self.byte_offset(elements.start)..self.byte_offset(elements.end)
    }

    #[inline]
    fn byte_offset(&self, element: usize) -> usize {
        if self.size == 0 { self.offsets[element] } else { element * self.size }
    }

    /// These elements, borrowed for a tensor.
    #[inline]
    pub(crate) fn data(&self, elements: Range<usize>) -> Data<'_> {
        match self.dtype {
            DType::Str => Data::Texts(elements.map(|index| self.text(index).into()).collect()),
            DType::Bytes => Data::Blobs(elements.map(|index| self.string(index).into()).collect()),
            _ => Data::Borrowed(self.raw(elements)),
        }
    }

    /// All elements, which must be `T`s.
    #[inline]
    pub(crate) fn typed<T: CheckedBitPattern>(&self) -> &[T] {
        bytemuck::checked::cast_slice(self.bytes.bytes())
    }

    #[inline]
    pub(crate) fn string(&self, index: usize) -> &[u8] {
        &self.bytes.bytes()[self.offsets[index]..self.offsets[index + 1]]
    }

    #[inline]
    pub(crate) fn text(&self, index: usize) -> &str {
        str::from_utf8(self.string(index)).expect("text is checked before it enters a column")
    }

    #[inline]
    pub(crate) fn push_string(&mut self, string: &[u8]) {
        self.bytes.extend(string);
        self.offsets.push(self.bytes.bytes().len());
    }

    /// Appends `count` zeros or empty strings.
    #[inline]
    pub(crate) fn push_blanks(&mut self, count: usize) {
        let len = self.bytes.bytes().len();
        match self.size {
            0 => self.offsets.resize(self.offsets.len() + count, len),
            size => self.bytes.resize(len + count * size),
        }
    }

    /// Makes room for `count` more elements that a file claims; for strings, for their offsets.
    pub(crate) fn try_reserve(&mut self, count: usize) -> Result<()> {
        match self.size {
            0 => dtype_core::raw::memory::try_reserve(&mut self.offsets, count),
            size => self.bytes.try_reserve(count.saturating_mul(size)),
        }
    }

    #[inline]
    pub(crate) fn extend_from(&mut self, other: &Self, elements: Range<usize>) {
        if self.size == 0 {
            extend_offsets(&mut self.offsets, &other.offsets[elements.start..=elements.end]);
        }
        self.bytes.extend(other.raw(elements));
    }

    /// Moves cells of `count` elements apart, so that there is a blank one for each `false`.
    pub(crate) fn spread(&mut self, valid: &[bool], count: usize) -> Result<()> {
        fn small<W: Pod>(bytes: &mut [u8], valid: &[bool], mut next: usize) {
            let cells: &mut [W] = bytemuck::cast_slice_mut(bytes);
            for (slot, &valid) in valid.iter().enumerate().rev() {
                next -= usize::from(valid);
                // A branch on nulls at random would be mispredicted.
                cells[slot] = std::hint::select_unpredictable(valid, cells[next], W::zeroed());
            }
        }
        let (len, total) = (self.len(), valid.len().saturating_mul(count));
        self.try_reserve(total - len)?;
        self.push_blanks(total - len);
        let (mut next, size) = (len.checked_div(count).unwrap_or(0), count * self.size);
        match size {
            0 => {
                let mut next = len;
                for element in (0..total).rev() {
                    self.offsets[element + 1] = self.offsets[next];
                    next -= usize::from(valid[if count == 1 { element } else { element / count }]);
                }
            }
            1 => small::<u8>(self.bytes.bytes_mut(), valid, next),
            2 if self.is_words(count) => small::<u16>(self.bytes.bytes_mut(), valid, next),
            4 if self.is_words(count) => small::<u32>(self.bytes.bytes_mut(), valid, next),
            8 if self.is_words(count) => small::<u64>(self.bytes.bytes_mut(), valid, next),
            _ => {
                let bytes = self.bytes.bytes_mut();
                for (slot, &valid) in valid.iter().enumerate().rev() {
                    next -= usize::from(valid);
                    if valid {
                        bytes.copy_within(next * size..(next + 1) * size, slot * size)
                    } else {
                        bytes[slot * size..][..size].fill(0)
                    }
                }
            }
        }
        Ok(())
    }

    /// The inverse of [`spread`](Self::spread), as a copy.
    pub(crate) fn without_blanks(&self, valid: &[bool], count: usize) -> Self {
        fn small<W: Pod>(bytes: &mut [u8], valid: &[bool]) -> usize {
            let cells: &mut [W] = bytemuck::cast_slice_mut(bytes);
            valid.iter().enumerate().fold(0, |kept, (slot, valid)| {
                cells[kept] = cells[slot];
                kept + usize::from(*valid)
            })
        }
        if self.is_words(count) {
            let mut dense = self.clone();
            let kept = [small::<u8>, small::<u16>, small::<u32>, small::<u64>][self.size.ilog2() as usize](
                dense.bytes.bytes_mut(),
                valid,
            );
            dense.truncate(kept);
            return dense;
        }
        let (mut dense, mut start) = (Self::new(self.dtype), 0);
        dense.bytes.reserve(self.bytes.bytes().len());
        for run in valid.split(|valid| !valid) {
            dense.extend_from(self, start * count..(start + run.len()) * count);
            start += run.len() + 1;
        }
        dense
    }

    /// Whether each cell of `count` elements is one aligned word of up to 8 bytes.
    pub(crate) fn is_words(&self, count: usize) -> bool {
        count == 1 && (1..=8).contains(&self.size) && self.dtype.component() == self.dtype
    }

    /// Appends strings that take `bytes` together. Each is given as a slice that starts with it,
    /// and its length, so that a short one can be copied with a store of fixed size.
    #[inline]
    pub(crate) fn extend_strings<'s>(
        &mut self,
        bytes: usize,
        strings: impl Iterator<Item = (&'s [u8], usize)>,
    ) {
        let mut end = self.bytes.bytes().len();
        self.bytes.resize(end + bytes + SHORT);
        let target = self.bytes.bytes_mut();
        self.offsets.extend(strings.map(|(source, len)| {
            copy_short(source, len, &mut target[end..]);
            end += len;
            end
        }));
        self.bytes.resize(end);
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.bytes.resize(self.byte_offset(len));
        self.offsets.truncate(len + 1);
    }
}
