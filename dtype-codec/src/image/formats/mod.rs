//! Tells the file formats apart, and holds what they share.

mod jpeg;
mod png;

use std::fmt::Display;

use dtype_core::raw::{Elements, TensorView};
use dtype_core::{Codec, Error, ErrorKind, ImageFormat, ImageHeader, Result, err};

use crate::bytes::malformed;

pub(super) fn header(bytes: &[u8]) -> Result<ImageHeader> {
    match bytes {
        [0xff, 0xd8, ..] => jpeg::header(bytes),
        _ if bytes.starts_with(png::SIGNATURE) => png::header(bytes),
        _ => Err(other_format(bytes)),
    }
}

/// Fails unless the file goes on to its end marker.
pub(super) fn check_end(bytes: &[u8], header: &ImageHeader) -> Result<()> {
    match header.format {
        ImageFormat::Jpeg => jpeg::check_end(bytes),
        ImageFormat::Png => png::check_end(bytes),
    }
}

/// Fails if the file is cut, or too short for its pixels even at the format's best compression.
pub(super) fn check_length(bytes: &[u8], header: &ImageHeader) -> Result<()> {
    check_end(bytes, header)?;
    let most_pixels_a_byte = match header.format {
        ImageFormat::Jpeg => jpeg::MOST_PIXELS_A_BYTE,
        ImageFormat::Png => png::MOST_PIXELS_A_BYTE,
    };
    if header.height.saturating_mul(header.width) / most_pixels_a_byte <= bytes.len() {
        return Ok(());
    }
    Err(malformed(format_args!("{header} cannot fit in the file's {} bytes", bytes.len())))
}

/// `pixels` are in C order.
pub(super) fn encode(codec: Codec, pixels: TensorView<'_>, out: &mut Vec<u8>) -> Result<()> {
    let (&[height, width, ref channels @ ..], Elements::Raw(samples)) = (pixels.shape, pixels.elements)
    else {
        return Err(err!(Usage, "only pixels can be stored as an image"));
    };
    let channels = channels.first().copied().unwrap_or(1);
    let header = |format| ImageHeader { format, dtype: pixels.dtype, height, width, channels };
    match codec {
        Codec::Jpeg { quality } => jpeg::encode(&header(ImageFormat::Jpeg), samples, quality, out),
        Codec::Native | Codec::Npy | Codec::Npz => Err(err!(Usage, "`{codec}` is no image codec")),
        Codec::Png | Codec::Image => png::encode(&header(ImageFormat::Png), samples, out),
    }
}

/// Fills `out` with pixels of `channels` channels, which is the header's count or 3.
pub(super) fn decode(bytes: &[u8], header: &ImageHeader, channels: usize, out: &mut [u8]) -> Result<()> {
    match header.format {
        ImageFormat::Jpeg => jpeg::decode(bytes, channels, out),
        ImageFormat::Png => png::decode(bytes, header, channels, out),
    }
}

#[cold]
fn damaged(format: &str, cause: impl Display) -> Error {
    let cause = cause.to_string();
    malformed(format_args!("the {format} is damaged: {}", cause.trim().trim_matches('"')))
}

#[cold]
fn cut(format: &str, bytes: &[u8]) -> Error {
    malformed(format_args!("the {format} is cut off after {} bytes", bytes.len()))
}

/// The error for a file that is neither PNG nor JPEG. It names the format, since such files are often called `.jpg`.
#[cold]
fn other_format(bytes: &[u8]) -> Error {
    const SIGNATURES: &[(usize, &[u8], &str)] = &[
        (8, b"WEBP", "WebP"),
        (0, b"GIF8", "GIF"),
        (0, b"BM", "BMP"),
        (0, b"II*\0", "TIFF"),
        (0, b"MM\0*", "TIFF"),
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
    Error::new(kind, format!("expected a PNG or JPEG file, found {found}"))
}
