//! Naming the fields that a filter, a split or a window's bounds look at.

use dtype_core::{Field, FieldRef, FieldType, Result, Value};

/// Some fields of rows of `T`: `Frame::FIELDS.id`, a column's name, or a tuple of up to six of these.
///
/// A name may be that of any column of the dataset, also one that `T` lacks.
pub trait Key<T> {
    /// What a predicate gets: the field's type, a [`Value`] for a name, or a tuple of those.
    type Value;

    #[doc(hidden)]
    fn fields(&self, find: &dyn Fn(Part<'_>) -> Result<Field>, fields: &mut Vec<Field>) -> Result<()>;

    #[doc(hidden)]
    fn value<'a>(next: &mut impl FnMut() -> Result<Value<'a>>) -> Result<Self::Value>;
}

#[allow(unreachable_pub, reason = "a type that users cannot name seals `Key`")]
pub enum Part<'a> {
    Index(usize),
    Name(&'a str),
}

impl<T, F: for<'a> FieldType<'a>> Key<T> for FieldRef<T, F> {
    type Value = F;

    fn fields(&self, find: &dyn Fn(Part<'_>) -> Result<Field>, fields: &mut Vec<Field>) -> Result<()> {
        find(Part::Index(self.index())).map(|field| fields.push(field))
    }

    #[inline]
    fn value<'a>(next: &mut impl FnMut() -> Result<Value<'a>>) -> Result<F> {
        F::from_value(next()?)
    }
}

impl<T> Key<T> for &str {
    type Value = Value<'static>;

    fn fields(&self, find: &dyn Fn(Part<'_>) -> Result<Field>, fields: &mut Vec<Field>) -> Result<()> {
        find(Part::Name(self)).map(|field| fields.push(field))
    }

    #[inline]
    fn value<'a>(next: &mut impl FnMut() -> Result<Value<'a>>) -> Result<Self::Value> {
        next().map(Value::into_owned)
    }
}

macro_rules! tuple_keys {
    ($(($($key:ident $index:tt),+))*) => {$(
        impl<T, $($key: Key<T>),+> Key<T> for ($($key,)+) {
            type Value = ($($key::Value,)+);

            fn fields(&self, find: &dyn Fn(Part<'_>) -> Result<Field>, fields: &mut Vec<Field>) -> Result<()> {
                $(self.$index.fields(find, fields)?;)+
                Ok(())
            }

            #[inline]
            fn value<'a>(next: &mut impl FnMut() -> Result<Value<'a>>) -> Result<Self::Value> {
                Ok(($($key::value(next)?,)+))
            }
        }
    )*};
}

tuple_keys! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
