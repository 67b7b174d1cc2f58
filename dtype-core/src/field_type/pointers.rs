//! `Box`, `Rc` and `Arc`, which are stored as what they point to.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use super::{ColumnType, FieldType};
use crate::typed::{Sink, Source, TypeInfo};
use crate::{Result, Value};

macro_rules! pointers {
    ($($pointer:ident),*) => {$(
        impl<'a, T: FieldType<'a>> FieldType<'a> for $pointer<T> {
            const INFO: &'static TypeInfo = T::INFO;

            #[inline]
            fn to_value(&self) -> Value<'_> {
                T::to_value(self)
            }

            #[inline]
            fn from_value(value: Value<'a>) -> Result<Self> {
                T::from_value(value).map(Self::new)
            }

            #[inline]
            fn write_to(&self, sink: &mut impl Sink) {
                T::write_to(self, sink);
            }

            #[inline]
            fn read_from(source: &mut impl Source<'a>) -> Result<Self> {
                T::read_from(source).map(Self::new)
            }
        }

        impl<T: ColumnType> ColumnType for $pointer<T> {
            type Elem = T::Elem;
            type Dim = T::Dim;
            type Item = T::Item;
        }

        impl<'a> FieldType<'a> for $pointer<str> {
            const INFO: &'static TypeInfo = String::INFO;

            #[inline]
            fn to_value(&self) -> Value<'_> {
                Value::from(&**self)
            }

            fn from_value(value: Value<'a>) -> Result<Self> {
                Cow::<str>::from_value(value).map(Self::from)
            }
        }

        impl ColumnType for $pointer<str> {
            type Elem = String;
            type Dim = ndarray::Ix0;
            type Item = String;
        }
    )*};
}

pointers!(Box, Rc, Arc);
