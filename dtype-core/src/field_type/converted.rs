//! Types of the standard library that are converted to another to be stored.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::unit::Nanos;
use crate::{Datetime, Timedelta, err};

/// Makes `$type` a field type that is stored as `$stored`. Both conversions give a `Result`.
macro_rules! stored_as {
    ($type:ty => $stored:ty $(: $more:ident)?, |$value:ident| $store:expr, |$found:ident| $load:expr) => {
        impl<'a> $crate::FieldType<'a> for $type {
            const INFO: &'static $crate::typed::TypeInfo = &<$stored as $crate::FieldType<'a>>::INFO.converted()$(.$more())?;

            #[inline]
            fn to_value(&self) -> $crate::Value<'_> {
                let store = |$value: &Self| -> $crate::Result<$stored> { $store };
                store(self).map_or_else($crate::Value::Invalid, $crate::Value::from)
            }

            #[inline]
            fn from_value(value: $crate::Value<'a>) -> $crate::Result<Self> {
                let $found = <$stored as $crate::FieldType<'a>>::from_value(value)?;
                $load
            }
        }

        impl $crate::ColumnType for $type {
            type Elem = $stored;
            type Dim = ndarray::Ix0;
            type Item = $stored;
        }
    };
}

#[cfg(any(feature = "chrono", feature = "jiff", feature = "uuid"))]
pub(super) use stored_as;

macro_rules! integers {
    ($($type:ty => $stored:ty),*) => {$(
        stored_as!(NonZero<$type> => $stored, |number| Ok(number.get() as $stored), |found| {
            let number = <$type>::try_from(found).ok().and_then(NonZero::new);
            number.ok_or_else(|| err!(Value, "expected a `{}` other than 0, found {found}", stringify!($type)))
        });
    )*};
}

integers!(u8 => u8, u16 => u16, u32 => u32, u64 => u64, usize => u64, i8 => i8, i16 => i16, i32 => i32, i64 => i64, isize => i64);

stored_as!(usize => u64, |size| Ok(*size as u64), |found| {
    found.try_into().map_err(|_| err!(Value, "expected a `usize`, found {found}"))
});

stored_as!(isize => i64, |size| Ok(*size as i64), |found| {
    found.try_into().map_err(|_| err!(Value, "expected an `isize`, found {found}"))
});

stored_as!(char => String, |letter| Ok(letter.to_string()), |text| {
    text.parse().map_err(|_| err!(Value, "expected one character, found {}", text.chars().count()))
});

stored_as!(
    PathBuf => String,
    |path| path.to_str().map(String::from).ok_or_else(|| err!(Value, "expected a path in Unicode, found {path:?}")),
    |text| Ok(text.into())
);

stored_as!(SystemTime => Datetime<Nanos>: in_utc, |time| (*time).try_into(), |time| time.try_into());
stored_as!(Duration => Timedelta<Nanos>, |duration| (*duration).try_into(), |duration| duration.try_into());
