//! Naming the fields that a filter, a split or a window's bounds look at.

use std::marker::PhantomData;

use dtype_core::{Field, FieldRef, FieldType, Result, Value};

/// Some fields of rows of `T`: `Frame::FIELDS.id`, a [`Named`] column, a bare name, or a tuple of up to
/// six of these.
///
/// A name may be that of any column of the dataset, also one that `T` lacks, or lead into a struct, as
/// `meta.robot` does.
pub trait Key<T> {
    /// What a predicate gets: the field's type, or a tuple of those. A bare name gives a [`Value`] of
    /// the stored type, which equals no value of another.
    type Value;

    #[doc(hidden)]
    fn fields(&self, find: &dyn Fn(Part<'_>) -> Result<Field>, fields: &mut Vec<Field>) -> Result<()>;

    #[doc(hidden)]
    fn value<'a>(&self, next: &mut impl FnMut() -> Result<Value<'a>>) -> Result<Self::Value>;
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
    fn value<'a>(&self, next: &mut impl FnMut() -> Result<Value<'a>>) -> Result<F> {
        F::from_value(next()?)
    }
}

/// A [`Key`] that reads the column of this name as an `F`, or fails.
///
/// ```
/// use dtype::{Dataset, Named};
/// # #[derive(dtype::Unischema)]
/// # struct Sale { year: i64, shop: String }
/// # let folder = tempfile::tempdir()?;
/// # dtype::Writer::<Sale>::create(&folder)?.write_all([2019, 2020].map(|year| Sale { year, shop: "a".into() }))?;
///
/// let sales = Dataset::open(&folder)?.read_all()?;
/// assert_eq!(sales.filter(Named::new("year"), |year: i64| year == 2020)?.len(), 1);
/// assert!(sales.filter(Named::new("shop"), |shop: i64| shop == 7).is_err());
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Debug)]
pub struct Named<'n, F>(&'n str, PhantomData<fn() -> F>);

impl<'n, F> Named<'n, F> {
    /// The column called `name`. A label reads as a `String` or an enum.
    pub fn new(name: &'n str) -> Self {
        Self(name, PhantomData)
    }
}

impl<T, F: for<'a> FieldType<'a>> Key<T> for Named<'_, F> {
    type Value = F;

    fn fields(&self, find: &dyn Fn(Part<'_>) -> Result<Field>, fields: &mut Vec<Field>) -> Result<()> {
        // An `Option` would else read an unknown name as nulls.
        let default = find(Part::Name(self.0))?.default_value();
        let field = F::INFO.to_field().with_name(self.0);
        let default = default.filter(|default| !field.is_nullable() && field.check(default).is_ok());
        fields.push(field.with_default(default));
        Ok(())
    }

    #[inline]
    fn value<'a>(&self, next: &mut impl FnMut() -> Result<Value<'a>>) -> Result<F> {
        F::from_value(next()?)
    }
}

impl<T> Key<T> for &str {
    type Value = Value<'static>;

    fn fields(&self, find: &dyn Fn(Part<'_>) -> Result<Field>, fields: &mut Vec<Field>) -> Result<()> {
        find(Part::Name(self)).map(|field| fields.push(field))
    }

    #[inline]
    fn value<'a>(&self, next: &mut impl FnMut() -> Result<Value<'a>>) -> Result<Self::Value> {
        next().map(Value::into_owned)
    }
}

/// Any number of bare names, known at run time.
impl<T> Key<T> for &[String] {
    type Value = Vec<Value<'static>>;

    fn fields(&self, find: &dyn Fn(Part<'_>) -> Result<Field>, fields: &mut Vec<Field>) -> Result<()> {
        self.iter().try_for_each(|name| find(Part::Name(name)).map(|field| fields.push(field)))
    }

    fn value<'a>(&self, next: &mut impl FnMut() -> Result<Value<'a>>) -> Result<Self::Value> {
        self.iter().map(|_| next().map(Value::into_owned)).collect()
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
            fn value<'a>(&self, next: &mut impl FnMut() -> Result<Value<'a>>) -> Result<Self::Value> {
                Ok(($(self.$index.value(next)?,)+))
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
