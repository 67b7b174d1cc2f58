//! `dtype convert`

use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use dtype::__private::{Escaped, found_schema, is_vacant, map_items};
use dtype::{
    Codec, Compression, DType, Dynamic, Error, ErrorKind, Field, Kind, Mode, Result, Schema, WriteOptions,
    Writer,
};

use crate::source::{Format, Input, SchemaArgs, Source, refuse_overlap};
use crate::terminal::{counted, progress};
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
    /// With --append: add nothing if an earlier commit had this key
    #[arg(long, value_name = "TEXT", requires = "append")]
    key: Option<String>,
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
    if args.destination.as_os_str() == "-" || names_a_file(&args.destination) {
        let message = "DST becomes a folder of Parquet, whatever it is called; `dtype cat` prints JSON Lines";
        return Err(Error::new(ErrorKind::Usage, message));
    }
    let given = args.schema.read(&args.input.limits())?;
    refuse_overlap(&args.input.path, &args.destination)?;
    let source = args.input.open_with(args.schema.rounding())?;
    let schema = given.map_or_else(|| implied_schema(args, &*source), Ok)?;
    let schema = images::kept_as_files(&schema, &source.stored_form(&schema)?)?;

    let mode = match (args.append, args.replace) {
        (true, _) => Mode::Append,
        (_, true) => Mode::Replace,
        _ => Mode::Create,
    };
    let compression = args.zstd.map_or(Compression::None, Compression::Zstd);
    let mut options = WriteOptions::new()
        .compression(compression)
        .petastorm(args.petastorm)
        .allow_gaps(args.input.allow_gaps)
        .network(args.input.network());
    if let Some(ByteSize(bytes)) = args.row_group_bytes {
        options = options.row_group_bytes(bytes.try_into().unwrap_or(usize::MAX));
    }
    let mut writer = options.open_with(&args.destination, mode, &schema)?;
    let copied = copy(&*source, &schema, &mut writer).and_then(|rows| match source.extent().rows {
        // That is what a pipe delivers when the program before it fails.
        None if rows == 0 && (args.replace || args.key.is_some()) => {
            let message = "found no rows, and so committed nothing";
            Err(Error::new(ErrorKind::Missing, message).in_file(args.input.path.display()))
        }
        _ => Ok(rows),
    });
    let committed = copied.and_then(|rows| match &args.key {
        Some(key) => writer.commit_once(key).map(|is_new| is_new.then_some(rows)),
        None => Ok(Some(rows)),
    });
    let rows = match committed {
        Ok(rows) => writer.finish().map(|()| rows)?,
        Err(error) => {
            writer.abort();
            return Err(error);
        }
    };
    let destination = args.destination.to_string_lossy();
    let said = match rows {
        Some(rows) => writeln!(out, "Wrote {} to {}", counted(rows, "row"), Escaped(&destination)),
        None => writeln!(out, "Wrote nothing, since {} has a commit with this key", Escaped(&destination)),
    };
    // The rows are committed, and a failure now would invite a second run.
    _ = said.and_then(|()| out.flush());
    Ok(())
}

/// Whether the user likely expects one file of another format at `path`.
fn names_a_file(path: &Path) -> bool {
    const ENDINGS: &str = "arrow avro bz2 csv db duckdb feather gif gz h5 hdf5 ipc json lance mat npy orc pickle pkl pt pth safetensors sqlite tar tfrecord tgz tif tiff tsv txt webp xls xlsx xml xz yaml yml zarr zip zst";
    let ending = path.extension().unwrap_or_default();
    Format::of_name(path).is_some_and(|format| format != Format::Parquet)
        || !path.is_dir() && ENDINGS.split(' ').any(|known| ending.eq_ignore_ascii_case(known))
}

fn copy(source: &dyn Source, schema: &Schema, writer: &mut Writer<Dynamic>) -> Result<u64> {
    let (bar, mut rows) = (progress(source.extent().rows), 0);
    let read = source
        .as_parquet()
        .map_or(Ok(schema.clone()), |parquet| images::with_paths(&parquet.dataset, schema))?;
    let has_paths = read != *schema;
    parallel::in_order(
        source.chunks(&read, u64::MAX)?,
        |chunk| (chunk.to_batch(&read), chunk),
        |(batch, chunk)| {
            let batch = batch?;
            let write_row = |index| {
                let mut row = batch.value(index)?;
                images::join_paths(schema, &mut row).map_err(|error| error.in_row(rows + index as u64))?;
                writer.write(&row)
            };
            let written =
                if has_paths { (0..batch.len()).try_for_each(write_row) } else { writer.write_batch(&batch) };
            written.map_err(|error| chunk.relocate(error, rows))?;
            rows += batch.len() as u64;
            bar.set_position(rows);
            Ok(ControlFlow::Continue(()))
        },
    )?;
    Ok(rows)
}

/// The schema to read and write where `--schema` gives none.
fn implied_schema(args: &Args, source: &dyn Source) -> Result<Schema> {
    let existing = args.append.then(|| args.input.read_options().open(&args.destination));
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
        _ => found.dtype() == stored.dtype() && found.zone().is_some() == stored.zone().is_some(),
    };
    let is_given = |field: &Field| found.field(field.name()).is_some() || is_rows && field.is_nullable();
    stored.fields().iter().all(is_given)
        && found
            .fields()
            .iter()
            .all(|field| stored.field(field.name()).is_some_and(|other| agree(field, other)))
}
