//! PNG and JPEG files, for programs that learn their types at run time.
//!
//! A struct's field needs none of this: it names a codec, or has the type [`Encoded`].
//!
//! ```
//! # #[cfg(feature = "image")] {
//! use dtype_codec::{Limits, image};
//! use dtype_core::{Codec, DType, Tensor};
//!
//! let grey = Tensor::from_bytes(DType::U8, &[2, 3], &[0, 50, 100, 150, 200, 250])?;
//! let bytes = image::from_pixels(&grey, Codec::Png)?.into_bytes();
//!
//! let file = image::open(bytes)?;
//! assert_eq!(file.header().width, 3);
//! assert_eq!(image::pixels(&file, &Limits::default())?, grey);
//! # }
//! # Ok::<(), dtype_core::Error>(())
//! ```

mod encoded;
#[cfg(feature = "image")]
mod formats;
#[cfg(not(feature = "image"))]
#[path = "disabled.rs"]
mod formats;

use std::borrow::Cow;

use dtype_core::__private::{Buffer, Data, Dims, NamedAxes, TensorView, check_encoded, check_image};
use dtype_core::{
    Codec, EncodedImage, Error, ErrorKind, Field, ImageHeader, Result, Schema, Tensor, Type, Value,
};

pub use encoded::{AnyImage, Encoded, ImageType};

use crate::Limits;

/// Reads the header of a PNG or JPEG file, and keeps the file as it is.
///
/// # Errors
/// Fails on any other format, a damaged header, or a file that lacks its end.
pub fn open<'a>(bytes: impl Into<Cow<'a, [u8]>>) -> Result<EncodedImage<'a>> {
    let bytes = bytes.into();
    let header = header(&bytes)?;
    formats::check_end(&bytes, &header)?;
    Ok(EncodedImage::from_parts(header, bytes))
}

/// The pixels as stored: `[height, width]` for grey, else `[height, width, channels]` in RGB order.
///
/// # Errors
/// Fails if the file is cut or damaged, or its pixels are past `limits`.
pub fn pixels(image: &EncodedImage<'_>, limits: &Limits) -> Result<Tensor<'static>> {
    // Read anew, since the header of a stored schema's default is only a claim.
    let header = header(image.bytes())?;
    to_tensor(image.bytes(), &header, &stored_shape(&header), limits)
}

/// Makes the file that a field with this codec would store for `pixels`.
///
/// # Errors
/// Fails if `codec` is no image codec, or cannot hold the dtype or shape.
pub fn from_pixels(pixels: &Tensor<'_>, codec: Codec) -> Result<EncodedImage<'static>> {
    if !codec.is_image() {
        return Err(Error::new(ErrorKind::Usage, format!("expected an image codec, found `{codec}`")));
    }
    let shape = pixels.shape().iter().copied().collect();
    let schema = Schema::new("", [Field::tensor("pixels", pixels.dtype(), shape).with_codec(codec)])?;
    schema.fields()[0].check(&pixels.as_view().to_tensor().into())?;
    let mut file = Vec::new();
    encode(codec, pixels.as_view(), &mut file)?;
    open(file)
}

/// What decoding `bytes` will give.
#[doc(hidden)]
pub fn header(bytes: &[u8]) -> Result<ImageHeader> {
    formats::header(bytes)
}

/// Appends the file of `pixels`, which have passed the rule book. On error, appends nothing.
#[doc(hidden)]
pub fn encode(codec: Codec, pixels: TensorView<'_>, out: &mut Vec<u8>) -> Result<()> {
    let before = out.len();
    pixels.in_c_order(|pixels| formats::encode(codec, pixels, out)).inspect_err(|_| out.truncate(before))
}

/// The value of an image file in a field of type `ty`.
#[doc(hidden)]
pub fn decode<'a, 's>(
    ty: Type<'s>,
    bytes: &'a [u8],
    named: &mut NamedAxes<'s>,
    limits: &Limits,
) -> Result<Value<'a>> {
    let header = header(bytes)?;
    if ty.field().stays_encoded() {
        check_encoded(ty, &header, named)?;
        return Ok(EncodedImage::from_parts(header, bytes.into()).into());
    }
    let shape = check_image(ty, &header, named)?;
    to_tensor(bytes, &header, &shape, limits).map(Value::from)
}

/// Appends the pixels in `shape`, which `check_image` gave for `header`. On error, appends nothing.
#[doc(hidden)]
pub fn decode_into(
    bytes: &[u8],
    header: &ImageHeader,
    shape: &[usize],
    limits: &Limits,
    out: &mut Buffer,
) -> Result<()> {
    let channels = shape.get(2).copied().unwrap_or(1);
    let size = |channels| {
        [header.height, header.width, channels, header.dtype.size().unwrap_or(1)]
            .into_iter()
            .fold(1, usize::saturating_mul)
    };
    limits.check_image(size(channels.max(header.channels)) as u64)?;
    formats::check_length(bytes, header)?;
    let (before, len) = (out.bytes().len(), size(channels));
    if out.capacity() == 0 {
        *out = Buffer::try_zeroed(header.dtype, len)?;
    } else {
        out.try_reserve(len)?;
        out.resize(before + len);
    }
    formats::decode(bytes, header, channels, &mut out.bytes_mut()[before..])
        .inspect_err(|_| out.resize(before))
}

fn stored_shape(header: &ImageHeader) -> Dims {
    let shape = [header.height, header.width, header.channels];
    Dims::from_slice(&shape[..if header.channels == 1 { 2 } else { 3 }])
}

fn to_tensor(
    bytes: &[u8],
    header: &ImageHeader,
    shape: &[usize],
    limits: &Limits,
) -> Result<Tensor<'static>> {
    let mut buffer = Buffer::new(header.dtype);
    decode_into(bytes, header, shape, limits, &mut buffer)?;
    Ok(Tensor::from_checked(header.dtype, shape, false, Data::Owned(buffer)))
}
