//! Finds out which format a file or a folder has.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use dtype_codec::arrays::is_safetensors;
use dtype_dataset::listing::{has_parquet_name, is_skipped_name};
use walkdir::DirEntry;

use super::files::{decompressed, is_compressed};
use super::{image_tables, text};
use crate::{Error, ImageFormat, Result, err, npy};

/// As many bytes as tell the formats apart, which for tar is its first header.
const START_LEN: u64 = 512;
/// Zstandard gives nothing of a block before it has all of it.
const COMPRESSED_START_LEN: u64 = 256 << 10;

/// A format of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A dataset from any writer.
    Parquet,
    /// An `.npz` for each row, or one `.npy`.
    Numpy,
    /// A folder of images, with its subfolders as labels, and any captions or `metadata` tables.
    Images,
    /// An object on each line.
    JsonLines,
    /// A line of names, and then a record for each row.
    Csv,
    /// Tar shards, in which the members of a sample share a name up to its first dot.
    WebDataset,
    /// Arrow's files and streams, and what Hugging Face's `save_to_disk` writes.
    Arrow,
    /// A file for each row.
    Safetensors,
}

impl std::str::FromStr for Format {
    type Err = Error;

    /// Reads one of [`NAMES`](Self::NAMES).
    fn from_str(name: &str) -> Result<Self> {
        let format = Self::NAMES.into_iter().find(|(known, _)| *known == name).map(|(_, format)| format);
        format.ok_or_else(|| {
            err!(Usage, "expected one of {}, found `{name}`", Self::NAMES.map(|(name, _)| name).join(", "))
        })
    }
}

impl Format {
    /// What the command and Python call each format.
    pub const NAMES: [(&str, Self); 8] = [
        ("parquet", Self::Parquet),
        ("npz", Self::Numpy),
        ("images", Self::Images),
        ("jsonl", Self::JsonLines),
        ("csv", Self::Csv),
        ("webdataset", Self::WebDataset),
        ("arrow", Self::Arrow),
        ("safetensors", Self::Safetensors),
    ];

