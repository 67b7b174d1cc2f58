//! The tensors of a column: one flat run of elements, and a shape for each cell.

use std::ops::Range;

use dtype_core::raw::{Dims, Elements, TensorView, memory};
use dtype_core::{Axis, DType, Result};

use super::column::extend_offsets;
use super::values::Values;

/// What a file spends on a string's length.
const LENGTH_BYTES: usize = 4;

/// A null cell is zeros where the shape is fixed, and has all sizes 0 where it is not.
#[derive(Clone, Debug)]
pub(crate) struct Tensors {
    pub(crate) values: Values,
    pub(crate) shapes: Shapes,
    /// For decoded images: the file that each cell came from, or an empty string. A writer copies those.
    pub(crate) files: Option<Box<Values>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Shapes {
    Fixed {
        shape: Dims,
        count: usize,
    },
    /// `rank` sizes a cell; cell `i` holds the elements `offsets[i]..offsets[i + 1]`.
    Varying {
        rank: usize,
        sizes: Vec<usize>,
        offsets: Vec<usize>,
    },
}

impl Shapes {
    #[inline]
    pub(super) fn shape(&self, cell: usize) -> &[usize] {
        match self {
            Self::Fixed { shape, .. } => shape,
            Self::Varying { rank, sizes, .. } => &sizes[cell * rank..][..*rank],
        }
    }

    #[inline]
    pub(super) fn elements(&self, cells: Range<usize>) -> Range<usize> {
        match self {
            Self::Fixed { count, .. } => cells.start * count..cells.end * count,
            Self::Varying { offsets, .. } => offsets[cells.start]..offsets[cells.end],
        }
    }
}

impl Tensors {
    pub(crate) fn new(dtype: DType, axes: &[Axis]) -> Self {
        let shapes = match axes.iter().map(Axis::size).collect::<Option<Dims>>() {
            Some(shape) => {
                Shapes::Fixed { count: shape.iter().copied().fold(1, usize::saturating_mul), shape }
            }
            None => Shapes::Varying { rank: axes.len(), sizes: Vec::new(), offsets: vec![0] },
        };
        Self { values: Values::new(dtype), shapes, files: None }
    }

    pub(crate) fn rank(&self) -> usize {
        match &self.shapes {
            Shapes::Fixed { shape, .. } => shape.len(),
            Shapes::Varying { rank, .. } => *rank,
        }
    }

    #[inline]
    pub(crate) fn shape(&self, cell: usize) -> &[usize] {
        self.shapes.shape(cell)
    }

    /// The positions in `values` of these cells' elements.
    #[inline]
    pub(crate) fn elements(&self, cells: Range<usize>) -> Range<usize> {
        self.shapes.elements(cells)
    }

    /// The bytes of each cell, if all have the same.
    pub(crate) fn cell_bytes(&self) -> Option<usize> {
        match self.shapes {
            Shapes::Fixed { count, .. } if self.values.size > 0 => {
                Some(count.saturating_mul(self.values.size))
            }
            _ => None,
        }
    }

    /// The file that a cell of pixels was decoded from.
    pub(crate) fn file(&self, cell: usize) -> Option<&[u8]> {
        Some(self.files.as_ref().filter(|files| cell < files.len())?.string(cell))
            .filter(|file| !file.is_empty())
    }

    /// Cells must be given their files in order.
    pub(crate) fn set_file(&mut self, cell: usize, file: &[u8]) {
        let files = self.files.get_or_insert_with(|| Box::new(Values::new(DType::Bytes)));
        files.push_blanks(cell - files.len());
        files.push_string(file);
    }

    /// Ends a cell whose elements the caller has added to `values`.
    #[inline]
    pub(crate) fn end_cell(&mut self, shape: &[usize]) {
        if let Shapes::Varying { sizes, offsets, .. } = &mut self.shapes {
            sizes.extend_from_slice(shape);
            offsets.push(self.values.len());
        }
    }

    #[inline]
    pub(crate) fn push_placeholder(&mut self) {
        match &mut self.shapes {
            Shapes::Fixed { count, .. } => self.values.push_blanks(*count),
            Shapes::Varying { rank, sizes, offsets } => {
                sizes.resize(sizes.len() + *rank, 0);
                offsets.push(self.values.len());
            }
        }
    }

    #[inline]
    pub(super) fn extend_from(&mut self, other: &Self, cells: Range<usize>) {
        self.values.extend_from(&other.values, other.elements(cells.clone()));
        if let (
            Shapes::Varying { rank, sizes, offsets },
            Shapes::Varying { sizes: more, offsets: ends, .. },
        ) = (&mut self.shapes, &other.shapes)
        {
            sizes.extend_from_slice(&more[cells.start * *rank..cells.end * *rank]);
            extend_offsets(offsets, &ends[cells.start..=cells.end]);
        }
    }

    /// Reserves what `cells` more take even if they are null: their shapes, or their fixed elements.
    pub(crate) fn reserve_cells(&mut self, cells: usize) -> Result<()> {
        match &mut self.shapes {
            Shapes::Fixed { count, .. } => self.values.try_reserve(count.saturating_mul(cells)),
            Shapes::Varying { rank, sizes, offsets } => {
                memory::try_reserve(sizes, rank.saturating_mul(cells))?;
                memory::try_reserve(offsets, cells)
            }
        }
    }

    pub(super) fn truncate(&mut self, cells: usize) {
        self.values.truncate(self.elements(0..cells).end);
        if let Shapes::Varying { rank, sizes, offsets } = &mut self.shapes {
            sizes.truncate(cells * *rank);
            offsets.truncate(cells + 1);
        }
    }

    pub(super) fn weight(&self, cells: Range<usize>) -> usize {
        let elements = self.elements(cells.clone());
        let lengths = if self.values.size == 0 { LENGTH_BYTES * elements.len() } else { 0 };
        let levels = match &self.shapes {
            Shapes::Fixed { shape, .. } => empty_lists(shape).saturating_mul(cells.len()),
            Shapes::Varying { .. } => {
                cells.map(|cell| empty_lists(self.shape(cell))).fold(0, usize::saturating_add)
            }
        };
        (self.values.raw(elements).len() + lengths).saturating_add(levels)
    }

    /// The [`weight`](Self::weight) that `tensor` will have as a cell.
    pub(crate) fn weight_of(tensor: TensorView<'_>) -> usize {
        let bytes = match tensor.elements {
            Elements::Raw(bytes) => bytes.len(),
            Elements::Texts(texts) => texts.iter().map(|text| LENGTH_BYTES + text.len()).sum(),
            Elements::Blobs(blobs) => blobs.iter().map(|blob| LENGTH_BYTES + blob.len()).sum(),
        };
        bytes.saturating_add(empty_lists(tensor.shape))
    }
}

/// `[1000000, 0]` has no elements, but a file spends a level on each of its empty lists.
fn empty_lists(shape: &[usize]) -> usize {
    shape.iter().position(|&size| size == 0).map_or(0, |axis| shape[..axis].iter().product())
}
