//! A flat run of elements.

use std::ops::Range;

use bytemuck::CheckedBitPattern;
use dtype_core::__private::Buffer;
use dtype_core::{DType, Result};

use super::extend_offsets;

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
        self.bytes.bytes().len().checked_div(self.size).unwrap_or_else(|| self.offsets.len() - 1)
    }

    /// The bytes of these elements.
    #[inline]
    pub(crate) fn raw(&self, elements: Range<usize>) -> &[u8] {
        &self.bytes.bytes()[self.byte_offset(elements.start)..self.byte_offset(elements.end)]
    }

    #[inline]
    fn byte_offset(&self, element: usize) -> usize {
        if self.size == 0 { self.offsets[element] } else { element * self.size }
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
            0 => dtype_core::__private::memory::try_reserve(&mut self.offsets, count),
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

    /// Appends cells of `size` bytes; each pick names one of `sources` and a cell of it.
    pub(super) fn gather(&mut self, sources: &[&[u8]], picks: &[(usize, usize)], size: usize) {
        fn small<const N: usize>(out: &mut Buffer, sources: &[&[u8]], picks: &[(usize, usize)]) {
            let start = out.bytes().len();
            out.resize(start + picks.len() * N);
            for (cell, &(source, slot)) in
                out.bytes_mut()[start..].as_chunks_mut::<N>().0.iter_mut().zip(picks)
            {
                *cell = sources[source].as_chunks().0[slot];
            }
        }
        match size {
            1 => small::<1>(&mut self.bytes, sources, picks),
            2 => small::<2>(&mut self.bytes, sources, picks),
            4 => small::<4>(&mut self.bytes, sources, picks),
            8 => small::<8>(&mut self.bytes, sources, picks),
            16 => small::<16>(&mut self.bytes, sources, picks),
            _ => picks
                .iter()
                .for_each(|&(source, slot)| self.bytes.extend(&sources[source][slot * size..][..size])),
        }
    }

    /// Moves cells of `count` elements apart, so that there is a blank one for each `false`.
    pub(crate) fn spread(&mut self, valid: &[bool], count: usize) -> Result<()> {
        fn small<const N: usize>(bytes: &mut [u8], valid: &[bool], mut next: usize) {
            let cells = bytes.as_chunks_mut::<N>().0;
            for (slot, &valid) in valid.iter().enumerate().rev() {
                next -= usize::from(valid);
                // A mask, since a branch on nulls at random is mispredicted.
                cells[slot] = cells[next].map(|byte| byte & u8::from(valid).wrapping_neg());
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
            1 => small::<1>(self.bytes.bytes_mut(), valid, next),
            2 => small::<2>(self.bytes.bytes_mut(), valid, next),
            4 => small::<4>(self.bytes.bytes_mut(), valid, next),
            8 => small::<8>(self.bytes.bytes_mut(), valid, next),
            _ => {
                let bytes = self.bytes.bytes_mut();
                for (slot, &valid) in valid.iter().enumerate().rev() {
                    next -= usize::from(valid);
                    match valid {
                        true => bytes.copy_within(next * size..(next + 1) * size, slot * size),
                        false => bytes[slot * size..][..size].fill(0),
                    }
                }
            }
        }
        Ok(())
    }

    /// The inverse of [`spread`](Self::spread), as a copy.
    pub(crate) fn without_blanks(&self, valid: &[bool], count: usize) -> Self {
        let (mut dense, mut start) = (Self::new(self.dtype), 0);
        dense.bytes.reserve(self.bytes.bytes().len());
        for run in valid.split(|valid| !valid) {
            dense.extend_from(self, start * count..(start + run.len()) * count);
            start += run.len() + 1;
        }
        dense
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.bytes.resize(self.byte_offset(len));
        self.offsets.truncate(len + 1);
    }
}

/// Strings of up to this many bytes are copied without a call to `memcpy`.
pub(crate) const SHORT: usize = 32;

/// Copies `len` bytes, and where both sides have room for [`SHORT`], maybe more.
#[inline]
pub(crate) fn copy_short(source: &[u8], len: usize, target: &mut [u8]) {
    match (source.first_chunk::<SHORT>(), target.first_chunk_mut::<SHORT>()) {
        (Some(source), Some(target)) if len <= SHORT => *target = *source,
        _ => target[..len].copy_from_slice(&source[..len]),
    }
}