    pub(crate) fn of_name(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            _ if has_parquet_name(&path.to_string_lossy()) => Some(Self::Parquet),
            "npz" => Some(Self::Numpy),
            "jsonl" | "ndjson" => Some(Self::JsonLines),
            "csv" | "tsv" => Some(Self::Csv),
            "tar" | "tgz" => Some(Self::WebDataset),
            "arrow" | "arrows" | "feather" | "ipc" => Some(Self::Arrow),
            "safetensors" => Some(Self::Safetensors),
            "gz" | "zst" | "zstd" if has_extension(&path.with_extension(""), "json") => Some(Self::JsonLines),
            "gz" | "zst" | "zstd" => {
                Self::of_name(&path.with_extension("")).filter(|format| format.is_streamed())
            }
            extension => ImageFormat::of_extension(extension).map(|_| Self::Images),
        }
    }

    /// Whether it is read from start to end, and so may be compressed as a whole.
    fn is_streamed(self) -> bool {
        matches!(self, Self::JsonLines | Self::Csv | Self::WebDataset)
    }

    fn of_signature(start: &[u8]) -> Option<Self> {
        match start {
            _ if start.get(257..262) == Some(b"ustar") => Some(Self::WebDataset),
            [b'P', b'A', b'R', b'1' | b'E', ..0x20, ..] | b"PAR1" => Some(Self::Parquet),
            [b'P', b'K', ..0x09, ..] => Some(Self::Numpy),
            _ if start.starts_with(npy::MAGIC) => Some(Self::Numpy),
            _ if start.starts_with(b"ARROW1\0") || start.starts_with(&[0xff; 4]) => Some(Self::Arrow),
            _ if is_safetensors(start) => Some(Self::Safetensors),
            _ => ImageFormat::of_start(start).map(|_| Self::Images),
        }
    }

    /// The format of a lone file, which its first bytes tell whatever it is called. Only CSV has none that do.
    pub(super) fn of_file(path: &Path, start: &[u8], is_pipe: bool) -> Result<Self> {
        let mut content = Vec::new();
        // The compressed start ends within the stream, which is an error only for the decompressor.
        _ = decompressed(start)?.take(START_LEN).read_to_end(&mut content);
        let is_json =
            matches!(content[..], [b'{' | b'[' | b' ' | b'\t' | b'\r' | b'\n', ..] | [0xef, 0xbb, 0xbf, ..])
                || text::is_utf16(&content)
                || content.is_empty() && (is_pipe || has_extension(path, "json"));
        let named = Self::of_name(path);
        let format = Self::of_signature(&content).or(named.filter(|named| *named == Self::Csv));
        let format = format
            .or((is_json && !content.is_empty()).then_some(Self::JsonLines))
            .or(named)
            .or(is_json.then_some(Self::JsonLines));
        match format.or(content.starts_with(b"PAR").then_some(Self::Parquet)) {
            Some(format) if is_compressed(start) && !format.is_streamed() => {
                Err(err!(Format, "found a compressed {}; unpack it first", format.noun()))
            }
            Some(format) => Ok(format),
            None if content.is_empty() => Err(err!(Format, "expected a format of rows, found an empty file")),
            None => {
                let start = content[..content.len().min(24)].escape_ascii();
                Err(err!(
                    Format,
                    "expected a format of rows, found a file that starts with \"{start}\"; if it is CSV, say so with the option `format`"
                ))
            }
        }
    }

    /// The format that most files have. With none, they may be Parquet files that have no extension.
    pub(super) fn of_folder(files: &[DirEntry], unstacks: bool) -> Result<Self> {
        let has_images = files.iter().any(|file| Self::of_name(file.path()) == Some(Self::Images));
        let of = |file: &DirEntry| match file.path() {
            path if has_images && image_tables::is_table(path) => None,
            path if unstacks && has_extension(path, "npy") => Some(Self::Numpy),
            path => Self::of_name(path),
        };
        let mut counts = Self::NAMES.map(|(_, format)| (format, 0u64));
        files.iter().filter_map(of).for_each(|own| {
            counts.iter_mut().filter(|(format, _)| *format == own).for_each(|(_, count)| *count += 1)
        });
        let count = |format| counts.iter().find(|(own, _)| *own == format).map_or(0, |(_, count)| *count);
        let most_of = |formats: &[Self]| {
            formats.iter().copied().filter(|format| count(*format) > 0).max_by_key(|format| count(*format))
        };
        if !files.is_empty() && files.iter().all(|file| has_extension(file.path(), "json")) {
            return Ok(Self::JsonLines);
        }
        // Tables of results and weights often lie beside a dataset, so these two count only when there is nothing else.
        let most = most_of(&[
            Self::JsonLines,
            Self::Images,
            Self::Numpy,
            Self::Arrow,
            Self::Parquet,
            Self::WebDataset,
        ]);
        let Some(most) = most.or_else(|| most_of(&[Self::Safetensors, Self::Csv])) else {
            if files.iter().any(|file| has_extension(file.path(), "npy")) {
                let advice = "the option `unstack` joins them along their first axis, and rows are saved with `np.savez`";
                return Err(err!(Unsupported, "found .npy files, which are read one at a time; {advice}"));
            }
            return Ok(Self::Parquet);
        };
        if most == Self::Parquet || count(Self::Parquet) == 0 {
            return Ok(most);
        }
        let is_aside = |file: &DirEntry| {
            file.path().iter().rev().take(file.depth()).any(|part| is_skipped_name(&part.to_string_lossy()))
        };
        if files.iter().filter(|file| of(file) == Some(most)).all(is_aside) {
            return Ok(Self::Parquet);
        }
        // Either a dataset with the figures of its README, or rows with a table about them.
        let found = [most, Self::Parquet].map(|format| counted(count(format), format.noun())).join(" and ");
        Err(err!(Usage, "found {found}; say which to read with the option `format`, or with a glob"))
    }

    /// Whether a file in a folder of this format is one of its rows.
    pub(super) fn holds(self, path: &Path, unstacks: bool) -> io::Result<bool> {
        Ok(match (Self::of_name(path), self) {
            (Some(named), _) => named == self,
            // Downloaded photos have all kinds of names.
            (None, Self::Images) => {
                !has_extension(path, "txt")
                    && ImageFormat::of_start(&start_of(&mut File::open(path)?)?).is_some()
            }
            (None, Self::JsonLines) => has_extension(path, "json"),
            (None, _) => self == Self::Numpy && unstacks && has_extension(path, "npy"),
        })
    }

    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Parquet => "Parquet file",
            Self::Numpy => ".npz file",
            Self::Images => "image file",
            Self::JsonLines => "JSON Lines file",
            Self::Csv => "CSV file",
            Self::WebDataset => "tar file",
            Self::Arrow => "Arrow file",
            Self::Safetensors => "safetensors file",
        }
    }
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}

/// Enough of the first bytes to tell the format. It does not wait for more of a pipe that has sent a line of JSON.
pub(super) fn start_of(stream: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    stream.take(24).read_to_end(&mut start)?;
    let more = match start[..] {
        [b'{', ..] => 0,
        _ if is_compressed(&start) => COMPRESSED_START_LEN,
        _ => START_LEN,
    };
    stream.take(more).read_to_end(&mut start).map(|_| start)
}

pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
