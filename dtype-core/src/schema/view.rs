//! A field's type, taken apart one level at a time.

use std::fmt::{self, Display};

use super::field::Content;
use super::{Axis, Field, Name, Schema, Shape, slice};
use crate::{DType, Result, Value, err};

/// The type of a [`Field`], or of the items of one of its lists.
///
/// It prints as `float32[n, 3]`, `optional str` or `list[_] of struct Box`.
#[derive(Clone, Copy, Debug)]
pub struct Type<'a> {
    pub(super) field: &'a Field,
    pub(super) depth: usize,
}

/// What a [`Type`] is, apart from whether it may be null.
#[derive(Clone, Copy, Debug)]
pub enum Kind<'a> {
    /// A tensor, or at rank 0 a scalar.
    Tensor {
        /// The element type.
        dtype: DType,
        /// The declared axes.
        shape: &'a Shape,
    },
    /// An encoded image of any size, depth and channel count.
    Image,
    /// One of these names.
    Label(&'a [Name]),
    /// A nested struct.
    Struct(&'a Schema),
    /// A list.
    List {
        /// The declared length.
        len: &'a Axis,
        /// The type of each item.
        item: Type<'a>,
    },
}

impl<'a> Type<'a> {
    /// The field that this type is part of.
    #[inline]
    pub const fn field(self) -> &'a Field {
        self.field
    }

    /// Whether null is allowed here.
    #[inline]
    pub const fn is_nullable(self) -> bool {
        self.field.nullable.unbounded_shr(self.depth as u32) & 1 == 1
    }

    /// The outermost level of the type.
    #[inline]
    pub const fn kind(self) -> Kind<'a> {
        let Self { field, depth } = self;
        let lists = field.lists.axes();
        if depth < lists.len() {
            return Kind::List { len: &lists[depth], item: Self { field, depth: depth + 1 } };
        }
        match &field.content {
            Content::Elements(dtype) => Kind::Tensor { dtype: *dtype, shape: &field.shape },
            Content::Image => Kind::Image,
            Content::Label(names, _) => Kind::Label(slice(names)),
            Content::Struct(schema) => Kind::Struct(schema),
        }
    }

    /// The value of the label called `name`.
    ///
    /// # Errors
    /// Fails if this type has no such label.
    pub fn label(self, name: &str) -> Result<Value<'static>> {
        match (self.kind(), &self.field.content) {
            (Kind::Label(names), Content::Label(_, positions)) => {
                positions.find(names.iter().map(|name| &**name), name).map(Value::Label)
            }
            _ => None,
        }
        .ok_or_else(|| err!(Value, "expected {}, found {name:?}", self.kind()))
    }
}

impl Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_nullable() {
            f.write_str("optional ")?;
        }
        match self.kind() {
            Kind::Struct(schema) if self.field.is_enum() => write!(f, "enum {}", schema.name())?,
            kind => kind.fmt(f)?,
        }
        match (self.kind(), self.field.zone()) {
            (Kind::Tensor { .. }, Some(zone)) => write!(f, " in {zone}"),
            _ => Ok(()),
        }
    }
}

impl Display for Kind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor { dtype, shape } if shape.is_empty() => write!(f, "{dtype}"),
            Self::Tensor { dtype, shape } => write!(f, "{dtype}{shape}"),
            Self::Image => f.write_str("image"),
            Self::Label(names) => write!(f, "label ({})", some_of(names.iter().map(|name| &**name))),
            Self::Struct(schema) => write!(f, "struct {}", schema.name()),
            Self::List { len, item } => write!(f, "list[{len}] of {item}"),
        }
    }
}

/// The first few of `names`, so that a thousand classes do not fill the screen.
pub(super) fn some_of<'n>(names: impl ExactSizeIterator<Item = &'n str>) -> String {
    const SHOWN: usize = 12;
    let count = names.len();
    let shown = names.take(SHOWN).collect::<Vec<_>>().join(", ");
    match count {
        0 => "none".into(),
        1..=SHOWN => shown,
        _ => format!("{shown} and {} more", count - SHOWN),
    }
}
