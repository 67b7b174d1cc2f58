//! JPEG: our own walk over the markers, and libraries for the pixels.

mod strict;

use dtype_core::raw::memory;
use dtype_core::{Codec, DType, ImageFormat, ImageHeader, Result, err};
use libjpeg_turbo_rs::{PixelFormat, Subsampling};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{FileFormat, cut, damaged, exif};
use crate::Limits;

const FORMAT: ImageFormat = ImageFormat::Jpeg;
const APPLICATION_1: u8 = 0xe1;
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
        let (before, from_marker) = bytes.split_at(next_marker(bytes)?);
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

/// Where the next segment starts. Stuffing, restart markers and fill bytes start none.
fn next_marker(bytes: &[u8]) -> Option<usize> {
    memchr::memchr_iter(0xff, bytes)
        .find(|at| !matches!(bytes.get(at + 1), None | Some(0 | 1 | 0xd0..=0xd7 | 0xff)))
}

fn orientation(bytes: &[u8]) -> u8 {
    let headers = || segments(bytes).take_while(|segment| segment.marker != START_OF_SCAN);
    let notes = || {
        headers()
            .filter(|segment| segment.marker == APPLICATION_1)
            .filter_map(|segment| segment.whole.get(4..))
    };
    let in_exif = notes().filter(|note| note.starts_with(b"Exif")).find_map(exif::orientation);
    in_exif
        .or_else(|| notes().filter(|note| note.starts_with(b"http")).find_map(exif::xmp_orientation))
        .unwrap_or(1)
}

fn has_end_marker(bytes: &[u8]) -> bool {
    // Phones append videos and more after the end marker. Only such files need a walk over the segments.
    bytes.ends_with(&[0xff, END_OF_IMAGE]) || segments(bytes).any(|segment| segment.marker == END_OF_IMAGE)
}

/// A file that has no end marker, up to the end of its last scan, and then `filler` and the marker.
fn with_end(bytes: &[u8], filler: &[u8]) -> Vec<u8> {
    let (mut at, mut scan_start) = (2, bytes.len());
    // What a camera has put in the marker's place can look like more segments.
    for segment in segments(bytes).take_while(|segment| matches!(segment.marker, 0xc0..=0xc4 | 0xda..=0xfe)) {
        at += segment.before.len() + segment.whole.len();
        if segment.marker == START_OF_SCAN {
            scan_start = at;
        }
    }
    let end = next_marker(&bytes[scan_start..]).map_or(bytes.len(), |len| scan_start + len);
    [&bytes[..end], filler, &[0xff, END_OF_IMAGE]].concat()
}

pub(super) struct Jpeg;

impl FileFormat for Jpeg {
    fn header(&self, bytes: &[u8]) -> Result<ImageHeader> {
        let unsupported = |what: &str| {
            Err(err!(Unsupported, "expected a baseline or progressive JPEG of 8 bits, found one {what}"))
        };
        let frame = segments(bytes)
        .find(|segment| matches!(segment.marker, 0xc0..=0xc3 | 0xc5..=0xc7 | 0xc9..=0xcb | 0xcd..=0xcf | END_OF_IMAGE | START_OF_SCAN))
        .ok_or_else(|| cut(FORMAT, bytes))?;
        let &[_, 0xc0..=0xcf, _, _, bits, h0, h1, w0, w1, components, ..] = frame.whole else {
            return Err(damaged(FORMAT, "it has no frame header"));
        };
        let [height, width] = [[h0, h1], [w0, w1]].map(|side| usize::from(u16::from_be_bytes(side)));
        match (frame.marker, bits, components) {
            (0xc9.., ..) => unsupported("with arithmetic coding"),
            (0xc3.., ..) => unsupported("that is lossless or hierarchical"),
            _ if bits != 8 => unsupported(&format!("of {bits} bits")),
            (.., 0 | 2 | 5..) => unsupported(&format!("of {components} components")),
            _ => {
                let mut header =
                    ImageHeader::new(FORMAT, DType::U8, [height, width, if components == 1 { 1 } else { 3 }]);
                header.orientation = orientation(bytes);
                Ok(header)
            }
        }
    }

    /// Without an end marker, the scans are whole if the pixels do not depend on what follows them.
    fn check_end(&self, bytes: &[u8]) -> Result<()> {
        if has_end_marker(bytes) {
            return Ok(());
        }
        let ImageHeader { height, width, channels, .. } = self.header(bytes)?;
        let pixels = |filler: &[u8]| {
            Limits::default().check_image((height * width * channels) as u64).ok()?;
            let mut out = memory::try_zeroed(height * width * channels).ok()?;
            decode(&with_end(bytes, filler), channels, &mut out).ok().map(|()| out)
        };
        let may_fit = height * width / self.most_pixels_a_byte() <= bytes.len();
        let after_ones = may_fit.then(|| pixels(strict::GUARD)).flatten();
        if after_ones.is_some() && after_ones == pixels(&[0; 16]) { Ok(()) } else { Err(cut(FORMAT, bytes)) }
    }

    /// A block of 64 samples takes at least a bit, and subsampling leaves at least half the samples.
    fn most_pixels_a_byte(&self) -> usize {
        8 * 64 * 2
    }

    fn decode(&self, bytes: &[u8], _: &ImageHeader, channels: usize, out: &mut [u8]) -> Result<()> {
        if has_end_marker(bytes) {
            decode(bytes, channels, out)
        } else {
            decode(&with_end(bytes, strict::GUARD), channels, out)
        }
    }

    /// Baseline with 4:2:0 subsampling and the standard tables, as OpenCV and Pillow write.
    fn encode(&self, header: &ImageHeader, samples: &[u8], codec: Codec, out: &mut Vec<u8>) -> Result<()> {
        let Codec::Jpeg { quality } = codec else { return Err(err!(Usage, "`{codec}` does not write JPEG")) };
        let (format, subsampling) = match header.channels {
            1 => (PixelFormat::Grayscale, Subsampling::S444),
            _ => (PixelFormat::Rgb, Subsampling::S420),
        };
        let file =
            libjpeg_turbo_rs::compress(samples, header.width, header.height, format, quality, subsampling)
                .map_err(|error| err!(Unsupported, "cannot write {header}: {error}"))?;
        out.extend_from_slice(&file);
        Ok(())
    }
}

fn decode(bytes: &[u8], channels: usize, out: &mut [u8]) -> Result<()> {
    // Without strict mode, the decoder fills what it cannot read with grey.
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into())
        .jpeg_set_out_colorspace(if channels == 1 { ColorSpace::Luma } else { ColorSpace::RGB });
    let bytes = strict::prepare(bytes)?;
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&*bytes), options);
    decoder.decode_into(out).map_err(|error| damaged(FORMAT, error))?;
    if decoder.output_buffer_size() == Some(out.len()) {
        Ok(())
    } else {
        Err(damaged(FORMAT, "its headers disagree on its size"))
    }
}
