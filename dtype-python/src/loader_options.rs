//! The options of a reader's calls, from Python's keyword arguments.

use dtype::image::ImageOps;
use dtype::{DType, Kind, PackOptions, Rounding, Scalar, Schema, TooLong, err};
use pyo3::prelude::*;

use crate::arrays::Borrowed;
use crate::error::Result;
use crate::from_python::Converter;

/// What the field `name` is padded with.
pub(crate) fn fill_value(schema: &Schema, name: &str, fill: &Bound<'_, PyAny>) -> Result<Scalar> {
    let field = &schema.fields()[schema.require(name)?];
    let dtype = if let Kind::Label(_) = field.item().kind() { Some(DType::I64) } else { field.dtype() };
    let dtype = dtype.ok_or_else(|| err!(DType, "cannot pad {}", field.ty()).in_field(name))?;
    let fill = Converter { borrowed: &Borrowed::default(), rounding: Rounding::Exact }.fill(dtype, fill);
    fill.map_err(|failure| failure.locate(|error| error.in_field(name)))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Packing<'py> {
    whole: bool,
    too_long: String,
    along: Vec<String>,
    pad: Vec<(String, Bound<'py, PyAny>)>,
    lengths: Option<String>,
}

impl Packing<'_> {
    pub(crate) fn options(self, schema: &Schema) -> Result<PackOptions> {
        let too_long = match &*self.too_long {
            "error" => TooLong::Refuse,
            _ if !self.whole => Err(err!(Usage, "`too_long` needs `whole=True`"))?,
            "split" => TooLong::Split,
            "truncate" => TooLong::Truncate,
            "skip" => TooLong::Skip,
            other => Err(err!(Usage, "expected `error`, `split`, `truncate` or `skip`, found {other:?}"))?,
        };
        let options = if self.whole { PackOptions::new().whole(too_long) } else { PackOptions::new() };
        let options = self.lengths.into_iter().fold(options, PackOptions::lengths);
        let options = self.along.into_iter().fold(options, PackOptions::along);
        self.pad
            .iter()
            .try_fold(options, |options, (name, fill)| Ok(options.pad(name, fill_value(schema, name, fill)?)))
    }
}

/// One side, or the height and the width.
#[derive(Clone, Copy, FromPyObject)]
enum Size {
    Side(usize),
    Both([usize; 2]),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct ImageSteps {
    resize: Option<Size>,
    center_crop: Option<Size>,
    random_resized_crop: Option<Size>,
    scale: [f64; 2],
    ratio: [f64; 2],
    flip: f64,
    nearest: bool,
    channels_first: bool,
}

impl ImageSteps {
    pub(crate) fn ops(&self) -> ImageOps {
        let crop = |ops, size, step: fn(ImageOps, usize, usize) -> ImageOps| match size {
            Some(Size::Side(side)) => step(ops, side, side),
            Some(Size::Both([height, width])) => step(ops, height, width),
            None => ops,
        };
        let ops = ImageOps::new()
            .scale(self.scale[0]..=self.scale[1])
            .ratio(self.ratio[0]..=self.ratio[1])
            .flip(self.flip);
        let ops = if let Some(Size::Side(side)) = self.resize {
            ops.resize(side)
        } else {
            crop(ops, self.resize, ImageOps::resize_exact)
        };
        let ops = crop(
            crop(ops, self.center_crop, ImageOps::center_crop),
            self.random_resized_crop,
            ImageOps::random_resized_crop,
        );
        let ops = if self.nearest { ops.nearest() } else { ops };
        if self.channels_first { ops.channels_first() } else { ops }
    }
}
