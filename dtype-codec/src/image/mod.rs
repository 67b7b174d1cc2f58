//! Image files, for programs that learn their types at run time.
//!
//! A struct's field needs none of this: it names a codec, or has the type [`Encoded`].
//!
//! ```
//! # #[cfg(feature = "image")] {
//! use dtype::{Limits, image};
//! use dtype::{Codec, DType, Tensor};
//!
//! let grey = Tensor::from_bytes(DType::U8, &[2, 3], &[0, 50, 100, 150, 200, 250])?;
//! let bytes = image::from_pixels(&grey, Codec::Png)?.into_bytes();
//!
//! let file = image::open(bytes)?;
//! assert_eq!(file.header().width, 3);
//! assert_eq!(image::pixels(&file, &Limits::default())?, grey);
//! # }
//! # Ok::<(), dtype::Error>(())
//! ```

pub(crate) mod checked;
mod encoded;
#[cfg(feature = "image")]
mod formats;
#[cfg(not(feature = "image"))]
#[path = "disabled.rs"]
mod formats;
#[cfg(feature = "image")]
mod ops;
#[cfg(feature = "image")]
mod preparer;

use std::borrow::Cow;

use dtype_core::{Codec, EncodedImage, Field, ImageHeader, Result, Schema, Tensor, err};
pub use encoded::{AnyImage, Encoded, ImageType};
#[cfg(feature = "image")]
pub use {ops::ImageOps, preparer::ImagePreparer};

use self::checked::{encode, to_tensor};
use crate::Limits;

/// What decoding an image file will give. It reads no pixels.
///
/// # Errors
/// Fails on an unknown format or a damaged header.
pub fn header(bytes: &[u8]) -> Result<ImageHeader> {
    formats::header(bytes)
}

/// Reads the header of a PNG, JPEG, WebP, GIF, BMP or TIFF file, and keeps the file as it is.
///
/// # Errors
/// Fails on any other format, a damaged header, or a file that lacks its end.
pub fn open<'a>(bytes: impl Into<Cow<'a, [u8]>>) -> Result<EncodedImage<'a>> {
    let bytes = bytes.into();
    let header = header(&bytes)?;
    formats::check_end(&bytes, &header)?;
    Ok(EncodedImage::from_parts(header, bytes))
}

/// The pixels: `[height, width]` for grey, else `[height, width, channels]` in RGB order. They are as stored, unless
/// the image [is to be upright](EncodedImage::with_upright).
///
/// # Errors
/// Fails if the file is cut or damaged, or its pixels are past `limits`.
pub fn pixels(image: &EncodedImage<'_>, limits: &Limits) -> Result<Tensor<'static>> {
    // Read again, since `EncodedImage::from_parts` takes any header.
    let header = header(image.bytes())?;
    let shape = if image.is_upright() { header.upright() } else { header }.shape();
    to_tensor(image.bytes(), &header, &shape, image.is_upright(), limits)
}

/// Makes the file that a field with this codec would store for `pixels`.
///
/// # Errors
/// Fails if `codec` is no image codec, or cannot hold the dtype or shape.
pub fn from_pixels(pixels: &Tensor<'_>, codec: Codec) -> Result<EncodedImage<'static>> {
    if !codec.is_image() {
        return Err(err!(Usage, "expected an image codec, found `{codec}`"));
    }
    let shape = pixels.shape().iter().copied().collect();
    let schema = Schema::new("", [Field::tensor("pixels", pixels.dtype(), shape).with_codec(codec)])?;
    let pixels = pixels.as_view().to_tensor().into();
    schema.fields()[0].check(&pixels)?;
    let mut file = Vec::new();
    encode(codec, &pixels, &mut file)?;
    open(file)
}
