//! The field type for image files that stay as they are.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::path::Path;

use dtype_core::ndarray::Ix0;
use dtype_core::raw::Dims;
use dtype_core::rules::{NamedAxes, check_image};
use dtype_core::typed::{Item, TypeInfo, mismatch};
use dtype_core::{
    Axis, Codec, ColumnType, EncodedImage, Error, FieldType, ImageHeader, Locate, Result, Tensor, Value,
};

use super::to_tensor;
use crate::Limits;

/// An existing image file, which is written and read byte for byte.
///
/// `T` is what it decodes to, such as `Array3<u8>`. The file's header is checked against `T` and
/// the field's `shape`. A bare `Encoded` takes a file of any size, depth and channel count.
///
/// ```no_run
/// use dtype::Encoded;
/// use dtype::ndarray::Array3;
///
/// let photo: Encoded<Array3<u8>> = Encoded::open("photo.jpg")?;
/// let pixels = photo.decode()?;
/// assert_eq!(pixels.shape(), photo.shape());
/// # Ok::<(), dtype::Error>(())
/// ```
pub struct Encoded<T = AnyImage> {
    image: EncodedImage<'static>,
    shape: Dims,
    pixels: PhantomData<fn() -> T>,
}

/// Marks an [`Encoded`] of any size, depth and channel count. It decodes to a [`Tensor`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnyImage {}

/// What an [`Encoded`] can stand for: an owned array of pixels, or [`AnyImage`].
#[diagnostic::on_unimplemented(
    message = "an image cannot be decoded to `{Self}`",
    note = "use an owned array such as `Encoded<Array3<u8>>`, or a bare `Encoded`"
)]
pub trait ImageType {
    /// What decoding gives.
    type Pixels;

    /// The type of the pixels.
    const PIXELS: &'static TypeInfo;

    /// Takes decoded pixels.
    fn from_pixels(pixels: Tensor<'static>) -> Result<Self::Pixels>;
}

impl ImageType for AnyImage {
    type Pixels = Tensor<'static>;

    const PIXELS: &'static TypeInfo = &TypeInfo::of(Item::Image);

    fn from_pixels(pixels: Tensor<'static>) -> Result<Tensor<'static>> {
        Ok(pixels)
    }
}

impl<T: FieldType<'static>> ImageType for T {
    type Pixels = T;

    const PIXELS: &'static TypeInfo = T::INFO;

    fn from_pixels(pixels: Tensor<'static>) -> Result<T> {
        T::from_value(pixels.into())
    }
}

impl<T: ImageType> Encoded<T> {
    /// Takes the bytes of an image file.
    ///
    /// # Errors
    /// Fails as [`image::open`](super::open) does, and if the header does not fit `T`.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::from_image(super::open(bytes.into())?)
    }

    /// Reads an image file.
    ///
    /// # Errors
    /// Fails as [`new`](Self::new) does, and if the file cannot be read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        std::fs::read(path).map_err(Error::from).and_then(Self::new).in_file(path.display())
    }

    /// The pixels, within the default [`Limits`]. They are as stored, unless the file was read from an `upright` field.
    ///
    /// # Errors
    /// Fails if the file is damaged or its pixels are past the limits.
    pub fn decode(&self) -> Result<T::Pixels> {
        self.decode_with(&Limits::default())
    }

    /// The pixels, within `limits`.
    ///
    /// # Errors
    /// Fails as [`decode`](Self::decode) does.
    pub fn decode_with(&self, limits: &Limits) -> Result<T::Pixels> {
        T::from_pixels(to_tensor(self.bytes(), self.header(), &self.shape, self.image.is_upright(), limits)?)
    }

    /// The pixels in 3 channels, as `convert = rgb` gives them: grey is repeated and alpha dropped.
    ///
    /// # Errors
    /// Fails as [`decode`](Self::decode) does, and if `T` has no axis for the channels.
    pub fn decode_rgb(&self, limits: &Limits) -> Result<T::Pixels> {
        let shape = [self.shape[0], self.shape[1], 3];
        T::from_pixels(to_tensor(self.bytes(), self.header(), &shape, self.image.is_upright(), limits)?)
    }

    fn from_image(image: EncodedImage<'static>) -> Result<Self> {
        let mut info = *<Self as FieldType>::INFO;
        if info.any_rank {
            info.shape = &[Axis::Any; 3][..image.header().shape().len()];
        }
        let field = info.to_field().with_upright(image.is_upright());
        let shape = check_image(field.ty(), image.header(), &mut NamedAxes::default())?;
        Ok(Self { image, shape, pixels: PhantomData })
    }
}

impl<T> Encoded<T> {
    /// The format, dtype and size.
    pub fn header(&self) -> &ImageHeader {
        self.image.header()
    }

    /// The shape of what [`decode`](Self::decode) gives.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        self.image.bytes()
    }

    /// The whole file.
    pub fn into_bytes(self) -> Vec<u8> {
        self.image.into_bytes().into_owned()
    }
}

impl<'a, T: ImageType> FieldType<'a> for Encoded<T> {
    const INFO: &'static TypeInfo = &{
        let mut info = TypeInfo { stackable: false, ..*T::PIXELS };
        if !info.lists.is_empty() || info.nullable != 0 || info.attributes.encoded {
            info.refusal = Some("`Encoded` holds the pixels of one image; put `Option` and `Vec` around it");
        }
        if matches!(info.attributes.codec, Codec::Native) {
            info.attributes.codec = Codec::Image;
        }
        info.attributes.encoded = true;
        info
    };

    fn to_value(&self) -> Value<'_> {
        EncodedImage::from_parts(*self.header(), self.bytes().into())
            .with_upright(self.image.is_upright())
            .into()
    }

    fn from_value(value: Value<'a>) -> Result<Self> {
        match value {
            Value::Encoded(image) => Self::from_image(image.into_owned()),
            other => Err(mismatch(<Self as FieldType>::INFO, &other)),
        }
    }
}

impl<T> ColumnType for Encoded<T> {
    type Elem = Self;
    type Dim = Ix0;
    type Item = Self;
}

impl<T> Clone for Encoded<T> {
    fn clone(&self) -> Self {
        Self { image: self.image.clone(), shape: self.shape.clone(), pixels: PhantomData }
    }
}

/// Equal files, not equal pixels.
impl<T> PartialEq for Encoded<T> {
    fn eq(&self, other: &Self) -> bool {
        self.image == other.image
    }
}

impl<T> Eq for Encoded<T> {}

impl<T> Debug for Encoded<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.image.fmt(f)
    }
}
