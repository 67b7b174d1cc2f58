//! Draws images of any size, depth and channel count as a grid of square tiles.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use dtype::ndarray::{Array3, ArrayView3, Axis, IxDyn, s};
use dtype::{Codec, DType, Error, ErrorKind, Result, Tensor, image};

const GAP: usize = 4;
const BACKGROUND: u8 = 32;

/// RGB pixels.
pub(crate) type Tile = Array3<u8>;

/// The image, scaled so that its longer side is `size`. Transparency shows as a chequerboard.
pub(crate) fn tile(pixels: &Tensor<'_>, size: usize) -> Result<Tile> {
    match (pixels.dtype(), pixels.shape()) {
        (_, [0, ..] | [_, 0, ..]) => Ok(crossed_out(size)),
        (DType::U8, [_, _] | [_, _, 1..=4]) => scaled::<u8>(pixels, size, 255.0),
        (DType::U16, [_, _] | [_, _, 1..=4]) => scaled::<u16>(pixels, size, 65535.0),
        (dtype, [_, _] | [_, _, (1..)]) if dtype.is_numeric() => stretched(pixels, size),
        (dtype, shape) => Err(Error::new(
            ErrorKind::Shape,
            format!("expected an image, found {}", dtype::codec::rules::describe(dtype, shape)),
        )),
    }
}

/// The first band of a depth map, a map of ids or a multispectral image, from its least value to its greatest.
fn stretched(pixels: &Tensor<'_>, size: usize) -> Result<Tile> {
    let mut band = pixels.cast(DType::F64, dtype::Rounding::Nearest)?.into_array::<f64, IxDyn>()?;
    if band.ndim() == 3 {
        band = band.index_axis_move(Axis(2), 0);
    }
    let finite = || band.iter().copied().filter(|sample| sample.is_finite());
    let (least, most) = (finite().fold(f64::INFINITY, f64::min), finite().fold(f64::NEG_INFINITY, f64::max));
    let grey = band.mapv(|sample| (255.0 * (sample - least) / (most - least)) as u8);
    scaled::<u8>(&Tensor::from_view(grey.view()), size, 255.0)
}

fn scaled<T: dtype::Element + Into<f64>>(pixels: &Tensor<'_>, size: usize, full: f64) -> Result<Tile> {
    // A copy, since the members of an `.npz` need not be aligned.
    let pixels = pixels.clone().into_array::<T, IxDyn>()?;
    let pixels = pixels.view();
    let pixels = if pixels.ndim() == 2 { pixels.insert_axis(Axis(2)) } else { pixels };
    let pixels: ArrayView3<'_, T> = pixels.into_dimensionality().expect("the rank was checked");
    let (height, width, channels) = pixels.dim();
    let colours = if channels < 3 { 1 } else { 3 };
    // Depth maps and 12-bit sensors use so little of 16 bits that they would be black.
    let brightest = pixels.slice(s![.., .., ..colours]).fold(1f64, |most, sample| most.max((*sample).into()));
    let white = if full > 255.0 && brightest < 4096.0 { brightest } else { full };

    let side = |len: usize| (len * size / height.max(width)).max(1);
    let (rows, columns) = (side(height), side(width));
    let span =
        |at: usize, from: usize, to: usize| at * from / to..((at + 1) * from / to).max(at * from / to + 1);
    Ok(Array3::from_shape_fn((rows, columns, 3), |(y, x, colour)| {
        let behind = if (y / 8 + x / 8) % 2 == 0 { 0.8 } else { 0.6 };
        let (ys, xs) = (span(y, height, rows), span(x, width, columns));
        let mut sum = 0.0;
        for (y, x) in ys.clone().flat_map(|y| xs.clone().map(move |x| (y, x))) {
            let alpha = if channels > colours { pixels[[y, x, colours]].into() / full } else { 1.0 };
            sum += alpha * pixels[[y, x, colour % colours]].into() / white + (1.0 - alpha) * behind;
        }
        (255.0 * sum / (ys.len() * xs.len()) as f64).round() as u8
    }))
}

/// The tile for a null or an empty image.
pub(crate) fn crossed_out(size: usize) -> Tile {
    Array3::from_shape_fn((size, size, 3), |(y, x, _)| if y == x || y + x + 1 == size { 128 } else { 56 })
}

/// The shape of a sheet of `count` tiles, which is about square.
pub(crate) fn shape(count: usize, size: usize) -> (usize, usize, usize) {
    let columns = (count.max(1) - 1).isqrt() + 1;
    (count.div_ceil(columns) * (size + GAP) + GAP, columns * (size + GAP) + GAP, 3)
}

/// The tiles in rows, each in the middle of its square.
pub(crate) fn sheet(tiles: &[Tile], size: usize) -> Tile {
    let mut sheet = Array3::from_elem(shape(tiles.len(), size), BACKGROUND);
    let columns = sheet.dim().1 / (size + GAP);
    for (index, tile) in tiles.iter().enumerate() {
        let (height, width, _) = tile.dim();
        let start = |cell: usize, len: usize| GAP + cell * (size + GAP) + (size - len) / 2;
        let (top, left) = (start(index / columns, height), start(index % columns, width));
        sheet.slice_mut(s![top..top + height, left..left + width, ..]).assign(tile);
    }
    sheet
}

/// Follows the header of each file that [`save`] writes: a text chunk with its length and checksum.
const MARK: &[u8] = b"\0\0\0\x16tEXtSoftware\0dtype preview\xe7\xc8\x56\xbb";
const HEADER_LEN: usize = 33;

pub(crate) fn save(sheet: &Array3<u8>, path: &Path) -> Result<()> {
    let file = image::from_pixels(&Tensor::from_view(sheet.view()), Codec::Png)?;
    let (header, rest) = file.bytes().split_at(HEADER_LEN);
    std::fs::write(path, [header, MARK, rest].concat())
        .map_err(|error| Error::from(error).in_file(path.display()))
}

/// Fails if `path` holds anything but an earlier sheet.
pub(crate) fn refuse_other_file(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)
            .and_then(|file| file.take((HEADER_LEN + MARK.len()) as u64).read_to_end(&mut start))
            .map_err(|error| Error::from(error).in_file(path.display()))?;
    }
    if start.is_empty() || start.ends_with(MARK) {
        return Ok(());
    }
    let message = "this file is no contact sheet and would be lost; choose another name";
    Err(Error::new(ErrorKind::Exists, message).in_file(path.display()))
}
