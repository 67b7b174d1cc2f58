//! nalgebra's matrices and points. They are stored row by row, and a column vector has one axis.

use nalgebra::{Const, Dim, Dyn, Matrix, Point, SMatrix, Scalar, VecStorage};
use ndarray::{ArrayD, ArrayView2, Ix1, IxDyn, ShapeBuilder};

use crate::typed::{Sink, Source, TypeInfo, mismatch};
use crate::{Axis, ColumnType, Element, FieldType, Result, Tensor, Value};

/// nalgebra's `elements` lie column by column.
fn to_value<T: Element>(elements: &[T], (rows, columns): (usize, usize), is_vector: bool) -> Value<'_> {
    if is_vector {
        return elements.into();
    }
    let matrix = ArrayView2::from_shape((rows, columns).f(), elements).expect("the elements fill the matrix");
    Tensor::from_view(matrix).into_c_order().into()
}

impl<'a, T: Element + Scalar, const R: usize, const C: usize> FieldType<'a> for SMatrix<T, R, C> {
    const INFO: &'static TypeInfo = if C == 1 { <[T; R]>::INFO } else { <[[T; C]; R]>::INFO };

    fn to_value(&self) -> Value<'_> {
        to_value(self.as_slice(), (R, C), C == 1)
    }

    fn from_value(value: Value<'a>) -> Result<Self> {
        match C {
            1 => <[T; R]>::from_value(value).map(Self::from_iterator),
            _ => <[[T; C]; R]>::from_value(value).map(|rows| Self::from_row_slice(rows.as_flattened())),
        }
    }

    #[inline]
    fn write_to(&self, sink: &mut impl Sink) {
        match C {
            1 => self.data.0[0].write_to(sink),
            _ => self.transpose().data.0.write_to(sink),
        }
    }

    #[inline]
    fn read_from(source: &mut impl Source<'a>) -> Result<Self> {
        match C {
            1 => <[T; R]>::read_from(source).map(Self::from_iterator),
            _ => <[[T; C]; R]>::read_from(source).map(|rows| Self::from_row_slice(rows.as_flattened())),
        }
    }
}

impl<T, const R: usize, const C: usize> ColumnType for SMatrix<T, R, C> {
    type Elem = T;
    type Dim = IxDyn;
    type Item = Self;
}

macro_rules! resizable {
    ($([$($generics:tt)*] $rows:ty, $columns:ty => $axes:expr;)*) => {$(
        impl<'a, T: Element + Scalar, $($generics)*> FieldType<'a> for Matrix<T, $rows, $columns, VecStorage<T, $rows, $columns>> {
            const INFO: &'static TypeInfo = &TypeInfo { shape: $axes, stackable: false, ..TypeInfo::element(T::DTYPE) };

            fn to_value(&self) -> Value<'_> {
                to_value(self.as_slice(), self.shape(), Self::INFO.shape.len() == 1)
            }

            fn from_value(value: Value<'a>) -> Result<Self> {
                if Self::INFO.to_field().check(&value).is_err() {
                    return Err(mismatch(Self::INFO, &value));
                }
                let found = ArrayD::<T>::from_value(value)?;
                let (rows, columns) = (found.shape()[0], found.shape().get(1).copied().unwrap_or(1));
                let by_column = found.t().iter().copied().collect();
                Ok(Self::from_data(VecStorage::new(<$rows>::from_usize(rows), <$columns>::from_usize(columns), by_column)))
            }
        }

        impl<T, $($generics)*> ColumnType for Matrix<T, $rows, $columns, VecStorage<T, $rows, $columns>> {
            type Elem = T;
            type Dim = IxDyn;
            type Item = Self;
        }
    )*};
}

resizable! {
    [] Dyn, Dyn => &[Axis::Any; 2];
    [const R: usize] Const<R>, Dyn => &[Axis::Fixed(R), Axis::Any];
    [const C: usize] Dyn, Const<C> => if C == 1 { &[Axis::Any] } else { &[Axis::Any, Axis::Fixed(C)] };
}

impl<'a, T: Element + Scalar, const D: usize> FieldType<'a> for Point<T, D> {
    const INFO: &'static TypeInfo = <[T; D]>::INFO;

    fn to_value(&self) -> Value<'_> {
        self.coords.to_value()
    }

    fn from_value(value: Value<'a>) -> Result<Self> {
        <[T; D]>::from_value(value).map(Self::from)
    }

    #[inline]
    fn write_to(&self, sink: &mut impl Sink) {
        self.coords.write_to(sink);
    }

    #[inline]
    fn read_from(source: &mut impl Source<'a>) -> Result<Self> {
        <[T; D]>::read_from(source).map(Self::from)
    }
}

impl<T: Scalar, const D: usize> ColumnType for Point<T, D> {
    type Elem = T;
    type Dim = Ix1;
    type Item = T;
}
