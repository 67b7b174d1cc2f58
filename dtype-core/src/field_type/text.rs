//! Strings and byte strings as field types.

use std::borrow::Cow;

use ndarray::Ix0;

use super::{ColumnType, FieldType};
use crate::typed::{Sink, Source, TypeInfo, mismatch};
use crate::{Bytes, DType, Result, Value, err};

const TEXT: &TypeInfo = &TypeInfo::element(DType::Str);

impl<'a: 'b, 'b> FieldType<'a> for Cow<'b, str> {
    const INFO: &'static TypeInfo = TEXT;

    #[inline]
    fn to_value(&self) -> Value<'_> {
        Value::Text(Cow::Borrowed(self))
    }

    #[inline]
    fn from_value(value: Value<'a>) -> Result<Self> {
        match value {
            Value::Text(text) => Ok(text),
            Value::Tensor(tensor) if tensor.shape().is_empty() => Self::from_value((*tensor).into()),
            other => Err(mismatch(TEXT, &other)),
        }
    }
}

impl<'a> FieldType<'a> for String {
    const INFO: &'static TypeInfo = TEXT;

    #[inline]
    fn to_value(&self) -> Value<'_> {
        self.as_str().into()
    }

    #[inline]
    fn from_value(value: Value<'a>) -> Result<Self> {
        Cow::from_value(value).map(Cow::<str>::into_owned)
    }

    #[inline]
    fn read_from(source: &mut impl Source<'a>) -> Result<Self> {
        source.string()
    }

    #[inline]
    fn write_to(&self, sink: &mut impl Sink) {
        sink.text(self);
    }
}

impl<'a: 'b, 'b> FieldType<'a> for &'b str {
    const INFO: &'static TypeInfo = TEXT;

    #[inline]
    fn to_value(&self) -> Value<'_> {
        (*self).into()
    }

    fn from_value(value: Value<'a>) -> Result<Self> {
        match Cow::<str>::from_value(value)? {
            Cow::Borrowed(text) => Ok(text),
            Cow::Owned(_) => Err(err!(
                Unsupported,
                "cannot borrow a `&str`, since NumPy stores text as UTF-32; use `Cow<str>` or `String`"
            )),
        }
    }
}

impl<'a> FieldType<'a> for Bytes {
    const INFO: &'static TypeInfo = &TypeInfo::element(DType::Bytes);

    #[inline]
    fn to_value(&self) -> Value<'_> {
        Value::Bytes(Cow::Borrowed(self))
    }

    #[inline]
    fn from_value(value: Value<'a>) -> Result<Self> {
        match value {
            Value::Bytes(bytes) => Ok(Self(bytes.into_owned())),
            Value::Tensor(tensor) if tensor.shape().is_empty() => Self::from_value((*tensor).into()),
            other => Err(mismatch(Self::INFO, &other)),
        }
    }
}

macro_rules! column_of {
    ($($type:ty => $element:ty),*) => {$(
        impl ColumnType for $type {
            type Elem = $element;
            type Dim = Ix0;
            type Item = $element;
        }
    )*};
}

column_of!(String => String, &str => String, Cow<'_, str> => String, Bytes => Bytes);
