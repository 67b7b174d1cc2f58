//! Tells the file formats apart, and holds what they share.

#[cfg(feature = "image-formats")]
mod bmp;
mod exif;
#[cfg(feature = "image-formats")]
mod gif;
mod jpeg;
mod png;
mod samples;
#[cfg(feature = "image-formats")]
mod tiff;
#[cfg(feature = "image-formats")]
mod webp;

use std::fmt::Display;

use dtype_core::raw::{Elements, TensorView, memory};
use dtype_core::{Codec, Error, ErrorKind, ImageFormat, ImageHeader, Result, err};

use crate::bytes::malformed;

/// What each file format implements.
trait FileFormat {
    fn header(&self, bytes: &[u8]) -> Result<ImageHeader>;

    /// Fails if the file is cut off before the end of its pixels.
    fn check_end(&self, bytes: &[u8]) -> Result<()>;

    /// The format's best compression, where it has a useful bound.
    fn most_pixels_a_byte(&self) -> usize {
        usize::MAX
    }

    /// Fills `out` with pixels of `channels` channels: the header's count, 3, or 1 for a palette's indices.
    fn decode(&self, bytes: &[u8], header: &ImageHeader, channels: usize, out: &mut [u8]) -> Result<()>;

    /// Appends a file of `samples`, which are in C order.
    fn encode(&self, header: &ImageHeader, _samples: &[u8], _codec: Codec, _out: &mut Vec<u8>) -> Result<()> {
        Err(err!(Unsupported, "cannot write {header}"))
    }
}

fn implementation(format: ImageFormat) -> Result<&'static dyn FileFormat> {
    Ok(match format {
        ImageFormat::Png => &png::Png,
        ImageFormat::Jpeg => &jpeg::Jpeg,
        #[cfg(feature = "image-formats")]
        ImageFormat::WebP => &webp::WebP,
        #[cfg(feature = "image-formats")]
        ImageFormat::Gif => &gif::Gif,
        #[cfg(feature = "image-formats")]
        ImageFormat::Bmp => &bmp::Bmp,
        #[cfg(feature = "image-formats")]
        ImageFormat::Tiff => &tiff::Tiff,
        #[cfg(not(feature = "image-formats"))]
        _ => {
            return Err(err!(
                Unsupported,
                "{format} needs dtype's `image-formats` feature, which this build lacks"
            ));
        }
    })
}

pub(super) fn header(bytes: &[u8]) -> Result<ImageHeader> {
    let format = ImageFormat::of_start(bytes).ok_or_else(|| other_format(bytes))?;
    let header = implementation(format)?.header(bytes)?;
    if header.height == 0 || header.width == 0 {
        return Err(damaged(format, "its header gives a side of 0 pixels"));
    }
    Ok(header)
}

pub(super) fn check_end(bytes: &[u8], header: &ImageHeader) -> Result<()> {
    implementation(header.format)?.check_end(bytes)
}

/// Fails if the file is cut, or too short for its pixels even at the format's best compression.
pub(super) fn check_length(bytes: &[u8], header: &ImageHeader) -> Result<()> {
    let format = implementation(header.format)?;
    format.check_end(bytes)?;
    if header.height.saturating_mul(header.width) / format.most_pixels_a_byte() <= bytes.len() {
        return Ok(());
    }
    Err(malformed(format_args!("{header} cannot fit in the file's {} bytes", bytes.len())))
}

/// `pixels` are in C order.
pub(super) fn encode(
    codec: Codec,
    format: ImageFormat,
    pixels: TensorView<'_>,
    out: &mut Vec<u8>,
) -> Result<()> {
    let (&[height, width, ref channels @ ..], Elements::Raw(samples)) = (pixels.shape, pixels.elements)
    else {
        return Err(err!(Usage, "only pixels can be stored as an image"));
    };
    let header =
        ImageHeader::new(format, pixels.dtype, [height, width, channels.first().copied().unwrap_or(1)]);
    implementation(format)?.encode(&header, samples, codec, out)
}

/// See [`FileFormat::decode`].
pub(super) fn decode(
    bytes: &[u8],
    header: &ImageHeader,
    channels: usize,
    upright: bool,
    out: &mut [u8],
) -> Result<()> {
    let format = implementation(header.format)?;
    if !upright || header.orientation == 1 {
        return format.decode(bytes, header, channels, out);
    }
    let mut stored = memory::try_zeroed(out.len())?;
    format.decode(bytes, header, channels, &mut stored)?;
    samples::turn_upright(header, &stored, out);
    Ok(())
}

#[cold]
fn damaged(format: ImageFormat, cause: impl Display) -> Error {
    let cause = cause.to_string();
    malformed(format_args!("the {format} is damaged: {}", cause.trim().trim_matches('"')))
}

#[cold]
fn cut(format: ImageFormat, bytes: &[u8]) -> Error {
    malformed(format_args!("the {format} is cut off after {} bytes", bytes.len()))
}

/// The error for a file that we do not read. It names the format, since such files are often called `.jpg`.
#[cold]
fn other_format(bytes: &[u8]) -> Error {
    const SIGNATURES: &[(usize, &[u8], &str)] = &[
        (4, b"ftypavi", "AVIF"),
        (4, b"ftyphei", "HEIC"),
        (4, b"ftypmif", "HEIF"),
        (4, b"jP  ", "JPEG 2000"),
        (4, b"JXL ", "JPEG XL"),
        (0, b"\xff\x0a", "JPEG XL"),
        (0, b"v/1\x01", "OpenEXR"),
    ];
    let known =
        SIGNATURES.iter().find(|(at, signature, _)| bytes.get(*at..at + signature.len()) == Some(signature));
    let (kind, found) = match known {
        Some((.., name)) => (ErrorKind::Unsupported, format!("{name}; convert it first")),
        None if bytes.is_empty() => (ErrorKind::Format, "no bytes".into()),
        None => (
            ErrorKind::Format,
            format!("bytes that start with `{}`", bytes[..bytes.len().min(16)].escape_ascii()),
        ),
    };
    Error::new(kind, format!("expected a PNG, JPEG, WebP, GIF, BMP or TIFF file, found {found}"))
}
