//! Values of fixed size, laid end to end as a tensor's elements or a structured array's are.

use ndarray::{ArrayView, ArrayView1, ArrayViewD, Dimension, Ix2};

use crate::typed::{Record, Sink, Source};
use crate::value::{Dims, Elements, memory, strided};
use crate::{Element, FieldType, Result, Unischema, Value, err};

/// Fills `bytes` with the items in C order. Each takes its [`fixed_size`](crate::typed::TypeInfo::fixed_size).
#[inline]
pub fn pack<'a, T: FieldType<'a>, D: Dimension>(items: ArrayView<'_, T, D>, bytes: &mut [u8]) {
    let size = const { T::INFO.size_or_zero() };
    match items.as_slice() {
        _ if bytes.is_empty() => {}
        Some(items) if let Some(elements) = T::slice_bytes(items) => bytes.copy_from_slice(elements),
        Some(items) => items
            .iter()
            .zip(bytes.chunks_exact_mut(size))
            .for_each(|(item, bytes)| item.write_to(&mut Packer(bytes))),
        None => pack_strided(items, bytes),
    }
}

/// The inverse of [`pack`], for `count` items whose elements are valid.
#[inline]
pub fn unpack_all<'a, T: FieldType<'a>>(bytes: &[u8], count: usize) -> Vec<T> {
    let mut items = Vec::new();
    memory::reserve(&mut items, count);
    match const { T::INFO.size_or_zero() } {
        0 => items.resize_with(count, || unpack(&[])),
        size => items.extend(bytes.chunks_exact(size).map(unpack)),
    }
    items
}

#[inline(always)]
pub(super) fn unpack<'a, T: FieldType<'a>>(bytes: &[u8]) -> T {
    T::read_from(&mut Unpacker(bytes)).expect("a type of fixed size takes any valid elements")
}

/// The bytes that are still to be filled.
struct Packer<'b>(&'b mut [u8]);

impl Packer<'_> {
    #[inline(always)]
    fn next(&mut self, len: usize) -> &mut [u8] {
        self.0.split_off_mut(..len).unwrap_or_default()
    }
}

impl Sink for Packer<'_> {
    fn value(&mut self, value: &Value<'_>) {
        if let Some(Elements::Raw(bytes)) = value.view().map(|tensor| tensor.elements) {
            self.next(bytes.len()).copy_from_slice(bytes);
        }
    }

    #[inline(always)]
    fn element<T: Element>(&mut self, element: T) {
        self.next(size_of::<T>()).copy_from_slice(bytemuck::bytes_of(&element));
    }

    #[inline(always)]
    fn record<T: Unischema>(&mut self, record: &T) {
        record.write_fields(self);
    }

    #[inline(always)]
    fn items<'a, C: FieldType<'a>, T: FieldType<'a>, D: Dimension>(
        &mut self,
        _: &C,
        items: ArrayView<'_, T, D>,
    ) {
        pack(items, self.next(const { C::INFO.size_or_zero() }));
    }
}

/// The bytes that are still to be read.
struct Unpacker<'b>(&'b [u8]);

impl<'a> Source<'a> for Unpacker<'_> {
    fn read_with<T>(&mut self, _: impl FnOnce(Value<'a>) -> Result<T>) -> Result<T> {
        Err(err!(Unsupported, "the type has no fixed size"))
    }

    #[inline(always)]
    fn element<T: Element>(&mut self) -> Result<T> {
        Ok(bytemuck::checked::pod_read_unaligned(self.0.split_off(..size_of::<T>()).unwrap_or_default()))
    }

    #[inline(always)]
    fn record<T: Record<'a>>(&mut self) -> Result<T> {
        T::read_fields(self)
    }

    #[inline(always)]
    fn array<T: FieldType<'a>, const N: usize>(&mut self) -> Result<[T; N]> {
        let size = const { T::INFO.size_or_zero() };
        // One check of the length lets the loop become a `memcpy`.
        let bytes;
        (bytes, self.0) = self.0.split_at(N * size);
        Ok(std::array::from_fn(|index| unpack(&bytes[index * size..][..size])))
    }
}

fn pack_strided<'a, T: FieldType<'a>, D: Dimension>(view: ArrayView<'_, T, D>, bytes: &mut [u8]) {
    if let Some(source) = view.to_slice_memory_order().and_then(T::slice_bytes)
        && T::INFO.shape.is_empty()
        && view.strides().iter().all(|&stride| stride >= 0)
    {
        let strides: Dims = view.strides().iter().map(|stride| stride.unsigned_abs()).collect();
        return strided::copy_into(bytes.len() / view.len(), source, view.shape(), &strides, bytes);
    }
    let mut view = view.into_dyn();
    for axis in (1..view.ndim()).rev() {
        if view.merge_axes(ndarray::Axis(axis - 1), ndarray::Axis(axis)) {
            view.index_axis_inplace(ndarray::Axis(axis - 1), 0);
        }
    }
    while view.ndim() < 2 {
        view.insert_axis_inplace(ndarray::Axis(0));
    }
    copy_matrices(view, bytes);
}

/// Loops over a rank that is known at compile time are many times faster than over any rank.
fn copy_matrices<'a, T: FieldType<'a>>(view: ArrayViewD<'_, T>, bytes: &mut [u8]) {
    let size = const { T::INFO.size_or_zero() };
    let parts = bytes.chunks_exact_mut(bytes.len() / view.len_of(ndarray::Axis(0)));
    let Ok(matrix) = view.view().into_dimensionality::<Ix2>() else {
        return view.outer_iter().zip(parts).for_each(|(inner, bytes)| copy_matrices(inner, bytes));
    };
    let rows = matrix.outer_iter().zip(parts);
    match (matrix.ncols(), matrix.strides()[1]) {
        // A pixel's channels, as when BGR is turned into RGB.
        (3, _) => rows.for_each(|(row, bytes)| copy_items::<T, 3>(row, 0, bytes)),
        (_, 1) if T::slice_bytes(&[]).is_some() => rows.for_each(|(row, bytes)| {
            bytes.copy_from_slice(row.to_slice().and_then(T::slice_bytes).expect("the row is contiguous"));
        }),
        (width, _) => rows.for_each(|(row, bytes)| {
            let (groups, rest) = bytes.split_at_mut(width / 8 * 8 * size);
            for (group, bytes) in groups.chunks_exact_mut(8 * size).enumerate() {
                copy_items::<T, 8>(row, 8 * group, bytes);
            }
            for (index, bytes) in rest.chunks_exact_mut(size).enumerate() {
                copy_items::<T, 1>(row, width / 8 * 8 + index, bytes);
            }
        }),
    }
}

/// Copies `N` items from `first` on. The last comes first, so that its bounds check serves all.
#[inline(always)]
fn copy_items<'a, T: FieldType<'a>, const N: usize>(row: ArrayView1<'_, T>, first: usize, bytes: &mut [u8]) {
    let size = const { T::INFO.size_or_zero() };
    let items: [&T; N] = std::array::from_fn(|index| &row[first + N - 1 - index]);
    for (index, item) in items.iter().rev().enumerate() {
        item.write_to(&mut Packer(&mut bytes[index * size..][..size]));
    }
}
