//! From a level for each element to a shape for each tensor.
//!
//! A tensor's repetition levels are a periodic pattern, so its shape shows in the first few and
//! the rest is checked by comparing the levels with themselves, shifted by one period.

use std::ops::Range;

use dtype_core::__private::memory;
use dtype_core::Result;

use crate::column::extend_offsets;
use crate::format::damaged;

/// Which of a leaf's levels lie around a cell, and which inside it.
pub(super) struct CellSpec {
    /// The lists around the cell.
    pub(super) depth: u8,
    /// Below this definition level a list around the cell is empty or null, and there is no cell.
    pub(super) slot_level: u8,
    /// From this definition level on, the cell is not null.
    pub(super) level: u8,
    /// The lists inside the cell, outermost first.
    pub(super) lists: Vec<ListLevel>,
    pub(super) max_level: u8,
    /// The index has the sizes behind this cell's empty axes.
    pub(super) sealed_sizes: bool,
}

pub(super) struct ListLevel {
    /// At this definition level the list is empty.
    pub(super) level: u8,
    /// The size to assume when an axis before this one is empty.
    pub(super) size_if_hidden: usize,
}

impl CellSpec {
    pub(super) fn max_depth(&self) -> u8 {
        self.depth + self.lists.len() as u8
    }

    /// The room that a null cell takes for its fixed shape, with elements of `size` bytes.
    pub(super) fn null_bytes(&self, size: usize) -> usize {
        self.lists.iter().map(|list| list.size_if_hidden).fold(size, usize::saturating_mul)
    }
}

/// Why stored lists are not a tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Flaw {
    Ragged,
    NullInside,
}

/// An entry for each cell, null, or empty list around cells.
#[derive(Clone, Default)]
pub(super) struct Cells {
    pub(super) count: usize,
    /// Repetition levels; none unless there are lists around the cells.
    pub(super) depths: Vec<u8>,
    /// Definition levels; none while every entry is a cell that is not null.
    pub(super) levels: Vec<u8>,
    /// For tensors: the shape of each entry, and where its elements start and the last's end.
    pub(super) sizes: Vec<usize>,
    pub(super) offsets: Vec<usize>,
    pub(super) flaws: Vec<(usize, Flaw)>,
    /// In a page with lists around the cells: the first entry of each row, and `count`.
    row_starts: Vec<usize>,
}

impl Cells {
    pub(super) fn new(spec: &CellSpec) -> Self {
        Self { offsets: if spec.lists.is_empty() { Vec::new() } else { vec![0] }, ..Self::default() }
    }

    /// The cells of whole rows. `levels` is empty if all `count` are the highest.
    pub(super) fn parse(
        spec: &CellSpec,
        count: usize,
        depths: &[u8],
        levels: &[u8],
        hidden_sizes: &[usize],
    ) -> Result<Self> {
        if depths.first().is_some_and(|depth| *depth != 0) {
            return Err(damaged("a page starts within a row"));
        }
        let mut cells = Self::new(spec);
        if spec.lists.is_empty() {
            (cells.count, cells.depths, cells.levels) = (count, depths.to_vec(), levels.to_vec());
        } else {
            cells.parse_tensors(spec, depths, levels, hidden_sizes)?;
        }
        if spec.depth > 0 {
            memory::try_reserve(&mut cells.row_starts, memchr::memchr_iter(0, &cells.depths).count() + 1)?;
            cells.row_starts.extend(memchr::memchr_iter(0, &cells.depths).chain([cells.count]));
        }
        Ok(cells)
    }

