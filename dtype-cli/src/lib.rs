//! The `dtype` command, as a function, so that the Python package can carry it too.

mod commands;
mod contact_sheet;
mod input;
mod report;
mod table;
mod terminal;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};

use clap::{CommandFactory, Parser, Subcommand};
use commands::{cat, check, convert, diff, edit, export, head, preview, schema, stats};
use dtype::{Error, ErrorKind, Result};

const EXAMPLES: &str = "\
Examples:
  dtype schema drive --rust
  dtype cat 'repo/data/train-*' --columns id,pose --limit 3
  dtype stats drive --where 'episode < 10'
  dtype check drive
  dtype convert photos/ dataset/
  dtype preview dataset/ sheet.png

Exit status: 0 on success, 1 for bad or unreadable data, 2 for bad usage,
3 if a commit failed but its rows are or may be in the dataset.";

/// Shows, checks, converts and changes datasets
#[derive(Parser)]
#[command(name = "dtype", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Schema(schema::Args),
    Head(head::Args),
    Cat(cat::Args),
    Stats(stats::Args),
    Diff(diff::Args),
    Check(check::Args),
    Convert(convert::Args),
    Export(export::Args),
    Preview(preview::Args),
    Evolve(edit::Evolve),
    Delete(edit::Delete),
    Compact(edit::Compact),
    Notes(edit::Notes),
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell that reads the script
        shell: clap_complete::Shell,
    },
}

/// Runs the command with these arguments, the first of which is its own name. Gives the exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command,
        Err(help_or_error) => {
            _ = help_or_error.print();
            return help_or_error.exit_code() as u8;
        }
    };
    match run(command) {
        Ok(()) => 0,
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) => {
            // Unlike `eprintln!`, this does not panic if stderr is closed too.
            _ = writeln!(io::stderr(), "error: {}", terminal::with_flags(&error));
            match error.kind() {
                ErrorKind::Usage if error.file().is_none() => 2,
                ErrorKind::NotDurable | ErrorKind::Unconfirmed => 3,
                _ => 1,
            }
        }
    }
}

fn run(command: Command) -> Result<()> {
    let out = &mut BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match command {
        Command::Schema(args) => schema::run(&args, out),
        Command::Cat(args) => cat::run(&args, out),
        Command::Check(args) => check::run(&args, out),
        Command::Convert(args) => return convert::run(&args, out),
        Command::Preview(args) => preview::run(&args, out),
        Command::Export(args) => export::run(&args, out),
        Command::Head(args) => head::run(&args, out),
        Command::Stats(args) => stats::run(&args, out),
        Command::Diff(args) => diff::run(&args, out),
        Command::Evolve(args) => return args.run(out),
        Command::Delete(args) => return args.run(out),
        Command::Compact(args) => return args.run(out),
        Command::Notes(args) => args.run(out),
        Command::Completions { shell } => {
            // The generator panics if its output fails.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "dtype", &mut script);
            Ok(out.write_all(&script)?)
        }
    }?;
    Ok(out.flush()?)
}

/// The reader, such as `head`, has seen enough.
fn is_closed_pipe(error: &Error) -> bool {
    error.file().is_none() && error.io_error().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
