//! ndarray's arrays as field types.

use ndarray::{
    ArcArray, Array, ArrayBase, ArrayView, ArrayView1, ArrayViewD, CowArray, Dimension, Ix2, RawData,
    ShapeBuilder,
};

use super::glue::{CArray, Items, mismatch};
use super::sequences::{collect_items, pack, stack, stacked_type, unpack};
use super::{ColumnType, FieldType};
use crate::schema::TypeInfo;
use crate::value::{Buffer, Data, Dims, dimension, strided};
use crate::{DType, Element, Result, Tensor, Value};

const fn info<'a, T: FieldType<'a>, D: Dimension>() -> TypeInfo {
    T::INFO.array(D::NDIM)
}

#[inline]
fn view_to_value<'v, 'a, T: FieldType<'a>, D: Dimension>(view: ArrayView<'v, T, D>) -> Value<'v> {
    match T::INFO.stackable {
        true => view_to_tensor(view).into(),
        false => Value::List(view.into_iter().map(T::to_value).collect()),
    }
}

/// Borrows stackable elements in C or Fortran order, and copies any others into C order.
#[inline]
pub(crate) fn view_to_tensor<'v, 'a, T: FieldType<'a>, D: Dimension>(
    view: ArrayView<'v, T, D>,
) -> Tensor<'v> {
    let bytes = view.to_slice_memory_order().and_then(T::slice_bytes).filter(|_| T::INFO.shape.is_empty());
    let (dtype, shape) = stacked_type(view.shape(), T::INFO);
    let (fortran, data) = match bytes {
        Some(bytes) if view.is_standard_layout() => (false, Data::Borrowed(bytes)),
        Some(bytes) if view.t().is_standard_layout() => (true, Data::Borrowed(bytes)),
        None if T::INFO.shape.is_empty() && !view.is_standard_layout() && view.t().is_standard_layout() => {
            (true, copy_rows(dtype, view.reversed_axes()))
        }
        _ => (false, copy_rows(dtype, view)),
    };
    Tensor::from_checked(dtype, &shape, fortran, data)
}

/// The elements of any view, in C order.
fn copy_rows<'v, 'a, T: FieldType<'a>, D: Dimension>(dtype: DType, view: ArrayView<'v, T, D>) -> Data<'v> {
    let Some(size) = const { T::INFO.stacked_size() }.filter(|&size| size > 0 && !view.is_empty()) else {
        return stack(dtype, view.into_iter());
    };
    let mut buffer = Buffer::zeroed(dtype, view.len() * size);
    write_c_order(view, buffer.bytes_mut());
    Data::Owned(buffer)
}

/// Fills `bytes` with the items of a view that have a fixed size, which is not 0.
fn write_c_order<'a, T: FieldType<'a>, D: Dimension>(view: ArrayView<'_, T, D>, bytes: &mut [u8]) {
    if bytes.is_empty() {
        return;
    }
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
    let size = const { T::INFO.stacked_size_or_zero() };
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
    let size = const { T::INFO.stacked_size_or_zero() };
    let items: [&T; N] = std::array::from_fn(|index| &row[first + N - 1 - index]);
    items
        .iter()
        .rev()
        .enumerate()
        .for_each(|(index, item)| item.write_elements(&mut bytes[index * size..][..size]));
}

/// `value` as a tensor of the array's dtype and rank.
#[inline]
fn tensor_for<'a, T: FieldType<'a>, D: Dimension>(value: Value<'a>) -> Result<Tensor<'a>> {
    let fits = value.view().is_some_and(|tensor| {
        T::INFO.stackable
            && T::INFO.shape.is_empty()
            && Some(tensor.dtype) == T::INFO.dtype()
            && D::NDIM.is_none_or(|rank| rank == tensor.shape.len())
    });
    if fits { value.into_tensor() } else { Err(value) }.map_err(|value| mismatch(&info::<T, D>(), &value))
}

macro_rules! packed_hooks {
    () => {
        #[inline]
        fn c_array(&self) -> Option<CArray<'_>> {
            match self.as_slice() {
                Some(items) => Some(CArray { shape: self.shape(), bytes: Some(T::slice_bytes(items)?) }),
                None => {
                    (!self.t().is_standard_layout()).then_some(CArray { shape: self.shape(), bytes: None })
                }
            }
            .filter(|_| T::INFO.stackable && T::INFO.shape.is_empty())
        }

        fn write_packed(&self, bytes: &mut [u8]) -> bool {
            match self.as_slice() {
                Some(items) => pack(items.iter(), bytes),
                None if const { T::INFO.stacked_size().is_none() } => pack(self.iter(), bytes),
                None => {
                    write_c_order(self.view(), bytes);
                    true
                }
            }
        }
    };
}

