//! The `image` crate's buffers, as `[height, width, channels]`, or `[height, width]` if they are grey.

use image::{ImageBuffer, Pixel};
use ndarray::{ArrayD, IxDyn};

use crate::typed::{TypeInfo, mismatch};
use crate::value::Data;
use crate::{Axis, ColumnType, Element, FieldType, Result, Tensor, Value, err};

impl<'a, P: Pixel<Subpixel: Element>> FieldType<'a> for ImageBuffer<P, Vec<P::Subpixel>> {
    const INFO: &'static TypeInfo = &TypeInfo {
        shape: match P::CHANNEL_COUNT {
            1 => &[Axis::Any; 2],
            _ => &[Axis::Any, Axis::Any, Axis::Fixed(P::CHANNEL_COUNT as usize)],
        },
        stackable: false,
        ..TypeInfo::element(P::Subpixel::DTYPE)
    };

    fn to_value(&self) -> Value<'_> {
        let shape = [self.height() as usize, self.width() as usize, P::CHANNEL_COUNT.into()];
        // The container may be longer than the image.
        let samples = Data::Borrowed(bytemuck::cast_slice(&self.as_raw()[..shape.iter().product()]));
        Tensor::from_data_unchecked(P::Subpixel::DTYPE, &shape[..Self::INFO.shape.len()], false, samples)
            .into()
    }

    fn from_value(value: Value<'a>) -> Result<Self> {
        if Self::INFO.to_field().check(&value).is_err() {
            return Err(mismatch(Self::INFO, &value));
        }
        let pixels = value.into_tensor().map_err(|value| mismatch(Self::INFO, &value))?;
        let samples: ArrayD<P::Subpixel> = pixels.into_c_order().into_array()?;
        let [height, width] = [0, 1].map(|axis| u32::try_from(samples.shape()[axis]).ok());
        let image = width
            .zip(height)
            .and_then(|(width, height)| Self::from_raw(width, height, samples.into_raw_vec_and_offset().0));
        image.ok_or_else(|| err!(Shape, "expected an image with sides below 2³²"))
    }
}

impl<P: Pixel> ColumnType for ImageBuffer<P, Vec<P::Subpixel>> {
    type Elem = P::Subpixel;
    type Dim = IxDyn;
    type Item = Self;
}
