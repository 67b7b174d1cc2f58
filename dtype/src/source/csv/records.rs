//! Cuts CSV into its header and runs of records, with the `csv-core` crate.

use std::collections::HashSet;
use std::io::Read;

use csv_core::{ReadRecordResult, ReaderBuilder};
use dtype_core::raw::memory;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::source::chunk::CHUNK_BYTES;
use crate::source::files::Stream;
use crate::source::text;
use crate::{Limits, Result, err};

const MOST_COLUMNS: usize = 100_000;

pub(super) struct Header {
    /// `None` for a column without a name, which must be empty.
    pub(super) names: Vec<Option<String>>,
    pub(super) delimiter: u8,
    line: u64,
}

/// Records without their quotes and delimiters.
#[derive(Default)]
pub(super) struct Records {
    text: Vec<u8>,
    /// Where each cell ends, counted from the start of its record.
    ends: Vec<usize>,
    /// For each record: where it ends in `text` and in `ends`, and its line. An empty row has no cells here.
    records: Vec<(usize, usize, u64)>,
    pub(super) bytes: usize,
}

impl Records {
    /// Calls `visit` with the cells of each record, or why it is bad, and its line.
    pub(super) fn each<'r>(
        &'r self,
        header: &Header,
        mut visit: impl FnMut(Result<&[&'r str]>, u64) -> Result<()>,
    ) -> Result<()> {
        let (mut cells, mut start, mut first_cell) = (Vec::new(), 0, 0);
        self.records.iter().try_for_each(|&(end, last_cell, line)| {
            let split = split(&self.text[start..end], &self.ends[first_cell..last_cell], &mut cells);
            if cells.is_empty() {
                cells.resize(header.names.len(), "");
            }
            (start, first_cell) = (end, last_cell);
            visit(
                split
                    .and_then(|()| header.check(&cells))
                    .map(|()| &cells[..header.names.len().min(cells.len())]),
                line,
            )
        })
    }
}

fn split<'r>(record: &'r [u8], ends: &[usize], cells: &mut Vec<&'r str>) -> Result<()> {
    let (record, mut start) = (text::utf8(record)?, 0);
    cells.clear();
    for &end in ends {
        cells.push(
            record.get(start..end).ok_or_else(|| err!(Format, "expected UTF-8; save the file as UTF-8"))?,
        );
        start = end;
    }
    Ok(())
}

/// Whether the first line is a row. Numbers that are names, such as years, follow a name and are in order.
fn are_values(names: &[Option<String>]) -> bool {
    let numbers =
        Vec::from_iter(names.iter().flatten().filter_map(|name| name.replace(',', ".").parse::<f64>().ok()));
    let named = names.iter().flatten().count();
    // pandas numbers the columns that have no names.
    let are_positions = numbers.iter().zip(0..).all(|(number, position)| *number == f64::from(position));
    let are_in_order = numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b);
    let may_be_names = match names.first() {
        Some(Some(first)) if first.replace(',', ".").parse::<f64>().is_ok() => are_positions,
        Some(None) => are_in_order && numbers.iter().all(|number| number.fract() == 0.0),
        _ => are_in_order,
    };
    2 * numbers.len() > named && !may_be_names
}

impl Header {
    fn new(cells: &[&str], delimiter: u8, line: u64) -> Result<Self> {
        let mut names = Vec::from_iter(
            cells.iter().map(|cell| Some(cell.trim().to_owned()).filter(|name| !name.is_empty())),
        );
        while names.last() == Some(&None) {
            names.pop();
        }
        if are_values(&names) {
            return Err(err!(
                Format,
                "expected the names of the columns, found numbers; add a line with the names"
            ));
        }
        let named = || names.iter().flatten();
        // pandas and R write their row numbers under an empty name.
        if names.first() == Some(&None) && !named().any(|name| name == "index") {
            names[0] = Some("index".into());
        }
        let mut seen = HashSet::new();
        match names.iter().flatten().find(|name| !seen.insert(*name)) {
            Some(name) => Err(err!(Format, "two columns are called `{name}`; rename one")),
            None => Ok(Self { names, delimiter, line }),
        }
    }

    fn check(&self, cells: &[&str]) -> Result<()> {
        let (expected, line) = (self.names.len(), self.line);
        if cells.len() < expected {
            return Err(err!(
                Format,
                "expected {expected} cells, as line {line} has names, found {}",
                cells.len()
            ));
        }
        let is_nameless = |(column, cell): (usize, &&str)| {
            self.names.get(column).is_none_or(Option::is_none) && !cell.trim().is_empty()
        };
        cells.iter().enumerate().position(is_nameless).map_or(Ok(()), |column| {
            let advice = "delete any title above the names, and put text that holds the delimiter in quotes";
            Err(err!(Format, "column {} has a value, but no name in line {line}; {advice}", column + 1))
        })
    }
}

