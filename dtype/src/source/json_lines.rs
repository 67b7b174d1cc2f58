//! JSON Lines: one thread cuts the text into runs of lines, and any thread parses them.

use std::io::{BufRead, BufReader, Read};
use std::iter;
use std::path::Path;
use std::sync::Arc;

use dtype_core::raw::memory;
use dtype_core::spelling::{Observed, Parser};

use super::chunk::{CHUNK_BYTES, Chunk, Chunks, Origin, Visit, chunks_of, least_row_bytes};
use super::files::{Files, RowFile};
use super::format::{Found, Inference, RowSource};
use super::{Extent, text};
use crate::{Batch, BatchBuilder, Dynamic, Error, Limits, Result, Rounding, Schema, Value, err, json};

pub(super) struct JsonLines {
    pub(super) files: Files,
    pub(super) rounding: Rounding,
    pub(super) limits: Limits,
    pub(super) inference: Inference,
}

impl RowSource for JsonLines {
    fn found(&self) -> Result<&Found> {
        self.inference.get(|| self.infer().map_err(|error| self.files.locate(error)))
    }

    fn extent(&self) -> Extent {
        self.files.extent(self.inference.rows())
    }

    fn chunks(&self, schema: Arc<Schema>, _: u64) -> Result<Chunks<'_>> {
        let skips_other_keys = self.inference.is_narrowed_by(&schema);
        Ok(chunks_of(self.files.numbered(), move |(number, file)| {
            let (mut cut, schema) =
                (self.cut(number, file, least_row_bytes(&schema), false)?, schema.clone());
            let chunk = move |lines| {
                Box::new(Rows { lines, schema: schema.clone(), rounding: self.rounding, skips_other_keys })
                    as _
            };
            Ok(move || Ok(cut()?.map(&chunk)))
        }))
    }

    fn is_untyped(&self) -> bool {
        true
    }
}

impl JsonLines {
    fn infer(&self) -> Result<Found> {
        let look = |lines: Lines<'_>| {
            let mut own = Observed::default();
            for (line, number) in lines.lines() {
                let added = text::utf8(line).and_then(|line| own.add_row(line, (lines.file, number)));
                added.map_err(|error| with_hint(error, line).at_line(number))?;
            }
            Ok(own)
        };
        let mut all = Observed::default();
        let join = |own| {
            all.merge(own);
            Ok(())
        };
        self.files.survey(|number, file| self.cut(number, file, 1, true), &look, join)?;
        if all.count() == 0 {
            return Err(err!(Missing, "found no rows, and so no columns; give the option `schema`"));
        }
        let columns = all.members(&|place| self.files.describe("line", place))?;
        Found::new(
            columns.into_iter().map(|column| column.map_err(|error| self.files.locate(error))),
            Some(all.count()),
        )
    }

    /// A function that gives the next run of lines, each of which counts as at least `least` bytes.
    fn cut<'s>(
        &'s self,
        number: usize,
        file: &'s RowFile,
        least: usize,
        is_read_again: bool,
    ) -> Result<impl FnMut() -> Result<Option<Lines<'s>>> + Send + use<'s>> {
        let mut reader = BufReader::with_capacity(CHUNK_BYTES, file.stream(is_read_again)?);
        text::refuse_utf16(reader.fill_buf()?)?;
        // A line that cannot be read ends the file, behind the lines before it.
        let (mut first, mut ended, mut failure) = (1, false, None::<Error>);
        Ok(move || {
            let (mut text, mut ends) = (Vec::with_capacity(2 * CHUNK_BYTES), Vec::new());
            let mut bytes = 0;
            while bytes < CHUNK_BYTES && !ended {
                match read_line(&mut reader, &mut text, &self.limits) {
                    Ok(len @ 1..) => {
                        bytes += len.max(least);
                        ends.push(text.len());
                    }
                    end => (ended, failure) = (true, end.err()),
                }
            }
            if ends.is_empty() {
                return failure.take().map_or(Ok(None), |error| Err(error.at_line(first)));
            }
            let lines = Lines { text, ends, bytes, first, file: number, path: &file.path };
            first += lines.ends.len() as u64;
            Ok(Some(lines))
        })
    }
}

/// Appends a line with its break, and returns its length.
fn read_line(reader: &mut impl BufRead, text: &mut Vec<u8>, limits: &Limits) -> Result<usize> {
    let start = text.len();
    loop {
        memory::try_reserve(text, CHUNK_BYTES)?;
        let read = reader.take(CHUNK_BYTES as u64).read_until(b'\n', text)?;
        limits.check_decoded("the line", (text.len() - start) as u64)?;
        if read == 0 || text.ends_with(b"\n") {
            return Ok(text.len() - start);
        }
    }
}

struct Lines<'s> {
    text: Vec<u8>,
    /// Where each line ends in `text`.
    ends: Vec<usize>,
    bytes: usize,
    /// The number of the first line.
    first: u64,
    /// The number of the file.
    file: usize,
    path: &'s Path,
}

impl Lines<'_> {
    /// The lines that are not blank, with their numbers.
    fn lines(&self) -> impl Iterator<Item = (&[u8], u64)> {
        let starts = iter::once(&0).chain(&self.ends);
        let lines = starts.zip(&self.ends).zip(self.first..).map(|((&start, &end), number)| {
            let line = &self.text[start..end];
            // Files that were joined have a byte order mark on any line.
            (line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_end(), number)
        });
        lines.filter(|(line, _)| !line.is_empty())
    }
}

struct Rows<'s> {
    lines: Lines<'s>,
    schema: Arc<Schema>,
    rounding: Rounding,
    skips_other_keys: bool,
}

impl Rows<'_> {
    fn parse<'l>(&self, line: &'l str) -> Result<Value<'l>> {
        if self.skips_other_keys {
            return Parser::new(line, self.rounding).skipping_other_keys().whole_struct(&self.schema);
        }
        json::parse_row(&self.schema, line, self.rounding)
    }
}

impl Chunk for Rows<'_> {
    fn bytes(&self) -> usize {
        self.lines.bytes
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        self.lines.lines().try_for_each(|(line, number)| {
            let row = text::utf8(line).and_then(|line| self.parse(line));
            visit(row.map_err(|error| with_hint(error, line)), Origin::Line(self.lines.path, number))
        })
    }

    fn to_batch(&self, schema: &Schema) -> Result<Batch<Dynamic>> {
        const SAMPLE: usize = 8;
        let (mut builder, Lines { text, ends, path, .. }) = (BatchBuilder::new(schema), &self.lines);
        for (index, (line, number)) in self.lines.lines().enumerate() {
            if index == SAMPLE {
                builder.reserve(ends.len().min(SAMPLE * text.len() / ends[SAMPLE] * 2));
            }
            let push = |line| {
                if self.skips_other_keys {
                    builder.push(&self.parse(line)?)
                } else {
                    builder.push_json(line, self.rounding)
                }
            };
            text::utf8(line)
                .and_then(push)
                .map_err(|error| Origin::Line(path, number).locate(with_hint(error, line)))?;
        }
        Ok(builder.finish())
    }
}

/// Says what to do about the files that are most often taken for JSON Lines.
fn with_hint(error: Error, line: &[u8]) -> Error {
    let hint = match line {
        _ if !error.path().is_empty() => return error,
        [b'[', ..] => "`jq -c '.[]'` makes JSON Lines of a list",
        b"{" => "a row must be on one line, as `jq -c .` prints it",
        _ if line.contains(&b'\r') => "lines must end in LF or CRLF, and not in CR alone",
        _ => return error,
    };
    error.map_message(|cause| format!("{cause}; {hint}"))
}
