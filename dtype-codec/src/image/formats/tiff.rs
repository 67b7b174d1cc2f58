//! TIFF, with the `tiff` crate. Of several pages, the first.

use std::borrow::Cow;
use std::io::Cursor;

use dtype_core::raw::memory;
use dtype_core::{Codec, DType, Error, ImageFormat, ImageHeader, Result, err};
use tiff::decoder::{Decoder, DecodingSampleType, Limits};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::{PhotometricInterpretation, Tag};
use tiff::{ColorType, TiffError};

use super::{FileFormat, cut, damaged, exif, samples};

const FORMAT: ImageFormat = ImageFormat::Tiff;

pub(super) struct Tiff;

/// A file whose first directory has been read.
struct Opened<'b> {
    decoder: Decoder<Cursor<Cow<'b, [u8]>>>,
    bytes: &'b [u8],
    header: ImageHeader,
    colour: ColorType,
}

fn failure(error: TiffError, bytes: &[u8]) -> Error {
    match error {
        TiffError::IoError(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => cut(FORMAT, bytes),
        TiffError::UnsupportedError(what) => err!(Unsupported, "cannot read this kind of TIFF: {what}"),
        other => damaged(FORMAT, other),
    }
}

impl<'b> Opened<'b> {
    fn new(bytes: &'b [u8]) -> Result<Self> {
        const BLACK_IS_ZERO: u8 = 1;
        let tag = |tag: Tag| exif::short_tag(bytes, tag.to_u16());
        let is_over = |own: Tag, most: u16| tag(own).is_some_and(|(value, _)| value > most);
        // The `tiff` crate keeps the stored samples only for greyscale, so other files are tagged as grey in a copy.
        let (mut file, mut has_palette) = (Cow::Borrowed(bytes), false);
        if let Some((meaning, at)) = tag(Tag::PhotometricInterpretation) {
            has_palette = meaning == PhotometricInterpretation::RGBPalette.to_u16();
            // It would drop the bands behind blue, and invert measurements, which Pillow does to 8 bits at most.
            let has_bands = meaning == PhotometricInterpretation::RGB.to_u16()
                && is_over(Tag::SamplesPerPixel, 3 + u16::from(is_over(Tag::ExtraSamples, 0)));
            let is_measured =
                meaning == PhotometricInterpretation::WhiteIsZero.to_u16() && is_over(Tag::BitsPerSample, 8);
            if has_palette || has_bands || is_measured {
                file.to_mut()[at + usize::from(bytes.starts_with(b"MM"))] = BLACK_IS_ZERO;
            }
        }
        let read = || {
            // Pixels and strips have passed our own limits. Tags keep the crate's.
            let mut limits = Limits::default();
            limits.intermediate_buffer_size = bytes.len();
            let mut decoder = Decoder::new(Cursor::new(file))?.with_limits(limits);
            let facts =
                (decoder.dimensions()?, decoder.colortype()?, decoder.image_buffer_layout()?.sample_type);
            Ok((decoder, facts))
        };
        let (mut decoder, ((width, height), colour, sample)) =
            read().map_err(|error| failure(error, bytes))?;
        let (dtype, channels) = match (colour, sample.map(dtype_of)) {
            (ColorType::Gray(1 | 2 | 4 | 8), Some(DType::U8)) => (DType::U8, 1),
            (ColorType::CMYK(8), Some(DType::U8)) => (DType::U8, 3),
            (
                ColorType::Gray(bits)
                | ColorType::RGB(bits)
                | ColorType::RGBA(bits)
                | ColorType::Multiband { bit_depth: bits, .. },
                Some(dtype),
            ) if !has_palette && dtype.size().map(|size| 8 * size) == Some(bits.into()) => {
                (dtype, colour.num_samples().into())
            }
            _ => return Err(err!(Unsupported, "cannot read a TIFF of {colour:?}; convert it first")),
        };
        let samples = decoder.get_tag_unsigned::<u16>(Tag::SamplesPerPixel).unwrap_or(1);
        if samples > colour.num_samples() {
            return Err(err!(
                Unsupported,
                "cannot read a TIFF of {colour:?} with {samples} samples; convert it first"
            ));
        }
        let meaning = decoder.get_tag_unsigned(Tag::PhotometricInterpretation).ok();
        if colour.bit_depth() > 8 && meaning == Some(PhotometricInterpretation::WhiteIsZero.to_u16()) {
            return Err(err!(
                Unsupported,
                "cannot read a BigTIFF of over 8 bits whose zero is white; convert it first"
            ));
        }
        let mut header = ImageHeader::new(FORMAT, dtype, [height as usize, width as usize, channels]);
        header.has_palette = has_palette && channels == 1;
        header.orientation = decoder.get_tag_unsigned(Tag::Orientation).map_or(1, exif::valid);
        Ok(Self { decoder, bytes, header, colour })
    }

    /// Fills `out` with all stored channels of each pixel, a byte or more for each.
    fn read(&mut self, out: &mut [u8]) -> Result<()> {
        let Self { decoder, bytes, header, colour } = self;
        let layout = decoder.image_buffer_layout().map_err(|error| failure(error, bytes))?;
        let (bits, mut read) = (usize::from(colour.bit_depth()), |buffer: &mut [u8]| {
            decoder.read_image_bytes(buffer).map_err(|error| failure(error, bytes))
        });
        if bits >= 8 && layout.complete_len != out.len() {
            return Err(err!(Unsupported, "cannot read a TIFF with extra samples that are not alpha"));
        }
        if bits >= 8 && layout.planes == 1 {
            return read(out);
        }
        let mut stored = memory::try_zeroed(layout.complete_len)?;
        read(&mut stored)?;
        if bits < 8 {
            samples::unpack(&stored, bits, header.width, out);
            let scale = if header.has_palette { 1 } else { 255 / ((1 << bits) - 1) };
            out.iter_mut().for_each(|sample| *sample *= scale);
            return Ok(());
        }
        let size = bits / 8;
        for (channel, plane) in stored.chunks_exact(stored.len() / layout.planes).enumerate() {
            for (pixel, sample) in out.chunks_exact_mut(size * layout.planes).zip(plane.chunks_exact(size)) {
                pixel[channel * size..][..size].copy_from_slice(sample);
            }
        }
        Ok(())
    }

    /// The colour map has all reds, then all greens, then all blues, of 16 bits each.
    fn colours(&mut self) -> Result<[[u8; 4]; 256]> {
        let map = self.decoder.get_tag_u16_vec(Tag::ColorMap).map_err(|error| failure(error, self.bytes))?;
        let mut colours = [[0; 4]; 256];
        for (channel, levels) in map.chunks_exact((map.len() / 3).max(1)).take(3).enumerate() {
            colours.iter_mut().zip(levels).for_each(|(colour, level)| colour[channel] = (level >> 8) as u8);
        }
        Ok(colours)
    }
}

fn dtype_of(sample: DecodingSampleType) -> DType {
    use DecodingSampleType as Sample;
    match sample {
        Sample::U8 => DType::U8,
        Sample::U16 => DType::U16,
        Sample::U32 => DType::U32,
        Sample::U64 => DType::U64,
        Sample::I8 => DType::I8,
        Sample::I16 => DType::I16,
        Sample::I32 => DType::I32,
        Sample::I64 => DType::I64,
        Sample::F16 => DType::F16,
        Sample::F32 => DType::F32,
        Sample::F64 => DType::F64,
    }
}

impl FileFormat for Tiff {
    fn header(&self, bytes: &[u8]) -> Result<ImageHeader> {
        Ok(Opened::new(bytes)?.header)
    }

    fn check_end(&self, bytes: &[u8]) -> Result<()> {
        let decoder = &mut Opened::new(bytes)?.decoder;
        for tags in [[Tag::StripOffsets, Tag::StripByteCounts], [Tag::TileOffsets, Tag::TileByteCounts]] {
            let [starts, lens] =
                tags.map(|tag| decoder.find_tag_unsigned_vec::<u64>(tag).ok().flatten().unwrap_or_default());
            if starts.iter().zip(lens).any(|(start, len)| start.saturating_add(len) > bytes.len() as u64) {
                return Err(cut(FORMAT, bytes));
            }
        }
        Ok(())
    }

    fn decode(&self, bytes: &[u8], header: &ImageHeader, channels: usize, out: &mut [u8]) -> Result<()> {
        let mut file = Opened::new(bytes)?;
        if header.has_palette {
            return samples::with_palette(&file.colours()?, channels, out, |indices| file.read(indices));
        }
        if let ColorType::CMYK(_) = file.colour {
            return samples::with_channels(header, [4, 3], out, |inks| {
                file.read(inks)?;
                for [colours @ .., black] in inks.as_chunks_mut::<4>().0 {
                    let light = |ink: u8| u32::from(255 - ink);
                    *colours = colours.map(|ink| ((light(ink) * light(*black) + 127) / 255) as u8);
                }
                Ok(())
            });
        }
        samples::with_channels(header, [header.channels, channels], out, |pixels| file.read(pixels))
    }

    /// One channel without compression, as Hugging Face writes such pixels.
    fn encode(&self, header: &ImageHeader, samples: &[u8], _: Codec, out: &mut Vec<u8>) -> Result<()> {
        let (mut file, width, height) = (Cursor::new(Vec::new()), header.width as u32, header.height as u32);
        let written = TiffEncoder::new(&mut file).and_then(|mut encoder| match header.dtype {
            DType::I16 => encoder.write_image::<colortype::GrayI16>(
                width,
                height,
                &bytemuck::pod_collect_to_vec(samples),
            ),
            DType::I32 => encoder.write_image::<colortype::GrayI32>(
                width,
                height,
                &bytemuck::pod_collect_to_vec(samples),
            ),
            _ => encoder.write_image::<colortype::Gray32Float>(
                width,
                height,
                &bytemuck::pod_collect_to_vec(samples),
            ),
        });
        written.map_err(|error| err!(Limit, "cannot write {header}: {error}"))?;
        crate::bytes::append(out, file.get_ref())
    }
}