pub(super) struct Reader {
    stream: Stream,
    parser: csv_core::Reader,
    limits: Limits,
    /// The text from the start of the next record on lies at `start..`.
    input: Vec<u8>,
    start: usize,
    is_at_end: bool,
    /// The line at `start`.
    line: u64,
    line_end: u8,
    /// Whether the last record's `line_end` is yet to come, as when it ended at the CR of a CRLF.
    is_within_break: bool,
    /// How many columns the header has. 0 until it has been read.
    width: usize,
    /// The record that waits in `cells` and `ends`: its lengths there, and its line.
    waiting: Option<(usize, usize, u64)>,
    /// The rows of only nulls before it.
    empty_rows: u64,
    /// Whether such a row has come before some text.
    has_empty_rows: bool,
    /// Room for one record.
    cells: Vec<u8>,
    ends: Vec<usize>,
}

impl Reader {
    pub(super) fn open(stream: Stream, limits: Limits) -> Result<(Self, Header)> {
        let stream =
            Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream));
        let (parser, cells, ends) = (csv_core::Reader::new(), vec![0; 1 << 12], vec![0; 64]);
        let mut reader = Self {
            stream,
            parser,
            limits,
            input: Vec::new(),
            start: 0,
            is_at_end: false,
            line: 1,
            line_end: b'\n',
            is_within_break: false,
            width: 0,
            waiting: None,
            empty_rows: 0,
            has_empty_rows: false,
            cells,
            ends,
        };
        reader.read_more()?;
        if reader.input.iter().take(64).any(|byte| *byte == 0) {
            return Err(err!(Format, "expected text, found zero bytes; save the file as CSV in UTF-8"));
        }
        if !reader.input.contains(&b'\n') && reader.input.contains(&b'\r') {
            reader.line_end = b'\r';
        }
        let delimiter = match reader.input[..] {
            // Excel's way to name it.
            [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] => {
                reader.start = 5;
                delimiter
            }
            _ => delimiter_of(&reader.input),
        };
        reader.parser = ReaderBuilder::new().delimiter(delimiter).build();
        let mut first = Records::default();
        if !reader.read_record(&mut first)? {
            return Err(err!(Missing, "expected the names of the columns, found no text"));
        }
        let (mut cells, line) = (Vec::new(), first.records[0].2);
        let header =
            split(&first.text, &first.ends, &mut cells).and_then(|()| Header::new(&cells, delimiter, line));
        let header = header.map_err(|error| error.at_line(line))?;
        reader.width = header.names.len();
        Ok((reader, header))
    }

    /// The next run of records, each of which counts as at least `least` bytes.
    pub(super) fn read(&mut self, least: usize) -> Result<Option<Records>> {
        let mut run =
            Records { text: Vec::with_capacity(CHUNK_BYTES + CHUNK_BYTES / 8), ..Records::default() };
        while run.bytes < CHUNK_BYTES && self.read_record(&mut run)? {
            run.bytes = run.text.len().max(run.records.len() * least).max(run.ends.len() * 4);
        }
        Ok(Some(run).filter(|run| !run.records.is_empty()))
    }

    fn read_more(&mut self) -> Result<()> {
        self.input.drain(..std::mem::take(&mut self.start));
        self.limits.check_decoded("the record", self.input.len() as u64)?;
        memory::try_reserve(&mut self.input, CHUNK_BYTES)?;
        self.is_at_end = self.stream.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut self.input)? == 0;
        Ok(())
    }

    /// Appends the next row. False at the end of the file.
    fn read_record(&mut self, run: &mut Records) -> Result<bool> {
        if self.waiting.is_none() {
            self.waiting = self.parse_to_text()?;
        }
        // Spreadsheets save empty rows below their table, so those count only in a file that has others.
        self.has_empty_rows |= self.waiting.is_some() && self.empty_rows > 0;
        let at_end = (self.has_empty_rows && self.empty_rows > 0).then_some((0, 0, self.line));
        let Some((len, count, line)) = self.waiting.or(at_end) else { return Ok(false) };
        if self.empty_rows == 0 {
            run.text.extend_from_slice(&self.cells[..len]);
            run.ends.extend_from_slice(&self.ends[..count]);
            self.waiting = None;
        }
        run.records.push((run.text.len(), run.ends.len(), line.saturating_sub(self.empty_rows)));
        self.empty_rows = self.empty_rows.saturating_sub(1);
        Ok(true)
    }

    /// Parses up to the next record that has any text, and counts the empty rows on the way.
    fn parse_to_text(&mut self) -> Result<Option<(usize, usize, u64)>> {
        loop {
            let Some((read, len, count)) = self.parse().map_err(|error| error.at_line(self.line))? else {
                self.pass_blank_lines(self.input.len() - self.start);
                return Ok(None);
            };
            let blank = self.input[self.start..][..read]
                .iter()
                .take_while(|byte| matches!(byte, b'\r' | b'\n'))
                .count();
            self.pass_blank_lines(blank);
            let (read, line) = (read - blank, self.line);
            let (raw, cells, ends) =
                (&self.input[self.start..][..read], &self.cells[..len], &self.ends[..count]);
            // Without quotes, the record is as long as its cells, its delimiters and a line break.
            let has_quotes = raw.len() > len + count;
            if (has_quotes || self.is_at_end) && !has_sound_quotes(raw, cells, ends) {
                let cause = "a quote opens a cell, but is not closed at the cell's end; a quote inside such a cell is written twice";
                return Err(err!(Format, "{cause}").at_line(line));
            }
            self.is_within_break = raw.last() != Some(&self.line_end);
            self.line = if has_quotes {
                self.line + memchr::memchr_iter(self.line_end, raw).count() as u64
            } else {
                line + u64::from(!self.is_within_break)
            };
            self.start += read;
            // A table of one column may write a null as two quotes.
            if !cells.trim_ascii().is_empty() || has_quotes && count == 1 {
                return Ok(Some((len, count, line)));
            }
            self.empty_rows += u64::from(self.width > 0 && (count > 1 || self.width == 1));
        }
    }

    /// Moves over `len` bytes of line breaks. In a table of one column, a blank line is a null.
    fn pass_blank_lines(&mut self, len: usize) {
        let breaks =
            self.input[self.start..][..len].iter().filter(|byte| **byte == self.line_end).count() as u64;
        (self.start, self.line) = (self.start + len, self.line + breaks);
        if self.width == 1 {
            self.empty_rows += breaks.saturating_sub(self.is_within_break.into());
        }
    }

    /// Once all is read: how many empty rows at the end were left out.
    pub(super) fn rows_left_out(&self) -> u64 {
        self.empty_rows
    }

    /// Parses a record into `cells` and `ends`. Gives its length in the input, and how much of those two it fills.
    fn parse(&mut self) -> Result<Option<(usize, usize, usize)>> {
        let (mut read, mut len, mut count) = (0, 0, 0);
        loop {
            if self.start + read == self.input.len() && !self.is_at_end {
                self.read_more()?;
                continue;
            }
            let input = &self.input[self.start + read..];
            let (outcome, more_read, more_len, more_count) =
                self.parser.read_record(input, &mut self.cells[len..], &mut self.ends[count..]);
            (read, len, count) = (read + more_read, len + more_len, count + more_count);
            match outcome {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => {
                    memory::try_reserve(&mut self.cells, len)?;
                    self.cells.resize(2 * len, 0)
                }
                ReadRecordResult::OutputEndsFull if count < MOST_COLUMNS => {
                    self.ends.resize(MOST_COLUMNS.min(2 * count), 0)
                }
                ReadRecordResult::OutputEndsFull => {
                    return Err(err!(Limit, "the record has over {MOST_COLUMNS} cells"));
                }
                ReadRecordResult::Record => return Ok(Some((read, len, count))),
                ReadRecordResult::End => return Ok(None),
            }
        }
    }
}

