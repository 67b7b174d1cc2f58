//! `dtype head`

use std::io::Write;
use std::ops::ControlFlow;

use dtype::terminal::Escaped;
use dtype::{Kind, Result, Schema, Type, Value, json};
use indicatif::DecimalBytes;

use crate::input::Chosen;
use crate::table::write_fitted;
use crate::terminal::counted;

/// A tensor or list of up to so many elements is shown whole.
const FEW: usize = 8;
/// No terminal has room for more of one cell.
const MOST_CHARS: usize = 200;

/// Show the first rows as a table that fits the terminal
///
/// Larger tensors, lists and images are summed up by their shapes.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Show at most this many rows
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
    limit: usize,
    /// The width of the table; by default that of the terminal, or 120
    #[arg(long, value_name = "N")]
    width: Option<u16>,
    #[command(flatten)]
    chosen: Chosen,
}

pub(crate) fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    let (source, schema) = args.chosen.open()?;
    let mut lines = vec![Vec::new()];
    each_column(&schema, "", None, &mut |name, _, _| lines[0].push(Escaped(name).to_string()));
    source.each_chunk(
        &schema,
        args.limit as u64,
        |chunk| chunk,
        |chunk| {
            chunk.visit(&mut |row, origin| {
                if lines.len() <= args.limit {
                    let (row, mut line) = (row.map_err(|error| origin.locate(error))?, Vec::new());
                    each_column(&schema, "", Some(&row), &mut |_, ty, value| {
                        line.push(Escaped(&cell(ty, value)).to_string())
                    });
                    lines.push(line);
                }
                Ok(())
            })?;
            Ok(if lines.len() > args.limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        },
    )?;
    let room =
        args.width.or_else(|| console::Term::stdout().size_checked().map(|(_, width)| width)).unwrap_or(120);
    let hidden = lines[0].len() - write_fitted(&lines, room.into(), out)?;
    if hidden > 0 {
        writeln!(out, "… and {}; see --columns", counted(hidden as u64, "more field"))?;
    }
    Ok(())
}

/// Calls `visit` with each field, and for a struct with each of its own.
fn each_column(
    schema: &Schema,
    outer: &str,
    row: Option<&Value<'_>>,
    visit: &mut dyn FnMut(&str, Type<'_>, &Value<'_>),
) {
    for (index, field) in schema.fields().iter().enumerate() {
        let (name, value) = (
            format!("{outer}{}", field.name()),
            if let Some(Value::Struct(values)) = row { values.get(index) } else { None },
        );
        match field.ty().kind() {
            Kind::Struct(inner) => each_column(inner, &format!("{name}."), value, visit),
            _ => visit(&name, field.ty(), value.unwrap_or(&Value::Null)),
        }
    }
}

fn cell(ty: Type<'_>, value: &Value<'_>) -> String {
    let is_small = |value: &Value<'_>| {
        matches!(value, Value::Null | Value::Scalar(_) | Value::Label(_) | Value::Text(_))
    };
    match (value, ty.kind()) {
        (Value::Null, _) => "null".into(),
        (Value::Text(text), _) => text.chars().take(MOST_CHARS).collect(),
        (Value::Label(index), Kind::Label(names)) => names[*index].to_string(),
        (Value::Bytes(bytes), _) => DecimalBytes(bytes.len() as u64).to_string(),
        (Value::Encoded(image), _) => image.header().to_string(),
        (Value::Tensor(tensor), _)
            if tensor.shape().iter().map(|size| (*size).max(1)).fold(1, usize::saturating_mul) > FEW
                || tensor.blobs().is_some() =>
        {
            format!("{}{:?}", tensor.dtype(), tensor.shape())
        }
        (Value::List(items), _) if items.len() > FEW || !items.iter().all(is_small) => {
            format!("list of {}", items.len())
        }
        _ => {
            let mut text = Vec::new();
            match json::stream_value(ty, value, &mut text) {
                Ok(()) => String::from_utf8_lossy(&text).trim_matches('"').chars().take(MOST_CHARS).collect(),
                Err(_) => value.describe(),
            }
        }
    }
}
