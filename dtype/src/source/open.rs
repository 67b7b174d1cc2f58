//! Finds out which format the files at a location have.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use dtype_dataset::listing::{Location, check_one_split, has_parquet_name, is_skipped_name, split_words};
use walkdir::DirEntry;

use super::files::{Files, RowFile};
use super::format::RowSource;
use super::image_folder::ImageFolder;
use super::json_lines::JsonLines;
use super::numpy::NumpyFiles;
use super::parquet::Parquet;
use super::{location, text};
use crate::source::Source;
use crate::{Error, ErrorKind, Limits, Locate, Network, ReadOptions, Result, Rounding, err, npy};

/// As many bytes as tell the formats apart, and as an error shows.
const START_LEN: u64 = 24;

/// The choices that a [`Source`] is opened with.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Reads this format, whatever the files suggest.
    pub format: Option<Format>,
    /// In a folder of `.npz` rows, images or JSON Lines, leaves out the other files.
    pub skip_other_files: bool,
    /// Takes a Parquet dataset even if some of its files are missing.
    pub allow_gaps: bool,
    /// Reads only the rows of a Parquet dataset for which this [condition](crate::Reader::query) is true.
    pub condition: Option<String>,
    /// What becomes of floats in JSON Lines that their fields cannot hold exactly.
    pub rounding: Rounding,
    /// The limits for opening and for all reads.
    pub limits: Limits,
    /// How an object store is reached.
    pub network: Network,
}

/// A format of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A dataset from any writer.
    Parquet,
    /// An `.npz` for each row, or one `.npy`.
    Numpy,
    /// A folder of images, with its subfolders as labels.
    Images,
    /// An object on each line.
    JsonLines,
}

impl std::str::FromStr for Format {
    type Err = Error;

    /// Reads `parquet`, `npz`, `images` or `jsonl`.
    fn from_str(name: &str) -> Result<Self> {
        let known = [
            ("parquet", Self::Parquet),
            ("npz", Self::Numpy),
            ("images", Self::Images),
            ("jsonl", Self::JsonLines),
        ];
        let format = known.into_iter().find(|(known, _)| *known == name).map(|(_, format)| format);
        format.ok_or_else(|| err!(Usage, "expected parquet, npz, images or jsonl, found `{name}`"))
    }
}

impl Format {
    pub(crate) fn of_name(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            _ if has_parquet_name(&path.to_string_lossy()) => Some(Self::Parquet),
            "npz" => Some(Self::Numpy),
            "png" | "jpg" | "jpeg" => Some(Self::Images),
            "jsonl" | "ndjson" => Some(Self::JsonLines),
            _ => None,
        }
    }

    fn of_start(start: &[u8]) -> Option<Self> {
        match start {
            [b'P', b'A', b'R', b'1' | b'E', ..] => Some(Self::Parquet),
            [b'P', b'K', ..] => Some(Self::Numpy),
            _ if start.starts_with(npy::MAGIC) => Some(Self::Numpy),
            [0x89, b'P', b'N', b'G', ..] | [0xff, 0xd8, ..] => Some(Self::Images),
            [b'{' | b'[' | b' ' | b'\t' | b'\r' | b'\n', ..] | [0xef, 0xbb, 0xbf, ..] => {
                Some(Self::JsonLines)
            }
            _ => text::is_utf16(start).then_some(Self::JsonLines),
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Parquet => "Parquet file",
            Self::Numpy => ".npz file",
            Self::Images => "PNG or JPEG file",
            Self::JsonLines => "JSON Lines file",
        }
    }
}

impl Options {
    /// The same choices, for [opening a dataset](ReadOptions::open).
    pub fn read_options(&self) -> ReadOptions {
        ReadOptions::new().limits(self.limits).network(self.network.clone()).allow_gaps(self.allow_gaps)
    }

    /// Opens a source, and reads no more than it takes to know its format and its files.
    ///
    /// # Errors
    /// Fails if the format is unknown or mixed, or the files belong to several splits.
    pub fn open(&self, location: impl AsRef<Path>) -> Result<Source> {
        let (path, &Self { rounding, limits, .. }, mut skipped) = (location.as_ref(), self, Vec::new());
        let location = Location::new(path)?;
        let (format, files) = if location.is_remote {
            Ok((Format::Parquet, Files::default()))
        } else if location::is_single(&location) {
            self.open_single(&location.root)
        } else {
            self.open_folder(&location, &mut skipped)
        }
        .in_file(path.display())?;
        if rounding != Rounding::Exact && format != Format::JsonLines {
            return Err(err!(Usage, "the option `Rounding::Nearest` applies only to JSON Lines"));
        }
        if self.condition.is_some() && format != Format::Parquet {
            return Err(err!(
                Usage,
                "the option `condition` applies only to Parquet; convert the rows first"
            ));
        }
        let rows: Box<dyn RowSource> = match format {
            Format::Parquet => Box::new(Parquet {
                dataset: self.read_options().open(path)?,
                condition: self.condition.clone(),
            }),
            Format::Numpy => Box::new(NumpyFiles::new(files, limits)),
            Format::Images => Box::new(ImageFolder::new(&location, files)?),
            Format::JsonLines => Box::new(JsonLines { files, rounding, limits }),
        };
        Ok(Source { rows, limits, skipped })
    }

