//! Field names as parts of a member's path.

use std::borrow::Cow;
use std::fmt::Write;

use dtype_core::ImageFormat;

/// The member that makes a folder a list: a `bool` for each item, false where that is null.
pub(super) const LIST: &str = "__list__";
/// The placeholder member of a struct that would otherwise have no members.
pub(super) const STRUCT: &str = "__struct__";

/// What a member holds, by its extension.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Format {
    Npy,
    Image(ImageFormat),
    Bytes,
}

impl Format {
    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Npy => ".npy",
            Self::Image(ImageFormat::Png) => ".png",
            Self::Image(ImageFormat::Jpeg) => ".jpg",
            Self::Image(ImageFormat::WebP) => ".webp",
            Self::Image(ImageFormat::Gif) => ".gif",
            Self::Image(ImageFormat::Bmp) => ".bmp",
            Self::Image(ImageFormat::Tiff) => ".tiff",
            Self::Bytes => ".bin",
        }
    }

    /// A path without its extension, if that is one of ours.
    #[inline]
    pub(super) fn split(path: &[u8]) -> Option<(&[u8], Self)> {
        [Self::Npy, Self::Bytes]
            .into_iter()
            .chain(ImageFormat::ALL.map(Self::Image))
            .find_map(|format| Some((path.strip_suffix(format.extension().as_bytes())?, format)))
    }
}

/// `name` with `%XX` escapes for anything that has a special meaning in a path, to NumPy or in a row.
#[inline]
pub(crate) fn escape(name: &str) -> Cow<'_, str> {
    let is_ordinary = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    match name {
        "" => "%".into(),
        _ if name.bytes().all(is_ordinary) && name != LIST && name != STRUCT => name.into(),
        _ => escape_rare(name).into(),
    }
}

fn escape_rare(name: &str) -> String {
    // Escape any name of only dots and spaces: Windows trims those, so it could act as `.` or `..` when extracted.
    let reserved_at = match Format::split(name.as_bytes()) {
        _ if name == LIST || name == STRUCT || name.trim_matches(['.', ' ']).is_empty() => Some(0),
        // Stored rows have only these extensions escaped.
        Some((stem, Format::Npy | Format::Bytes | Format::Image(ImageFormat::Png | ImageFormat::Jpeg))) => {
            Some(stem.len())
        }
        _ => None,
    };
    let mut escaped = String::new();
    for (at, c) in name.char_indices() {
        if matches!(c, '%' | '/' | '\\' | ':') || c.is_ascii_control() || Some(at) == reserved_at {
            _ = write!(escaped, "%{:02X}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// The inverse of [`escape`]. A `part` that `escape` could not have made is another writer's, and stays as it is.
pub(super) fn unescape(part: &str) -> String {
    let unescaped = || {
        let mut pieces = part.split('%');
        let mut name = pieces.next()?.to_owned();
        for piece in pieces.filter(|_| part != "%") {
            let (code, rest) = piece.split_at_checked(2)?;
            name.push(u8::from_str_radix(code, 16).ok()?.into());
            name += rest;
        }
        Some(name)
    };
    unescaped().filter(|name| escape(name) == part).unwrap_or_else(|| part.to_owned())
}
