//! A tensor whose element type is known at run time.

use std::borrow::Cow;

use ndarray::{Array, ArrayView, Dimension, ShapeBuilder};
use smallvec::SmallVec;

use super::{Buffer, Elements, Scalar, TensorView, strided};
use crate::rules::{MAX_RANK, describe};
use crate::{DType, Element, Error, Result, err};

/// The sizes of a tensor's axes.
pub type Dims = SmallVec<[usize; 4]>;

/// A tensor of any [`DType`], in C or Fortran order. It may borrow its elements for `'a`.
///
/// ```
/// use dtype::{DType, Tensor, ndarray::{Array2, array}};
///
/// let tensor = Tensor::from_bytes(DType::U16, &[1, 2], &[1, 0, 0, 1])?;
/// let array: Array2<u16> = tensor.into_array()?;
/// assert_eq!(array, array![[1, 256]]);
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Clone)]
pub struct Tensor<'a> {
    dtype: DType,
    fortran: bool,
    shape: Dims,
    data: Data<'a>,
}

/// Where a tensor's elements are.
#[derive(Clone, Debug)]
pub enum Data<'a> {
    /// Little-endian elements of fixed size, at any address.
    Borrowed(&'a [u8]),
    /// The same, owned and aligned.
    Owned(Buffer),
    /// `str`
    Texts(Vec<Cow<'a, str>>),
    /// `bytes`
    Blobs(Vec<Cow<'a, [u8]>>),
}

/// The number of elements of `shape`, if NumPy and ndarray could describe such an array.
#[inline]
pub fn element_count(shape: &[usize]) -> Result<usize> {
    // Both multiply the other sizes even where one is 0.
    let product = shape.iter().try_fold(1usize, |product, &size| product.checked_mul(size.max(1)));
    match product {
        Some(product) if isize::try_from(product).is_ok() && shape.len() <= MAX_RANK => {
            Ok(if shape.contains(&0) { 0 } else { product })
        }
        _ if shape.len() > MAX_RANK => {
            Err(err!(Limit, "expected at most {MAX_RANK} axes, found {}", shape.len()))
        }
        _ => Err(err!(Limit, "the shape {shape:?} is too large for any array")),
    }
}

/// `shape` as an ndarray dimension.
#[inline]
pub fn dimension<D: Dimension>(shape: &[usize]) -> Result<D> {
    match D::NDIM {
        Some(rank) if rank != shape.len() => {
            Err(err!(Shape, "expected rank {rank}, found the shape {shape:?}"))
        }
        _ => {
            let mut dim = D::zeros(shape.len());
            dim.slice_mut().copy_from_slice(shape);
            Ok(dim)
        }
    }
}

impl<'a> Tensor<'a> {
    /// A tensor that borrows little-endian elements in C order.
    ///
    /// # Errors
    /// Fails if the bytes are not exactly the shape's elements, or a `bool` is not 0 or 1.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: &'a [u8]) -> Result<Self> {
        Self::from_data(dtype, shape, false, Data::Borrowed(bytes))
    }

    /// A tensor of `str` in C order.
    ///
    /// # Errors
    /// Fails if the count does not match the shape.
    pub fn from_texts(
        shape: &[usize],
        texts: impl IntoIterator<Item = impl Into<Cow<'a, str>>>,
    ) -> Result<Self> {
        Self::from_data(DType::Str, shape, false, Data::Texts(texts.into_iter().map(Into::into).collect()))
    }

    /// A tensor of `bytes` in C order.
    ///
    /// # Errors
    /// Fails if the count does not match the shape.
    pub fn from_blobs(
        shape: &[usize],
        blobs: impl IntoIterator<Item = impl Into<Cow<'a, [u8]>>>,
    ) -> Result<Self> {
        Self::from_data(DType::Bytes, shape, false, Data::Blobs(blobs.into_iter().map(Into::into).collect()))
    }

    /// A tensor of a view's elements: borrowed if they are in C or Fortran order, else copied.
    pub fn from_view<T: Element, D: Dimension>(view: ArrayView<'a, T, D>) -> Self {
        crate::field_type::view_to_tensor(view).expect("elements are not converted")
    }

    /// A tensor that takes over the array's memory if that is in C or Fortran order, else a copy.
    pub(super) fn from_array<T: Element, D: Dimension>(array: Array<T, D>) -> Self {
        let (fortran, shape, count) =
            (!array.is_standard_layout(), Dims::from_slice(array.shape()), array.len());
        if fortran && !array.t().is_standard_layout() {
            return Tensor::from_view(array.view()).into_owned();
        }
        let (mut elements, first) = array.into_raw_vec_and_offset();
        elements.drain(..first.unwrap_or(0));
        elements.truncate(count);
        Self::from_data_unchecked(T::DTYPE, &shape, fortran, Data::Owned(Buffer::from_vec(elements)))
    }

    /// Checks that `data` is exactly the elements of `dtype` and `shape`.
    #[inline]
    pub fn from_data(dtype: DType, shape: &[usize], fortran: bool, data: Data<'a>) -> Result<Self> {
        let count = element_count(shape)?;
        let tensor = Self::from_data_unchecked(dtype, shape, fortran, data);
        let (expected, found, unit) = match (tensor.as_view().elements, dtype.size()) {
            (Elements::Raw(bytes), Some(size)) => {
                if dtype == DType::Bool {
                    check_bools(bytes)?;
                }
                (count.checked_mul(size), bytes.len(), "bytes")
            }
            (Elements::Texts(texts), _) if dtype == DType::Str => (Some(count), texts.len(), "strings"),
            (Elements::Blobs(blobs), _) if dtype == DType::Bytes => {
                (Some(count), blobs.len(), "byte strings")
            }
            _ => return Err(err!(DType, "these are not elements of {dtype}")),
        };
        if expected != Some(found) {
            return Err(err!(
                Shape,
                "expected the elements of {}, found {found} {unit}",
                describe(dtype, shape)
            ));
        }
        Ok(tensor)
    }

    /// For callers that know that `data` is exactly the elements of `dtype` and `shape`.
    #[inline]
    pub fn from_data_unchecked(dtype: DType, shape: &[usize], fortran: bool, data: Data<'a>) -> Self {
        let fortran = fortran && !shape.contains(&0) && shape.iter().filter(|&&size| size > 1).count() > 1;
        Self { dtype, fortran, shape: Dims::from_slice(shape), data }
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Whether the first axis varies fastest, not the last.
    pub fn is_fortran_order(&self) -> bool {
        self.fortran
    }

    /// The little-endian elements in the tensor's order; `None` for text and byte strings.
    pub fn bytes(&self) -> Option<&[u8]> {
        match self.as_view().elements {
            Elements::Raw(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The elements in the tensor's order, if they are `str`.
    pub fn texts(&self) -> Option<&[Cow<'a, str>]> {
        if let Data::Texts(texts) = &self.data { Some(texts) } else { None }
    }

    /// The elements in the tensor's order, if they are `bytes`.
    pub fn blobs(&self) -> Option<&[Cow<'a, [u8]>]> {
        if let Data::Blobs(blobs) = &self.data { Some(blobs) } else { None }
    }

    /// A typed view, without a copy.
    ///
    /// # Errors
    /// Fails on another dtype or rank, and if borrowed elements are not aligned for `T`.
    pub fn view<T: Element, D: Dimension>(&self) -> Result<ArrayView<'_, T, D>> {
        self.view_of(self.bytes().unwrap_or_default())
    }

    /// A typed array in the tensor's order. Borrowed elements are copied.
    ///
    /// # Errors
    /// Fails on another dtype or rank.
    #[inline]
    pub fn into_array<T: Element, D: Dimension>(self) -> Result<Array<T, D>> {
        let layout = self.dim::<D>()?.set_f(self.fortran);
        Ok(Array::from_shape_vec(layout, self.into_stored_vec()?).expect("the elements fill the shape"))
    }

    /// The same tensor with the last axis varying fastest.
    #[must_use]
    pub fn into_c_order(self) -> Self {
        fn reorder<T: Clone + Default>(items: &[T], shape: &[usize], strides: &[usize]) -> Vec<T> {
            let mut ordered = vec![T::default(); items.len()];
            strided::gather(items, &mut ordered, shape, strides);
            ordered
        }
        if !self.fortran {
            return self;
        }
        let (shape, strides) = (self.shape(), strided::strides(&self.shape, 0..self.shape.len()));
        let data = match &self.data {
            Data::Texts(texts) => Data::Texts(reorder(texts, shape, &strides)),
            Data::Blobs(blobs) => Data::Blobs(reorder(blobs, shape, &strides)),
            Data::Borrowed(bytes) => Data::Owned(strided::to_c_order(self.dtype, bytes, shape, &strides)),
            Data::Owned(own) => Data::Owned(strided::to_c_order(self.dtype, own.bytes(), shape, &strides)),
        };
        Self::from_data_unchecked(self.dtype, shape, false, data)
    }

    /// The same tensor with borrowed elements copied.
    pub fn into_owned(self) -> Tensor<'static> {
        let data = match self.data {
            Data::Borrowed(bytes) => Data::Owned(Buffer::copy_of(self.dtype, bytes)),
            Data::Owned(buffer) => Data::Owned(buffer),
            Data::Texts(texts) => {
                Data::Texts(texts.into_iter().map(|text| text.into_owned().into()).collect())
            }
            Data::Blobs(blobs) => {
                Data::Blobs(blobs.into_iter().map(|blob| blob.into_owned().into()).collect())
            }
        };
        Tensor { dtype: self.dtype, fortran: self.fortran, shape: self.shape, data }
    }

    /// The tensor in the form that codecs take.
    #[inline]
    pub fn as_view(&self) -> TensorView<'_> {
        let elements = match &self.data {
            Data::Borrowed(bytes) => Elements::Raw(bytes),
            Data::Owned(buffer) => Elements::Raw(buffer.bytes()),
            Data::Texts(texts) => Elements::Texts(texts),
            Data::Blobs(blobs) => Elements::Blobs(blobs),
        };
        TensorView { dtype: self.dtype, shape: &self.shape, fortran: self.fortran, elements }
    }

    /// The elements, without a copy.
    #[inline]
    pub fn into_data(self) -> Data<'a> {
        self.data
    }

    /// A view that outlives the tensor, if the tensor borrows.
    pub(crate) fn borrowed_view<T: Element, D: Dimension>(&self) -> Result<ArrayView<'a, T, D>> {
        match self.data {
            Data::Borrowed(bytes) => self.view_of(bytes),
            _ if self.shape.contains(&0) => self.view_of(&[]),
            _ if self.shape.is_empty() => Err(cannot_borrow("have rank 0")),
            _ => Err(cannot_borrow("are compressed, encoded or in another byte order")),
        }
    }

    fn view_of<'v, T: Element, D: Dimension>(&self, bytes: &'v [u8]) -> Result<ArrayView<'v, T, D>> {
        self.expect::<T>()?;
        let elements = match bytes {
            [] => &[],
            _ => bytemuck::checked::try_cast_slice(bytes)
                .map_err(|_| cannot_borrow("are not aligned in memory"))?,
        };
        Ok(ArrayView::from_shape(self.dim::<D>()?.set_f(self.fortran), elements)
            .expect("the elements fill the shape"))
    }

    /// The elements in the tensor's own order.
    #[inline]
    pub(crate) fn into_stored_vec<T: Element>(self) -> Result<Vec<T>> {
        self.expect::<T>()?;
        Ok(match self.data {
            Data::Owned(buffer) => T::from_buffer(buffer),
            _ => T::copy_of(self.bytes().unwrap_or_default()),
        })
    }

    #[inline]
    fn expect<T: Element>(&self) -> Result<()> {
        if self.dtype == T::DTYPE {
            return Ok(());
        }
        Err(err!(DType, "expected {}, found {}", T::DTYPE, describe(self.dtype, &self.shape)))
    }

    #[inline]
    pub(crate) fn dim<D: Dimension>(&self) -> Result<D> {
        dimension(&self.shape)
    }
}

