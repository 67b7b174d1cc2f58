//! `dtype cat`

use std::io::Write;

use dtype::Result;

use crate::input::Chosen;

const EXAMPLES: &str = "\
Examples:
  dtype cat pose.npy
  dtype cat drive --columns id,pose --limit 3
  dtype cat drive --where \"episode in (3, 7) and meta.robot != 'r2'\"
  dtype cat 'repo/data/train-*' | jq .id";

/// Print the values as JSON Lines
///
/// A row or an .npz is one object, and an .npy one value. Tensors are nested lists, and images their pixels.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Print at most this many lines
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<u64>,
    #[command(flatten)]
    chosen: Chosen,
}

pub(crate) fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    let (source, schema) = args.chosen.open()?;
    source.write_json_lines(&schema, args.limit.unwrap_or(u64::MAX), out)
}
