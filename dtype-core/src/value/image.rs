//! Image files that have not been decoded.

use std::borrow::Cow;
use std::fmt::{self, Debug, Display};

use super::Dims;
use crate::DType;

/// The file format of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ImageFormat {
    /// PNG
    Png,
    /// JPEG
    Jpeg,
}

/// What an image file's header says of its decoded pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageHeader {
    /// The file format.
    pub format: ImageFormat,
    /// `U8` or `U16`.
    pub dtype: DType,
    /// Rows of pixels.
    pub height: usize,
    /// Pixels in a row.
    pub width: usize,
    /// 1 for grey, 2 for grey and alpha, 3 for RGB, 4 for RGBA.
    pub channels: usize,
}

impl ImageHeader {
    /// The shape of the pixels: `[height, width]` for grey, else `[height, width, channels]`.
    pub fn shape(&self) -> Dims {
        Dims::from_slice(&[self.height, self.width, self.channels][..if self.channels == 1 { 2 } else { 3 }])
    }
}

impl Display for ImageHeader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { format, dtype, height, width, channels } = self;
        let format = match format {
            ImageFormat::Png => "PNG",
            ImageFormat::Jpeg => "JPEG",
        };
        write!(f, "a {format} of {dtype}[{height}, {width}, {channels}]")
    }
}

/// The untouched bytes of an image file, with its parsed header. The image codecs make these.
#[derive(Clone, PartialEq, Eq)]
pub struct EncodedImage<'a> {
    header: ImageHeader,
    bytes: Cow<'a, [u8]>,
    path: Option<String>,
}

impl<'a> EncodedImage<'a> {
    /// For image codecs: a file with the `header` that was read from it.
    pub fn from_parts(header: ImageHeader, bytes: Cow<'a, [u8]>) -> Self {
        Self { header, bytes, path: None }
    }

    /// Sets the file name that a dataset stores beside the bytes, as Hugging Face does. To read it back,
    /// read the field as a struct of `bytes` and `path`.
    #[must_use]
    pub fn with_path(self, path: Option<&str>) -> Self {
        Self { path: path.map(String::from), ..self }
    }

    /// See [`with_path`](Self::with_path).
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }

    /// The header.
    pub fn header(&self) -> &ImageHeader {
        &self.header
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The whole file.
    pub fn into_bytes(self) -> Cow<'a, [u8]> {
        self.bytes
    }

    /// The same image with its bytes copied if they were borrowed.
    pub fn into_owned(self) -> EncodedImage<'static> {
        EncodedImage { header: self.header, bytes: self.bytes.into_owned().into(), path: self.path }
    }
}

impl Debug for EncodedImage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {} bytes", self.header, self.bytes.len())
    }
}
