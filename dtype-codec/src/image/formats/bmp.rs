//! BMP, with the `image` crate.

use std::io::Cursor;

use dtype_core::{DType, Error, ImageFormat, ImageHeader, Result};
use image::codecs::bmp::BmpDecoder;
use image::{ImageDecoder, ImageError};

use super::{FileFormat, cut, damaged, samples};

const FORMAT: ImageFormat = ImageFormat::Bmp;

pub(super) struct Bmp;

fn failure(error: ImageError, bytes: &[u8]) -> Error {
    match error {
        ImageError::IoError(_) => cut(FORMAT, bytes),
        other => damaged(FORMAT, other),
    }
}

fn decoder(bytes: &[u8]) -> Result<BmpDecoder<Cursor<&[u8]>>> {
    BmpDecoder::new(Cursor::new(bytes)).map_err(|error| failure(error, bytes))
}

impl FileFormat for Bmp {
    fn header(&self, bytes: &[u8]) -> Result<ImageHeader> {
        let decoder = decoder(bytes)?;
        let ((width, height), palette) = (decoder.dimensions(), decoder.get_palette());
        // BMP stores grey as a palette of all greys in order.
        let is_grey =
            palette.is_some_and(|colours| colours.iter().copied().eq((0..=255).map(|level| [level; 3])));
        let channels = if is_grey { 1 } else { decoder.color_type().channel_count().into() };
        let mut header = ImageHeader::new(FORMAT, DType::U8, [height as usize, width as usize, channels]);
        header.has_palette = palette.is_some() && !is_grey;
        Ok(header)
    }

    /// The file's size stands in its first header, where some writers leave it 0.
    fn check_end(&self, bytes: &[u8]) -> Result<()> {
        match *bytes {
            [_, _, a, b, c, d, ..] if u32::from_le_bytes([a, b, c, d]) as usize <= bytes.len() => Ok(()),
            _ => Err(cut(FORMAT, bytes)),
        }
    }

    fn decode(&self, bytes: &[u8], header: &ImageHeader, channels: usize, out: &mut [u8]) -> Result<()> {
        if channels == 1 {
            // The crate gives indices only for 8 bits without compression. With this palette, each colour is its index.
            let start = 14 + usize::from(bytes[14]);
            let (entry_len, end) = (
                if bytes[14] == 12 { 3 } else { 4 },
                u32::from_le_bytes([bytes[10], bytes[11], bytes[12], bytes[13]]),
            );
            let mut grey = bytes.to_vec();
            let palette = grey
                .get_mut(start..end as usize)
                .ok_or_else(|| damaged(FORMAT, "it has no room for its palette"))?;
            palette.chunks_exact_mut(entry_len).zip(0..=255).for_each(|(colour, index)| colour.fill(index));
            return read(&grey, header, channels, out);
        }
        read(bytes, header, channels, out)
    }
}

fn read(bytes: &[u8], header: &ImageHeader, channels: usize, out: &mut [u8]) -> Result<()> {
    let decoder = decoder(bytes)?;
    samples::with_channels(header, [decoder.color_type().channel_count().into(), channels], out, |pixels| {
        decoder.read_image(pixels).map_err(|error| failure(error, bytes))
    })
}