    /// The first bytes tell the format, whatever the file is called.
    fn open_single(&self, path: &Path) -> Result<(Format, Files)> {
        let (mut stream, size): (Box<dyn Read + Send>, _) = if path == "-" {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            (Box::new(file), metadata.is_file().then_some(metadata.len()))
        };
        let start = start_of(&mut stream)?;
        let is_empty_text =
            start.is_empty() && (size.is_none() || path.extension().is_some_and(|end| end == "json"));
        let format = self.format.or(Format::of_start(&start)).or(Format::of_name(path));
        let format = format.or(is_empty_text.then_some(Format::JsonLines)).ok_or_else(|| {
            let found = match &start[..] {
                [] => "an empty file".into(),
                [0x1f, 0x8b, ..] => "gzip; unpack it into a pipe and give - as the path".into(),
                start if start.starts_with(b"ARROW1") || start.starts_with(&[0xff; 4]) => {
                    "Arrow's own format; save it as Parquet".into()
                }
                start => format!("a file that starts with \"{}\"", start.escape_ascii()),
            };
            err!(Format, "expected Parquet, .npy, .npz, an image or JSON Lines, found {found}")
        })?;
        let file = match size {
            Some(size) => RowFile::on_disk(path, size),
            None if format == Format::Parquet => {
                return Err(err!(Unsupported, "Parquet cannot be read from a pipe; give its path"));
            }
            None => RowFile::piped(path, Box::new(io::Cursor::new(start).chain(stream))),
        };
        Ok((format, Files(vec![file])))
    }

    fn open_folder(&self, location: &Location, others: &mut Vec<Error>) -> Result<(Format, Files)> {
        let mut entries =
            if self.format == Some(Format::Parquet) { Vec::new() } else { location::entries(location)? };
        entries.retain(|entry| !entry.file_type().is_dir());
        let format = self.format.map_or_else(|| main_format(&entries), Ok)?;
        if format == Format::Parquet {
            return Ok((format, Files::default()));
        }
        let mut files = Vec::new();
        for entry in &entries {
            let locate = |error: io::Error| Error::from(error).in_file(entry.path().display());
            if entry.file_type().is_file() && holds(entry.path(), format).map_err(locate)? {
                files.push(RowFile::on_disk(
                    entry.path(),
                    entry.metadata().map_err(|error| locate(error.into()))?.len(),
                ));
            } else {
                others.push(err!(Format, "this is no {}", format.noun()).in_file(entry.path().display()));
            }
        }
        if files.is_empty() {
            return Err(err!(Missing, "found no {}", format.noun()));
        }
        if !self.skip_other_files && !others.is_empty() {
            let hint = format!(
                "to leave out {}, add the option `skip_other_files`",
                counted(others.len() as u64, "such file")
            );
            Error::all(others.drain(..).take(20).chain([Error::new(ErrorKind::Format, hint)]))?;
        }
        if format != Format::Images {
            let names = files.iter().filter_map(|file| file.path.strip_prefix(&location.root).ok()?.to_str());
            // A class may be called `train`, so only two such words show splits.
            let names = Vec::from_iter(names.filter(|name| split_words(name).next().is_some())).into_iter();
            check_one_split(names, location.pattern().unwrap_or(""))?;
        }
        Ok((format, Files(files)))
    }
}

pub(super) fn start_of(stream: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    stream.take(START_LEN).read_to_end(&mut start).map(|_| start)
}

/// Whether a file in a folder is one of its rows.
fn holds(path: &Path, format: Format) -> io::Result<bool> {
    Ok(match (Format::of_name(path), format) {
        (Some(named), _) => named == format,
        // Downloaded photos have all kinds of names.
        (None, Format::Images) => Format::of_start(&start_of(&mut File::open(path)?)?) == Some(format),
        (None, _) => format == Format::JsonLines && path.extension().is_some_and(|end| end == "json"),
    })
}

/// The format that most files have. With none, they may be Parquet files that have no extension.
fn main_format(files: &[DirEntry]) -> Result<Format> {
    let count =
        |format| files.iter().filter(|file| Format::of_name(file.path()) == Some(format)).count() as u64;
    let all = [Format::JsonLines, Format::Images, Format::Numpy, Format::Parquet];
    let most = all.into_iter().max_by_key(|format| count(*format)).unwrap_or(Format::Parquet);
    let ends_in = |ending: &'static str| {
        move |file: &DirEntry| file.path().extension().is_some_and(|end| end == ending)
    };
    if !files.is_empty() && files.iter().all(ends_in("json")) {
        return Ok(Format::JsonLines);
    }
    if count(most) == 0 && files.iter().any(ends_in("npy")) {
        return Err(err!(
            Unsupported,
            "found .npy files, which are read one at a time; rows are saved with `np.savez`"
        ));
    }
    if most == Format::Parquet || count(Format::Parquet) == 0 {
        return Ok(most);
    }
    let is_aside = |file: &DirEntry| {
        file.path().iter().rev().take(file.depth()).any(|part| is_skipped_name(&part.to_string_lossy()))
    };
    if files.iter().filter(|file| Format::of_name(file.path()) == Some(most)).all(is_aside) {
        return Ok(Format::Parquet);
    }
    // Either a dataset with the figures of its README, or rows with a table about them.
    let found = [most, Format::Parquet].map(|format| counted(count(format), format.noun())).join(" and ");
    Err(err!(Usage, "found {found}; say which to read with the option `format`, or with a glob"))
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