    fn parse_tensors(
        &mut self,
        spec: &CellSpec,
        depths: &[u8],
        levels: &[u8],
        hidden_sizes: &[usize],
    ) -> Result<()> {
        let mut hidden_sizes = hidden_sizes.iter().copied().filter(|_| spec.sealed_sizes);
        let (rank, mut start, mut elements) = (spec.lists.len(), 0, 0);

        while start < depths.len() {
            let rest = &depths[start + 1..];
            let len = 1 + match spec.depth {
                0 => memchr::memchr(0, rest),
                1 => memchr::memchr2(0, 1, rest),
                depth => rest.iter().position(|next| *next <= depth),
            }
            .unwrap_or(rest.len());
            let own_depths = &depths[start..start + len];
            let own_levels = levels.get(start..start + len).unwrap_or_default();
            let (level, uniform) = match own_levels {
                [] => (spec.max_level, true),
                [first, rest @ ..] => (*first, *rest == own_levels[..rest.len()]),
            };

            self.reserve(1, rank)?;
            self.sizes.resize(self.sizes.len() + rank, 0);
            let shape = &mut self.sizes[self.count * rank..];
            let empty_axis = |level| spec.lists.iter().position(|list| list.level == level);
            let flaw = if level < spec.level {
                if len > 1 {
                    return Err(damaged("a null has items"));
                }
                None
            } else if uniform && level >= spec.max_level {
                find_shape(own_depths, spec.depth, shape).err()
            } else if uniform && let Some(axis) = empty_axis(level) {
                for (size, list) in shape.iter_mut().zip(&spec.lists).skip(axis + 1) {
                    *size = hidden_sizes.next().unwrap_or(list.size_if_hidden);
                }
                find_shape(own_depths, spec.depth, &mut shape[..axis]).err()
            } else if own_levels.iter().all(|&level| level >= spec.max_level || empty_axis(level).is_some()) {
                Some(Flaw::Ragged)
            } else {
                Some(Flaw::NullInside)
            };
            self.flaws.extend(flaw.map(|flaw| (self.count, flaw)));

            elements += if uniform {
                len * usize::from(level >= spec.max_level)
            } else {
                count_present(own_levels, spec.max_level)
            };
            self.end_cell(spec, own_depths[0], level, elements);
            start += len;

            // Small tensors mostly have the shape of the one before.
            if len <= 64 && flaw.is_none() && uniform && level >= spec.max_level {
                let more =
                    count_repeats(spec, &depths[start - len..], levels.get(start..).unwrap_or_default(), len);
                self.repeat_last(spec, &depths[start..][..more * len], len)?;
                (start, elements) = (start + more * len, elements + more * len);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn reserve(&mut self, cells: usize, rank: usize) -> Result<()> {
        memory::try_reserve(&mut self.sizes, cells * rank)?;
        memory::try_reserve(&mut self.offsets, cells)
    }

    /// Adds cells like the last one, which is whole and has `len` elements. `depths` are theirs.
    #[inline]
    fn repeat_last(&mut self, spec: &CellSpec, depths: &[u8], len: usize) -> Result<()> {
        if depths.is_empty() {
            return Ok(());
        }
        let (more, rank, elements) = (depths.len() / len, spec.lists.len(), self.offsets[self.count]);
        self.reserve(more, rank)?;
        let (first, end) = (self.sizes.len() - rank, self.sizes.len() + more * rank);
        while self.sizes.len() < end {
            self.sizes.extend_from_within(first..self.sizes.len().min(first + end - self.sizes.len()));
        }
        self.offsets.extend((1..more + 1).map(|cell| elements + cell * len));
        if spec.depth > 0 {
            self.depths.extend(depths.chunks_exact(len).map(|cell| cell[0]));
        }
        self.count += more;
        if !self.levels.is_empty() {
            self.levels.resize(self.count, spec.level);
        }
        Ok(())
    }

    #[inline]
    fn end_cell(&mut self, spec: &CellSpec, depth: u8, level: u8, elements: usize) {
        self.offsets.push(elements);
        if spec.depth > 0 {
            self.depths.push(depth);
        }
        if self.levels.is_empty() && level < spec.level {
            self.levels.resize(self.count, spec.level);
            self.levels.push(level);
        } else if !self.levels.is_empty() {
            self.levels.push(level.min(spec.level));
        }
        self.count += 1;
    }

    pub(super) fn rows(&self) -> usize {
        self.row_starts.len().checked_sub(1).unwrap_or(self.count)
    }

    /// The entries of these rows of a page.
    pub(super) fn entries(&self, rows: Range<usize>) -> Range<usize> {
        if self.row_starts.is_empty() { rows } else { self.row_starts[rows.start]..self.row_starts[rows.end] }
    }

    /// How many elements these entries have.
    pub(super) fn elements(&self, spec: &CellSpec, entries: Range<usize>) -> usize {
        match (self.offsets.is_empty(), self.levels.is_empty()) {
            (false, _) => self.offsets[entries.end] - self.offsets[entries.start],
            (_, false) => count_present(&self.levels[entries], spec.max_level),
            _ => entries.len(),
        }
    }

    /// Whether all cells have one shape, so that the next page may well have the same levels.
    pub(super) fn is_regular(&self, rank: usize) -> bool {
        rank > 0
            && self.levels.is_empty()
            && self.sizes.get(rank..).is_some_and(|rest| *rest == self.sizes[..rest.len()])
    }

    pub(super) fn extend_from(&mut self, spec: &CellSpec, page: &Self, entries: Range<usize>) {
        let rank = spec.lists.len();
        self.depths.extend_from_slice(page.depths.get(entries.clone()).unwrap_or_default());
        if !page.levels.is_empty() {
            self.levels.resize(self.count, spec.level);
            self.levels.extend_from_slice(&page.levels[entries.clone()]);
        } else if !self.levels.is_empty() {
            self.levels.resize(self.count + entries.len(), spec.level);
        }
        if rank > 0 {
            self.sizes.extend_from_slice(&page.sizes[entries.start * rank..entries.end * rank]);
            extend_offsets(&mut self.offsets, &page.offsets[entries.start..=entries.end]);
            let flaws = &page.flaws[page.flaws.partition_point(|(entry, _)| *entry < entries.start)..];
            let flaws = flaws.iter().take_while(|(entry, _)| *entry < entries.end);
            self.flaws.extend(flaws.map(|(entry, flaw)| (self.count + entry - entries.start, *flaw)));
        }
        self.count += entries.len();
    }
}

pub(super) fn count_present(levels: &[u8], max_level: u8) -> usize {
    // Sums of bytes vectorise far better than a sum of `usize`.
    let block = |levels: &[u8]| levels.iter().fold(0u8, |sum, level| sum + u8::from(*level >= max_level));
    levels.chunks(224).map(|levels| usize::from(block(levels))).sum()
}

/// How many cells behind the first, which has `len` entries, have its shape and no null. `levels`
/// start behind it, and are none if all are the highest.
#[inline]
fn count_repeats(spec: &CellSpec, depths: &[u8], levels: &[u8], len: usize) -> usize {
    // Not far ahead, since a null may end the run long before the shapes differ.
    let ahead = &depths[len..depths.len().min(len + 512)];
    // Up to the cell's own depth, a level says only that a cell starts.
    let same_depths = matching(ahead, depths, |next, before| next.max(spec.depth) == before.max(spec.depth));
    let levels = levels.get(..same_depths).unwrap_or_default();
    let same = match levels {
        [] => same_depths,
        _ => matching(levels, levels, |level, _| level >= spec.max_level),
    };
    let whole = same / len;
    // The last may go on, and so be longer.
    whole - usize::from(whole > 0 && depths.get((whole + 1) * len).is_some_and(|next| *next > spec.depth))
}

/// How many pairs of bytes agree from the start on, compared a block at a time.
#[inline(always)]
fn matching(left: &[u8], right: &[u8], agree: impl Fn(u8, u8) -> bool) -> usize {
    let all_agree = |(left, right): &(&[u8; 16], &[u8; 16])| {
        (0..16).fold(true, |all, at| all & agree(left[at], right[at]))
    };
    let whole = 16 * left.as_chunks().0.iter().zip(right.as_chunks().0).take_while(all_agree).count();
    whole
        + left[whole..].iter().zip(&right[whole..]).take_while(|(left, right)| agree(**left, **right)).count()
}

/// Fills `shape` from the repetition levels of one cell that lies in `outer` lists.
fn find_shape(depths: &[u8], outer: u8, shape: &mut [usize]) -> Result<(), Flaw> {
    if let [len] = shape {
        *len = depths.len();
        return Ok(());
    }
    let mut period = 1;
    for (axis, size) in shape.iter_mut().enumerate().rev() {
        let depth = outer + 1 + axis as u8;
        *size = match axis {
            0 => depths.len() / period,
            _ => 1 + depths[period..].iter().step_by(period).take_while(|next| **next == depth).count(),
        };
        let span = *size * period;
        if span > depths.len()
            || *size > 1 && (depths[period] != depth || depths[1..span - period] != depths[1 + period..span])
        {
            return Err(Flaw::Ragged);
        }
        period = span;
    }
    if period == depths.len() { Ok(()) } else { Err(Flaw::Ragged) }
}
