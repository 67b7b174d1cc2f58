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
    /// WebP
    WebP,
    /// GIF
    Gif,
    /// BMP
    Bmp,
    /// TIFF
    Tiff,
}

impl ImageFormat {
    /// All formats.
    pub const ALL: [Self; 6] = [Self::Png, Self::Jpeg, Self::WebP, Self::Gif, Self::Bmp, Self::Tiff];

    /// The format of a file that starts with these bytes, of which 18 are enough.
    pub fn of_start(start: &[u8]) -> Option<Self> {
        Some(match start {
            [0xff, 0xd8, ..] => Self::Jpeg,
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Self::WebP,
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Self::Gif,
            // Text may start with these letters too, but has no small header size.
            [b'B', b'M', ..] if matches!(start.get(14..18), Some([12..=124, 0, 0, 0])) => Self::Bmp,
            [b'I', b'I', b'*' | b'+', 0, ..] | [b'M', b'M', 0, b'*' | b'+', ..] => Self::Tiff,
            _ => return None,
        })
    }

    /// The format that a file name's extension stands for, in any case.
    pub fn of_extension(extension: &str) -> Option<Self> {
        let names = |format: &Self| format.extensions().iter().any(|own| own.eq_ignore_ascii_case(extension));
        Self::ALL.into_iter().find(names)
    }

    /// The extensions of such files, the usual one first.
    pub const fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Png => &["png"],
            Self::Jpeg => &["jpg", "jpeg", "jpe", "jfif"],
            Self::WebP => &["webp"],
            Self::Gif => &["gif"],
            Self::Bmp => &["bmp"],
            Self::Tiff => &["tiff", "tif"],
        }
    }
}

impl Display for ImageFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Png => "PNG",
            Self::Jpeg => "JPEG",
            Self::WebP => "WebP",
            Self::Gif => "GIF",
            Self::Bmp => "BMP",
            Self::Tiff => "TIFF",
        })
    }
}

/// What an image file's header says of its decoded pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ImageHeader {
    /// The file format.
    pub format: ImageFormat,
    /// `U8` or `U16`. A TIFF may hold any integer or float.
    pub dtype: DType,
    /// Rows of pixels.
    pub height: usize,
    /// Pixels in a row.
    pub width: usize,
    /// 1 for grey, 2 for grey and alpha, 3 for RGB, 4 for RGBA. A TIFF may have more.
    pub channels: usize,
    /// The pixels are stored as indices into a palette. A field of rank 2 reads those.
    pub has_palette: bool,
    /// EXIF's orientation, from 1 to 8. At 1 the pixels are stored upright.
    pub orientation: u8,
}

impl ImageHeader {
    /// For an upright image without a palette.
    pub const fn new(format: ImageFormat, dtype: DType, [height, width, channels]: [usize; 3]) -> Self {
        Self { format, dtype, height, width, channels, has_palette: false, orientation: 1 }
    }

    /// The header of the pixels once they are turned upright.
    #[must_use]
    pub const fn upright(self) -> Self {
        let (height, width) =
            if self.orientation >= 5 { (self.width, self.height) } else { (self.height, self.width) };
        Self { height, width, orientation: 1, ..self }
    }

    /// The shape of the pixels: `[height, width]` for grey, else `[height, width, channels]`.
    pub fn shape(&self) -> Dims {
        Dims::from_slice(&[self.height, self.width, self.channels][..if self.channels == 1 { 2 } else { 3 }])
    }
}

impl Display for ImageHeader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { format, dtype, height, width, channels, .. } = self;
        write!(f, "a {format} of {dtype}[{height}, {width}, {channels}]")
    }
}

/// The untouched bytes of an image file, with its parsed header. The image codecs make these.
#[derive(Clone, Eq)]
pub struct EncodedImage<'a> {
    header: ImageHeader,
    bytes: Cow<'a, [u8]>,
    path: Option<String>,
    is_upright: bool,
}

impl<'a> EncodedImage<'a> {
    /// For image codecs: a file with the `header` that was read from it.
    pub fn from_parts(header: ImageHeader, bytes: Cow<'a, [u8]>) -> Self {
        Self { header, bytes, path: None, is_upright: false }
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

    /// Sets whether decoding applies EXIF's orientation. A file that is read has the setting of its field.
    #[must_use]
    pub fn with_upright(self, is_upright: bool) -> Self {
        Self { is_upright, ..self }
    }

    /// See [`with_upright`](Self::with_upright).
    pub fn is_upright(&self) -> bool {
        self.is_upright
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
        let Self { header, bytes, path, is_upright } = self;
        EncodedImage { header, bytes: bytes.into_owned().into(), path, is_upright }
    }
}

/// Equal files with equal names, however they are to be decoded.
impl PartialEq for EncodedImage<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.header, &self.bytes, &self.path) == (other.header, &other.bytes, &other.path)
    }
}

impl Debug for EncodedImage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {} bytes", self.header, self.bytes.len())
    }
}
