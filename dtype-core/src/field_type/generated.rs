//! Plain functions for generated code to call, so that the derive emits little.

use super::{FieldRef, FieldType};
use crate::schema::{Aspect, Declared, Item, TypeInfo};
use crate::typed::{Sink, Source, mismatch};
use crate::{Error, Field, Name, Result, Schema, Value};

/// `Default`, with an error that says why a field needs it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no default value",
    label = "needed for `default` and `skip`",
    note = "implement `Default` for it, or give a value with `#[unischema(default = …)]`"
)]
pub trait HasDefault {
    /// `Default::default()`
    fn default_value() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> HasDefault for T {
    fn default_value() -> Self {
        T::default()
    }
}

macro_rules! generic_field {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $output:ty)?;)*) => {
        /// The derive's bound on a field whose type has a type parameter. A user's `T: Element` implies
        /// `FieldType` for every lifetime, so a second bound by `FieldType` itself would be ambiguous.
        #[expect(missing_docs, reason = "the items are those of `FieldType`")]
        pub trait GenericField<'a>: Sized {
            const INFO: &'static TypeInfo;
            $(fn $name($($argument: $type),*) $(-> $output)?;)*
        }

        impl<'a, T: FieldType<'a>> GenericField<'a> for T {
            const INFO: &'static TypeInfo = <T as FieldType<'a>>::INFO;

            $(#[inline] fn $name($($argument: $type),*) $(-> $output)? {
                <T as FieldType<'a>>::$name($($argument),*)
            })*
        }
    };
}

generic_field! {
    fn to_value(this: &Self) -> Value<'_>;
    fn from_value(value: Value<'a>) -> Result<Self>;
    fn write_to(this: &Self, sink: &mut impl Sink);
    fn read_from(source: &mut impl Source<'a>) -> Result<Self>;
}

/// Panics if a field without attributes cannot have this type.
#[track_caller]
pub const fn assert_type(info: &'static TypeInfo) {
    // The compiler interprets constants slowly, so the usual types skip the full rules.
    if !info.is_surely_valid() {
        Declared::<0>::new(info, None).assert(Aspect::Type);
    }
}

/// A derived struct's schema.
pub const fn schema(name: &'static str, fields: &'static [Field]) -> Schema {
    Schema::from_static(name, fields)
}

/// An entry of a derived struct's `FIELDS`.
pub const fn field_ref<T, F>(index: usize) -> FieldRef<T, F> {
    FieldRef::new(index)
}

/// An enum's names. One call builds faster than a constructor for each.
pub const fn label_names<const N: usize>(texts: [&'static str; N]) -> [Name; N] {
    let mut names = [const { Name::Borrowed("") }; N];
    let mut index = 0;
    while index < N {
        std::mem::forget(std::mem::replace(&mut names[index], Name::Borrowed(texts[index])));
        index += 1;
    }
    names
}

/// The position of a label value among the labels of `info`.
#[inline]
pub fn label_index(info: &TypeInfo, value: &Value<'_>) -> Result<usize> {
    match (value, info.item) {
        (Value::Label(index), Item::Label(names)) if *index < names.len() => Ok(*index),
        _ => Err(mismatch(info, value)),
    }
}

/// The fields of a [`Value::Struct`] as a [`Source`].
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
    fn in_last_field(&self, error: Error) -> Error {
        error.in_field(self.fields[self.fields.len() - self.values.len() - 1].name())
    }
}

impl<'a> Source<'a> for FieldReader<'a> {
    #[inline]
    fn read<T: FieldType<'a>>(&mut self) -> Result<T> {
        T::from_value(self.values.next().unwrap_or_default()).map_err(|error| self.in_last_field(error))
    }

    #[inline]
    fn skip_null(&mut self) -> bool {
        matches!(self.values.as_slice(), [Value::Null, ..]) && self.values.next().is_some()
    }
}
