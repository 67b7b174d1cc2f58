//! Between image files and the values of a field, under the rule book and the limits.

use dtype_core::raw::{Buffer, Data};
use dtype_core::rules::{NamedAxes, check_encoded, check_image};
use dtype_core::{Codec, DType, EncodedImage, ImageFormat, ImageHeader, Result, Tensor, Type, Value, err};

use super::{formats, header};
use crate::Limits;

/// Encodes `pixels`, which have passed the rule book, and appends the image file.
pub(crate) fn encode(codec: Codec, pixels: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    let pixels = pixels.view().ok_or_else(|| err!(Usage, "only pixels can be stored as an image"))?;
    pixels.in_c_order(|pixels| formats::encode(codec, written_format(codec, pixels.dtype)?, pixels, out))
}

/// The format in which `codec` writes pixels of `dtype`.
pub(crate) fn written_format(codec: Codec, dtype: DType) -> Result<ImageFormat> {
    let usual = codec.image_format().ok_or_else(|| err!(Usage, "`{codec}` is no image codec"))?;
    Ok(if matches!(dtype, DType::U8 | DType::U16) { usual } else { ImageFormat::Tiff })
}

/// The value of an image file in a field of type `ty`.
pub fn decode<'a, 's>(
    ty: Type<'s>,
    bytes: &'a [u8],
    named: &mut NamedAxes<'s>,
    limits: &Limits,
) -> Result<Value<'a>> {
    let (header, upright) = (header(bytes)?, ty.field().is_upright());
    if ty.field().stays_encoded() {
        check_encoded(ty, &header, named)?;
        return Ok(EncodedImage::from_parts(header, bytes.into()).with_upright(upright).into());
    }
    let shape = check_image(ty, &header, named)?;
    to_tensor(bytes, &header, &shape, upright, limits).map(Value::from)
}

/// Appends the pixels in `shape`, which `check_image` gave for `header` and a field that is `upright` or not.
/// On error, appends nothing.
pub fn decode_into(
    bytes: &[u8],
    header: &ImageHeader,
    shape: &[usize],
    upright: bool,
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
    formats::decode(bytes, header, channels, upright, &mut out.bytes_mut()[before..])
        .inspect_err(|_| out.resize(before))
}

pub(super) fn to_tensor(
    bytes: &[u8],
    header: &ImageHeader,
    shape: &[usize],
    upright: bool,
    limits: &Limits,
) -> Result<Tensor<'static>> {
    let mut buffer = Buffer::new(header.dtype);
    decode_into(bytes, header, shape, upright, limits, &mut buffer)?;
    Ok(Tensor::from_data_unchecked(header.dtype, shape, false, Data::Owned(buffer)))
}
