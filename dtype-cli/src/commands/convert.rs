//! `dtype convert`

use std::io::Write;
use std::path::PathBuf;

use bytesize::ByteSize;
use dtype::terminal::Escaped;
use dtype::{Compression, Mode, Result, WriteOptions};

use crate::input::{Input, SchemaArgs};
use crate::terminal::{counted, show_progress, warn};

const EXAMPLES: &str = "\
Examples:
  dtype convert 'repo/data/train-*' train
  dtype convert photos/ dataset/
  dtype convert 'rows/*.npz' dataset/ --append
  dtype convert embeddings.npy dataset/ --unstack
  dtype convert 'shards/*.tar' dataset/
  dtype convert rows.jsonl dataset/ --schema schema.json --zstd
  dtype convert dataset/ for-petastorm/ --petastorm";

/// Write a dataset from Parquet, Arrow, arrays, images, WebDataset, JSON Lines or CSV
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
    /// Keep only the rows of Parquet for which this is true
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    condition: Option<String>,
    /// With --append: first give the dataset the rows' newer schema
    #[arg(long, requires = "append")]
    evolve: bool,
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
    let mut options = dtype::convert::Options::default();
    (options.schema, options.source) = args.schema.read(&args.input)?;
    (options.columns, options.key) = (args.columns.clone(), args.key.clone());
    options.source.condition.clone_from(&args.condition);
    options.mode = match (args.append, args.replace) {
        (true, _) => Mode::Append,
        (_, true) => Mode::Replace,
        _ => Mode::Create,
    };
    options.write = WriteOptions::new()
        .compression(args.zstd.map_or(Compression::None, Compression::Zstd))
        .petastorm(args.petastorm)
        .evolve(args.evolve)
        .allow_gaps(options.source.allow_gaps)
        .network(options.source.network.clone());
    if let Some(ByteSize(bytes)) = args.row_group_bytes {
        options.write = options.write.row_group_bytes(bytes.try_into().unwrap_or(usize::MAX));
    }
    let rows = dtype::convert(&args.input.path, &args.destination, &options, show_progress())?;
    let destination = args.destination.to_string_lossy();
    let said = match rows {
        Some(rows) => writeln!(out, "Wrote {} to {}", counted(rows, "row"), Escaped(&destination)),
        None => writeln!(out, "Wrote nothing, since {} has a commit with this key", Escaped(&destination)),
    };
    let is_arrays = args.input.path.extension().is_some_and(|end| end == "npy" || end == "safetensors");
    if rows == Some(1) && is_arrays && !args.input.unstack && options.schema.is_none() {
        warn("the file became one row; --unstack makes a row of each entry along the first axis");
    }
    // The rows are committed, and a failure now would invite a second run.
    _ = said.and_then(|()| out.flush());
    Ok(())
}
