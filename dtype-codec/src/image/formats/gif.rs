//! GIF, with the `gif` crate. Of an animation, the first frame.

use dtype_core::raw::memory;
use dtype_core::{DType, Error, ImageFormat, ImageHeader, Result};
use gif::{ColorOutput, DecodeOptions, Decoder, DecodingError, Frame};

use super::{FileFormat, cut, damaged, samples};

const FORMAT: ImageFormat = ImageFormat::Gif;

pub(super) struct Gif;

fn failure(error: DecodingError, bytes: &[u8]) -> Error {
    match error {
        DecodingError::Io(_) | DecodingError::UnexpectedEof => cut(FORMAT, bytes),
        other => damaged(FORMAT, other),
    }
}

fn decoder(bytes: &[u8], skips_pixels: bool) -> Result<Decoder<&[u8]>> {
    let mut options = DecodeOptions::new();
    options.set_color_output(ColorOutput::Indexed);
    options.set_memory_limit(gif::MemoryLimit::Unlimited);
    options.skip_frame_decoding(skips_pixels);
    options.read_info(bytes).map_err(|error| failure(error, bytes))
}

fn first_frame(decoder: &mut Decoder<&[u8]>, bytes: &[u8]) -> Result<Frame<'static>> {
    let frame = decoder.next_frame_info().map_err(|error| failure(error, bytes))?;
    frame
        .filter(|frame| frame.width > 0 && frame.height > 0)
        .cloned()
        .ok_or_else(|| damaged(FORMAT, "it has no frame"))
}

impl FileFormat for Gif {
    fn header(&self, bytes: &[u8]) -> Result<ImageHeader> {
        let mut decoder = decoder(bytes, true)?;
        let frame = first_frame(&mut decoder, bytes)?;
        // As in Pillow, a frame that sticks out enlarges the picture.
        let side = |screen: u16, start: u16, len: u16| {
            usize::from(screen).max(usize::from(start) + usize::from(len))
        };
        let (height, width) =
            (side(decoder.height(), frame.top, frame.height), side(decoder.width(), frame.left, frame.width));
        let mut header = ImageHeader::new(
            FORMAT,
            DType::U8,
            [height, width, 3 + usize::from(frame.transparent.is_some())],
        );
        header.has_palette = true;
        Ok(header)
    }

    fn check_end(&self, bytes: &[u8]) -> Result<()> {
        decoder(bytes, true)?.read_next_frame().map(drop).map_err(|error| failure(error, bytes))
    }

    fn decode(&self, bytes: &[u8], header: &ImageHeader, channels: usize, out: &mut [u8]) -> Result<()> {
        let mut decoder = decoder(bytes, false)?;
        let frame = first_frame(&mut decoder, bytes)?;
        let mut colours = [[0, 0, 0, 255]; 256];
        let palette = decoder.palette().map_err(|error| failure(error, bytes))?;
        colours
            .iter_mut()
            .zip(palette.as_chunks::<3>().0)
            .for_each(|(colour, rgb)| colour[..3].copy_from_slice(rgb));
        if let Some(index) = frame.transparent {
            colours[usize::from(index)][3] = 0;
        }
        samples::with_palette(&colours, channels, out, |indices| {
            let [top, left, height, width] =
                [frame.top, frame.left, frame.height, frame.width].map(usize::from);
            let mut own = memory::try_zeroed(height * width)?;
            decoder.read_into_buffer(&mut own).map_err(|error| failure(error, bytes))?;
            indices.fill(frame.transparent.unwrap_or(0));
            for (row, own) in indices.chunks_exact_mut(header.width).skip(top).zip(own.chunks_exact(width)) {
                row[left..][..width].copy_from_slice(own);
            }
            Ok(())
        })
    }
}
