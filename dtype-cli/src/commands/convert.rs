//! `dtype convert`

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

use bytesize::ByteSize;
use dtype::__private::{Escaped, found_schema, is_vacant, map_items};
use dtype::{
    Codec, Compression, DType, Dataset, Dynamic, Error, ErrorKind, Field, Kind, Mode, Result, Schema,
    WriteOptions, Writer,
};

use crate::source::{Format, Input, SchemaArgs, Source, refuse_overlap};
use crate::terminal::{counted, progress, warn};
use crate::{images, parallel};

const EXAMPLES: &str = "\
Examples:
  dtype convert 'repo/data/train-*' train
  dtype convert photos/ dataset/
  dtype convert 'rows/*.npz' dataset/ --append
  dtype convert rows.jsonl dataset/ --schema schema.json --zstd
  dtype convert dataset/ for-petastorm/ --petastorm";

/// Write a dataset from another, .npz rows, an image folder or JSON Lines
///
/// Image files are copied as they are. A bad row is named, and then nothing is committed.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("path", |path| path.value_name("SRC")))]
pub(crate) struct Args {
    /// The folder or URL of the new dataset
    #[arg(index = 2, value_name = "DST")]
    destination: PathBuf,
    #[command(flatten)]
    schema: SchemaArgs,
    /// Keep only these fields, in this order
    #[arg(short, long, value_name = "NAME,...", conflicts_with = "schema")]
    columns: Vec<String>,
    /// Add the rows to the dataset at DST, or start one
    #[arg(long, conflicts_with_all = ["replace", "petastorm"])]
    append: bool,
    /// Take the place of the dataset at DST, in one step
    #[arg(long)]
    replace: bool,
    /// Compress with Zstandard, at level 3 or at one from -7 to 22
    #[arg(long, value_name = "LEVEL", num_args = 0..=1, require_equals = true, default_missing_value = "3")]
    zstd: Option<i32>,
    /// The rows of one row group, such as 64MiB; by default 8 to 16 MiB
    #[arg(long, value_name = "SIZE")]
    row_group_bytes: Option<ByteSize>,
    /// Write Petastorm's layout, which its `make_reader` opens
    #[arg(long)]
    petastorm: bool,
    #[command(flatten)]
    input: Input,
}

pub(crate) fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    if args.destination.as_os_str() == "-"
        || Format::of_name(&args.destination).is_some_and(|format| format != Format::Parquet)
    {
        let message = "DST becomes a folder of Parquet, whatever it is called; `dtype cat` prints JSON Lines";
        return Err(Error::new(ErrorKind::Usage, message));
    }
    let given = args.schema.read(&args.input.limits())?;
    refuse_overlap(&args.input.path, &args.destination)?;
    let source = args.input.open_with(args.schema.rounding())?;
    let schema = given.map_or_else(|| implied_schema(args, &*source), Ok)?;
    let schema = images::kept_as_files(&schema, &source.stored_form(&schema)?)?;

    if let Some(parquet) = source.as_parquet() {
        for name in images::with_paths(&parquet.dataset, &schema) {
            warn(format_args!(
                "`{}`: the file names beside the images are left out; to keep them, make each image a struct of `bytes` and `path` with --schema",
                Escaped(name)
            ));
        }
    }

    let mode = match (args.append, args.replace) {
        (true, _) => Mode::Append,
        (_, true) => Mode::Replace,
        _ => Mode::Create,
    };
    let compression = args.zstd.map_or(Compression::None, Compression::Zstd);
    let mut options = WriteOptions::new().compression(compression).petastorm(args.petastorm);
    if let Some(ByteSize(bytes)) = args.row_group_bytes {
        options = options.row_group_bytes(bytes.try_into().unwrap_or(usize::MAX));
    }
    let mut writer = options.open_with(&args.destination, mode, &schema)?;
    let copied = copy(&*source, &schema, &mut writer).and_then(|rows| match source.extent().rows {
        // That is what a pipe delivers when the program before it fails.
        None if rows == 0 && args.replace => {
            let message = "found no rows, and so replaced nothing";
            Err(Error::new(ErrorKind::Missing, message).in_file(args.input.path.display()))
        }
        _ => Ok(rows),
    });
    let rows = match copied {
        Ok(rows) => writer.finish().map(|()| rows)?,
        Err(error) => {
            writer.abort();
            return Err(error);
        }
    };
    Ok(writeln!(out, "Wrote {} to {}", counted(rows, "row"), Escaped(&args.destination.to_string_lossy()))?)
}

