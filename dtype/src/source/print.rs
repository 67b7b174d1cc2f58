//! The rows of a source as JSON Lines.

use std::io::{self, Write};
use std::ops::ControlFlow;

use super::chunk::Chunk;
use super::images;
use crate::source::Source;
use crate::{DType, ErrorKind, Field, Limits, Result, Schema, Value, json};

/// From here on, the text of a chunk is not held in memory.
const LARGE_CHUNK: usize = 8 << 20;

impl Source {
    /// Writes at most `limit` rows of `schema` as JSON Lines, with images as their pixels. An `.npy` is one value.
    ///
    /// # Errors
    /// Fails at the first bad row, after those before it have been written.
    pub fn write_json_lines(&self, schema: &Schema, limit: u64, out: &mut dyn Write) -> Result<()> {
        let has_image_files = schema.fields().iter().any(images::holds_files);
        let is_scalar = |field: &&Field| {
            field.all_axes().is_empty() && field.dtype().is_some_and(|dtype| dtype != DType::Bytes)
        };
        let is_table = !has_image_files && schema.fields().iter().filter(is_scalar).count() > 1;
        let is_lone_array = self.is_lone_array();
        let printer = Printer { schema, limits: self.limits, has_image_files, is_table, is_lone_array };
        let (mut left, is_one_row) = (limit, self.extent().rows == Some(1));
        self.each_chunk(
            schema,
            limit,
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
}

struct Printer<'s> {
    schema: &'s Schema,
    limits: Limits,
    has_image_files: bool,
    /// It has enough scalars to be printed faster by column.
    is_table: bool,
    is_lone_array: bool,
}

impl Printer<'_> {
    /// The lines, and how many they are. `None` if there is an error, or they turn out to be large.
    fn format(&self, chunk: &dyn Chunk) -> Option<(Vec<u8>, u64)> {
        let (mut text, mut count) = (ShortText(Vec::with_capacity(4 * chunk.bytes())), 0);
        if let Some(batch) = chunk.as_batch().filter(|batch| self.is_table && batch.len() >= 8) {
            return batch.write_json_lines(&mut text).ok().map(|()| (text.0, batch.len() as u64));
        }
        let visited = chunk.visit(&mut |row, _| {
            json::write_row(self.schema, &self.with_pixels(row?)?, &mut text.0)?;
            count += 1;
            Ok(text.write_all(b"\n")?)
        });
        visited.ok().map(|()| (text.0, count))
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

/// Text that refuses to grow past [`LARGE_CHUNK`], since a chunk's size is only an estimate.
struct ShortText(Vec<u8>);

impl Write for ShortText {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() > LARGE_CHUNK { Err(io::ErrorKind::OutOfMemory.into()) } else { self.0.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
