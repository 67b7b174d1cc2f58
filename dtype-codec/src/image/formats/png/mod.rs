//! PNG. Reading is our own walk over the chunks, and the `png` crate for the pixels.

use std::borrow::Cow;
use std::io::Cursor;

use dtype_core::raw::memory;
use dtype_core::{DType, Error, ErrorKind, ImageFormat, ImageHeader, Result};
use png::{BitDepth, ColorType, Transformations};

use super::{cut, damaged};

pub(super) const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

/// Deflate expands a byte to at most 1,032, and a pixel takes at least a bit.
pub(super) const MOST_PIXELS_A_BYTE: usize = 1032 * 8;

/// The name and body of each whole chunk.
fn chunks(file: &[u8]) -> impl Iterator<Item = (&[u8; 4], &[u8])> {
    let mut rest = file.get(SIGNATURE.len()..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (len, after) = rest.split_first_chunk()?;
        let (name, after) = after.split_first_chunk()?;
        let (body, after) = after.split_at_checked(u32::from_be_bytes(*len) as usize)?;
        rest = after.get(4..)?;
        Some((name, body))
    })
}

pub(super) fn header(bytes: &[u8]) -> Result<ImageHeader> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    let info = decoder.read_header_info().map_err(|error| failure(error, bytes))?;
    let transparent =
        || chunks(bytes).take_while(|(name, _)| *name != b"IDAT").any(|(name, _)| name == b"tRNS");
    Ok(ImageHeader {
        format: ImageFormat::Png,
        dtype: if info.bit_depth == BitDepth::Sixteen { DType::U16 } else { DType::U8 },
        height: info.height as usize,
        width: info.width as usize,
        channels: match info.color_type {
            ColorType::Rgb | ColorType::Indexed => 3 + usize::from(transparent()),
            // Grey stays one channel even if a level is marked transparent, as in OpenCV.
            other => other.samples(),
        },
    })
}

pub(super) fn check_end(bytes: &[u8]) -> Result<()> {
    if chunks(bytes).any(|(name, _)| name == b"IEND") { Ok(()) } else { Err(cut("PNG", bytes)) }
}

#[cold]
fn failure(error: png::DecodingError, bytes: &[u8]) -> Error {
    match error {
        png::DecodingError::IoError(_) => cut("PNG", bytes),
        other => damaged("PNG", other),
    }
}

pub(super) fn decode(bytes: &[u8], header: &ImageHeader, channels: usize, out: &mut [u8]) -> Result<()> {
    // No limit in the decoder: the pixels have passed ours, and compressed text and ICC chunks are skipped.
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(bytes), png::Limits { bytes: usize::MAX });
    decoder.ignore_checksums(false);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(|error| failure(error, bytes))?;
    let stored = reader.output_color_type().0.samples();
    if stored < header.channels {
        return Err(damaged("PNG", "its chunks disagree on its channels"));
    }
    // The decoder panics on a palette whose length is not a multiple of 3.
    if reader.info().color_type == ColorType::Indexed
        && reader.info().palette.as_ref().is_some_and(|palette| !palette.len().is_multiple_of(3))
    {
        return Err(damaged("PNG", "its palette does not hold whole colours"));
    }
    let mut read = |pixels: &mut [u8]| reader.next_frame(pixels).map_err(|error| failure(error, bytes));
    if stored == channels {
        read(out)?;
    } else {
        let mut pixels = memory::try_zeroed(out.len() / channels * stored)?;
        read(&mut pixels)?;
        match header.dtype {
            DType::U8 => convert_channels::<1>(&pixels, stored, out, channels),
            _ => convert_channels::<2>(&pixels, stored, out, channels),
        }
    }
    if header.dtype == DType::U16 {
        swap_bytes(out);
    }
    Ok(())
}

pub(super) fn encode(header: &ImageHeader, samples: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let mut encoder = png::Encoder::new(out, header.width as u32, header.height as u32);
    encoder.set_color(
        [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba]
            [header.channels - 1],
    );
    encoder.set_compression(png::Compression::Fast);
    let mut samples = Cow::Borrowed(samples);
    if header.dtype == DType::U16 {
        encoder.set_depth(BitDepth::Sixteen);
        swap_bytes(samples.to_mut());
    }
    let write = || {
        let mut writer = encoder.write_header()?;
        // Unlike the streaming writer, this stores noise as it is where compressing would enlarge it.
        writer.write_image_data(&samples).and_then(|()| writer.finish())
    };
    write().map_err(|error| Error::new(ErrorKind::Limit, error))
}

/// Drops alpha, and repeats grey where the target is RGB. A sample has `N` bytes.
fn convert_channels<const N: usize>(source: &[u8], stored: usize, target: &mut [u8], channels: usize) {
    let (source, target) = (source.as_chunks::<N>().0.chunks_exact(stored), target.as_chunks_mut::<N>().0);
    match (stored, channels) {
        (_, 1) => target.iter_mut().zip(source).for_each(|(grey, pixel)| *grey = pixel[0]),
        (1 | 2, _) => {
            target.as_chunks_mut().0.iter_mut().zip(source).for_each(|(rgb, pixel)| *rgb = [pixel[0]; 3])
        }
        _ => target.chunks_exact_mut(3).zip(source).for_each(|(rgb, pixel)| rgb.copy_from_slice(&pixel[..3])),
    }
}

/// PNG's 16-bit samples are big-endian.
fn swap_bytes(samples: &mut [u8]) {
    for sample in samples.as_chunks_mut().0 {
        *sample = u16::from_be_bytes(*sample).to_le_bytes();
    }
}
