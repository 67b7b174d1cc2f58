//! PNG. Reading is our own walk over the chunks, and the `png` crate for the pixels.

use std::borrow::Cow;
use std::io::Cursor;

use dtype_core::raw::memory;
use dtype_core::{Codec, DType, Error, ErrorKind, ImageFormat, ImageHeader, Result};
use png::{BitDepth, ColorType, Transformations};

use super::{FileFormat, cut, damaged, exif, samples};

const FORMAT: ImageFormat = ImageFormat::Png;
const SIGNATURE_LEN: usize = 8;

pub(super) struct Png;

/// The name and body of each whole chunk.
fn chunks(file: &[u8]) -> impl Iterator<Item = (&[u8; 4], &[u8])> {
    let mut rest = file.get(SIGNATURE_LEN..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (len, after) = rest.split_first_chunk()?;
        let (name, after) = after.split_first_chunk()?;
        let (body, after) = after.split_at_checked(u32::from_be_bytes(*len) as usize)?;
        rest = after.get(4..)?;
        Some((name, body))
    })
}

#[cold]
fn failure(error: png::DecodingError, bytes: &[u8]) -> Error {
    match error {
        png::DecodingError::IoError(_) => cut(FORMAT, bytes),
        other => damaged(FORMAT, other),
    }
}

impl FileFormat for Png {
    fn header(&self, bytes: &[u8]) -> Result<ImageHeader> {
        let mut decoder = png::Decoder::new(Cursor::new(bytes));
        let info = decoder.read_header_info().map_err(|error| failure(error, bytes))?;
        let transparent =
            || chunks(bytes).take_while(|(name, _)| *name != b"IDAT").any(|(name, _)| name == b"tRNS");
        let channels = match info.color_type {
            ColorType::Rgb | ColorType::Indexed => 3 + usize::from(transparent()),
            // Grey stays one channel even if a level is marked transparent, as in OpenCV.
            other => other.samples(),
        };
        let dtype = if info.bit_depth == BitDepth::Sixteen { DType::U16 } else { DType::U8 };
        let mut header =
            ImageHeader::new(FORMAT, dtype, [info.height as usize, info.width as usize, channels]);
        header.has_palette = info.color_type == ColorType::Indexed;
        let block = chunks(bytes).find(|(name, _)| *name == b"eXIf");
        header.orientation = block.and_then(|(_, block)| exif::orientation(block)).unwrap_or(1);
        Ok(header)
    }

    fn check_end(&self, bytes: &[u8]) -> Result<()> {
        if chunks(bytes).any(|(name, _)| name == b"IEND") { Ok(()) } else { Err(cut(FORMAT, bytes)) }
    }

    /// Deflate expands a byte to at most 1,032, and a pixel takes at least a bit.
    fn most_pixels_a_byte(&self) -> usize {
        1032 * 8
    }

    fn decode(&self, bytes: &[u8], header: &ImageHeader, channels: usize, out: &mut [u8]) -> Result<()> {
        // No limit in the decoder: the pixels have passed ours, and compressed text and ICC chunks are skipped.
        let mut decoder =
            png::Decoder::new_with_limits(Cursor::new(bytes), png::Limits { bytes: usize::MAX });
        decoder.ignore_checksums(false);
        decoder.set_ignore_text_chunk(true);
        decoder.set_ignore_iccp_chunk(true);
        let wants_indices = header.has_palette && channels == 1;
        decoder.set_transformations(if wants_indices {
            Transformations::IDENTITY
        } else {
            Transformations::EXPAND
        });
        let mut reader = decoder.read_info().map_err(|error| failure(error, bytes))?;
        if wants_indices {
            let mut packed = memory::try_zeroed(reader.output_buffer_size().unwrap_or(usize::MAX))?;
            let frame = reader.next_frame(&mut packed).map_err(|error| failure(error, bytes))?;
            samples::unpack(&packed, frame.bit_depth as usize, header.width, out);
            return Ok(());
        }
        let stored = reader.output_color_type().0.samples();
        if stored < header.channels {
            return Err(damaged(FORMAT, "its chunks disagree on its channels"));
        }
        // The decoder panics on a palette whose length is not a multiple of 3.
        if reader.info().color_type == ColorType::Indexed
            && reader.info().palette.as_ref().is_some_and(|palette| !palette.len().is_multiple_of(3))
        {
            return Err(damaged(FORMAT, "its palette does not hold whole colours"));
        }
        samples::with_channels(header, [stored, channels], out, |pixels| {
            reader.next_frame(pixels).map(drop).map_err(|error| failure(error, bytes))
        })?;
        if header.dtype == DType::U16 {
            swap_bytes(out);
        }
        Ok(())
    }

    fn encode(&self, header: &ImageHeader, samples: &[u8], _: Codec, out: &mut Vec<u8>) -> Result<()> {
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
}

/// PNG's 16-bit samples are big-endian.
fn swap_bytes(samples: &mut [u8]) {
    for sample in samples.as_chunks_mut().0 {
        *sample = u16::from_be_bytes(*sample).to_le_bytes();
    }
}
