//! Plain functions for generated code to call, so that the derive emits little.

use super::{FieldRef, FieldType};
use crate::rules::{check_struct, unexpected};
use crate::schema::{Aspect, Declared, Item, TypeInfo};
use crate::typed::{Record, Sink, Source, mismatch};
use crate::{Error, ErrorKind, Field, Kind, Locate, Name, Result, Schema, Unischema, Value};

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

/// All that `flatten` needs of a type, so that another type gives one error.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be flattened",
    label = "has no fields of its own",
    note = "`flatten` takes a struct with `#[derive(Unischema)]`, and no `Option` of one"
)]
#[expect(missing_docs, reason = "the items are those of `Unischema` and `Record`")]
pub trait Flatten<'a>: Sized {
    const FIELDS: &'static [Field];

    fn append_to<'v>(&'v self, values: &mut Vec<Value<'v>>);
    fn write_to(&self, sink: &mut impl Sink);
    fn read_from(source: &mut impl Source<'a>) -> Result<Self>;
}

#[diagnostic::do_not_recommend]
impl<'a, T: Unischema + Record<'a>> Flatten<'a> for T {
    const FIELDS: &'static [Field] = T::SCHEMA.fields();

    fn append_to<'v>(&'v self, values: &mut Vec<Value<'v>>) {
        if let Value::Struct(more) = self.to_row() {
            values.extend(more);
        }
    }

    #[inline]
    fn write_to(&self, sink: &mut impl Sink) {
        self.write_fields(sink);
    }

    #[inline]
    fn read_from(source: &mut impl Source<'a>) -> Result<Self> {
        T::read_fields(source)
    }
}

/// A value of an enum with data.
pub struct Variant<'a> {
    /// The position of its label.
    pub label: usize,
    /// The field that holds its data, or that of the label if it has none.
    field: &'static Field,
    data: Value<'a>,
}

impl<'a> Variant<'a> {
    /// The value for the enum of `info`, with `data` in the field at its position.
    pub fn to_value(info: &TypeInfo, label: usize, data: Option<(usize, Value<'a>)>) -> Value<'a> {
        let count = if let Item::Struct(schema) = info.item { schema.fields().len() } else { 1 };
        let mut values = vec![Value::Null; count];
        values[0] = Value::Label(label);
        data.into_iter().for_each(|(position, data)| values[position] = data);
        Value::Struct(values)
    }

    /// Fails unless `value` is one of the enum of `info`.
    pub fn from_value(info: &'static TypeInfo, value: Value<'a>) -> Result<Self> {
        let FieldReader { values, fields } = FieldReader::of(info, value)?;
        let value = Value::Struct(values.collect());
        check_struct(info.to_field().ty(), &value)?;
        let mut values = FieldReader::of(info, value)?.values;
        match (values.next(), fields[0].ty().kind()) {
            (Some(Value::Label(label)), Kind::Label(names)) if label < names.len() => {
                let data = fields[1..].iter().zip(values).find(|(_, data)| !matches!(data, Value::Null));
                let (field, data) = data.unwrap_or((&fields[0], Value::Null));
                Ok(Self { label, field, data })
            }
            (found, _) => {
                Err(unexpected(ErrorKind::Value, fields[0].ty(), found.unwrap_or_default().describe()))
            }
        }
    }

    /// Has `read` make the variant of its fields. With `is_bare`, the data is its one field.
    pub fn read<T>(self, is_bare: bool, read: fn(&mut FieldReader<'a>) -> Result<T>) -> Result<T> {
        match self.field.ty().kind() {
            Kind::Struct(schema) if !is_bare => FieldReader::new(schema, self.data)
                .and_then(|mut fields| read(&mut fields))
                .in_field(self.field.name()),
            _ => read(&mut FieldReader {
                values: vec![self.data].into_iter(),
                fields: std::slice::from_ref(self.field),
            }),
        }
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

    /// [`new`](Self::new), for the struct of `info`.
    pub(super) fn of(info: &'static TypeInfo, value: Value<'a>) -> Result<Self> {
        let Item::Struct(schema) = info.item else { return Err(mismatch(info, &value)) };
        Self::new(schema, value)
    }

    #[cold]
    fn in_last_field(&self, error: Error) -> Error {
        error.in_field(self.fields[self.fields.len() - self.values.len() - 1].name())
    }
}

impl<'a> Source<'a> for FieldReader<'a> {
    #[inline]
    fn read_with<T>(&mut self, convert: impl FnOnce(Value<'a>) -> Result<T>) -> Result<T> {
        convert(self.values.next().unwrap_or_default()).map_err(|error| self.in_last_field(error))
    }

    #[inline]
    fn skip_null(&mut self) -> bool {
        matches!(self.values.as_slice(), [Value::Null, ..]) && self.values.next().is_some()
    }
}
