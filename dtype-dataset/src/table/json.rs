//! JSON Lines of a table. Printing a column at a time keeps the choice of type out of the loops.

use std::io::Write;
use std::ops::Range;

use dtype_core::raw::memory::{SHORT, copy_short, scratch_slice};
use dtype_core::spelling::{Printer, Run, print_elements, quote};
use dtype_core::{DType, Kind, Locate, Result, Schema, Type};

use super::column::ColumnData;
use super::rows::Table;

/// So few that their text stays in the cache.
const ROWS_AT_A_TIME: usize = 64;

/// The text of some cells of one column.
struct ColumnText {
    /// What comes before each cell in its line: `{"name":` or `,"name":`, and padding for `copy_short`.
    key: Vec<u8>,
    text: Vec<u8>,
    /// Where each cell starts in `text`, and where the last ends.
    offsets: Vec<usize>,
}

impl ColumnText {
    fn fill(&mut self, ty: Type<'_>, column: &ColumnData, slots: Range<usize>) -> Result<()> {
        let Self { text, offsets, .. } = self;
        text.clear();
        offsets.truncate(1);
        match ty.kind() {
            Kind::Tensor { dtype, shape } if shape.is_empty() && dtype.size().is_some() => {
                let (bytes, is_zoned) = (column.tensors().values.bytes.bytes(), ty.field().zone().is_some());
                let run = Run { first: slots.start, stride: 1, count: slots.len() };
                print_elements(dtype, is_zoned, bytes, run, text, |text| offsets.push(text.len()));
            }
            Kind::Tensor { dtype: DType::Str, shape } if shape.is_empty() => slots.for_each(|slot| {
                quote(column.tensors().values.text(slot), text);
                offsets.push(text.len());
            }),
            _ => {
                for slot in slots {
                    Printer::new(text).value(ty, &column.value(ty, slot)?)?;
                    offsets.push(text.len());
                }
            }
        }
        text.extend([0; SHORT]);
        Ok(())
    }
}

impl Table {
    pub(crate) fn write_json_lines(
        &self,
        schema: &Schema,
        rows: Range<usize>,
        out: &mut dyn Write,
    ) -> Result<()> {
        const NULL: &[u8] = b"null                                ";
        let mut texts = Vec::from_iter(schema.fields().iter().enumerate().map(|(index, field)| {
            let mut key = vec![if index == 0 { b'{' } else { b',' }];
            quote(field.name(), &mut key);
            key.extend([b':'].iter().chain(&[0; SHORT]));
            ColumnText { key, text: Vec::new(), offsets: vec![0] }
        }));
        let (line_end, mut lines): (&[u8], _) = (if texts.is_empty() { b"{}\n" } else { b"}\n" }, Vec::new());
        for start in rows.clone().step_by(ROWS_AT_A_TIME) {
            let rows = start..rows.end.min(start + ROWS_AT_A_TIME);
            let mut most = SHORT + rows.len() * line_end.len();
            for ((own, column), field) in texts.iter_mut().zip(&self.columns).zip(schema.fields()) {
                own.fill(field.ty(), column, rows.clone()).in_field(field.name())?;
                most += own.text.len() + rows.len() * own.key.len();
            }
            let (lines, mut end) = (scratch_slice(&mut lines, most)?, 0);
            let mut append = |source: &[u8], len: usize| {
                copy_short(source, len, &mut lines[end..]);
                end += len;
            };
            for (position, row) in rows.enumerate() {
                for (ColumnText { key, text, offsets }, column) in texts.iter().zip(&self.columns) {
                    let own = (&text[offsets[position]..], offsets[position + 1] - offsets[position]);
                    let (text, len) =
                        std::hint::select_unpredictable(column.is_valid(row), own, (NULL, "null".len()));
                    append(key, key.len() - SHORT);
                    append(text, len);
                }
                append(line_end, line_end.len());
            }
            out.write_all(&lines[..end])?;
        }
        Ok(())
    }
}
