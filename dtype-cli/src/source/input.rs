//! The arguments that say what to read, and which format it turns out to have.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use dtype::__private::{Location, NPY_MAGIC, check_one_split, has_parquet_name, is_set_aside};
use dtype::{Error, ErrorKind, Limits, Network, ReadOptions, Result, Rounding, Schema};
use walkdir::DirEntry;

use super::files::{Files, RowFile};
use super::image_folder::ImageFolder;
use super::json_lines::JsonLines;
use super::numpy::NumpyFiles;
use super::{Parquet, Source, location};
use crate::limits::LimitArgs;
use crate::terminal::{counted, warn};
use crate::text;

/// As many bytes as tell the formats apart, and as an error shows.
const START_LEN: u64 = 24;

#[derive(clap::Args, Clone)]
pub(crate) struct Input {
    /// A file, a folder, a glob in quotes, a URL, or - for standard input
    #[arg(index = 1)]
    pub(crate) path: PathBuf,
    /// Read it as this format, whatever the files suggest
    #[arg(long, value_name = "FORMAT")]
    from: Option<Format>,
    /// In a folder of .npz rows, images or JSON Lines, name the other files and go on
    #[arg(long)]
    skip_other_files: bool,
    /// Take a Parquet dataset even if some of its files are missing
    #[arg(long)]
    pub(crate) allow_gaps: bool,
    /// Ride out an object store's outage for this long; by default 180
    #[arg(long, value_name = "SECONDS")]
    retry_for: Option<u64>,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(clap::Args)]
pub(crate) struct SchemaArgs {
    /// Read the rows as this schema file, which may be narrower than theirs. JSON Lines need one
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Round the floats of JSON Lines that their fields cannot hold exactly
    #[arg(long)]
    round: bool,
}

impl SchemaArgs {
    pub(crate) fn read(&self, limits: &Limits) -> Result<Option<Schema>> {
        self.schema.as_ref().map(|path| text::read_schema(path, limits)).transpose()
    }

    pub(crate) fn rounding(&self) -> Rounding {
        if self.round { Rounding::Nearest } else { Rounding::Exact }
    }
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Parquet,
    #[value(name = "npz")]
    Numpy,
    Images,
    #[value(name = "jsonl")]
    JsonLines,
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
            _ if start.starts_with(NPY_MAGIC) => Some(Self::Numpy),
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

impl Input {
    pub(crate) fn limits(&self) -> Limits {
        self.limits.get()
    }

    pub(crate) fn network(&self) -> Network {
        self.retry_for
            .map_or(Network::new(), |seconds| Network::new().retry_for(Duration::from_secs(seconds)))
    }

    pub(crate) fn read_options(&self) -> ReadOptions {
        ReadOptions::new().limits(self.limits()).network(self.network()).allow_gaps(self.allow_gaps)
    }

    pub(crate) fn open(&self) -> Result<Box<dyn Source>> {
        self.open_with(Rounding::Exact)
    }

