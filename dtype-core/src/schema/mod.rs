//! Schemas, the same whether they are constants or built at run time.

mod attributes;
mod codec;
mod constant_fields;
mod constraints;
mod declared;
mod fault;
mod field;
mod field_rules;
mod inline_name;
mod json;
mod json_layout;
mod positions;
mod serde_forms;
mod shape;
mod type_info;
mod view;

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::{self, Display};

pub use attributes::Attributes;
pub use codec::Codec;
pub use constant_fields::{Flattened, aliased};
pub(crate) use constraints::Constraints;
pub use constraints::{Bounds, Number};
pub use declared::Declared;
pub use fault::Aspect;
pub use field::Field;
pub use shape::{Axis, AxisName, Shape};
pub use type_info::{Item, TypeInfo};
pub use view::{Kind, Type};

use self::positions::Positions;
use crate::terminal::Escaped;
use crate::{Locate, Result, Value, err};

/// The name of a schema, field or label: a constant, or text from run time.
pub type Name = Cow<'static, str>;

// `Deref` cannot be called in a constant, so these two stand in for it.
const fn text(name: &Name) -> &str {
    match name {
        Cow::Borrowed(text) => text,
        Cow::Owned(text) => text.as_str(),
    }
}

#[expect(clippy::ptr_arg, reason = "the caller cannot deref in a constant")]
const fn slice<'a, T: Clone>(items: &'a Cow<'static, [T]>) -> &'a [T] {
    match items {
        Cow::Borrowed(items) => items,
        Cow::Owned(items) => items.as_slice(),
    }
}

/// The fields of a row, in order.
///
/// `#[derive(Unischema)]` gives one as a constant. This builds one at run time:
///
/// ```
/// use dtype::{DType, Field, Schema, Value, ndarray::array};
///
/// let schema = Schema::new("Scan", [
///     Field::scalar("id", DType::I64),
///     Field::tensor("points", DType::F32, "[n, 3]".parse()?),
///     Field::scalar("note", DType::Str).nullable(),
/// ])?;
/// let row = schema.row([("id", 7i64.into()), ("points", array![[1f32, 2., 3.]].into())])?;
/// assert_eq!(schema.get(&row, "note"), Some(&Value::Null));
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    name: Name,
    fields: Cow<'static, [Field]>,
    positions: Positions,
}

impl Schema {
    /// A schema of these fields.
    ///
    /// # Errors
    /// Fails on two fields or labels of one name, a default that does not fit, nesting past the
    /// limits, and a type, shape or codec that the derive would refuse.
    pub fn new(name: impl Into<String>, fields: impl IntoIterator<Item = Field>) -> Result<Self> {
        let fields: Cow<'static, [Field]> = fields.into_iter().collect();
        let mut names = HashSet::new();
        for field in fields.iter() {
            field.check_declaration().in_field(field.name())?;
            if let Some(name) = field.names().find(|name| !names.insert(*name)) {
                return Err(err!(Schema, "two fields have this name").in_field(name));
            }
        }
        check_axis_names(&fields)?;
        Ok(Self { name: name.into().into(), positions: Positions::for_count(fields.len()), fields })
    }

    pub(crate) const fn from_static(name: &'static str, fields: &'static [Field]) -> Self {
        Self { name: Cow::Borrowed(name), fields: Cow::Borrowed(fields), positions: Positions::CONSTANT }
    }

    /// A copy that needs no allocation, for use in constants.
    pub(super) const fn borrowed(&'static self) -> Self {
        Self::from_static(self.name(), self.fields())
    }

    /// The name of the struct. It has no bearing on what data fits.
    pub const fn name(&self) -> &str {
        text(&self.name)
    }

    /// The fields, in order.
    pub const fn fields(&self) -> &[Field] {
        slice(&self.fields)
    }

    /// The field called `name`.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.index_of(name).map(|index| &self.fields[index])
    }

    /// The position of the field called `name`, here and in a row's [`Value::Struct`].
    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.positions.find(self.fields.iter().map(Field::name), name)
    }

    /// Like [`require`](Self::require), but an alias will do too.
    pub fn require_any(&self, name: &str) -> Result<usize> {
        self.require(name).or_else(|error| {
            self.fields.iter().position(|field| field.names().any(|own| own == name)).ok_or(error)
        })
    }

    /// Like [`index_of`](Self::index_of), with an error that lists the names that there are.
    pub fn require(&self, name: &str) -> Result<usize> {
        self.index_of(name).ok_or_else(|| {
            let known = view::some_of(self.fields.iter().map(Field::name));
            err!(Missing, "no such field; there are {known}").in_field(name)
        })
    }

    /// The schema of the named fields alone, in the order given.
    ///
    /// # Errors
    /// Fails on a name that is unknown or given twice.
    pub fn select(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let fields = names.into_iter().map(|name| Ok(self.fields[self.require(name.as_ref())?].clone()));
        Self::new(self.name(), fields.collect::<Result<Vec<_>>>()?)
    }

    /// A checked row from values by name. A field that is left out is null or its default, and
    /// text given for a label is taken as its name.
    ///
    /// # Errors
    /// Fails on a name that is unknown or given twice, and if the row does not fit.
    pub fn row<'a, 'n>(&self, values: impl IntoIterator<Item = (&'n str, Value<'a>)>) -> Result<Value<'a>> {
        let mut given = vec![None; self.fields.len()];
        for (name, value) in values {
            if given[self.require(name)?].replace(value).is_some() {
                return Err(err!(Usage, "given twice").in_field(name));
            }
        }
        let values = self.fields.iter().zip(given).map(|(field, value)| {
            match (value, field.ty().kind()) {
                (Some(Value::Text(name)), Kind::Label(_)) => field.ty().label(&name),
                (Some(value), _) => Ok(value),
                (None, _) => field.when_absent(),
            }
            .in_field(field.name())
        });
        let row = Value::Struct(values.collect::<Result<_>>()?);
        self.check(&row).map(|()| row)
    }

    /// The value of the field called `name` in a row of this schema.
    pub fn get<'v, 'a>(&self, row: &'v Value<'a>, name: &str) -> Option<&'v Value<'a>> {
        match row {
            Value::Struct(values) => values.get(self.index_of(name)?),
            _ => None,
        }
    }

    fn write_fields(&self, f: &mut fmt::Formatter<'_>, indent: usize) -> fmt::Result {
        for field in self.fields() {
            write!(f, "\n{:indent$}{field}", "")?;
            if let Kind::Struct(inner) = field.item().kind() {
                inner.write_fields(f, indent + 2)?;
            }
        }
        Ok(())
    }
}

/// The rule book compares each named axis of a row with those before it.
fn check_axis_names(fields: &[Field]) -> Result<()> {
    const MOST: usize = 1024;
    let axes = fields.iter().flat_map(Field::all_axes);
    match axes.filter(|axis| matches!(axis, Axis::Named(_))).collect::<HashSet<_>>().len() {
        ..=MOST => Ok(()),
        count => Err(err!(
            Limit,
            "expected at most {MOST} names of axes in one struct, found {count}; `_` needs no name"
        )),
    }
}

/// The name, then a line for each field.
impl Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Escaped(self.name()).fmt(f)?;
        self.write_fields(f, 2)
    }
}
