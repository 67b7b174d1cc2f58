//! The codecs that a field can name.

use std::fmt::{self, Display};

/// How a field's tensors are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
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
    /// A PNG or a JPEG, whichever each file is. Pixels are written as PNG.
    Image,
}

impl Codec {
    /// Whether values are stored as image files.
    pub const fn is_image(self) -> bool {
        matches!(self, Self::Png | Self::Jpeg { .. } | Self::Image)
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
