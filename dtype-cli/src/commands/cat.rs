//! `dtype cat`

use std::io::Write;
use std::ops::ControlFlow;

use dtype::__private::{Cells, ColumnWriter};
use dtype::{
    Batch, Column, DType, Dynamic, Error, ErrorKind, Kind, Limits, Result, Schema, Type, Value, json,
};

use crate::source::{Chunk, Input};
use crate::{images, parallel};

const EXAMPLES: &str = "\
Examples:
  dtype cat pose.npy
  dtype cat drive --columns id,pose --limit 3
  dtype cat 'repo/data/train-*' | jq .id";

/// From here on, the text of a chunk is not held in memory.
const LARGE_CHUNK: usize = 8 << 20;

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
    let schema = &source.select(&args.columns)?;
    let has_image_files = schema.fields().iter().any(images::holds_files);
    let printer = Printer {
        schema,
        limits: args.input.limits(),
        has_image_files,
        is_table: !has_image_files
            && schema.fields().iter().filter(|field| scalar_dtype(field.ty()).is_some()).count() > 1,
        is_lone_array: source.is_lone_array(),
    };
    let (mut left, is_one_row) = (args.limit.unwrap_or(u64::MAX), source.extent().rows == Some(1));
    parallel::in_order(
        source.chunks(schema, left)?,
        |chunk| {
            let lines = (!is_one_row && chunk.bytes() < LARGE_CHUNK).then(|| printer.format(&*chunk));
            (chunk, lines.flatten())
        },
        |(chunk, lines)| {
            match lines {
                Some((text, count)) if count <= left => {
                    out.write_all(&text)?;
                    left -= count;
                }
                // It is large, or the limit or an error falls inside it.
                _ => printer.stream(&*chunk, &mut left, out)?,
            }
            Ok(if left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        },
    )
}

struct Printer<'s> {
    schema: &'s Schema,
    limits: Limits,
    has_image_files: bool,
    /// It has enough scalars to be spelled faster by column.
    is_table: bool,
    is_lone_array: bool,
}

impl Printer<'_> {
    /// The lines, and how many they are. `None` if there is an error, or they turn out to be large.
    fn format(&self, chunk: &dyn Chunk) -> Option<(Vec<u8>, u64)> {
        let (mut text, mut count) = (Vec::with_capacity(4 * chunk.bytes()), 0);
        if let Some(batch) = chunk.as_batch().filter(|batch| self.is_table && batch.len() >= 8) {
            return self.format_table(batch, &mut text).ok().map(|()| (text, batch.len() as u64));
        }
        let visited = chunk.visit(&mut |row, _| {
            check_size(&text)?;
            json::write_row(self.schema, &self.with_pixels(row?)?, &mut text)?;
            text.push(b'\n');
            count += 1;
            Ok(())
        });
        visited.ok().map(|()| (text, count))
    }

    fn format_table(&self, batch: &Batch<Dynamic>, text: &mut Vec<u8>) -> Result<()> {
        /// So few that their text stays in the cache.
        const ROWS: usize = 64;
        let mut writer = ColumnWriter::new(self.schema);
        (0..batch.len()).step_by(ROWS).try_for_each(|start| {
            check_size(text)?;
            let block = batch.slice(start..batch.len().min(start + ROWS));
            let columns = Vec::from_iter(block.columns());
            writer.write(block.len(), |index, cells| spell(&columns[index], cells), text)
        })
    }

    /// Prints up to `left` lines, and counts them off.
    fn stream(&self, chunk: &dyn Chunk, left: &mut u64, out: &mut dyn Write) -> Result<()> {
        chunk.visit(&mut |row, origin| {
            let Some(fewer) = left.checked_sub(1) else { return Ok(()) };
            *left = fewer;
            let row = row.and_then(|row| self.with_pixels(row)).map_err(|error| origin.locate(error))?;
            match (&row, self.schema.fields()) {
                (Value::Struct(values), [array]) if self.is_lone_array => {
                    json::stream_value(array.ty(), &values[0], out)
                }
                _ => json::stream_row(self.schema, &row, out),
            }
            // A failure of our output is not the row's.
            .map_err(|error| if error.kind() == ErrorKind::Io { error } else { origin.locate(error) })?;
            Ok(out.write_all(b"\n")?)
        })
    }

    fn with_pixels<'a>(&self, mut row: Value<'a>) -> Result<Value<'a>> {
        if self.has_image_files {
            images::decode_all(self.schema, &mut row, &self.limits)?;
        }
        Ok(row)
    }
}

/// A chunk's size is only an estimate.
fn check_size(text: &[u8]) -> Result<()> {
    if text.len() > LARGE_CHUNK { Err(Error::new(ErrorKind::Limit, "the text is large")) } else { Ok(()) }
}

fn scalar_dtype(ty: Type<'_>) -> Option<DType> {
    match ty.kind() {
        Kind::Tensor { dtype, shape } if shape.is_empty() && dtype != DType::Bytes => Some(dtype),
        _ => None,
    }
}

fn spell(column: &Column<'_, Dynamic>, cells: &mut Cells) -> Result<()> {
    match scalar_dtype(column.ty()) {
        Some(DType::Str) => column.of::<String>()?.texts().into_iter().for_each(|text| cells.push_text(text)),
        Some(dtype) => cells.set_scalars(dtype, column.bytes(), column.validity()),
        None => (0..column.len()).try_for_each(|row| cells.push_value(column.ty(), &column.value(row)?))?,
    }
    Ok(())
}
