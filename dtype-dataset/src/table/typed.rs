//! Between a table's row and a derived struct or JSON, with no [`Value`] for the plain fields.

use dtype_core::ndarray::{ArrayView, Dimension};
use dtype_core::rules::{NamedAxes, check_value};
use dtype_core::spelling::Parser;
use dtype_core::typed::{Record, Sink, Source};
use dtype_core::{
    DType, Element, Error, Field, FieldType, Kind, Locate, Result, Rounding, Schema, Unischema, Value,
};

use super::column::ColumnData;
use super::rows::Table;

impl Table {
    /// Checks and appends a row of this table's schema, which has no codec. Returns its weight.
    #[inline]
    pub(crate) fn push_typed<T: Unischema>(&mut self, row: &T) -> Result<usize> {
        let mut sink = TableSink::new(&mut self.columns, T::SCHEMA);
        row.write_fields(&mut sink);
        let TableSink { weight, refusal, .. } = sink;
        self.end_row(refusal.is_none());
        refusal.map_or(Ok(weight), Err)
    }

    /// Appends a line of JSON. Returns false, with the table unchanged, if it is bad or needs `parse_row`.
    pub(crate) fn push_json(&mut self, schema: &Schema, text: &str, rounding: Rounding) -> bool {
        let mut sink = TableSink::new(&mut self.columns, schema);
        let parsed =
            Parser::new(text, rounding).write_fields(schema, &mut sink, |sink, index| sink.next = index);
        let is_whole = parsed.is_ok_and(|is_whole| is_whole) && sink.refusal.take().is_none();
        drop(sink);
        self.end_row(is_whole);
        is_whole
    }

    /// Appends a text for each field, as `BatchBuilder::push_texts` takes them. False, with the table unchanged, if one is bad.
    pub(crate) fn push_texts<'t>(
        &mut self,
        schema: &Schema,
        mut texts: impl Iterator<Item = &'t str>,
        rounding: Rounding,
    ) -> bool {
        let mut sink = TableSink::new(&mut self.columns, schema);
        let is_whole = schema.fields().iter().all(|field| {
            match (texts.next(), field.ty().kind()) {
                (None, _) => return false,
                (Some(""), _) if field.is_nullable() => sink.null(),
                (Some(text), Kind::Tensor { dtype: DType::Str, shape }) if shape.is_empty() => {
                    sink.text(text)
                }
                (Some(text), _) => {
                    return Parser::new(text, rounding).write_value(field.ty(), &mut sink).unwrap_or(false);
                }
            }
            true
        });
        let is_whole = is_whole && texts.next().is_none() && sink.refusal.take().is_none();
        drop(sink);
        self.end_row(is_whole);
        is_whole
    }

    #[inline]
    fn end_row(&mut self, is_whole: bool) {
        if is_whole { self.len += 1 } else { self.truncate(self.len) }
    }

    /// A copy of a row. `schema` is `T`'s.
    #[inline]
    pub(crate) fn typed_row<T: for<'a> Record<'a>>(&self, schema: &Schema, slot: usize) -> Result<T> {
        T::read_fields(&mut TableSource { columns: &self.columns, fields: schema.fields(), next: 0, slot })
    }
}

struct TableSink<'t, 's> {
    columns: &'t mut [ColumnData],
    fields: &'s [Field],
    next: usize,
    weight: usize,
    named: NamedAxes<'s>,
    refusal: Option<Error>,
}

impl<'t, 's> TableSink<'t, 's> {
    #[inline(always)]
    fn new(columns: &'t mut [ColumnData], schema: &'s Schema) -> Self {
        let named = NamedAxes::default();
        Self { columns, fields: schema.fields(), next: 0, weight: 0, named, refusal: None }
    }

    #[inline(always)]
    fn column(&mut self, weight: usize) -> &mut ColumnData {
        (self.next, self.weight) = (self.next + 1, self.weight.saturating_add(weight));
        &mut self.columns[self.next - 1]
    }
}

impl Sink for TableSink<'_, '_> {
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
        if self.fields[self.next].needs_element_check() {
            return self.value(&element.into());
        }
        let column = self.column(size_of::<T>());
        column.tensors_mut().values.bytes.push_element(element);
        column.end_slot(true);
    }

    #[inline]
    fn items<'a, C: FieldType<'a>, T: FieldType<'a>, D: Dimension>(
        &mut self,
        container: &C,
        items: ArrayView<'_, T, D>,
    ) {
        let is_plain = C::INFO.unchecked_size().is_some() && !self.fields[self.next].needs_element_check();
        let Some(bytes) = items.as_slice().filter(|_| is_plain).and_then(T::slice_bytes) else {
            return self.value(&container.to_value());
        };
        let column = self.column(bytes.len());
        column.tensors_mut().values.bytes.extend(bytes);
        column.end_slot(true);
    }

    #[inline]
    fn text(&mut self, text: &str) {
        if self.fields[self.next].needs_element_check() {
            return self.value(&text.into());
        }
        let column = self.column(text.len() + 4);
        column.tensors_mut().values.push_string(text.as_bytes());
        column.end_slot(true);
    }

    fn null(&mut self) {
        let column = &mut self.columns[self.next];
        column.push_null();
        let weight = column.weight(column.len - 1..column.len);
        self.column(weight);
    }
}

struct TableSource<'t> {
    columns: &'t [ColumnData],
    fields: &'t [Field],
    next: usize,
    slot: usize,
}

impl<'t> TableSource<'t> {
    #[inline(always)]
    fn column(&mut self) -> &'t ColumnData {
        self.next += 1;
        &self.columns[self.next - 1]
    }
}

impl<'t> Source<'t> for TableSource<'t> {
    #[inline]
    fn read_with<T>(&mut self, convert: impl FnOnce(Value<'t>) -> Result<T>) -> Result<T> {
        let field = &self.fields[self.next];
        self.column().value(field.ty(), self.slot).and_then(convert).in_field(field.name())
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
