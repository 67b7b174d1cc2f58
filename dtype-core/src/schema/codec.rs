//! The codecs that a field can name, and what each can hold.
//!
//! Matches on `Codec` have no wildcard arm, here and in `dtype-codec`, so that the compiler lists the places
//! that a new codec must be added to.

use std::fmt::{self, Display};

use super::Axis;
use super::fault::{Aspect, Fault};
use crate::{DType, ImageFormat};

/// How a field's tensors are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Codec {
    /// The container's own form: an `.npy` in a row, nested lists in a dataset.
    #[default]
    Native,
    /// An `.npy` file, as Petastorm's `NdarrayCodec`.
    Npy,
    /// A deflated `.npy`, as Petastorm's `CompressedNdarrayCodec`.
    Npz,
    /// A lossless PNG image.
    Png,
    /// A lossy JPEG image.
    Jpeg {
        /// From 1 to 100.
        quality: u8,
    },
    /// An image file of any format. Pixels are written as PNG, or as TIFF if they are signed or floats.
    Image,
}

impl Codec {
    /// Whether values are stored as image files.
    pub const fn is_image(self) -> bool {
        self.image_format().is_some()
    }

    /// The format in which `uint8` pixels are written; `None` if this is no image codec.
    pub const fn image_format(self) -> Option<ImageFormat> {
        match self {
            Self::Native | Self::Npy | Self::Npz => None,
            Self::Png | Self::Image => Some(ImageFormat::Png),
            Self::Jpeg { .. } => Some(ImageFormat::Jpeg),
        }
    }

    /// The name in attributes and JSON.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Npy => "npy",
            Self::Npz => "npz",
            Self::Png => "png",
            Self::Jpeg { .. } => "jpeg",
            Self::Image => "image",
        }
    }

    /// Why this codec cannot hold the item. The arguments are those of `Attributes::fault`.
    pub(super) const fn fault(self, dtype: Option<DType>, is_image: bool, shape: &[Axis]) -> Option<Fault> {
        match (self, dtype) {
            (Self::Jpeg { quality: quality @ (0 | 101..) }, _) => Some(
                Fault::new(Aspect::Codec, "JPEG quality must be from 1 to 100, found ")
                    .number(quality as usize),
            ),
            (Self::Native, _) => None,
            (_, None) if is_image => None,
            (_, None) => Some(self.holds().text("a tensor, not a struct or a label; remove the codec")),
            (Self::Npy | Self::Npz, Some(DType::Decimal { .. })) => {
                Some(self.holds().text("NumPy's types, not decimal; remove the codec"))
            }
            (Self::Npy | Self::Npz, _) => None,
            (Self::Png | Self::Jpeg { .. } | Self::Image, Some(dtype)) => self.image_fault(dtype, shape),
        }
    }

    const fn image_fault(self, dtype: DType, shape: &[Axis]) -> Option<Fault> {
        let jpeg = matches!(self, Codec::Jpeg { .. });
        Some(match (dtype, shape) {
            (DType::U16, _) if jpeg => self.holds().text("uint8, not uint16; use `png` for 16-bit images"),
            (DType::I16 | DType::I32 | DType::F32, _) if matches!(self, Self::Image) => {
                return match shape {
                    [_, _] | [_, _, Axis::Fixed(1)] => self.image_fault(DType::U16, shape),
                    _ => Some(self.holds().text(dtype.base_name()).text(" only as [height, width]")),
                };
            }
            (DType::U8 | DType::U16, [Axis::Fixed(0), _, ..] | [_, Axis::Fixed(0), ..]) => {
                self.holds().text("at least one pixel; a height or width of 0 never fits")
            }
            (DType::U8, [_, _, Axis::Fixed(channels @ (0 | 2 | 4..))]) if jpeg => {
                self.holds().text("1 or 3 channels, not ").number(*channels).text("; `png` takes 1 to 4")
            }
            (DType::U8 | DType::U16, [_, _, Axis::Fixed(channels @ (0 | 5..))]) => self
                .holds()
                .text("1 to 4 channels, not ")
                .number(*channels)
                .text("; channels are the last axis"),
            (DType::U8 | DType::U16, [_, _] | [_, _, _]) => return None,
            (DType::U8 | DType::U16, shape) => self
                .holds()
                .text("[height, width] or [height, width, channels], not ")
                .axes(shape.len())
                .text("; use `npz` for other tensors"),
            _ => self
                .holds()
                .text(match self {
                    Self::Jpeg { .. } => "uint8, not ",
                    Self::Image => "uint8, uint16, int16, int32 or float32, not ",
                    Self::Native | Self::Npy | Self::Npz | Self::Png => "uint8 or uint16, not ",
                })
                .text(dtype.base_name())
                .text("; use `npz`, or convert the values yourself"),
        })
    }

    const fn holds(self) -> Fault {
        Fault::new(Aspect::Codec, "the `").text(self.name()).text("` codec holds ")
    }
}

/// As in the `codec` attribute: `png`, `jpeg(quality = 90)`.
impl Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Jpeg { quality } => write!(f, "jpeg(quality = {quality})"),
            _ => f.write_str(self.name()),
        }
    }
}
