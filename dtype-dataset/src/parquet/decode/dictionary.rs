//! A chunk's dictionary, and the pages that index it.

use dtype_core::Result;
use dtype_core::raw::memory::SHORT;
use multiversion::multiversion;

use crate::parquet::bits::Word;
use crate::parquet::hybrid::Run;
use crate::parquet::{damaged, hybrid};
use crate::table::Values;

const BLOCK: usize = 1024;

pub(crate) enum Dictionary {
    /// Entry `i` has the bits of `first + i`, as in the dictionaries that we write for small
    /// elements and integers. From 0 and at full width, the indices are the elements themselves.
    Counting {
        first: u64,
        len: usize,
    },
    Listed(Values),
}

impl Dictionary {
    pub(crate) fn new(entries: Values) -> Self {
        fn counts_from<W: Word>(entries: &[W]) -> Option<u64> {
            let first = *entries.first()?;
            let counts = |block: &[W]| {
                block
                    .iter()
                    .zip(&block[1..])
                    .fold(true, |all, (before, after)| all & (before.plus(W::low(1)) == *after))
            };
            (counts(&entries[..entries.len().min(8)]) && counts(entries)).then_some(first.into())
        }
        let first = match entries.size {
            1 => counts_from::<u8>(entries.typed()),
            2 => counts_from::<u16>(entries.typed()),
            4 => counts_from::<u32>(entries.typed()),
            8 => counts_from::<u64>(entries.typed()),
            _ => None,
        };
        let len = entries.len();
        first.map_or(Self::Listed(entries), |first| Self::Counting { first, len })
    }

    pub(crate) fn weight(&self) -> usize {
        match self {
            Self::Counting { .. } => size_of::<Self>(),
            Self::Listed(entries) => entries.bytes.capacity() + size_of_val(&*entries.offsets),
        }
    }

    /// Whether some entry is a string so long that a cached page should hold indices instead of copies.
    pub(crate) fn has_long_strings(&self) -> bool {
        matches!(self, Self::Listed(entries) if entries.offsets.windows(2).any(|ends| ends[1] - ends[0] > 64))
    }

    /// The total length of the strings that `indices` refer to.
    pub(crate) fn string_bytes(&self, indices: &[u32]) -> Result<usize> {
        match self {
            Self::Listed(entries) if (highest(indices) as usize) < entries.len() => {
                Ok(indices.iter().map(|index| entries.string(*index as usize).len()).sum())
            }
            _ => Err(damaged("an index lies outside its dictionary")),
        }
    }

    /// Appends the entries for `count` indices of `width` bits. `reserve` is called with the size of strings before
    /// they are copied, and may refuse it.
    pub(crate) fn append(
        &self,
        bytes: &[u8],
        width: usize,
        count: usize,
        out: &mut Values,
        reserve: &dyn Fn(&mut Values, usize) -> Result<()>,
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
                    self.look_up(indices, out, reserve)
                })
            }
            Run::Repeated { value, count } => {
                // Reserve for the whole run, so that one over the limit fails before any of it is copied.
                if let Self::Listed(entries) = self
                    && count > BLOCK
                    && (value as usize) < entries.len()
                {
                    let len = entries.byte_range(value as usize..value as usize + 1).len();
                    reserve(out, len.saturating_mul(count))?;
                }
                block[..count.min(BLOCK)].fill(value);
                (0..count)
                    .step_by(BLOCK)
                    .try_for_each(|done| self.look_up(&block[..BLOCK.min(count - done)], out, reserve))
            }
        })
    }

    pub(crate) fn look_up(
        &self,
        indices: &[u32],
        out: &mut Values,
        reserve: &dyn Fn(&mut Values, usize) -> Result<()>,
    ) -> Result<()> {
        let within = match (self, out.size) {
            (_, 1) => self.words::<u8>(indices, out),
            (_, 2) => self.words::<u16>(indices, out),
            (_, 4) => self.words::<u32>(indices, out),
            (_, 8) => self.words::<u64>(indices, out),
            (Self::Listed(entries), _) if (highest(indices) as usize) < entries.len() => {
                let span = |index: &u32| entries.byte_range(*index as usize..*index as usize + 1);
                let (source, more) =
                    (entries.bytes.bytes(), indices.iter().map(|index| span(index).len()).sum::<usize>());
                reserve(out, more + SHORT)?;
                match out.size {
                    0 => out.extend_strings(
                        more,
                        indices.iter().map(span).map(|span| (&source[span.start..], span.len())),
                    ),
                    _ => indices.iter().for_each(|index| out.bytes.extend(&source[span(index)])),
                }
                true
            }
            _ => false,
        };
        if within { Ok(()) } else { Err(damaged("an index lies outside its dictionary")) }
    }

    /// Appends the entries for `indices`. Returns whether all indices were within the dictionary.
    fn words<W: Word>(&self, indices: &[u32], out: &mut Values) -> bool {
        let words = out.bytes.words_mut::<W>().expect("a leaf's elements are aligned to their size");
        match self {
            Self::Counting { first, len } => (count_from(W::low(*first), indices, words) as usize) < *len,
            Self::Listed(entries) => {
                let (entries, within) = (entries.typed::<W>(), (highest(indices) as usize) < entries.len());
                if within {
                    words.extend(indices.iter().map(move |index| entries[*index as usize]));
                }
                within
            }
        }
    }
}

/// Appends `first` plus each index, and returns the highest index.
#[multiversion(targets("x86_64+avx2"))]
fn count_from<W: Word>(first: W, indices: &[u32], out: &mut Vec<W>) -> u32 {
    out.extend(indices.iter().map(|index| first.plus(W::low((*index).into()))));
    highest(indices)
}

#[multiversion(targets("x86_64+avx2"))]
fn highest(indices: &[u32]) -> u32 {
    indices.iter().copied().fold(0, u32::max)
}
