//! What is done to an image before a model gets it, and the geometry that follows.

use std::ops::RangeInclusive;

use dtype_core::{Axis, DType, Field, Kind, Result, err};

/// Resizes, crops and flips images of `uint8`, as torchvision's transforms of the same names do.
///
/// However they are chained, they apply in this order: `resize`, `center_crop`, `random_resized_crop`, `flip` and
/// `channels_first`. Pixels are resampled once, bilinearly and with antialiasing.
///
/// ```
/// use dtype::image::ImageOps;
/// use dtype::{DType, Limits, Tensor};
///
/// let photo = Tensor::from_bytes(DType::U8, &[30, 40, 3], &[128; 3600])?;
/// let ops = ImageOps::new().resize(20).center_crop(16, 16).channels_first();
/// assert_eq!(ops.apply(&photo, 0, &Limits::default())?.shape(), [3, 16, 16]);
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct ImageOps {
    resize: Option<Resize>,
    center_crop: Option<[usize; 2]>,
    random_crop: Option<[usize; 2]>,
    scale: RangeInclusive<f64>,
    ratio: RangeInclusive<f64>,
    flip: f64,
    pub(super) is_nearest: bool,
    pub(super) has_channels_first: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Resize {
    ShorterSide(usize),
    Exact([usize; 2]),
}

/// A part of an image, and the height and width that it is resampled to.
pub(super) struct View {
    /// Top and left, in the image's pixels.
    pub(super) corner: [f64; 2],
    pub(super) extent: [f64; 2],
    pub(super) size: [usize; 2],
    pub(super) is_flipped: bool,
}

impl Default for ImageOps {
    fn default() -> Self {
        Self::new()
    }
}

impl ImageOps {
    /// Changes nothing.
    pub fn new() -> Self {
        Self {
            resize: None,
            center_crop: None,
            random_crop: None,
            scale: 0.08..=1.,
            ratio: 0.75..=4. / 3.,
            flip: 0.,
            is_nearest: false,
            has_channels_first: false,
        }
    }

    /// Scales the image so that its shorter side has `pixels`.
    pub fn resize(self, pixels: usize) -> Self {
        Self { resize: Some(Resize::ShorterSide(pixels)), ..self }
    }

    /// Scales the image to this size, whatever its proportions.
    pub fn resize_exact(self, height: usize, width: usize) -> Self {
        Self { resize: Some(Resize::Exact([height, width])), ..self }
    }

    /// Keeps the middle. An image that is smaller is an error.
    pub fn center_crop(self, height: usize, width: usize) -> Self {
        Self { center_crop: Some([height, width]), ..self }
    }

    /// Scales a random part of the image to this size.
    pub fn random_resized_crop(self, height: usize, width: usize) -> Self {
        Self { random_crop: Some([height, width]), ..self }
    }

    /// Sets the random part's share of the area. The default is 0.08 to 1.
    pub fn scale(self, scale: RangeInclusive<f64>) -> Self {
        Self { scale, ..self }
    }

    /// Sets the random part's width over its height. The default is 3/4 to 4/3.
    pub fn ratio(self, ratio: RangeInclusive<f64>) -> Self {
        Self { ratio, ..self }
    }

    /// Swaps left and right with this probability.
    pub fn flip(self, probability: f64) -> Self {
        Self { flip: probability, ..self }
    }

    /// Takes the nearest pixel and blends none, as a mask of classes needs.
    pub fn nearest(self) -> Self {
        Self { is_nearest: true, ..self }
    }

    /// Gives `[channels, height, width]`. A grey image of rank 2 gets one channel.
    pub fn channels_first(self) -> Self {
        Self { has_channels_first: true, ..self }
    }

    /// Whether the result depends on the seed.
    pub fn is_random(&self) -> bool {
        self.random_crop.is_some() || 0. < self.flip && self.flip < 1.
    }

    /// The field of one prepared image of `field`. An image of no declared shape gets three channels.
    ///
    /// # Errors
    /// Fails if a setting makes no sense, or `field` holds no images of `uint8`.
    pub fn prepared_field(&self, field: &Field) -> Result<Field> {
        self.check()?;
        let (sides, channels) = match field.item().kind() {
            Kind::Image => ([None; 2], Some(Some(3))),
            Kind::Tensor { dtype: DType::U8, shape }
                if let [height, width, channels @ ..] = &shape[..]
                    && matches!(channels, [] | [Axis::Fixed(1..=4) | Axis::Any | Axis::Named(_)]) =>
            {
                ([height.size(), width.size()], channels.first().map(Axis::size))
            }
            other => {
                return Err(err!(
                    DType,
                    "expected images of uint8 with up to 4 channels last, found {other}"
                ));
            }
        };
        let sides = match (self.random_crop.or(self.center_crop), self.resize, sides) {
            (Some(size), ..) | (None, Some(Resize::Exact(size)), _) => size.map(Some),
            (None, Some(_), [Some(height), Some(width)]) => self.view([height, width], 0)?.size.map(Some),
            (None, Some(_), _) => [None; 2],
            (None, None, _) => sides,
        };
        let shape = self.shape(sides, channels, Some(1)).map(|size| size.map_or(Axis::Any, Axis::Fixed));
        Ok(Field::tensor("", DType::U8, shape.collect()))
    }

    /// The axes of a prepared image, in their order.
    pub(super) fn shape<T: Copy>(
        &self,
        sides: [T; 2],
        channels: Option<T>,
        one: T,
    ) -> impl Iterator<Item = T> + use<T> {
        let (before, after) =
            if self.has_channels_first { (channels.or(Some(one)), None) } else { (None, channels) };
        before.into_iter().chain(sides).chain(after)
    }

    pub(super) fn check(&self) -> Result<()> {
        let resized = self.resize.map(|resize| match resize {
            Resize::ShorterSide(side) => [side; 2],
            Resize::Exact(size) => size,
        });
        let is_positive = |range: &RangeInclusive<f64>| {
            0. < *range.start() && range.start() <= range.end() && range.end().is_finite()
        };
        if let Some(side) = [resized, self.center_crop, self.random_crop]
            .into_iter()
            .flatten()
            .flatten()
            .find(|side| !(1..=1 << 16).contains(side))
        {
            Err(err!(Usage, "expected a side of 1 to 65,536 pixels, found {side}"))
        } else if let Some(range) = [&self.scale, &self.ratio].into_iter().find(|range| !is_positive(range)) {
            Err(err!(Usage, "expected a range of positive numbers, found {range:?}"))
        } else if !(0. ..=1.).contains(&self.flip) {
            Err(err!(Usage, "expected a probability from 0 to 1, found {}", self.flip))
        } else {
            Ok(())
        }
    }

    /// What is kept of an image of this height and width.
    pub(super) fn view(&self, size @ [height, width]: [usize; 2], seed: u64) -> Result<View> {
        if height == 0 || width == 0 {
            return Err(err!(Shape, "expected an image, found {height} × {width} pixels"));
        }
        let mut random = Random(seed);
        let is_flipped = random.fraction() < self.flip;
        let mut view = View { corner: [0.; 2], extent: size.map(|side| side as f64), size, is_flipped };
        view.size = match self.resize {
            Some(Resize::ShorterSide(pixels)) => size.map(|side| side * pixels / height.min(width)),
            Some(Resize::Exact(size)) => size,
            None => size,
        };
        if let Some(kept @ [least_height, least_width]) = self.center_crop {
            let [height, width] = view.size;
            if height < least_height || width < least_width {
                return Err(err!(
                    Shape,
                    "expected at least {least_height} × {least_width} pixels to crop, found {height} × {width}; `resize` it first"
                ));
            }
            view.crop(
                [0, 1].map(|axis| ((view.size[axis] - kept[axis]) as f64 / 2.).round_ties_even() as usize),
                kept,
            );
        }
        if let Some(size) = self.random_crop {
            let (corner, kept) = self.random_part(view.size, &mut random);
            view.crop(corner, kept);
            view.size = size;
        }
        Ok(view)
    }

    /// Ten tries, and then the middle, as in torchvision.
    fn random_part(&self, size: [usize; 2], random: &mut Random) -> ([usize; 2], [usize; 2]) {
        let [height, width] = size.map(|side| side as f64);
        for _ in 0..10 {
            let area = height * width * random.between(*self.scale.start(), *self.scale.end());
            let ratio = random.between(self.ratio.start().ln(), self.ratio.end().ln()).exp();
            let kept = [area / ratio, area * ratio].map(|square| square.sqrt().round() as usize);
            if (0..2).all(|axis| (1..=size[axis]).contains(&kept[axis])) {
                return (
                    [0, 1].map(|axis| (random.fraction() * (size[axis] - kept[axis] + 1) as f64) as usize),
                    kept,
                );
            }
        }
        let kept = [height.min(width / self.ratio.start()), width.min(height * self.ratio.end())];
        let kept = kept.map(|side| (side.round() as usize).max(1));
        ([0, 1].map(|axis| (size[axis] - kept[axis]) / 2), kept)
    }
}

impl View {
    /// Keeps a part of the resampled image.
    fn crop(&mut self, corner: [usize; 2], kept: [usize; 2]) {
        for axis in 0..2 {
            let scale = self.extent[axis] / self.size[axis] as f64;
            self.corner[axis] += corner[axis] as f64 * scale;
            self.extent[axis] = kept[axis] as f64 * scale;
        }
        self.size = kept;
    }
}

/// A library's generator may change between releases, and a resumed job must get the same crops.
struct Random(u64);

impl Random {
    /// From 0 to below 1.
    fn fraction(&mut self) -> f64 {
        let bits = dtype_core::raw::hash([self.0]);
        self.0 = bits;
        (bits >> 11) as f64 / (1u64 << 53) as f64
    }

    fn between(&mut self, least: f64, most: f64) -> f64 {
        least + (most - least) * self.fraction()
    }
}
