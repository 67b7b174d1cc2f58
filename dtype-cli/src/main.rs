//! The `dtype` command.

mod commands;
mod rust_source;
mod source;

use std::error::Error as _;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use dtype::{Error, ErrorKind, Result};

use commands::{cat, schema};

const EXAMPLES: &str = "\
Examples:
  dtype schema frame.npz
  dtype cat frame.npz --columns id,pose

Exit status: 0 on success, 1 for bad or unreadable data, 2 for bad usage.";

/// Shows what NumPy files hold
#[derive(Parser)]
#[command(name = "dtype", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Cat(cat::Args),
    Schema(schema::Args),
}

fn main() -> ExitCode {
    match run(Cli::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            // Unlike `eprintln!`, this does not panic if stderr is closed too.
            _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::from(if error.kind() == ErrorKind::Usage { 2 } else { 1 })
        }
    }
}

fn run(command: Command) -> Result<()> {
    let out = &mut BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match command {
        Command::Cat(args) => cat::run(&args, out),
        Command::Schema(args) => schema::run(&args, out),
    }?;
    Ok(out.flush()?)
}

/// The reader, such as `head`, has seen enough.
fn is_closed_pipe(error: &Error) -> bool {
    let cause = error.source().and_then(|source| source.downcast_ref::<io::Error>());
    error.file().is_none() && cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
