//! `dtype export`

use std::io::Write;
use std::path::PathBuf;

use dtype::Result;
use dtype::terminal::Escaped;

use crate::input::Chosen;
use crate::terminal::{counted, show_progress};

const EXAMPLES: &str = "\
Examples:
  dtype export vectors vectors.npz
  dtype export drive poses.safetensors --columns id,pose --where 'episode < 10'";

/// Save columns as arrays, in an .npz or a safetensors file
///
/// The first axis of each array is the rows. Images become their pixels, and labels their positions.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The file to write, ending in .npz or .safetensors
    #[arg(index = 2, value_name = "OUT")]
    output: PathBuf,
    /// Write over a file at OUT
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    chosen: Chosen,
}

pub(crate) fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    let mut options = dtype::export::Options::default();
    (options.source, options.columns, options.replace) =
        (args.chosen.options(), args.chosen.columns.clone(), args.replace);
    let rows = dtype::export(&args.chosen.input.path, &args.output, &options, show_progress())?;
    Ok(writeln!(out, "Wrote {} to {}", counted(rows, "row"), Escaped(&args.output.to_string_lossy()))?)
}
