//! A struct's fields one at a time, so that columns can take and give plain ones without a [`Value`].

use super::glue::mismatch;
use crate::schema::{Item, TypeInfo};
use crate::{Element, Error, Field, FieldType, Result, Schema, Value};

/// Takes the fields of a struct in order. Only [`value`](Self::value) checks what it is given.
pub trait FieldSink {
    /// Any value.
    fn value(&mut self, value: &Value<'_>);
    /// A scalar.
    fn element<T: Element>(&mut self, element: T);
    /// The elements of a tensor whose type fixes its shape.
    fn elements(&mut self, bytes: &[u8]);
    /// A `str`.
    fn text(&mut self, text: &str);
    /// The `None` of an `Option`.
    fn none(&mut self);
}

/// Gives the fields of a struct in order.
pub trait FieldSource<'a> {
    /// The next field, by way of its value.
    fn read<T: FieldType<'a>>(&mut self) -> Result<T>;

    /// Passes over the next field if it is null, and says so.
    fn skip_null(&mut self) -> bool;

    /// The next field, which is a scalar.
    #[inline]
    fn element<T: Element>(&mut self) -> Result<T> {
        self.read()
    }

    /// The next field, which is a `str`.
    #[inline]
    fn string(&mut self) -> Result<String> {
        self.read()
    }
}

/// The fields of a struct value.
pub struct FieldReader<'a> {
    values: std::vec::IntoIter<Value<'a>>,
    fields: &'static [Field],
}

impl<'a> FieldReader<'a> {
    /// Fails unless `value` has one value for each field of `schema`.
    #[inline]
    pub fn new(schema: &'static Schema, value: Value<'a>) -> Result<Self> {
        match value {
            Value::Struct(values) if values.len() == schema.fields().len() => {
                Ok(Self { values: values.into_iter(), fields: schema.fields() })
            }
            other => Err(mismatch(&TypeInfo::of(Item::Struct(schema)), &other)),
        }
    }

    #[cold]
    fn locate(&self, error: Error) -> Error {
        error.in_field(self.fields[self.fields.len() - self.values.len() - 1].name())
    }
}

impl<'a> FieldSource<'a> for FieldReader<'a> {
    #[inline]
    fn read<T: FieldType<'a>>(&mut self) -> Result<T> {
        T::from_value(self.values.next().unwrap_or_default()).map_err(|error| self.locate(error))
    }

    #[inline]
    fn skip_null(&mut self) -> bool {
        matches!(self.values.as_slice(), [Value::Null, ..]) && self.values.next().is_some()
    }
}
