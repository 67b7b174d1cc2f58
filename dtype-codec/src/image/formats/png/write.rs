//! Writing PNG files: the chunks, and the filter that predicts each row.

use dtype_core::{DType, ImageHeader};
use multiversion::multiversion;

use super::deflate::{Deflater, LARGEST_BLOCK};
use super::{SIGNATURE, swap_bytes};

/// Filtered rows are gathered until they fill a block of this size, which gets codes of its own.
const BLOCK_BYTES: usize = 32 << 10;
/// Neighbouring rows are alike, so only one in this many tries every filter.
const ROWS_A_TRIAL: usize = 8;

#[derive(Clone, Copy)]
enum Filter {
    Sub = 1,
    Up = 2,
    Average = 3,
    Paeth = 4,
}

pub(in super::super) fn encode(header: &ImageHeader, samples: &[u8], out: &mut Vec<u8>) {
    let is_wide = header.dtype == DType::U16;
    out.extend_from_slice(SIGNATURE);
    chunk(b"IHDR", out, |out| {
        out.extend([header.width, header.height].into_iter().flat_map(|side| (side as u32).to_be_bytes()));
        let colour_type = [0, 4, 2, 6][header.channels - 1];
        out.extend([if is_wide { 16 } else { 8 }, colour_type, 0, 0, 0]);
    });

    let row_len = samples.len() / header.height;
    let pixel_len = row_len / header.width;
    let mut rows = samples.chunks_exact(row_len).enumerate().peekable();
    let (mut deflater, mut filtered) = (Deflater::new(), Vec::with_capacity(BLOCK_BYTES + row_len + 1));
    let (mut above, mut filter) = (&vec![0; row_len][..], Filter::Sub);
    while let Some((number, row)) = rows.next() {
        let start = filtered.len();
        filtered.resize(start + 1 + row_len, 0);
        let residuals = &mut filtered[start + 1..];
        // The first row, with none above, says nothing of the others.
        if number % ROWS_A_TRIAL == 1 {
            filter = best_filter(pixel_len, above, row, residuals);
        }
        apply(filter, pixel_len, above, row, residuals);
        if is_wide {
            // Filters treat each byte of a sample alone, so the order can be changed afterwards.
            swap_bytes(residuals);
        }
        (filtered[start], above) = (filter as u8, row);

        let is_last = rows.peek().is_none();
        if is_last || filtered.len() >= BLOCK_BYTES {
            let mut blocks = filtered.chunks(LARGEST_BLOCK).peekable();
            while let Some(block) = blocks.next() {
                chunk(b"IDAT", out, |out| deflater.write(block, is_last && blocks.peek().is_none(), out));
            }
            filtered.clear();
        }
    }
    chunk(b"IEND", out, |_| ());
}

fn chunk(name: &[u8; 4], out: &mut Vec<u8>, write_body: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend([0; 4].iter().chain(name));
    write_body(out);
    let (len, checked) = out[start..].split_at_mut(4);
    len.copy_from_slice(&(checked.len() as u32 - 4).to_be_bytes());
    let crc = libdeflater::crc32(checked);
    out.extend(crc.to_be_bytes());
}

fn best_filter(pixel_len: usize, above: &[u8], row: &[u8], scratch: &mut [u8]) -> Filter {
    let cost = |&filter: &Filter| {
        apply(filter, pixel_len, above, row, scratch);
        estimated_bits(scratch)
    };
    // A tie goes to the filter that is quicker to undo.
    [Filter::Up, Filter::Sub, Filter::Average, Filter::Paeth]
        .into_iter()
        .min_by_key(cost)
        .unwrap_or(Filter::Sub)
}

/// A residual's code grows with the logarithm of its size, and zeros may join a run.
#[multiversion(targets("x86_64+avx2"))]
fn estimated_bits(residuals: &[u8]) -> usize {
    let mut total = 0;
    // Short enough for sums of 16 bits.
    for part in residuals.chunks(4096) {
        let mut bits = 0u16;
        for &residual in part {
            let size = (residual as i8).unsigned_abs();
            let low = 2 * u8::from(size > 0) + u8::from(size > 1) + u8::from(size > 2) + u8::from(size > 4);
            bits += u16::from(low + u8::from(size > 8) + u8::from(size > 16) + u8::from(size > 32));
        }
        total += usize::from(bits);
    }
    total
}

#[multiversion(targets("x86_64+avx2"))]
fn apply(filter: Filter, pixel_len: usize, above: &[u8], row: &[u8], residuals: &mut [u8]) {
    #[inline(always)]
    fn subtract(
        predict: impl Fn(u8, u8, u8) -> u8,
        pixel_len: usize,
        above: &[u8],
        row: &[u8],
        out: &mut [u8],
    ) {
        for at in 0..pixel_len {
            out[at] = row[at].wrapping_sub(predict(0, above[at], 0));
        }
        let neighbours = row.iter().zip(&above[pixel_len..]).zip(above);
        for ((out, byte), ((left, up), corner)) in
            out[pixel_len..].iter_mut().zip(&row[pixel_len..]).zip(neighbours)
        {
            *out = byte.wrapping_sub(predict(*left, *up, *corner));
        }
    }
    match filter {
        Filter::Sub => subtract(|left, _, _| left, pixel_len, above, row, residuals),
        Filter::Up => subtract(|_, up, _| up, pixel_len, above, row, residuals),
        Filter::Average => subtract(|left, up, _| left.midpoint(up), pixel_len, above, row, residuals),
        Filter::Paeth => subtract(paeth, pixel_len, above, row, residuals),
    }
}

/// The neighbour that is nearest to `left + up - corner`, found without leaving 8 bits.
#[inline(always)]
fn paeth(left: u8, up: u8, corner: u8) -> u8 {
    let (to_left, to_up) = (up.abs_diff(corner), left.abs_diff(corner));
    let corner_is_between = (left < corner) == (corner < up);
    let to_corner = if corner_is_between { to_left.abs_diff(to_up) } else { u8::MAX };
    let (nearer, distance) = if to_left <= to_up { (left, to_left) } else { (up, to_up) };
    if distance <= to_corner { nearer } else { corner }
}
