//! JSON Lines: one thread cuts the text into runs of lines, and any thread parses them.

use std::io::{BufRead, BufReader, Read};
use std::iter;
use std::path::Path;

use dtype_core::raw::memory;

use super::chunk::{CHUNK_BYTES, Chunk, Chunks, Origin, Visit, least_row_bytes};
use super::files::{Files, RowFile};
use super::format::RowSource;
use super::{Extent, text};
use crate::{Batch, BatchBuilder, Dynamic, Error, ErrorKind, Limits, Result, Rounding, Schema, json};

pub(super) struct JsonLines {
    pub(super) files: Files,
    pub(super) rounding: Rounding,
    pub(super) limits: Limits,
}

impl RowSource for JsonLines {
    fn schema(&self) -> Result<Schema> {
        let message = r#"JSON Lines have no schema; `convert` and `check` take one as the option `schema`, such as {"fields": [{"name": "id", "dtype": "int64"}]}"#;
        Err(Error::new(ErrorKind::Usage, message))
    }

    fn extent(&self) -> Extent {
        Extent { rows: None, ..self.files.extent() }
    }

    fn chunks<'s>(&'s self, schema: &'s Schema, _: u64) -> Result<Chunks<'s>> {
        let chunks = move |file: &'s RowFile| match self.cut(file, schema) {
            Ok(chunks) => chunks,
            Err(error) => Box::new(iter::once(Ok(Unreadable::chunk(error, Origin::File(&file.path))))),
        };
        Ok(Box::new(self.files.0.iter().flat_map(chunks)))
    }

    fn needs_schema(&self) -> bool {
        true
    }

    /// Images come as pixels.
    fn stored_form(&self, _: &Schema) -> Result<Schema> {
        Schema::new("", [])
    }
}

impl JsonLines {
    fn cut<'s>(&'s self, file: &'s RowFile, schema: &'s Schema) -> Result<Chunks<'s>> {
        let mut reader = BufReader::with_capacity(CHUNK_BYTES, file.stream()?);
        text::refuse_utf16(reader.fill_buf()?)?;
        let (least, mut first) = (least_row_bytes(schema), 1);
        // A line that cannot be read ends the file, behind the lines before it.
        let (mut ended, mut failure) = (false, None);
        let mut next = move || {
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
                return failure.take().map(|error| Unreadable::chunk(error, Origin::Line(&file.path, first)));
            }
            let lines = Lines { text, ends, bytes, first, path: &file.path, schema, rounding: self.rounding };
            first += lines.ends.len() as u64;
            Some(Box::new(lines) as _)
        };
        Ok(Box::new(iter::from_fn(move || next().map(Ok))))
    }
}

/// The rest of a file, as one bad row.
struct Unreadable<'s>(Error, Origin<'s>);

impl<'s> Unreadable<'s> {
    fn chunk(error: Error, origin: Origin<'s>) -> Box<dyn Chunk + 's> {
        Box::new(Self(error, origin))
    }
}

impl Chunk for Unreadable<'_> {
    fn bytes(&self) -> usize {
        0
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        visit(Err(self.0.clone()), self.1)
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
    path: &'s Path,
    schema: &'s Schema,
    rounding: Rounding,
}

impl Lines<'_> {
    /// The lines that are not blank.
    fn lines(&self) -> impl Iterator<Item = (&[u8], Origin<'_>)> {
        let starts = iter::once(&0).chain(&self.ends);
        let lines = starts.zip(&self.ends).zip(self.first..).map(|((&start, &end), number)| {
            let line = &self.text[start..end];
            // Files that were joined have a byte order mark on any line.
            (
                line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_end(),
                Origin::Line(self.path, number),
            )
        });
        lines.filter(|(line, _)| !line.is_empty())
    }
}

impl Chunk for Lines<'_> {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        self.lines().try_for_each(|(line, origin)| {
            let row = text::utf8(line).and_then(|line| json::parse_row(self.schema, line, self.rounding));
            visit(row.map_err(|error| with_hint(error, line)), origin)
        })
    }

    fn to_batch(&self, schema: &Schema) -> Result<Batch<Dynamic>> {
        const SAMPLE: usize = 8;
        let mut builder = BatchBuilder::new(schema);
        for (index, (line, origin)) in self.lines().enumerate() {
            if index == SAMPLE {
                builder.reserve(self.ends.len().min(SAMPLE * self.text.len() / self.ends[SAMPLE] * 2));
            }
            text::utf8(line)
                .and_then(|line| builder.push_json(line, self.rounding))
                .map_err(|error| origin.locate(with_hint(error, line)))?;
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