/// The parser takes a quote that is never closed, or text after a closing one, and so would lose rows or quotes.
fn has_sound_quotes(raw: &[u8], cells: &[u8], ends: &[usize]) -> bool {
    let (mut at, mut start) = (0, 0);
    ends.iter().all(|&end| {
        let cell = &cells[std::mem::replace(&mut start, end)..end];
        let is_quoted = raw.get(at) == Some(&b'"');
        let len = cell.len() + if is_quoted { 2 + memchr::memchr_iter(b'"', cell).count() } else { 0 };
        let is_closed = raw.get(at..at + len).is_some_and(|own| !is_quoted || own.ends_with(b"\""));
        at += len + 1;
        is_closed
    })
}

/// The delimiter that the first line with any text has most often outside quotes.
fn delimiter_of(text: &[u8]) -> u8 {
    let (mut counts, mut is_quoted) = ([(0, b'|'), (0, b'\t'), (0, b';'), (0, b',')], false);
    for byte in text.trim_ascii_start() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'\r' | b'\n' => break,
            _ => counts.iter_mut().filter(|(_, own)| own == byte).for_each(|(count, _)| *count += 1),
        }
    }
    // Names hold commas far more often than tabs.
    let has_tab = counts[1].0 > 0 || text.starts_with(b"\t");
    if has_tab {
        b'\t'
    } else {
        counts.into_iter().max_by_key(|(count, _)| *count).map_or(b',', |(_, delimiter)| delimiter)
    }
}
