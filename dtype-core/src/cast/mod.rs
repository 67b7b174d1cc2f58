//! Casts between element types. None is implicit, and a value out of range is an error.

mod elements;
mod kernels;
mod minifloat;
mod preset;
mod scaled;

pub use elements::{can_cast, cast_elements};
pub(crate) use minifloat::{narrow_one, widen_one};
use ndarray::{Array, ArrayRef, ArrayView, Dimension};
pub use preset::Preset;
pub(crate) use scaled::read as read_count;

use crate::value::{Buffer, Data, TensorView};
use crate::{DType, Element, Error, Result, Scalar, Tensor};

/// What a cast does with a value that lies between two values of the new type.
///
/// A value outside the new type's range is an error either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// It fails.
    #[default]
    Exact,
    /// It takes the nearer one, and of two equally near the even one.
    Nearest,
}

/// Checked casts for arrays, slices and single elements. [`Tensor::cast`] is the run-time form.
///
/// ```
/// use dtype::{Cast, ndarray::array};
///
/// let depths = array![[1.0f32, 2.0], [2.5, 300.0]];
/// assert_eq!(depths.cast_nearest::<u16>()?, array![[1, 2], [2, 300]]);
///
/// let error = depths.cast::<u16>().unwrap_err();
/// assert_eq!(error.message(), "cannot cast 2.5 from float32 to uint16 exactly, at index [1, 0]");
/// assert!(depths.cast_nearest::<u8>().is_err());
/// # Ok::<(), dtype::Error>(())
/// ```
pub trait Cast {
    /// The same container, owned, with elements of type `T`.
    type Output<T>;

    /// The values as `T`, with the rounding chosen at run time.
    ///
    /// # Errors
    /// Names the first value, in C order, that `T` cannot hold.
    fn cast_with<T: Element>(&self, rounding: Rounding) -> Result<Self::Output<T>>;

    /// The same values as `T`.
    ///
    /// # Errors
    /// Names the first value that would change.
    fn cast<T: Element>(&self) -> Result<Self::Output<T>> {
        self.cast_with(Rounding::Exact)
    }

    /// The nearest values of `T`.
    ///
    /// # Errors
    /// Names the first value that is out of range.
    fn cast_nearest<T: Element>(&self) -> Result<Self::Output<T>> {
        self.cast_with(Rounding::Nearest)
    }
}

impl<S: Element, D: Dimension> Cast for ArrayRef<S, D> {
    type Output<T> = Array<T, D>;

    fn cast_with<T: Element>(&self, rounding: Rounding) -> Result<Array<T, D>> {
        Tensor::from_view(self.view()).cast(T::DTYPE, rounding)?.into_array()
    }
}

impl<S: Element> Cast for [S] {
    type Output<T> = Vec<T>;

    fn cast_with<T: Element>(&self, rounding: Rounding) -> Result<Vec<T>> {
        Tensor::from_view(ArrayView::from(self)).cast(T::DTYPE, rounding)?.into_stored_vec()
    }
}

impl<S: Element> Cast for S {
    type Output<T> = T;

    fn cast_with<T: Element>(&self, rounding: Rounding) -> Result<T> {
        Ok(Scalar::new(*self).cast(T::DTYPE, rounding)?.get().expect("a cast gives the dtype asked for"))
    }
}

impl Tensor<'_> {
    /// A tensor of the same shape, order and values with elements of `dtype`.
    ///
    /// ```
    /// use dtype::{DType, Rounding, Tensor};
    ///
    /// let tensor = Tensor::from_bytes(DType::U8, &[2], &[7, 200])?;
    /// assert_eq!(tensor.cast(DType::F16, Rounding::Exact)?.dtype(), DType::F16);
    /// assert!(tensor.cast(DType::I8, Rounding::Nearest).is_err());
    /// # Ok::<(), dtype::Error>(())
    /// ```
    ///
    /// # Errors
    /// Names the first value, in C order, that `dtype` cannot hold. Fails also if there is no
    /// cast between the two types, as from text.
    pub fn cast(&self, dtype: DType, rounding: Rounding) -> Result<Tensor<'static>> {
        if dtype == self.dtype() {
            return Ok(self.as_view().to_tensor().into_owned());
        }
        cast_view(self.as_view(), dtype, rounding)
    }
}

impl Scalar {
    /// The same value as a `dtype`.
    ///
    /// # Errors
    /// Fails as [`Tensor::cast`] does.
    pub fn cast(&self, dtype: DType, rounding: Rounding) -> Result<Self> {
        let mut buffer = Buffer::new(dtype);
        cast_elements(self.dtype(), dtype, rounding, self.bytes(), &mut buffer)
            .map_err(|(_, error)| error)?;
        Ok(buffer.scalar(dtype, 0))
    }
}

fn cast_view(tensor: TensorView<'_>, dtype: DType, rounding: Rounding) -> Result<Tensor<'static>> {
    let mut buffer = Buffer::new(dtype);
    let source = tensor.to_tensor();
    match cast_elements(tensor.dtype, dtype, rounding, source.bytes().unwrap_or_default(), &mut buffer) {
        Ok(()) => Ok(Tensor::from_data_unchecked(dtype, tensor.shape, tensor.fortran, Data::Owned(buffer))),
        Err((_, error)) if error.kind() != crate::ErrorKind::Value || tensor.shape.is_empty() => Err(error),
        // Redo the cast in C order, so that the value named in the error does not depend on the memory order.
        Err(_) if tensor.fortran => tensor.in_c_order(|tensor| cast_view(tensor, dtype, rounding)),
        Err((position, error)) => {
            let index = unravel(position, tensor.shape);
            Err(Error::new(error.kind(), format!("{}, at index {index:?}", error.message())))
        }
    }
}

fn unravel(mut position: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = shape.to_vec();
    for size in index.iter_mut().rev() {
        (*size, position) = (position % *size, position / *size);
    }
    index
}
