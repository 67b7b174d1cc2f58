//! Values: what every codec and the dataset layer work on, whatever Rust type they came from.

mod buffer;
mod image;
pub mod memory;
mod padding;
mod part;
mod scalar;
pub mod strided;
mod tensor;
mod view;

use std::borrow::Cow;

pub use buffer::Buffer;
pub use image::{EncodedImage, ImageFormat, ImageHeader};
use ndarray::{Array, ArrayView, Dimension};
pub use padding::{Padding, pad};
pub use part::BufferPart;
pub use scalar::Scalar;
pub use tensor::{Data, Dims, Tensor, dimension, element_count};
pub use view::{Elements, TensorView};

use crate::{Bytes, DType, Element, Error};

/// A row or a part of one, read against a [`Schema`](crate::Schema). It may borrow for `'a`.
///
/// A tensor of rank 0 is accepted wherever a `Scalar`, `Text` or `Bytes` is. Values of one variant are
/// equal when their bits are, so a NaN equals itself.
///
/// ```
/// use dtype::{Value, ndarray::{Array2, array}};
///
/// assert_eq!(Value::from(7u8).get::<u8>(), Some(7));
/// let pose = Value::from(array![[1.0f32, 0.0], [0.0, 1.0]]).into_tensor().unwrap();
/// let pose: Array2<f32> = pose.into_array()?;
/// assert_eq!(pose[[1, 1]], 1.0);
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value<'a> {
    /// `None`
    #[default]
    Null,
    /// One element of fixed size.
    Scalar(Scalar),
    /// One `str`.
    Text(Cow<'a, str>),
    /// One byte string.
    Bytes(Cow<'a, [u8]>),
    /// A tensor.
    Tensor(Box<Tensor<'a>>),
    /// An image file that has not been decoded.
    Encoded(Box<EncodedImage<'a>>),
    /// The position of a name among its field's labels; see [`Type::label`](crate::Type::label).
    Label(usize),
    /// The items of a list.
    List(Vec<Value<'a>>),
    /// A value for each field of a schema, in order; see [`Schema::row`](crate::Schema::row).
    Struct(Vec<Value<'a>>),
    /// Stands for a Rust value that has no stored form, such as a time out of range. It fits no field, and
    /// whatever checks it gives this error. No reader yields it.
    Invalid(Error),
}

impl<'a> Value<'a> {
    /// The element, if this is one `T`.
    #[inline]
    pub fn get<T: Element>(&self) -> Option<T> {
        match self {
            Self::Scalar(scalar) => scalar.get(),
            Self::Tensor(tensor) => Scalar::from_tensor(tensor)?.get(),
            _ => None,
        }
    }

    /// The text, if this is one `str`.
    pub fn as_str(&self) -> Option<&str> {
        match self.view()? {
            TensorView { shape: [], elements: Elements::Texts([text]), .. } => Some(text),
            _ => None,
        }
    }

    /// The tensor, if this is one.
    pub fn as_tensor(&self) -> Option<&Tensor<'a>> {
        match self {
            Self::Tensor(tensor) => Some(tensor),
            _ => None,
        }
    }

    /// A tensor, or a scalar, text or byte string as a tensor of rank 0.
    ///
    /// # Errors
    /// Any other value comes back.
    pub fn into_tensor(self) -> Result<Tensor<'a>, Self> {
        let rank_0 = |dtype, data| Ok(Tensor::from_data_unchecked(dtype, &[], false, data));
        match self {
            Self::Tensor(tensor) => Ok(*tensor),
            Self::Scalar(scalar) => {
                rank_0(scalar.dtype(), Data::Owned(Buffer::copy_of(scalar.dtype(), scalar.bytes())))
            }
            Self::Text(text) => rank_0(DType::Str, Data::Texts(vec![text])),
            Self::Bytes(bytes) => rank_0(DType::Bytes, Data::Blobs(vec![bytes])),
            other => Err(other),
        }
    }

    /// The same value with everything borrowed copied.
    #[inline]
    pub fn into_owned(self) -> Value<'static> {
        // Most cells of a table, without a call.
        if let Self::Scalar(scalar) = self { Value::Scalar(scalar) } else { self.copy_borrowed() }
    }

    fn copy_borrowed(self) -> Value<'static> {
        let all = |values: Vec<Self>| values.into_iter().map(Self::into_owned).collect();
        match self {
            Self::Null => Value::Null,
            Self::Scalar(scalar) => Value::Scalar(scalar),
            Self::Text(text) => Value::Text(text.into_owned().into()),
            Self::Bytes(bytes) => Value::Bytes(bytes.into_owned().into()),
            Self::Tensor(tensor) => Value::Tensor(Box::new(tensor.into_owned())),
            Self::Encoded(image) => Value::Encoded(Box::new(image.into_owned())),
            Self::Label(index) => Value::Label(index),
            Self::Invalid(error) => Value::Invalid(error),
            Self::List(items) => Value::List(all(items)),
            Self::Struct(fields) => Value::Struct(all(fields)),
        }
    }

    /// The same value, borrowing this one's data.
    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
            Self::Bytes(bytes) => Value::Bytes(Cow::Borrowed(bytes)),
            Self::Tensor(tensor) => Value::Tensor(Box::new(tensor.as_view().to_tensor())),
            Self::Encoded(image) => {
                EncodedImage::from_parts(*image.header(), image.bytes().into()).with_path(image.path()).into()
            }
            Self::List(items) => Value::List(items.iter().map(Self::borrowed).collect()),
            Self::Struct(fields) => Value::Struct(fields.iter().map(Self::borrowed).collect()),
            Self::Null | Self::Scalar(_) | Self::Label(_) | Self::Invalid(_) => self.clone(),
        }
    }

    /// Any value that is a tensor, rank 0 included, in one form.
    #[inline]
    pub fn view(&self) -> Option<TensorView<'_>> {
        let (dtype, elements) = match self {
            Self::Tensor(tensor) => return Some(tensor.as_view()),
            Self::Scalar(scalar) => (scalar.dtype(), Elements::Raw(scalar.bytes())),
            Self::Text(text) => (DType::Str, Elements::Texts(std::slice::from_ref(text))),
            Self::Bytes(bytes) => (DType::Bytes, Elements::Blobs(std::slice::from_ref(bytes))),
            _ => return None,
        };
        Some(TensorView { dtype, shape: &[], fortran: false, elements })
    }

    /// What an error says that it found.
    pub fn describe(&self) -> String {
        match self {
            Self::Encoded(image) => image.header().to_string(),
            Self::Invalid(error) => format!("no value: {error}"),
            Self::Label(index) => format!("label number {index}"),
            Self::List(items) => format!("a list of {}", items.len()),
            Self::Struct(fields) => format!("a struct of {} fields", fields.len()),
            _ => self.view().map_or("null".into(), |view| crate::rules::describe(view.dtype, view.shape)),
        }
    }
}