fn copy(source: &dyn Source, schema: &Schema, writer: &mut Writer<Dynamic>) -> Result<u64> {
    let (bar, mut rows) = (progress(source.extent().rows), 0);
    parallel::in_order(
        source.chunks(schema, u64::MAX)?,
        |chunk| (chunk.to_batch(schema), chunk),
        |(batch, chunk)| {
            let batch = batch?;
            writer.write_batch(&batch).map_err(|error| chunk.relocate(error, rows))?;
            rows += batch.len() as u64;
            bar.set_position(rows);
            Ok(ControlFlow::Continue(()))
        },
    )?;
    Ok(rows)
}

/// The schema to read and write where `--schema` gives none.
fn implied_schema(args: &Args, source: &dyn Source) -> Result<Schema> {
    let existing = args.append.then(|| Dataset::open_with(&args.destination, &args.input.limits()));
    let stored = match existing {
        Some(Ok(dataset)) => Some(dataset.schema().clone()),
        // With a schema from the source, the writer says why the dataset does not open.
        Some(Err(error)) if source.needs_schema() && error.kind() == ErrorKind::Format => return Err(error),
        _ => None,
    };
    if source.needs_schema()
        && let Some(stored) = stored
    {
        let message = "--columns does not apply to JSON Lines, whose keys must all be fields";
        return if args.columns.is_empty() { Ok(stored) } else { Err(Error::new(ErrorKind::Usage, message)) };
    }
    let (mut schema, is_rows) = (source.select(&args.columns)?, source.as_parquet().is_none());
    if is_rows {
        schema = without_deflate(&schema)?;
    }
    let Some(stored) = stored else { return Ok(schema) };
    // Sizes and nulls that were inferred from a few rows must not keep those rows out of a dataset
    // that allows more.
    let names = schema.fields().iter().map(Field::name);
    let found =
        source.as_parquet().map(|parquet| found_schema(&parquet.dataset).select(names)).transpose()?;
    let is_left_out = |field: &Field| {
        schema.field(field.name()).is_none()
            && source.schema().map_or(true, |all| all.field(field.name()).is_some())
    };
    let fits = reads_as(found.as_ref().unwrap_or(&schema), &stored, is_rows)
        && !stored.fields().iter().any(is_left_out);
    Ok(if fits { stored } else { schema })
}

/// That an archive was compressed is no reason to store its arrays as cells that engines cannot see into.
fn without_deflate(schema: &Schema) -> Result<Schema> {
    map_items(schema, &|field| match field.codec() {
        Codec::Npz => field.clone().with_codec(Codec::Native),
        _ => field.clone(),
    })
}

/// Whether reading `found` as `stored` neither drops a field nor casts or re-encodes one. Files of
/// single rows hold labels and decimals as text, and leave out their nulls.
fn reads_as(found: &Schema, stored: &Schema, is_rows: bool) -> bool {
    let agree = |found: &Field, stored: &Field| match (found.item().kind(), stored.item().kind()) {
        _ if is_vacant(found.item()) => true,
        (Kind::Struct(found), Kind::Struct(stored)) => reads_as(found, stored, is_rows),
        _ if found.codec().is_image() || stored.codec().is_image() => {
            found.codec().is_image() == stored.codec().is_image()
        }
        (
            Kind::Tensor { dtype: DType::Str, .. },
            Kind::Label(_) | Kind::Tensor { dtype: DType::Decimal { .. }, .. },
        ) => is_rows,
        _ => found.dtype() == stored.dtype(),
    };
    let is_given = |field: &Field| found.field(field.name()).is_some() || is_rows && field.is_nullable();
    stored.fields().iter().all(is_given)
        && found
            .fields()
            .iter()
            .all(|field| stored.field(field.name()).is_some_and(|other| agree(field, other)))
}