    /// Reads no more than it takes to know the format and the files.
    pub(crate) fn open_with(&self, rounding: Rounding) -> Result<Box<dyn Source>> {
        let (location, limits) = (Location::new(&self.path)?, self.limits());
        let (format, files) = match location::is_single(&location) {
            _ if location.is_remote => Ok((Format::Parquet, Files::default())),
            true => self.open_single(&location.root),
            false => self.open_folder(&location),
        }
        .map_err(|error| error.in_file(self.path.display()))?;
        if rounding != Rounding::Exact && format != Format::JsonLines {
            return Err(Error::new(ErrorKind::Usage, "--round applies only to JSON Lines"));
        }
        Ok(match format {
            Format::Parquet => Box::new(Parquet { dataset: self.read_options().open(&self.path)? }),
            Format::Numpy => Box::new(NumpyFiles::new(files, limits)),
            Format::Images => Box::new(ImageFolder::new(&location, files)?),
            Format::JsonLines => Box::new(JsonLines { files, rounding, limits }),
        })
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
        let format = self.from.or(Format::of_start(&start)).or(Format::of_name(path));
        let format = format.or(is_empty_text.then_some(Format::JsonLines)).ok_or_else(|| {
            let found = match &start[..] {
                [] => "an empty file".into(),
                [0x1f, 0x8b, ..] => "gzip; unpack it into a pipe and give - as the path".into(),
                start if start.starts_with(b"ARROW1") || start.starts_with(&[0xff; 4]) => {
                    "Arrow's own format; save it as Parquet".into()
                }
                start => format!("a file that starts with \"{}\"", start.escape_ascii()),
            };
            Error::new(
                ErrorKind::Format,
                format!("expected Parquet, .npy, .npz, an image or JSON Lines, found {found}"),
            )
        })?;
        let file = match size {
            Some(size) => RowFile::on_disk(path, size),
            None if format == Format::Parquet => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    "Parquet cannot be read from a pipe; give its path",
                ));
            }
            None => RowFile::piped(path, Box::new(io::Cursor::new(start).chain(stream))),
        };
        Ok((format, Files(vec![file])))
    }

    fn open_folder(&self, location: &Location) -> Result<(Format, Files)> {
        let mut entries =
            if self.from == Some(Format::Parquet) { Vec::new() } else { location::entries(location)? };
        entries.retain(|entry| !entry.file_type().is_dir());
        let format = self.from.map_or_else(|| main_format(&entries), Ok)?;
        if format == Format::Parquet {
            return Ok((format, Files::default()));
        }
        let (mut files, mut others) = (Vec::new(), Vec::new());
        for entry in &entries {
            let locate = |error: io::Error| Error::from(error).in_file(entry.path().display());
            if entry.file_type().is_file() && holds(entry.path(), format).map_err(locate)? {
                files.push(RowFile::on_disk(
                    entry.path(),
                    entry.metadata().map_err(|error| locate(error.into()))?.len(),
                ));
            } else {
                others.push(
                    Error::new(ErrorKind::Format, format!("this is no {}", format.noun()))
                        .in_file(entry.path().display()),
                );
            }
        }
        if files.is_empty() {
            return Err(Error::new(ErrorKind::Missing, format!("found no {}", format.noun())));
        }
        if !self.skip_other_files && !others.is_empty() {
            let hint =
                format!("to leave out {}, add --skip-other-files", counted(others.len() as u64, "such file"));
            Error::all(others.drain(..).take(20).chain([Error::new(ErrorKind::Format, hint)]))?;
        }
        if format != Format::Images {
            let names = files.iter().filter_map(|file| file.path.strip_prefix(&location.root).ok()?.to_str());
            // A class may be called `train`, so only two such words show splits.
            let names =
                Vec::from_iter(names.filter(|name| dtype::__private::split_words(name).next().is_some()))
                    .into_iter();
            check_one_split(names, location.pattern().unwrap_or(""))?;
        }
        others.iter().for_each(|other| warn(format_args!("{other}, and is left out")));
        Ok((format, Files(files)))
    }
}

fn start_of(stream: &mut dyn Read) -> io::Result<Vec<u8>> {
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
        let message = "found .npy files, which are read one at a time; rows are saved with `np.savez`";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    if most == Format::Parquet || count(Format::Parquet) == 0 {
        return Ok(most);
    }
    let is_aside = |file: &DirEntry| {
        file.path().iter().rev().take(file.depth()).any(|part| is_set_aside(&part.to_string_lossy()))
    };
    if files.iter().filter(|file| Format::of_name(file.path()) == Some(most)).all(is_aside) {
        return Ok(Format::Parquet);
    }
    // Either a dataset with the figures of its README, or rows with a table about them.
    let found = [most, Format::Parquet].map(|format| counted(count(format), format.noun())).join(" and ");
    Err(Error::new(ErrorKind::Usage, format!("found {found}; say which to read with --from, or with a glob")))
}
