//! `dtype schema`

use std::io::Write;

use dtype::codegen::{python_source, rust_source};
use dtype::source::Extent;
use dtype::terminal::Escaped;
use dtype::{Codec, Error, Kind, Result, Schema};
use indicatif::DecimalBytes;

use crate::input::Input;
use crate::table::write_table;
use crate::terminal::{counted, warn};

const EXAMPLES: &str = "\
Examples:
  dtype schema frame.npz
  dtype schema drive --json > schema.json
  dtype schema 'repo/data/train-*' --rust > src/row.rs
  dtype schema drive --python > row.py";

/// Print the name, type and shape of each field
///
/// An .npy is one field called `array`. JSON Lines, CSV and WebDataset are read whole; of the others only
/// headers and footers.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Print a schema file
    #[arg(long, group = "form")]
    json: bool,
    /// Print Rust types that read this data
    #[arg(long, group = "form")]
    rust: bool,
    /// Print Python classes that read this data
    #[arg(long, group = "form")]
    python: bool,
    #[command(flatten)]
    input: Input,
}

pub(crate) fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    let source = args.input.open()?;
    let schema = source.schema()?;
    let left_out = source.unsupported().iter().map(|error| {
        format!("The column `{}` is left out: {}", Escaped(column_of(error)), Escaped(error.message()))
    });
    if args.json {
        left_out.for_each(warn);
        return Ok(writeln!(out, "{}", schema.to_json())?);
    }
    if args.rust {
        let hint = "An .npy is one array: read it with `dtype::npy::load` as the type of `Row::array`.";
        for comment in left_out.chain(source.is_lone_array().then(|| hint.into())) {
            writeln!(out, "// {comment}")?;
        }
        return Ok(out.write_all(rust_source(&schema).as_bytes())?);
    }
    if args.python {
        for comment in left_out {
            writeln!(out, "# {comment}")?;
        }
        return Ok(out.write_all(python_source(&schema).as_bytes())?);
    }
    let mut lines = vec![["field", "type", "codec", "constraints", "description"].map(String::from)];
    add_lines(&schema, 0, &mut lines);
    lines.extend(source.unsupported().iter().map(|error| {
        [column_of(error), "unsupported", "", "", error.message()].map(|cell| Escaped(cell).to_string())
    }));
    write_table(&lines, out)?;
    let Extent { rows, files, bytes, .. } = source.extent();
    let rows = rows.map_or(String::new(), |rows| counted(rows, "row") + ", ");
    Ok(writeln!(out, "\n{rows}{}, {}", counted(files, "file"), DecimalBytes(bytes))?)
}

fn column_of(error: &Error) -> &str {
    error.path().fields().next().unwrap_or_default()
}

fn add_lines(schema: &Schema, indent: usize, lines: &mut Vec<[String; 5]>) {
    for field in schema.fields() {
        let codec = [
            (field.codec() != Codec::Native).then(|| field.codec().to_string()),
            field.converts_to_rgb().then(|| "convert = rgb".into()),
            field.is_upright().then(|| "upright".into()),
        ];
        let codec = Vec::from_iter(codec.into_iter().flatten()).join(", ");
        let constraints = Vec::from_iter(
            field
                .is_finite()
                .then(|| "finite".into())
                .into_iter()
                .chain(field.range().map(|range| range.to_string())),
        );
        let name = format!("{:indent$}{}", "", field.name());
        let summary = field.description().lines().next().unwrap_or_default();
        lines.push(
            [&name, &field.ty().to_string(), &codec, &constraints.join(", "), summary]
                .map(|cell| Escaped(cell).to_string()),
        );
        if let Kind::Struct(inner) = field.item().kind() {
            add_lines(inner, indent + 2, lines);
        }
    }
}
