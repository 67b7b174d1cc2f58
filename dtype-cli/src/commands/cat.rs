//! `dtype cat`

use std::io::Write;

use dtype::Result;

use crate::input::Input;

const EXAMPLES: &str = "\
Examples:
  dtype cat pose.npy
  dtype cat drive --columns id,pose --limit 3
  dtype cat 'repo/data/train-*' | jq .id";

/// Print the values as JSON Lines
///
/// A row or an .npz is one object, and an .npy one value. Tensors are nested lists, and images their pixels.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Print only these fields, in this order
    #[arg(short, long, value_name = "NAME,...")]
    columns: Vec<String>,
    /// Print at most this many lines
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<u64>,
    #[command(flatten)]
    input: Input,
}

pub(crate) fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    let source = args.input.open()?;
    source.write_json_lines(&source.select(&args.columns)?, args.limit.unwrap_or(u64::MAX), out)
}
