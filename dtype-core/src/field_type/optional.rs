//! `Option` as a field type.

use super::{ColumnType, FieldType, glue};
use crate::schema::TypeInfo;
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
    fn read_field(fields: &mut impl glue::FieldSource<'a>) -> Result<Self> {
        if fields.skip_null() { Ok(None) } else { T::read_field(fields).map(Some) }
    }

    #[inline(always)]
    fn write_field(&self, fields: &mut impl glue::FieldSink) {
        match self {
            Some(value) => value.write_field(fields),
            None => fields.none(),
        }
    }
}

impl<T: ColumnType> ColumnType for Option<T> {
    type Elem = T::Elem;
    type Dim = T::Dim;
    type Item = T::Item;
}
