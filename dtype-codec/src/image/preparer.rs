//! Applies [`ImageOps`] to one image after another.

use dtype_core::raw::{Buffer, Data, Dims, Elements};
use dtype_core::rules::{NamedAxes, check_image, describe};
use dtype_core::{DType, Field, Kind, Result, Tensor, Type, Value, err};
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::{U8, U8x2, U8x3, U8x4};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};

use super::checked::decode_into;
use super::ops::{ImageOps, View};
use crate::Limits;

/// Applies [`ImageOps`] to many images, and reuses its memory.
pub struct ImagePreparer<'a> {
    ops: &'a ImageOps,
    limits: &'a Limits,
    decoded: Buffer,
    resized: Vec<u8>,
    resizer: Resizer,
}

impl ImageOps {
    /// The prepared `pixels`, which are `[height, width]` or `[height, width, channels]`. Equal seeds give images of
    /// equal size the same crop and flip.
    ///
    /// # Errors
    /// Fails as [`prepared_field`](Self::prepared_field) does, and if the result is past `limits`.
    pub fn apply(&self, pixels: &Tensor<'_>, seed: u64, limits: &Limits) -> Result<Tensor<'static>> {
        let (field, mut out) = (
            Field::tensor("", pixels.dtype(), pixels.shape().iter().copied().collect()),
            Buffer::new(DType::U8),
        );
        self.prepared_field(&field)?;
        let shape = ImagePreparer::new(self, limits).append(
            field.ty(),
            &pixels.as_view().to_tensor().into(),
            seed,
            &mut out,
        )?;
        Tensor::from_data(DType::U8, &shape, false, Data::Owned(out))
    }
}

impl<'a> ImagePreparer<'a> {
    /// Holds no memory yet.
    pub fn new(ops: &'a ImageOps, limits: &'a Limits) -> Self {
        Self { ops, limits, decoded: Buffer::new(DType::U8), resized: Vec::new(), resizer: Resizer::new() }
    }

    /// Appends to `out` the prepared pixels of a value of type `ty`, which may be an image file, and returns their shape.
    ///
    /// # Errors
    /// Fails on a damaged file, an image that is too small or too large, or one that is not of `uint8`. Then nothing is appended.
    pub fn append(&mut self, ty: Type<'_>, image: &Value<'_>, seed: u64, out: &mut Buffer) -> Result<Dims> {
        let Self { ops, limits, decoded, resized, resizer } = self;
        let mut prepare = |dtype, shape: &[usize], pixels: &[u8]| {
            let (DType::U8, Some((&[height, width], channels @ ([] | [1..=4])))) =
                (dtype, shape.split_first_chunk())
            else {
                return Err(err!(
                    DType,
                    "expected uint8 with up to 4 channels last, found {}",
                    describe(dtype, shape)
                ));
            };
            let (view, count) = (ops.view([height, width], seed)?, channels.first().copied().unwrap_or(1));
            let len = view.size.into_iter().fold(count, usize::saturating_mul);
            limits.check_image(len as u64)?;
            out.try_reserve(len)?;
            resized.resize(len, 0);
            let step =
                [resample::<U8, 1>, resample::<U8x2, 2>, resample::<U8x3, 3>, resample::<U8x4, 4>][count - 1];
            step(resizer, ops, &view, ([height, width], pixels), resized, out)?;
            Ok(ops.shape(view.size, channels.first().copied(), 1).collect())
        };
        if let Value::Encoded(file) = image {
            let header = super::header(file.bytes())?;
            let mut shape = check_image(ty, &header, &mut NamedAxes::default())?;
            if let Kind::Image = ty.kind() {
                shape = Dims::from_slice(&[shape[0], shape[1], 3]);
            }
            if header.dtype == DType::U8 {
                decoded.resize(0);
                decode_into(file.bytes(), &header, &shape, ty.field().is_upright(), limits, decoded)?;
            }
            return prepare(header.dtype, &shape, decoded.bytes());
        }
        let pixels =
            image.view().ok_or_else(|| err!(DType, "expected an image, found {}", image.describe()))?;
        pixels.in_c_order(|pixels| {
            prepare(
                pixels.dtype,
                pixels.shape,
                if let Elements::Raw(bytes) = pixels.elements { bytes } else { &[] },
            )
        })
    }
}

/// Resamples `view` of an image of `N` channels into `resized`, and appends that to `out`, flipped and laid out.
fn resample<P: PixelTrait, const N: usize>(
    resizer: &mut Resizer,
    ops: &ImageOps,
    view: &View,
    (size, pixels): ([usize; 2], &[u8]),
    resized: &mut [u8],
    out: &mut Buffer,
) -> Result<()> {
    let failed = |cause: &dyn std::fmt::Display| err!(Limit, "cannot resize the image: {cause}");
    let [from, to] = [size, view.size].map(|sides| sides.map(|side| u32::try_from(side).unwrap_or(u32::MAX)));
    let source = TypedImageRef::<P>::from_buffer(from[1], from[0], pixels).map_err(|cause| failed(&cause))?;
    let mut target = TypedImage::<P>::from_buffer(to[1], to[0], resized).map_err(|cause| failed(&cause))?;
    // Rounding may put the far edge just outside of the image.
    let extent = [0, 1].map(|axis| view.extent[axis].min(size[axis] as f64 - view.corner[axis]));
    let filter =
        if ops.is_nearest { ResizeAlg::Nearest } else { ResizeAlg::Convolution(FilterType::Bilinear) };
    let options = ResizeOptions::new().resize_alg(filter).use_alpha(false).crop(
        view.corner[1],
        view.corner[0],
        extent[1],
        extent[0],
    );
    resizer.resize_typed(&source, &mut target, &options).map_err(|cause| failed(&cause))?;

    let pixels = resized.as_chunks_mut::<N>().0;
    if view.is_flipped {
        pixels.chunks_exact_mut(view.size[1]).for_each(<[_]>::reverse);
    }
    if ops.has_channels_first {
        let start = out.bytes().len();
        out.resize(start + N * pixels.len());
        split_channels(pixels, &mut out.bytes_mut()[start..]);
    } else {
        out.extend(pixels.as_flattened());
    }
    Ok(())
}

#[multiversion::multiversion(targets = "simd")]
fn split_channels<const N: usize>(pixels: &[[u8; N]], planes: &mut [u8]) {
    for (channel, plane) in planes.chunks_exact_mut(pixels.len()).enumerate() {
        plane.iter_mut().zip(pixels).for_each(|(sample, pixel)| *sample = pixel[channel % N]);
    }
}
