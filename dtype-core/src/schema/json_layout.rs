//! The layout of a schema's JSON: a line for each field.

use std::io::{Result, Write};

use serde_json::ser::Formatter;

#[derive(Default)]
pub(super) struct FieldPerLine {
    depth: usize,
    after_object: bool,
}

impl FieldPerLine {
    fn new_line<W: Write + ?Sized>(out: &mut W, depth: usize) -> Result<()> {
        write!(out, "\n{:1$}", "", 2 * depth)
    }
}

impl Formatter for FieldPerLine {
    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        if self.depth > 0 {
            Self::new_line(out, self.depth)?;
        }
        self.depth += 1;
        out.write_all(b"{")
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        self.depth -= 1;
        self.after_object = true;
        out.write_all(b"}")
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> Result<()> {
        self.after_object = false;
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        out.write_all(b": ")
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> Result<()> {
        out.write_all(match (first, self.after_object) {
            (true, _) => b"",
            (false, true) => b",",
            (false, false) => b", ",
        })
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        if std::mem::take(&mut self.after_object) {
            Self::new_line(out, self.depth - 1)?;
        }
        out.write_all(b"]")
    }

    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> Result<()> {
        let mut escaped = Vec::new();
        crate::spelling::escape(fragment, &mut escaped);
        out.write_all(&escaped)
    }
}
