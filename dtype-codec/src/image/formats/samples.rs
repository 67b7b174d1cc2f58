//! From the samples that a decoder gives to those that were asked for.

use dtype_core::raw::memory;
use dtype_core::{ImageHeader, Result, err};

/// Fills `out` with `channels` channels of the `stored` ones that `decode` gives. Alpha is dropped, and grey repeated.
pub(super) fn with_channels(
    header: &ImageHeader,
    [stored, channels]: [usize; 2],
    out: &mut [u8],
    decode: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<()> {
    if stored == channels {
        return decode(out);
    }
    if stored > 4 {
        return Err(err!(Shape, "expected an image that converts to RGB, found {header}"));
    }
    let mut pixels = memory::try_zeroed(out.len() / channels * stored)?;
    decode(&mut pixels)?;
    match header.dtype.size() {
        Some(1) => convert_channels::<1>(&pixels, stored, out, channels),
        Some(2) => convert_channels::<2>(&pixels, stored, out, channels),
        Some(4) => convert_channels::<4>(&pixels, stored, out, channels),
        _ => convert_channels::<8>(&pixels, stored, out, channels),
    }
    Ok(())
}

/// A sample has `N` bytes.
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

/// Gives each sample of 1, 2, 4 or 8 `bits` a byte. In `packed`, each row of `width` samples starts at a byte.
pub(super) fn unpack(packed: &[u8], bits: usize, width: usize, out: &mut [u8]) {
    for (packed, row) in packed.chunks_exact((width * bits).div_ceil(8)).zip(out.chunks_exact_mut(width)) {
        for (sample, bit) in row.iter_mut().zip((0..).step_by(bits)) {
            *sample = packed[bit / 8] << (bit % 8) >> (8 - bits);
        }
    }
}

/// Fills `out` with the indices that `decode` gives if `channels` is 1, and else with their colours.
#[cfg(feature = "image-formats")]
pub(super) fn with_palette(
    colours: &[[u8; 4]; 256],
    channels: usize,
    out: &mut [u8],
    decode: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<()> {
    if channels == 1 {
        return decode(out);
    }
    let mut indices = memory::try_zeroed(out.len() / channels)?;
    decode(&mut indices)?;
    for (pixel, index) in out.chunks_exact_mut(channels).zip(indices) {
        pixel.copy_from_slice(&colours[usize::from(index)][..channels]);
    }
    Ok(())
}

/// Copies the `stored` pixels of `header` to `out`, mirrored and rotated as its orientation says.
pub(super) fn turn_upright(header: &ImageHeader, stored: &[u8], out: &mut [u8]) {
    let &ImageHeader { height, width, orientation, .. } = header;
    let pixel_len = stored.len() / (height * width);
    let (flips_y, flips_x) = (matches!(orientation, 3 | 4 | 6 | 7), matches!(orientation, 2 | 3 | 7 | 8));
    for (row, pixels) in out.chunks_exact_mut(header.upright().width * pixel_len).enumerate() {
        for (column, pixel) in pixels.chunks_exact_mut(pixel_len).enumerate() {
            let (y, x) = if orientation >= 5 { (column, row) } else { (row, column) };
            let (y, x) = (if flips_y { height - 1 - y } else { y }, if flips_x { width - 1 - x } else { x });
            pixel.copy_from_slice(&stored[(y * width + x) * pixel_len..][..pixel_len]);
        }
    }
}
