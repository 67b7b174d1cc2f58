//! JSON Lines of a table, spelled a column at a time, which keeps the choice of type out of the loops.

use super::numbers::{self, Run};
use super::text::quote;
use super::write::write_value;
use crate::value::memory::{SHORT, copy_short};
use crate::{DType, Result, Schema, Type, Value};

/// The text of each cell of a column.
pub struct Cells {
    /// What comes before each cell in its line: `{"name":` or `,"name":`.
    key: Vec<u8>,
    key_len: usize,
    is_zoned: bool,
    text: Vec<u8>,
    /// Where each cell starts in `text`, and where the last ends.
    offsets: Vec<usize>,
    /// One entry a cell, or none if the texts of the nulls are `null` already.
    valid: Vec<bool>,
}

impl Cells {
    /// Takes a whole column of scalars of fixed size. `bytes` has room for the nulls too.
    pub fn set_scalars(&mut self, dtype: DType, bytes: &[u8], valid: Vec<bool>) {
        let run = Run { first: 0, stride: 1, count: valid.len() };
        numbers::write(dtype, self.is_zoned, bytes, run, &mut self.text, |text| {
            self.offsets.push(text.len())
        });
        self.valid = valid;
    }

    /// Appends a `str` or a null.
    #[inline]
    pub fn push_text(&mut self, text: Option<&str>) {
        match text {
            Some(text) => quote(text, &mut self.text),
            None => self.text.extend_from_slice(b"null"),
        }
        self.offsets.push(self.text.len());
    }

    /// Appends any value.
    pub fn push_value(&mut self, ty: Type<'_>, value: &Value<'_>) -> Result<()> {
        write_value(ty, value, &mut self.text).map(|()| self.offsets.push(self.text.len()))
    }
}

/// Writes lines as [`write_row`](super::write_row) does.
pub struct ColumnWriter(Vec<Cells>);

impl ColumnWriter {
    /// For rows of `schema`.
    pub fn new(schema: &Schema) -> Self {
        let columns = schema.fields().iter().enumerate().map(|(index, field)| {
            let mut key = vec![if index == 0 { b'{' } else { b',' }];
            quote(field.name(), &mut key);
            key.push(b':');
            let key_len = key.len();
            key.extend([0; SHORT]);
            Cells {
                key,
                key_len,
                is_zoned: field.zone().is_some(),
                text: Vec::new(),
                offsets: vec![0],
                valid: Vec::new(),
            }
        });
        Self(columns.collect())
    }

    /// Appends `rows` lines. `fill` gets each field's position, and gives it that many cells.
    pub fn write(
        &mut self,
        rows: usize,
        mut fill: impl FnMut(usize, &mut Cells) -> Result<()>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        const NULL: &[u8] = b"null                                ";
        let mut most = SHORT + rows * "{}\n".len();
        for (index, cells) in self.0.iter_mut().enumerate() {
            cells.text.clear();
            cells.offsets.truncate(1);
            cells.valid.clear();
            fill(index, cells)?;
            most += cells.text.len() + rows * (cells.key_len + "null".len());
            cells.text.extend([0; SHORT]);
        }
        let mut end = out.len();
        out.resize(end + most, 0);
        let line_end: &[u8] = if self.0.is_empty() { b"{}\n" } else { b"}\n" };
        let mut append = |source: &[u8], len: usize| {
            copy_short(source, len, &mut out[end..]);
            end += len;
        };
        for row in 0..rows {
            for cells in &self.0 {
                let (start, is_valid) = (cells.offsets[row], cells.valid.get(row).is_none_or(|valid| *valid));
                let own = (&cells.text[start..], cells.offsets[row + 1] - start);
                let (text, len) = std::hint::select_unpredictable(is_valid, own, (NULL, "null".len()));
                append(&cells.key, cells.key_len);
                append(text, len);
            }
            append(line_end, line_end.len());
        }
        out.truncate(end);
        Ok(())
    }
}
