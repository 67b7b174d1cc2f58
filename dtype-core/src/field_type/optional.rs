//! `Option` as a field type.

use super::{ColumnType, FieldType};
use crate::typed::{Sink, Source, TypeInfo};
use crate::{Result, Value};

impl<'a, T: FieldType<'a>> FieldType<'a> for Option<T> {
    const INFO: &'static TypeInfo = &T::INFO.optional();

    #[inline]
    fn to_value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::to_value)
    }

    #[inline]
    fn from_value(value: Value<'a>) -> Result<Self> {
        match value {
            Value::Null => Ok(None),
            value => T::from_value(value).map(Some),
        }
    }

    #[inline(always)]
    fn read_from(source: &mut impl Source<'a>) -> Result<Self> {
        if source.skip_null() { Ok(None) } else { T::read_from(source).map(Some) }
    }

    #[inline(always)]
    fn write_to(&self, sink: &mut impl Sink) {
        match self {
            Some(value) => value.write_to(sink),
            None => sink.null(),
        }
    }
}

impl<T: ColumnType> ColumnType for Option<T> {
    type Elem = T::Elem;
    type Dim = T::Dim;
    type Item = T::Item;
}
