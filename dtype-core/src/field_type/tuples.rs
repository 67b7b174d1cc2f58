//! Tuples, which are stored as structs of the fields `_0`, `_1` and so on.

use super::generated::FieldReader;
use super::{ColumnType, FieldType};
use crate::typed::{Source, TypeInfo};
use crate::{Result, Schema, Value};

macro_rules! tuples {
    ([$($type:ident $index:tt)*]) => {};
    ([$($known:ident $at:tt)*] $next:ident $place:tt $($rest:tt)*) => {
        tuples!(@one $($known $at)* $next $place);
        tuples!([$($known $at)* $next $place] $($rest)*);
    };
    (@one $($type:ident $index:tt)+) => {
        impl<'a, $($type: FieldType<'a>),+> FieldType<'a> for ($($type,)+) {
            const INFO: &'static TypeInfo = &TypeInfo::built_in(
                const { &Schema::from_static("Tuple", const { &[$($type::INFO.named(concat!("_", $index), "", None)),+] }) },
                &[$($type::INFO),+],
            );

            fn to_value(&self) -> Value<'_> {
                Value::Struct(vec![$(self.$index.to_value()),+])
            }

            fn from_value(value: Value<'a>) -> Result<Self> {
                let mut fields = FieldReader::of(Self::INFO, value)?;
                Ok(($(fields.read::<$type>()?,)+))
            }
        }

        impl<$($type),+> ColumnType for ($($type,)+) {
            type Elem = Self;
            type Dim = ndarray::Ix0;
            type Item = Self;
        }
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
