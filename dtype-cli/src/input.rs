//! The arguments that say what to read.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use dtype::source::{self, Format, Source};
use dtype::{Limits, Result, Rounding, Schema};

use crate::terminal::warn_skipped;

#[derive(clap::Args)]
pub(crate) struct Input {
    /// A file, a folder, a glob in quotes, a URL, or - for standard input
    #[arg(index = 1)]
    pub(crate) path: PathBuf,
    /// Read it as this format, whatever the files suggest
    #[arg(long, value_name = "FORMAT", value_parser = PossibleValuesParser::new(Format::NAMES.map(|(name, _)| name)).try_map(|name| name.parse::<Format>()))]
    from: Option<Format>,
    /// In a folder that is not Parquet, name the files that do not belong and go on
    #[arg(long)]
    skip_other_files: bool,
    /// Take the first axis of the arrays in .npy, .npz or safetensors as the rows
    #[arg(long)]
    pub(crate) unstack: bool,
    /// Take a dataset even if some of its files are missing
    #[arg(long)]
    allow_gaps: bool,
    #[command(flatten)]
    access: Access,
}

/// How files are reached and how much is taken from them.
#[derive(clap::Args)]
pub(crate) struct Access {
    /// Ride out an object store's outage for this long; by default 180
    #[arg(long, value_name = "SECONDS")]
    retry_for: Option<u64>,
    #[command(flatten)]
    limits: LimitArgs,
}

impl Access {
    pub(crate) fn options(&self) -> source::Options {
        let mut options = source::Options::default();
        options.limits = self.limits.get();
        if let Some(seconds) = self.retry_for {
            options.network = options.network.retry_for(Duration::from_secs(seconds));
        }
        options
    }
}

impl Input {
    pub(crate) fn options(&self) -> source::Options {
        let mut options = self.access.options();
        (options.format, options.unstack) = (self.from, self.unstack);
        (options.skip_other_files, options.allow_gaps) = (self.skip_other_files, self.allow_gaps);
        options
    }

    pub(crate) fn open(&self) -> Result<Source> {
        self.options().open(&self.path).inspect(|source| source.skipped().iter().for_each(warn_skipped))
    }
}

/// An [`Input`], of which only some fields and rows may be wanted.
#[derive(clap::Args)]
pub(crate) struct Chosen {
    /// Only these fields, in this order. In Parquet, `meta.robot` is a field of a struct
    #[arg(short, long, value_name = "NAME,...")]
    pub(crate) columns: Vec<String>,
    /// Only the rows of Parquet for which this is true, such as "episode in (3, 7)"
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    condition: Option<String>,
    #[command(flatten)]
    pub(crate) input: Input,
}

impl Chosen {
    pub(crate) fn options(&self) -> source::Options {
        let mut options = self.input.options();
        options.condition.clone_from(&self.condition);
        options
    }

    pub(crate) fn open(&self) -> Result<(Source, Schema)> {
        let source = self.options().open(&self.input.path)?;
        source.skipped().iter().for_each(warn_skipped);
        source.select(&self.columns).map(|schema| (source, schema))
    }
}

#[derive(clap::Args)]
pub(crate) struct SchemaArgs {
    /// Read the rows as this schema file, which may be narrower than theirs
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Round the floats of JSON or CSV that their fields cannot hold exactly
    #[arg(long)]
    round: bool,
}

impl SchemaArgs {
    /// The schema that was given, and the options for reading `input` as it.
    pub(crate) fn read(&self, input: &Input) -> Result<(Option<Schema>, source::Options)> {
        let mut options = input.options();
        options.rounding = if self.round { Rounding::Nearest } else { Rounding::Exact };
        Ok((
            self.schema.as_ref().map(|path| source::read_schema(path, &options.limits)).transpose()?,
            options,
        ))
    }
}

// Each option has the name that an error gives.
#[derive(clap::Args)]
#[command(next_help_heading = "Limits, such as 800MB or 16GiB")]
struct LimitArgs {
    /// The decoded size of one row, array or page, and the length of a line of JSON
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Limits::default().max_decoded_bytes))]
    max_decoded_bytes: ByteSize,
    /// The decoded size of one image
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Limits::default().max_image_bytes))]
    max_image_bytes: ByteSize,
    /// The decoded size of another tool's page that is over 64 times its stored size
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Limits::default().max_inflated_page_bytes))]
    max_inflated_page_bytes: ByteSize,
    /// The size of a header, schema or footer
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Limits::default().max_metadata_bytes))]
    max_metadata_bytes: ByteSize,
}

impl LimitArgs {
    fn get(&self) -> Limits {
        let mut limits = Limits::default();
        limits.max_decoded_bytes = self.max_decoded_bytes.0;
        limits.max_image_bytes = self.max_image_bytes.0;
        limits.max_inflated_page_bytes = self.max_inflated_page_bytes.0;
        limits.max_metadata_bytes = self.max_metadata_bytes.0;
        limits
    }
}
