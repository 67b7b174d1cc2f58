//! Opens the files at a location as their format.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dtype_dataset::listing::Location;

use super::arrays::Arrays;
use super::arrow::{Arrow, saved_files};
use super::csv::Csv;
use super::detect::{Format, counted, has_extension, start_of};
use super::files::{Files, RowFile, Stream};
use super::format::{Inference, RowSource};
use super::image_folder::{ImageFolder, take_companions};
use super::json_lines::JsonLines;
use super::location;
use super::names::{check_names, is_job_mark};
use super::numpy::NumpyFiles;
use super::parquet::Parquet;
use super::partitioned::with_partitions;
use super::webdataset::WebDataset;
use crate::source::Source;
use crate::{Error, ErrorKind, Limits, Locate, Network, ReadOptions, Result, Rounding, err};

/// The choices that a [`Source`] is opened with.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Reads this format, whatever the files suggest.
    pub format: Option<Format>,
    /// In a folder that is not Parquet, leaves out the files of other formats, and the images that its table lacks.
    pub skip_other_files: bool,
    /// Takes the first axis of the arrays in `.npy`, `.npz` and safetensors files as the rows. Else a file is one row.
    pub unstack: bool,
    /// Takes a dataset even if some of its files are missing.
    pub allow_gaps: bool,
    /// Reads only the rows of a Parquet dataset for which this [condition](crate::Reader::query) is true.
    pub condition: Option<String>,
    /// What becomes of floats in JSON and CSV that their fields cannot hold exactly.
    pub rounding: Rounding,
    /// The limits for opening and for all reads.
    pub limits: Limits,
    /// How an object store is reached.
    pub network: Network,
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
        let (format, files, mut others) = if location.is_remote {
            Ok((Format::Parquet, Files::default(), Vec::new()))
        } else if location::is_single(&location) {
            self.open_single(&location.root).map(|(format, file)| (format, Files(vec![file]), Vec::new()))
        } else {
            self.open_folder(&location)
        }
        .in_file(path.display())?;
        if rounding != Rounding::Exact
            && !matches!(format, Format::JsonLines | Format::Csv | Format::Images | Format::WebDataset)
        {
            return Err(err!(Usage, "the option `Rounding::Nearest` applies only to JSON and CSV"));
        }
        if self.unstack && !matches!(format, Format::Numpy | Format::Safetensors) {
            return Err(err!(Usage, "the option `unstack` applies only to .npy, .npz and safetensors"));
        }
        if self.condition.is_some() && format != Format::Parquet {
            return Err(err!(
                Usage,
                "the option `condition` applies only to Parquet; convert the rows first"
            ));
        }
        let (inference, unstacks, root) = (Inference::default(), self.unstack, &location.root);
        let rows: Box<dyn RowSource> = match format {
            Format::Parquet => {
                Box::new(Parquet::new(self.read_options().open(path)?, self.condition.clone()))
            }
            Format::Numpy if !unstacks => Box::new(NumpyFiles::new(files, limits)),
            Format::Numpy | Format::Safetensors => Box::new(Arrays { files, limits, unstacks, inference }),
            Format::Images => {
                let companions = take_companions(&files, &mut others);
                Box::new(ImageFolder::new(&location, files, companions, self, &mut skipped)?)
            }
            Format::JsonLines => with_partitions(root, files, |files| JsonLines {
                files,
                rounding,
                limits,
                inference: Inference::default(),
            })?,
            Format::Csv => with_partitions(root, files, |files| Csv {
                files,
                rounding,
                limits,
                inference: Inference::default(),
            })?,
            Format::WebDataset => Box::new(WebDataset {
                files,
                rounding,
                limits,
                skips_other_files: self.skip_other_files,
                inference,
            }),
            Format::Arrow => with_partitions(root, files, |files| Arrow {
                files,
                limits,
                inference: Inference::default(),
            })?,
        };
        skipped.extend(
            others.iter().map(|path| err!(Format, "this is no {}", format.noun()).in_file(path.display())),
        );
        if !self.skip_other_files && !skipped.is_empty() {
            let hint = format!(
                "to leave out {}, add the option `skip_other_files`",
                counted(skipped.len() as u64, "such file")
            );
            Error::all(skipped.drain(..).take(20).chain([Error::new(ErrorKind::Format, hint)]))
                .in_file(path.display())?;
        }
        Ok(Source { rows, limits, skipped })
    }

    fn open_single(&self, path: &Path) -> Result<(Format, RowFile)> {
        let (mut stream, size): (Stream, _) = if path == "-" {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            (Box::new(file), metadata.is_file().then_some(metadata.len()))
        };
        let start = start_of(&mut stream)?;
        let format = self.format.map_or_else(|| Format::of_file(path, &start, size.is_none()), Ok)?;
        match size {
            Some(size) => Ok((format, RowFile::on_disk(path, size))),
            None if format == Format::Parquet => {
                Err(err!(Unsupported, "Parquet cannot be read from a pipe; give its path"))
            }
            None => Ok((format, RowFile::piped(path, Box::new(io::Cursor::new(start).chain(stream))))),
        }
    }

    /// The format, its files, and the other files.
    fn open_folder(&self, location: &Location) -> Result<(Format, Files, Vec<PathBuf>)> {
        let may_be = |format| self.format.is_none_or(|given| given == format);
        if may_be(Format::Arrow)
            && location.pattern().is_none()
            && let Some(files) = saved_files(&location.root, &self.limits)?
        {
            return Ok((Format::Arrow, files, Vec::new()));
        }
        let mut entries =
            if self.format == Some(Format::Parquet) { Vec::new() } else { location::entries(location)? };
        entries.retain(|entry| !entry.file_type().is_dir() && !is_job_mark(entry.file_name()));
        let format = self.format.map_or_else(|| Format::of_folder(&entries, self.unstack), Ok)?;
        let (mut files, mut others) = (Vec::new(), Vec::new());
        if format == Format::Parquet {
            return Ok((format, Files(files), others));
        }
        let has_named = entries.iter().any(|entry| Format::of_name(entry.path()) == Some(format));
        for entry in entries {
            let locate = |error: io::Error| Error::from(error).in_file(entry.path().display());
            let is_from_hugging_face =
                format == Format::Arrow && entry.path().with_file_name("dataset_info.json").exists();
            if is_from_hugging_face
                && (has_extension(entry.path(), "json")
                    || entry.file_name().as_encoded_bytes().starts_with(b"cache-"))
            {
                continue;
            }
            // Beside files that are named as JSON Lines, a `.json` file describes them.
            let is_description =
                has_named && format == Format::JsonLines && has_extension(entry.path(), "json");
            if entry.file_type().is_file()
                && !is_description
                && format.holds(entry.path(), self.unstack).map_err(locate)?
            {
                files.push(RowFile::on_disk(
                    entry.path(),
                    entry.metadata().map_err(|error| locate(error.into()))?.len(),
                ));
            } else {
                others.push(entry.into_path());
            }
        }
        if files.is_empty() {
            return Err(err!(Missing, "found no {}", format.noun()));
        }
        if format != Format::Images {
            check_names(location, &files, self.allow_gaps)?;
        }
        Ok((format, Files(files), others))
    }
}