/// Equal bits at equal positions, whatever the order in memory.
impl PartialEq for Tensor<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.dtype, &self.shape) == (other.dtype, &other.shape)
            && self
                .as_view()
                .in_c_order(|left| other.as_view().in_c_order(|right| left.elements == right.elements))
    }
}

/// The type and the first elements, in the order of memory.
impl std::fmt::Debug for Tensor<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        const SHOWN: usize = 32;
        let order = if self.fortran { " in Fortran order" } else { "" };
        write!(f, "{}{order} ", describe(self.dtype, &self.shape))?;
        let mut list = f.debug_list();
        match self.as_view().elements {
            Elements::Raw(bytes) => {
                bytes.chunks(self.dtype.size().unwrap_or(1)).take(SHOWN).for_each(|element| {
                    list.entry(&format_args!("{}", Scalar::from_bytes(self.dtype, element).show()));
                })
            }
            Elements::Texts(texts) => _ = list.entries(texts.iter().take(SHOWN)),
            Elements::Blobs(blobs) => _ = list.entries(blobs.iter().take(SHOWN)),
        }
        if self.shape.iter().product::<usize>() > SHOWN {
            list.finish_non_exhaustive()
        } else {
            list.finish()
        }
    }
}

fn cannot_borrow(reason: &str) -> Error {
    err!(Unsupported, "cannot borrow elements that {reason}; use `CowArray` or an owned array")
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn check_bools(bytes: &[u8]) -> Result<()> {
    if bytes.iter().fold(0, |all, byte| all | byte) <= 1 {
        return Ok(());
    }
    let index = bytes.iter().position(|&byte| byte > 1).unwrap_or(0);
    Err(err!(Value, "expected a bool (0 or 1), found {} at element {index}", bytes[index]))
}
