//! Between a derived struct and a table's row, with no [`Value`] for the plain fields.

use dtype_core::__private::{FieldSink, FieldSource, NamedAxes, check_value};
use dtype_core::{Element, Error, Field, FieldType, Result, Schema, Unischema, Value};

use super::{ColumnData, Table};

impl Table {
    /// Checks and appends a row of this table's schema, which has no codec. Returns its weight.
    #[inline]
    pub(crate) fn push_typed<T: Unischema>(&mut self, row: &T) -> Result<usize> {
        let (fields, named) = (T::SCHEMA.fields(), NamedAxes::default());
        let mut sink = Sink { columns: &mut self.columns, fields, next: 0, weight: 0, named, refusal: None };
        row.write_fields(&mut sink);
        let Sink { weight, refusal, .. } = sink;
        if let Some(error) = refusal {
            self.truncate(self.len);
            return Err(error);
        }
        self.len += 1;
        Ok(weight)
    }

    /// A copy of a row. `schema` is `T`'s.
    #[inline]
    pub(crate) fn typed_row<T: for<'a> FieldType<'a>>(&self, schema: &Schema, slot: usize) -> Result<T> {
        T::read_fields(&mut Source { columns: &self.columns, fields: schema.fields(), next: 0, slot })
    }
}

struct Sink<'t> {
    columns: &'t mut [ColumnData],
    fields: &'static [Field],
    next: usize,
    weight: usize,
    named: NamedAxes<'static>,
    refusal: Option<Error>,
}

impl Sink<'_> {
    #[inline(always)]
    fn column(&mut self, weight: usize) -> &mut ColumnData {
        (self.next, self.weight) = (self.next + 1, self.weight.saturating_add(weight));
        &mut self.columns[self.next - 1]
    }
}

impl FieldSink for Sink<'_> {
    fn value(&mut self, value: &Value<'_>) {
        let field = &self.fields[self.next];
        let weight = match check_value(field.ty(), value, &mut self.named) {
            Ok(()) => self.columns[self.next].push(value),
            Err(error) => {
                self.refusal.get_or_insert(error.in_field(field.name()));
                0
            }
        };
        self.column(weight);
    }

    #[inline(always)]
    fn element<T: Element>(&mut self, element: T) {
        let column = self.column(size_of::<T>());
        column.tensors_mut().values.bytes.push_element(element);
        column.end_slot(true);
    }

    #[inline]
    fn elements(&mut self, bytes: &[u8]) {
        let column = self.column(bytes.len());
        column.tensors_mut().values.bytes.extend(bytes);
        column.end_slot(true);
    }

    #[inline]
    fn text(&mut self, text: &str) {
        let column = self.column(text.len() + 4);
        column.tensors_mut().values.push_string(text.as_bytes());
        column.end_slot(true);
    }

    fn none(&mut self) {
        let column = &mut self.columns[self.next];
        column.push_null();
        let weight = column.weight(column.len - 1..column.len);
        self.column(weight);
    }
}

struct Source<'t> {
    columns: &'t [ColumnData],
    fields: &'t [Field],
    next: usize,
    slot: usize,
}

impl<'t> Source<'t> {
    #[inline(always)]
    fn column(&mut self) -> &'t ColumnData {
        self.next += 1;
        &self.columns[self.next - 1]
    }
}

impl<'t> FieldSource<'t> for Source<'t> {
    #[inline]
    fn read<T: FieldType<'t>>(&mut self) -> Result<T> {
        let field = &self.fields[self.next];
        self.column()
            .value(field.ty(), self.slot)
            .and_then(T::from_value)
            .map_err(|error| error.in_field(field.name()))
    }

    #[inline(always)]
    fn skip_null(&mut self) -> bool {
        let is_null = !self.columns[self.next].is_valid(self.slot);
        self.next += usize::from(is_null);
        is_null
    }

    #[inline(always)]
    fn element<T: Element>(&mut self) -> Result<T> {
        Ok(self.column().tensors().values.bytes.element(self.slot))
    }

    #[inline]
    fn string(&mut self) -> Result<String> {
        Ok(self.column().tensors().values.text(self.slot).to_owned())
    }
}
