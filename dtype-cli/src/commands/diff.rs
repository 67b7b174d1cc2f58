//! `dtype diff`

use std::io::Write;
use std::path::{Path, PathBuf};

use dtype::source::{Source, read_schema};
use dtype::terminal::Escaped;
use dtype::{Dataset, Limits, Result, Schema, diff};

use crate::terminal::show_progress;

/// Show how two schemas or datasets differ
///
/// Two datasets are also compared by their rows and notes. Nothing is printed if all is the same.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A schema file that ends in .json, or any data
    old: PathBuf,
    /// The same, for the other side
    new: PathBuf,
    /// Compare only the schemas, and read no rows
    #[arg(long)]
    schemas: bool,
}

pub(crate) fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    let ((old_schema, old), (new_schema, new)) = (open(&args.old)?, open(&args.new)?);
    let differences = match old.zip(new).filter(|_| !args.schemas) {
        Some((old, new)) => diff::datasets(&old, &new, show_progress())?,
        None => diff::schemas(&old_schema, &new_schema),
    };
    Ok(differences.iter().try_for_each(|difference| writeln!(out, "{}", Escaped(&difference.to_string())))?)
}

fn open(path: &Path) -> Result<(Schema, Option<Dataset>)> {
    if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json")) && !path.is_dir() {
        return Ok((read_schema(path, &Limits::default())?, None));
    }
    let source = Source::open(path)?;
    Ok((source.schema()?, source.dataset().cloned()))
}
