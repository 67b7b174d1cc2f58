//! ndarray's arrays as field types.

use ndarray::{ArcArray, Array, ArrayBase, ArrayView, CowArray, Dimension, RawData, ShapeBuilder};

use super::sequences::{stack, stacked_type};
use super::{ColumnType, FieldType};
use crate::typed::{Sink, Source, TypeInfo, mismatch};
use crate::value::{Data, dimension};
use crate::{Element, Error, ErrorKind, Result, Tensor, Value};

const fn info<'a, T: FieldType<'a>, D: Dimension>() -> TypeInfo {
    T::INFO.array(D::NDIM)
}

#[inline]
fn view_to_value<'v, 'a, T: FieldType<'a>, D: Dimension>(view: ArrayView<'v, T, D>) -> Value<'v> {
    if T::INFO.stackable {
        view_to_tensor(view).map_or_else(Value::Invalid, Value::from)
    } else {
        Value::List(view.into_iter().map(T::to_value).collect())
    }
}

/// Borrows stackable elements in C or Fortran order, and copies any others into C order.
#[inline]
pub(crate) fn view_to_tensor<'v, 'a, T: FieldType<'a>, D: Dimension>(
    view: ArrayView<'v, T, D>,
) -> Result<Tensor<'v>> {
    let bytes = view.to_slice_memory_order().and_then(T::slice_bytes).filter(|_| T::INFO.shape.is_empty());
    let (dtype, shape) = stacked_type(view.shape(), T::INFO);
    let (fortran, data) = match bytes {
        Some(bytes) if view.is_standard_layout() => (false, Data::Borrowed(bytes)),
        Some(bytes) if view.t().is_standard_layout() => (true, Data::Borrowed(bytes)),
        None if T::INFO.shape.is_empty() && !view.is_standard_layout() && view.t().is_standard_layout() => {
            (true, stack(dtype, view.reversed_axes())?)
        }
        _ => (false, stack(dtype, view)?),
    };
    Ok(Tensor::from_data_unchecked(dtype, &shape, fortran, data))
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

fn from_shape<T, D: Dimension>(shape: &[usize], items: Vec<T>) -> Result<Array<T, D>> {
    Array::from_shape_vec(dimension::<D>(shape)?, items).map_err(|error| Error::new(ErrorKind::Shape, error))
}

/// The items of `FieldType` that are the same for owned and borrowed arrays.
macro_rules! array_items {
    () => {
        const INFO: &'static TypeInfo = &info::<T, D>();

        #[inline]
        fn to_value(&self) -> Value<'_> {
            view_to_value(self.view())
        }

        #[inline]
        fn write_to(&self, sink: &mut impl Sink) {
            sink.items(self, self.view());
        }
    };
}

impl<'a, T: FieldType<'a>, D: Dimension> FieldType<'a> for Array<T, D> {
    array_items!();

    #[inline]
    fn from_value(value: Value<'a>) -> Result<Self> {
        let tensor = tensor_for::<T, D>(value)?;
        let dim = tensor.dim::<D>()?;
        let (count, layout) = (dim.size(), dim.set_f(tensor.is_fortran_order()));
        Ok(Self::from_shape_vec(layout, T::from_elements(tensor, count)?)
            .expect("the elements fill the shape"))
    }

    #[inline]
    fn read_from(source: &mut impl Source<'a>) -> Result<Self> {
        source.items(from_shape)
    }
}

impl<'a, T: FieldType<'a>, D: Dimension> FieldType<'a> for ArcArray<T, D> {
    array_items!();

    fn from_value(value: Value<'a>) -> Result<Self> {
        Array::from_value(value).map(Self::from)
    }

    fn read_from(source: &mut impl Source<'a>) -> Result<Self> {
        Array::read_from(source).map(Self::from)
    }
}

impl<'a: 'b, 'b, T: Element, D: Dimension> FieldType<'a> for ArrayView<'b, T, D> {
    array_items!();

    fn from_value(value: Value<'a>) -> Result<Self> {
        tensor_for::<T, D>(value)?.borrowed_view().map(ArrayView::reborrow)
    }
}

impl<'a: 'b, 'b, T: Element, D: Dimension> FieldType<'a> for CowArray<'b, T, D> {
    array_items!();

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
