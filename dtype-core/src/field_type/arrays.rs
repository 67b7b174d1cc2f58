//! ndarray's arrays as field types.

use ndarray::{ArcArray, Array, ArrayBase, ArrayView, CowArray, Dimension, RawData, ShapeBuilder};

use super::glue::{Items, dimension, mismatch};
use super::sequences::{collect_items, stack, stacked_type};
use super::{ColumnType, FieldType};
use crate::schema::TypeInfo;
use crate::value::{Buffer, Data, Dims, strided};
use crate::{DType, Element, Result, Tensor, Value};

const fn info<'a, T: FieldType<'a>, D: Dimension>() -> TypeInfo {
    T::INFO.array(D::NDIM)
}

#[inline]
fn view_to_value<'v, 'a, T: FieldType<'a>, D: Dimension>(view: ArrayView<'v, T, D>) -> Value<'v> {
    match T::INFO.stackable {
        true => Value::Tensor(Box::new(view_to_tensor(view))),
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
        Some(bytes) if view.strides().iter().all(|&stride| stride >= 0) => {
            let strides: Dims = view.strides().iter().map(|stride| stride.unsigned_abs()).collect();
            (false, Data::Owned(strided::to_c_order(dtype, bytes, &shape, &strides)))
        }
        None if T::INFO.shape.is_empty() && !view.is_standard_layout() && view.t().is_standard_layout() => {
            (true, stack(dtype, view.reversed_axes().into_iter()))
        }
        _ => (false, copy_rows(dtype, view)),
    };
    Tensor::from_checked(dtype, &shape, fortran, data)
}

/// The rows of a crop are contiguous, so each is one copy.
fn copy_rows<'v, 'a, T: FieldType<'a>, D: Dimension>(dtype: DType, view: ArrayView<'v, T, D>) -> Data<'v> {
    let mut view = view.into_dyn();
    let Some(last) = view.ndim().checked_sub(1).filter(|_| !view.is_empty()) else {
        return stack(dtype, view.into_iter());
    };
    _ = (0..last).rev().all(|axis| view.merge_axes(ndarray::Axis(axis), ndarray::Axis(last)));
    let mut buffer = Buffer::new(dtype);
    let copied = view
        .rows()
        .into_iter()
        .all(|row| row.to_slice().and_then(T::slice_bytes).map(|bytes| buffer.extend(bytes)).is_some());
    if copied { Data::Owned(buffer) } else { stack(dtype, view.into_iter()) }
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