impl<T: Element> From<T> for Value<'_> {
    fn from(element: T) -> Self {
        Self::Scalar(Scalar::new(element))
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<Bytes> for Value<'_> {
    fn from(bytes: Bytes) -> Self {
        Self::Bytes(bytes.0.into())
    }
}

/// A tensor of rank 0 becomes a `Scalar`, `Text` or `Bytes`.
impl<'a> From<Tensor<'a>> for Value<'a> {
    #[inline]
    fn from(tensor: Tensor<'a>) -> Self {
        if !tensor.shape().is_empty() {
            return Self::Tensor(Box::new(tensor));
        }
        let scalar = Scalar::from_tensor(&tensor);
        match tensor.into_data() {
            Data::Texts(mut texts) => texts.pop().map(Self::Text),
            Data::Blobs(mut blobs) => blobs.pop().map(Self::Bytes),
            _ => scalar.map(Self::Scalar),
        }
        .expect("a tensor of rank 0 has one element")
    }
}

impl<'a> From<EncodedImage<'a>> for Value<'a> {
    fn from(image: EncodedImage<'a>) -> Self {
        Self::Encoded(Box::new(image))
    }
}

impl<T: Element, D: Dimension> From<Array<T, D>> for Value<'_> {
    fn from(array: Array<T, D>) -> Self {
        Tensor::from_array(array).into()
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for Value<'a> {
    fn from(view: ArrayView<'a, T, D>) -> Self {
        Tensor::from_view(view).into()
    }
}

impl<'a, T: Element> From<&'a [T]> for Value<'a> {
    fn from(elements: &'a [T]) -> Self {
        ArrayView::from(elements).into()
    }
}

impl<T: Element> From<Vec<T>> for Value<'_> {
    fn from(elements: Vec<T>) -> Self {
        Array::from(elements).into()
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
