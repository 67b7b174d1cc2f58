//! From a level for each element to a shape for each tensor.
//!
//! A tensor's repetition levels are a periodic pattern, so its shape shows in the first few and
//! the rest is checked by comparing the levels with themselves, shifted by one period.

use std::ops::Range;

use dtype_core::Result;
use dtype_core::raw::memory;

use crate::parquet::damaged;
use crate::table::extend_offsets;

/// Which of a leaf's levels lie around a cell, and which inside it.
pub(crate) struct CellSpec {
    /// The number of lists around the cell.
    pub(crate) rep: u8,
    /// Below this definition level a list around the cell is empty or null, and there is no cell.
    pub(crate) slot_def: u8,
    /// From this definition level on, the cell is not null.
    pub(crate) def: u8,
    /// The lists inside the cell, outermost first.
    pub(crate) lists: Vec<ListLevel>,
    pub(crate) max_def: u8,
    /// The index seal records the sizes that follow an empty axis, which levels cannot show.
    pub(crate) sealed_sizes: bool,
}

pub(crate) struct ListLevel {
    /// At this definition level the list is empty.
    pub(crate) def: u8,
    /// The size to assume when an axis before this one is empty.
    pub(crate) size_if_hidden: usize,
}

impl CellSpec {
    pub(crate) fn max_rep(&self) -> u8 {
        self.rep + self.lists.len() as u8
    }

    /// The bytes that a null cell of fixed shape takes in memory, with elements of `size` bytes.
    pub(crate) fn null_bytes(&self, size: usize) -> usize {
        self.lists.iter().map(|list| list.size_if_hidden).fold(size, usize::saturating_mul)
    }
}

/// Why stored lists are not a tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Flaw {
    Ragged,
    NullInside,
}

/// A leaf's decoded levels, with one entry for each cell, null, or empty list around cells.
#[derive(Clone, Default)]
pub(crate) struct Cells {
    pub(crate) count: usize,
    /// Repetition levels; none unless there are lists around the cells.
    pub(crate) rep_levels: Vec<u8>,
    /// Definition levels; none while every entry is a cell that is not null.
    pub(crate) def_levels: Vec<u8>,
    /// For tensors: each entry's shape, end to end. `offsets` has where each entry's elements start, and the end.
    pub(crate) sizes: Vec<usize>,
    pub(crate) offsets: Vec<usize>,
    pub(crate) flaws: Vec<(usize, Flaw)>,
    /// In a page with lists around the cells: the first entry of each row, followed by `count`.
    row_starts: Vec<usize>,
}

impl Cells {
    pub(crate) fn new(spec: &CellSpec) -> Self {
        Self { offsets: if spec.lists.is_empty() { Vec::new() } else { vec![0] }, ..Self::default() }
    }

    /// Parses the levels of whole rows. `def_levels` may be empty if all `count` levels are `max_def`.
    pub(crate) fn parse(
        spec: &CellSpec,
        count: usize,
        rep_levels: &[u8],
        def_levels: &[u8],
        sealed_numbers: &[usize],
    ) -> Result<Self> {
        if rep_levels.first().is_some_and(|rep| *rep != 0) {
            return Err(damaged("a page starts within a row"));
        }
        let mut cells = Self::new(spec);
        if spec.lists.is_empty() {
            (cells.count, cells.rep_levels, cells.def_levels) =
                (count, rep_levels.to_vec(), def_levels.to_vec());
        } else {
            cells.parse_tensors(spec, rep_levels, def_levels, sealed_numbers)?;
        }
        if spec.rep > 0 {
            memory::try_reserve(
                &mut cells.row_starts,
                memchr::memchr_iter(0, &cells.rep_levels).count() + 1,
            )?;
            cells.row_starts.extend(memchr::memchr_iter(0, &cells.rep_levels).chain([cells.count]));
        }
        Ok(cells)
    }

