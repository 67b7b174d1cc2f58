//! Filling tensors of different shapes up to one shape.

use std::ops::Range;

use super::{Buffer, Dims, element_count, strided};
use crate::{Result, Scalar, err};

/// A tensor in C order that is being filled from the front.
pub struct Padding {
    buffer: Buffer,
    fill: Scalar,
    size: usize,
    count: usize,
    strides: Dims,
}

impl Padding {
    /// For a tensor of `shape`, whose gaps get `fill`. `buffer` is empty, and made for that dtype.
    ///
    /// # Errors
    /// Fails if the tensor is too large for any array, or for the memory.
    pub fn new(shape: &[usize], fill: Scalar, mut buffer: Buffer) -> Result<Self> {
        // The leading axes of a batch may take it past NumPy's rank.
        let nonzero = shape.iter().fold(1, |product: usize, size| product.saturating_mul((*size).max(1)));
        let size = fill.bytes().len();
        let count = element_count(&[nonzero, usize::from(!shape.contains(&0))])
            .and_then(|count| buffer.try_reserve(count.saturating_mul(size)).map(|()| count))
            .map_err(|error| error.map_message(|cause| format!("cannot pad to {shape:?}: {cause}")))?;
        Ok(Self { buffer, fill, size, count, strides: strided::strides(shape, (0..shape.len()).rev()) })
    }

    /// How many elements one step along `axis` moves.
    pub fn stride(&self, axis: usize) -> usize {
        self.strides[axis]
    }

    /// Puts `elements`, a tensor of `shape` along the last axes, with its first element at `position`.
    /// The positions must rise.
    #[inline]
    pub fn place(&mut self, position: usize, shape: &[usize], elements: &[u8]) {
        let stride = self.strides.get(self.strides.len() - shape.len()).copied();
        match (shape.split_first(), stride) {
            _ if elements.is_empty() => {}
            (Some((&len, inner)), Some(stride)) if len * stride * self.size != elements.len() => {
                for (index, part) in elements.chunks_exact(elements.len() / len).enumerate() {
                    self.place(position + index * stride, inner, part);
                }
            }
            _ => {
                self.buffer.fill_to(position * self.size, &self.fill);
                self.buffer.extend(elements);
            }
        }
    }

    /// The elements.
    pub fn finish(mut self) -> Buffer {
        self.buffer.fill_to(self.count * self.size, &self.fill);
        self.buffer
    }
}

/// Pads `rows` tensors that lie end to end in `elements`, and have the dtype of `fill`. `shapes` has the sizes
/// of each. Gives the padded elements and their shape, in which no axis is shorter than in `least`.
///
/// # Errors
/// Fails if the shapes do not add up to the elements, and as [`Padding::new`].
pub fn pad(
    elements: &[u8],
    rows: usize,
    shapes: &[usize],
    least: &[usize],
    fill: Scalar,
) -> Result<(Buffer, Dims)> {
    let (rank, mismatch) = (least.len(), || err!(Shape, "the shapes do not add up to the values"));
    if Some(shapes.len()) != rows.checked_mul(rank) || rank == 0 {
        return Err(mismatch());
    }
    let mut shape = Dims::from_iter([rows].into_iter().chain(least.iter().copied()));
    for own in shapes.chunks_exact(rank) {
        shape[1..].iter_mut().zip(own).for_each(|(largest, size)| *largest = (*largest).max(*size));
    }
    let mut padding = Padding::new(&shape, fill, Buffer::new(fill.dtype()))?;
    let mut bytes: Range<usize> = 0..0;
    for (row, own) in shapes.chunks_exact(rank).enumerate() {
        bytes = bytes.end..bytes.end + own.iter().product::<usize>() * padding.size;
        padding.place(row * padding.stride(0), own, elements.get(bytes.clone()).ok_or_else(mismatch)?);
    }
    if bytes.end == elements.len() { Ok((padding.finish(), shape)) } else { Err(mismatch()) }
}
