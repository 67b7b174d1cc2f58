//! WebP, lossy or lossless, with the `image-webp` crate. Of an animation, the first frame.

use std::io::Cursor;

use dtype_core::{DType, ImageFormat, ImageHeader, Result};
use image_webp::WebPDecoder;

use super::{FileFormat, cut, damaged, exif, samples};

const FORMAT: ImageFormat = ImageFormat::WebP;

pub(super) struct WebP;

fn decoder(bytes: &[u8]) -> Result<WebPDecoder<Cursor<&[u8]>>> {
    WebP.check_end(bytes)?;
    let mut decoder = WebPDecoder::new(Cursor::new(bytes)).map_err(|error| damaged(FORMAT, error))?;
    // This bounds the metadata chunks, whose sizes are claims.
    decoder.set_memory_limit(bytes.len());
    Ok(decoder)
}

impl FileFormat for WebP {
    fn header(&self, bytes: &[u8]) -> Result<ImageHeader> {
        let mut decoder = decoder(bytes)?;
        let ((width, height), channels) = (decoder.dimensions(), 3 + usize::from(decoder.has_alpha()));
        let mut header = ImageHeader::new(FORMAT, DType::U8, [height as usize, width as usize, channels]);
        header.orientation =
            decoder.exif_metadata().ok().flatten().and_then(|block| exif::orientation(&block)).unwrap_or(1);
        Ok(header)
    }

    fn check_end(&self, bytes: &[u8]) -> Result<()> {
        match *bytes {
            [_, _, _, _, a, b, c, d, ref body @ ..]
                if u32::from_le_bytes([a, b, c, d]) as usize <= body.len() =>
            {
                Ok(())
            }
            _ => Err(cut(FORMAT, bytes)),
        }
    }

    fn decode(&self, bytes: &[u8], header: &ImageHeader, channels: usize, out: &mut [u8]) -> Result<()> {
        samples::with_channels(header, [header.channels, channels], out, |pixels| {
            decoder(bytes)?.read_image(pixels).map_err(|error| damaged(FORMAT, error))
        })
    }
}
