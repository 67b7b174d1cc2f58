//! JPEG: our own walk over the markers, and libraries for the pixels.

mod strict;

use dtype_core::{DType, ImageFormat, ImageHeader, Result, err};
use libjpeg_turbo_rs::{PixelFormat, Subsampling};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{cut, damaged};

/// A block of 64 samples takes at least a bit, and subsampling leaves at least half the samples.
pub(super) const MOST_PIXELS_A_BYTE: usize = 8 * 64 * 2;

const START_OF_IMAGE: u8 = 0xd8;
const END_OF_IMAGE: u8 = 0xd9;
const START_OF_SCAN: u8 = 0xda;

struct Segment<'a> {
    /// The bytes between the previous segment and this one: a scan's data, or stray bytes.
    before: &'a [u8],
    marker: u8,
    /// The marker, the length and the body.
    whole: &'a [u8],
}

/// The segments after the start marker, up to the end marker or to where the file is cut.
fn segments(file: &[u8]) -> impl Iterator<Item = Segment<'_>> {
    let mut rest = file.get(2..);
    std::iter::from_fn(move || {
        let bytes = rest.take()?;
        // Stuffing, restart markers and fill bytes start no segment.
        let starts_segment =
            |&at: &usize| !matches!(bytes.get(at + 1), None | Some(0 | 1 | 0xd0..=0xd7 | 0xff));
        let (before, from_marker) = bytes.split_at(memchr::memchr_iter(0xff, bytes).find(starts_segment)?);
        let marker = from_marker[1];
        let len = match marker {
            START_OF_IMAGE | END_OF_IMAGE => 0,
            _ => usize::from(u16::from_be_bytes(*from_marker[2..].first_chunk()?)),
        };
        let (whole, after) = from_marker.split_at_checked(2 + len)?;
        rest = (marker != END_OF_IMAGE).then_some(after);
        Some(Segment { before, marker, whole })
    })
}

pub(super) fn header(bytes: &[u8]) -> Result<ImageHeader> {
    let unsupported = |what: &str| {
        Err(err!(Unsupported, "expected a baseline or progressive JPEG of 8 bits, found one {what}"))
    };
    let frame = segments(bytes)
        .find(|segment| matches!(segment.marker, 0xc0..=0xc3 | 0xc5..=0xc7 | 0xc9..=0xcb | 0xcd..=0xcf | END_OF_IMAGE | START_OF_SCAN))
        .ok_or_else(|| cut("JPEG", bytes))?;
    let &[_, 0xc0..=0xcf, _, _, bits, h0, h1, w0, w1, components, ..] = frame.whole else {
        return Err(damaged("JPEG", "it has no frame header"));
    };
    let [height, width] = [[h0, h1], [w0, w1]].map(|side| usize::from(u16::from_be_bytes(side)));
    match (frame.marker, bits, components) {
        (0xc9.., ..) => unsupported("with arithmetic coding"),
        (0xc3.., ..) => unsupported("that is lossless or hierarchical"),
        _ if bits != 8 => unsupported(&format!("of {bits} bits")),
        (.., 0 | 2 | 5..) => unsupported(&format!("of {components} components")),
        _ if height == 0 || width == 0 => Err(damaged("JPEG", "its header gives a side of 0 pixels")),
        _ => {
            let channels = if components == 1 { 1 } else { 3 };
            Ok(ImageHeader { format: ImageFormat::Jpeg, dtype: DType::U8, height, width, channels })
        }
    }
}

pub(super) fn check_end(bytes: &[u8]) -> Result<()> {
    // Phones append videos and more after the end marker. Only such files need a walk over the segments.
    let ends = bytes.ends_with(&[0xff, END_OF_IMAGE])
        || segments(bytes).any(|segment| segment.marker == END_OF_IMAGE);
    if ends { Ok(()) } else { Err(cut("JPEG", bytes)) }
}

pub(super) fn decode(bytes: &[u8], channels: usize, out: &mut [u8]) -> Result<()> {
    // Without strict mode, the decoder fills what it cannot read with grey.
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into())
        .jpeg_set_out_colorspace(if channels == 1 { ColorSpace::Luma } else { ColorSpace::RGB });
    let bytes = strict::prepare(bytes)?;
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&*bytes), options);
    decoder.decode_into(out).map_err(|error| damaged("JPEG", error))?;
    if decoder.output_buffer_size() == Some(out.len()) {
        Ok(())
    } else {
        Err(damaged("JPEG", "its headers disagree on its size"))
    }
}

/// Baseline with 4:2:0 subsampling and the standard tables, as OpenCV and Pillow write.
pub(super) fn encode(header: &ImageHeader, samples: &[u8], quality: u8, out: &mut Vec<u8>) -> Result<()> {
    let (format, subsampling) = match header.channels {
        1 => (PixelFormat::Grayscale, Subsampling::S444),
        _ => (PixelFormat::Rgb, Subsampling::S420),
    };
    let file = libjpeg_turbo_rs::compress(samples, header.width, header.height, format, quality, subsampling)
        .map_err(|error| err!(Unsupported, "cannot write {header}: {error}"))?;
    out.extend_from_slice(&file);
    Ok(())
}
