//! `dtype check`

use std::io::Write;

use dtype::Result;

use crate::input::{Input, SchemaArgs};
use crate::report;
use crate::terminal::show_progress;

const EXAMPLES: &str = "\
Examples:
  dtype check drive
  dtype check 'repo/data/train-*' --schema schema.json
  dtype check rows.jsonl --schema schema.json --json | jq .violations";

/// Read everything, and report all violations and damage
///
/// It verifies checksums and decodes every image. The exit status is 1 if it finds anything.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    schema: SchemaArgs,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

pub(crate) fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    let (schema, options) = args.schema.read(&args.input)?;
    let report = dtype::check(&args.input.path, schema.as_ref(), &options, show_progress())?;
    let print = if args.json { report::write_json } else { report::write_text };
    let printed = print(&report, out).and_then(|()| out.flush());
    // The verdict stands even if nobody reads the report.
    report::verdict(&report)?;
    Ok(printed?)
}