    fn parse_tensors(
        &mut self,
        spec: &CellSpec,
        rep_levels: &[u8],
        def_levels: &[u8],
        sealed_numbers: &[usize],
    ) -> Result<()> {
        let mut sealed_numbers = sealed_numbers.iter().copied().filter(|_| spec.sealed_sizes);
        let (rank, mut start, mut elements) = (spec.lists.len(), 0, 0);

        while start < rep_levels.len() {
            let rest = &rep_levels[start + 1..];
            let len = 1 + match spec.rep {
                0 => memchr::memchr(0, rest),
                1 => memchr::memchr2(0, 1, rest),
                rep => rest.iter().position(|next| *next <= rep),
            }
            .unwrap_or(rest.len());
            let own_reps = &rep_levels[start..start + len];
            let own_defs = def_levels.get(start..start + len).unwrap_or_default();
            let (def, uniform) = match own_defs {
                [] => (spec.max_def, true),
                [first, rest @ ..] => (*first, *rest == own_defs[..rest.len()]),
            };

            self.reserve(1, rank)?;
            self.sizes.resize(self.sizes.len() + rank, 0);
            let shape = &mut self.sizes[self.count * rank..];
            let empty_axis = |def| spec.lists.iter().position(|list| list.def == def);
            let flaw = if def < spec.def {
                if len > 1 {
                    return Err(damaged("a null has items"));
                }
                None
            } else if uniform && def >= spec.max_def {
                find_shape(own_reps, spec.rep, shape).err()
            } else if uniform && let Some(axis) = empty_axis(def) {
                for (size, list) in shape.iter_mut().zip(&spec.lists).skip(axis + 1) {
                    *size = sealed_numbers.next().unwrap_or(list.size_if_hidden);
                }
                find_shape(own_reps, spec.rep, &mut shape[..axis]).err()
            } else if own_defs.iter().all(|&def| def >= spec.max_def || empty_axis(def).is_some()) {
                Some(Flaw::Ragged)
            } else {
                Some(Flaw::NullInside)
            };
            self.flaws.extend(flaw.map(|flaw| (self.count, flaw)));

            elements += if uniform {
                len * usize::from(def >= spec.max_def)
            } else {
                count_present(own_defs, spec.max_def)
            };
            self.end_cell(spec, own_reps[0], def, elements);
            start += len;

            // Small tensors mostly have the same shape as the previous one, so add the whole run at once.
            if len <= 64 && flaw.is_none() && uniform && def >= spec.max_def {
                let defs = def_levels.get(start..).unwrap_or_default();
                let more = count_repeats(spec, &rep_levels[start - len..], defs, len);
                self.repeat_last(spec, &rep_levels[start..][..more * len], len)?;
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

    /// Repeats the last cell, a tensor of `len` elements without flaws. `rep_levels` are those of the new cells.
    #[inline]
    fn repeat_last(&mut self, spec: &CellSpec, rep_levels: &[u8], len: usize) -> Result<()> {
        if rep_levels.is_empty() {
            return Ok(());
        }
        let (more, rank, elements) = (rep_levels.len() / len, spec.lists.len(), self.offsets[self.count]);
        self.reserve(more, rank)?;
        let (first, end) = (self.sizes.len() - rank, self.sizes.len() + more * rank);
        while self.sizes.len() < end {
            self.sizes.extend_from_within(first..self.sizes.len().min(first + end - self.sizes.len()));
        }
        self.offsets.extend((1..more + 1).map(|cell| elements + cell * len));
        if spec.rep > 0 {
            self.rep_levels.extend(rep_levels.chunks_exact(len).map(|cell| cell[0]));
        }
        self.count += more;
        if !self.def_levels.is_empty() {
            self.def_levels.resize(self.count, spec.def);
        }
        Ok(())
    }

    #[inline]
    fn end_cell(&mut self, spec: &CellSpec, rep: u8, def: u8, elements: usize) {
        self.offsets.push(elements);
        if spec.rep > 0 {
            self.rep_levels.push(rep);
        }
        if self.def_levels.is_empty() && def < spec.def {
            self.def_levels.resize(self.count, spec.def);
            self.def_levels.push(def);
        } else if !self.def_levels.is_empty() {
            self.def_levels.push(def.min(spec.def));
        }
        self.count += 1;
    }

    pub(crate) fn rows(&self) -> usize {
        self.row_starts.len().checked_sub(1).unwrap_or(self.count)
    }

    /// The entries of these rows of a page.
    pub(crate) fn entries(&self, rows: Range<usize>) -> Range<usize> {
        if self.row_starts.is_empty() { rows } else { self.row_starts[rows.start]..self.row_starts[rows.end] }
    }

    /// How many elements these entries have.
    pub(crate) fn elements(&self, spec: &CellSpec, entries: Range<usize>) -> usize {
        match (self.offsets.is_empty(), self.def_levels.is_empty()) {
            (false, _) => self.offsets[entries.end] - self.offsets[entries.start],
            (_, false) => count_present(&self.def_levels[entries], spec.max_def),
            _ => entries.len(),
        }
    }

    /// Whether all cells have one shape, so that the next page may well have the same levels.
    pub(crate) fn is_regular(&self, rank: usize) -> bool {
        rank > 0
            && self.def_levels.is_empty()
            && self.sizes.get(rank..).is_some_and(|rest| *rest == self.sizes[..rest.len()])
    }

    pub(crate) fn extend_from(&mut self, spec: &CellSpec, page: &Self, entries: Range<usize>) {
        let rank = spec.lists.len();
        self.rep_levels.extend_from_slice(page.rep_levels.get(entries.clone()).unwrap_or_default());
        if !page.def_levels.is_empty() {
            self.def_levels.resize(self.count, spec.def);
            self.def_levels.extend_from_slice(&page.def_levels[entries.clone()]);
        } else if !self.def_levels.is_empty() {
            self.def_levels.resize(self.count + entries.len(), spec.def);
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

pub(crate) fn count_present(def_levels: &[u8], max_def: u8) -> usize {
    // Sums of bytes vectorise far better than a sum of `usize`.
    let block = |def_levels: &[u8]| def_levels.iter().fold(0u8, |sum, def| sum + u8::from(*def >= max_def));
    def_levels.chunks(224).map(|def_levels| usize::from(block(def_levels))).sum()
}

/// How many cells after the first, which has `len` elements, have its shape and no null. `rep_levels` starts at the
/// first cell and `def_levels` after it. `def_levels` is empty if all are `max_def`.
#[inline]
fn count_repeats(spec: &CellSpec, rep_levels: &[u8], def_levels: &[u8], len: usize) -> usize {
    // Limit the lookahead, since a null may end the run long before the shapes differ.
    let ahead = &rep_levels[len..rep_levels.len().min(len + 512)];
    // Repetition levels up to `spec.rep` all start a cell, so they count as equal.
    let same_reps = matching(ahead, rep_levels, |next, before| next.max(spec.rep) == before.max(spec.rep));
    let def_levels = def_levels.get(..same_reps).unwrap_or_default();
    let same = match def_levels {
        [] => same_reps,
        _ => matching(def_levels, def_levels, |def, _| def >= spec.max_def),
    };
    let whole = same / len;
    // Leave out the last match if its cell continues, since that cell is longer than the first.
    whole - usize::from(whole > 0 && rep_levels.get((whole + 1) * len).is_some_and(|next| *next > spec.rep))
}

/// The length of the longest prefix on which `agree` holds, compared 16 bytes at a time.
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
fn find_shape(rep_levels: &[u8], outer: u8, shape: &mut [usize]) -> Result<(), Flaw> {
    if let [len] = shape {
        *len = rep_levels.len();
        return Ok(());
    }
    let mut period = 1;
    for (axis, size) in shape.iter_mut().enumerate().rev() {
        let rep = outer + 1 + axis as u8;
        *size = match axis {
            0 => rep_levels.len() / period,
            _ => 1 + rep_levels[period..].iter().step_by(period).take_while(|next| **next == rep).count(),
        };
        let span = *size * period;
        if span > rep_levels.len()
            || *size > 1
                && (rep_levels[period] != rep || rep_levels[1..span - period] != rep_levels[1 + period..span])
        {
            return Err(Flaw::Ragged);
        }
        period = span;
    }
    if period == rep_levels.len() { Ok(()) } else { Err(Flaw::Ragged) }
}