impl<'a, T: FieldType<'a>, D: Dimension> FieldType<'a> for Array<T, D> {
    const INFO: &'static TypeInfo = &info::<T, D>();

    #[inline]
    fn to_value(&self) -> Value<'_> {
        view_to_value(self.view())
    }

    #[inline]
    fn from_value(value: Value<'a>) -> Result<Self> {
        let tensor = tensor_for::<T, D>(value)?;
        let dim = tensor.dim::<D>()?;
        let (count, layout) = (dim.size(), dim.set_f(tensor.is_fortran_order()));
        Ok(Self::from_shape_vec(layout, T::from_elements(tensor, count)?)
            .expect("the elements fill the shape"))
    }

    packed_hooks!();

    fn read_packed(shape: &[usize], bytes: &[u8]) -> Option<Self> {
        Self::from_shape_vec(dimension::<D>(shape).ok()?, unpack(bytes)?).ok()
    }

    fn items(&self) -> Option<Items<'_>> {
        Some(view_items(self.view()))
    }

    fn from_items(shape: &[usize], items: &mut dyn Iterator<Item = Result<Value<'a>>>) -> Result<Self> {
        Self::from_shape_vec(dimension::<D>(shape)?, collect_items(items)?)
            .map_err(|error| crate::Error::new(crate::ErrorKind::Shape, error))
    }
}

fn view_items<'v, 'a, T: FieldType<'a>, D: Dimension + 'v>(view: ArrayView<'v, T, D>) -> Items<'v> {
    (Dims::from_slice(view.shape()), Box::new(view.into_iter().map(T::to_value as fn(&T) -> Value<'_>)))
}

impl<'a, T: FieldType<'a>, D: Dimension> FieldType<'a> for ArcArray<T, D> {
    const INFO: &'static TypeInfo = &info::<T, D>();

    packed_hooks!();

    fn to_value(&self) -> Value<'_> {
        view_to_value(self.view())
    }

    fn from_value(value: Value<'a>) -> Result<Self> {
        Array::from_value(value).map(Self::from)
    }

    fn items(&self) -> Option<Items<'_>> {
        Some(view_items(self.view()))
    }

    fn from_items(shape: &[usize], items: &mut dyn Iterator<Item = Result<Value<'a>>>) -> Result<Self> {
        Array::from_items(shape, items).map(Self::from)
    }
}

impl<'a: 'b, 'b, T: Element, D: Dimension> FieldType<'a> for ArrayView<'b, T, D> {
    const INFO: &'static TypeInfo = &info::<T, D>();

    packed_hooks!();

    #[inline]
    fn to_value(&self) -> Value<'_> {
        view_to_value(self.view())
    }

    fn from_value(value: Value<'a>) -> Result<Self> {
        tensor_for::<T, D>(value)?.borrowed_view().map(ArrayView::reborrow)
    }
}

impl<'a: 'b, 'b, T: Element, D: Dimension> FieldType<'a> for CowArray<'b, T, D> {
    const INFO: &'static TypeInfo = &info::<T, D>();

    packed_hooks!();

    #[inline]
    fn to_value(&self) -> Value<'_> {
        view_to_value(self.view())
    }

    fn from_value(value: Value<'a>) -> Result<Self> {
        let tensor = tensor_for::<T, D>(value)?;
        match tensor.borrowed_view::<T, D>() {
            Ok(view) => Ok(view.reborrow().into()),
            Err(_) => tensor.into_array().map(Self::from),
        }
    }
}

impl<S: RawData<Elem = T>, T: ColumnType, D: Dimension> ColumnType for ArrayBase<S, D, T> {
    type Elem = T::Elem;
    type Dim = D;
    type Item = Self;
}
