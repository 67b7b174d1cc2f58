//! A column as one tensor, with every row filled up to the largest size of each axis.

use std::ops::Range;

use dtype_core::raw::{Buffer, Dims, Padding};
use dtype_core::{Kind, Result, Scalar, Type};

use super::{Body, ColumnData, Pool};

pub(crate) struct Padded {
    pub(crate) elements: Buffer,
    /// The size of each list and axis.
    pub(crate) largest: Dims,
    /// Each row's own sizes. A null has sizes of 0.
    pub(crate) shapes: Vec<usize>,
}

/// The size of each list and axis where it is fixed, and else 0.
pub(crate) fn declared_sizes(ty: Type<'_>) -> Dims {
    match ty.kind() {
        Kind::List { len, item } => {
            std::iter::once(len.size().unwrap_or(0)).chain(declared_sizes(item)).collect()
        }
        Kind::Tensor { shape, .. } if !ty.field().stays_encoded() => {
            shape.iter().map(|axis| axis.size().unwrap_or(0)).collect()
        }
        _ => Dims::new(),
    }
}

impl ColumnData {
    /// The column holds elements of the dtype of `fill`.
    pub(crate) fn padded(
        &self,
        ty: Type<'_>,
        slots: Range<usize>,
        fill: Scalar,
        pool: &Pool,
    ) -> Result<Padded> {
        let mut largest = declared_sizes(ty);
        let (rank, mut shapes) = (largest.len(), vec![0; slots.len() * largest.len()]);
        for (slot, shape) in slots.clone().zip(shapes.chunks_exact_mut(rank.max(1))) {
            self.bounds(slot, shape);
            largest.iter_mut().zip(shape).for_each(|(largest, size)| *largest = (*largest).max(*size));
        }
        let shape = Dims::from_iter([slots.len()].into_iter().chain(largest.iter().copied()));
        let bytes = shape.iter().copied().fold(fill.bytes().len(), usize::saturating_mul);
        let mut padding = Padding::new(&shape, fill, pool.take(fill.dtype(), bytes))?;
        for (row, slot) in slots.enumerate() {
            self.place(slot, 1, row * padding.stride(0), &mut padding);
        }
        Ok(Padded { elements: padding.finish(), largest, shapes })
    }

    /// Raises `sizes` to what the value in `slot` needs.
    fn bounds(&self, slot: usize, sizes: &mut [usize]) {
        match (&self.body, sizes) {
            _ if !self.is_valid(slot) => {}
            (Body::List { offsets, items }, [len, inner @ ..]) => {
                *len = (*len).max(offsets[slot + 1] - offsets[slot]);
                (offsets[slot]..offsets[slot + 1]).for_each(|item| items.bounds(item, inner));
            }
            (Body::Tensors(tensors), sizes) => {
                sizes.iter_mut().zip(tensors.shape(slot)).for_each(|(size, own)| *size = (*size).max(*own))
            }
            _ => {}
        }
    }

    /// Copies the value in `slot`, whose outermost list or axis is `axis` of the padded tensor.
    fn place(&self, slot: usize, axis: usize, position: usize, padding: &mut Padding) {
        match &self.body {
            Body::List { offsets, items } if self.is_valid(slot) => {
                for (index, item) in (offsets[slot]..offsets[slot + 1]).enumerate() {
                    items.place(item, axis + 1, position + index * padding.stride(axis), padding);
                }
            }
            Body::Tensors(tensors) if self.is_valid(slot) => padding.place(
                position,
                tensors.shape(slot),
                tensors.values.raw(tensors.elements(slot..slot + 1)),
            ),
            _ => {}
        }
    }
}
