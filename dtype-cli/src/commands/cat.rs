//! `dtype cat`

use std::io::Write;
use std::path::PathBuf;

use dtype::__private::NamedAxes;
use dtype::{Error, ErrorKind, Kind, Limits, Result, Schema, Type, Value, image, json};

use crate::source::Source;

const EXAMPLES: &str = "\
Examples:
  dtype cat pose.npy
  dtype cat frame.npz --columns id,pose
  dtype cat frame.npz | jq .id";

/// Print the values as JSON Lines
///
/// An .npz is one object and an .npy one value. Tensors are nested lists, and images their pixels.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// An .npy or .npz file
    path: PathBuf,
    /// Print only these fields, in this order
    #[arg(short, long, value_name = "NAME,...")]
    columns: Vec<String>,
    /// Print at most this many lines
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
}

pub(crate) fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    let mut source = Source::open(&args.path)?;
    if !args.columns.is_empty() {
        source.select(&args.columns)?;
    }
    let schema = source.schema();
    // A failure of our output is not the file's.
    let locate =
        |error: Error| if error.kind() == ErrorKind::Io { error } else { error.in_file(args.path.display()) };
    for row in source.rows().take(args.limit.unwrap_or(usize::MAX)) {
        let mut row = row?;
        decode_images(schema, &mut row).map_err(locate)?;
        match (&row, schema.fields()) {
            (Value::Struct(values), [array]) if source.is_lone_array() => {
                json::stream_value(array.ty(), &values[0], out)
            }
            _ => json::stream_row(schema, &row, out),
        }
        .map_err(locate)?;
        out.write_all(b"\n")?;
    }
    Ok(())
}

fn decode_images(schema: &Schema, row: &mut Value<'_>) -> Result<()> {
    let Value::Struct(values) = row else { return Ok(()) };
    schema.fields().iter().zip(values).try_for_each(|(field, value)| {
        decode_images_in(field.ty(), value).map_err(|error| error.in_field(field.name()))
    })
}

fn decode_images_in(ty: Type<'_>, value: &mut Value<'_>) -> Result<()> {
    let limits = &Limits::default();
    match (ty.kind(), &mut *value) {
        (Kind::Struct(schema), _) => decode_images(schema, value)?,
        (Kind::List { item, .. }, Value::List(items)) => {
            for (index, value) in items.iter_mut().enumerate() {
                decode_images_in(item, value).map_err(|error| error.at_index(index))?;
            }
        }
        (Kind::Image, Value::Encoded(file)) => *value = image::pixels(file, limits)?.into(),
        // The field decides on the channels.
        (_, Value::Encoded(file)) => {
            let field = ty.field().clone().keep_encoded(false);
            *value =
                image::decode(field.item(), file.bytes(), &mut NamedAxes::default(), limits)?.into_owned();
        }
        _ => {}
    }
    Ok(())
}
