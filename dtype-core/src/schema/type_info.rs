//! What a Rust type says of a field, at compile time.

use super::inline_name::InlineName;
use super::{Attributes, Axis, Codec, Field, Name, Schema};
use crate::rules::{MAX_RANK, needs_element_check};
use crate::{DType, Value};

/// The schema of a Rust type. It is `Copy` and flat, so that constants can build on it.
#[derive(Clone, Copy, Debug)]
pub struct TypeInfo {
    /// What stands inside the lists.
    pub item: Item,
    /// The item's axes.
    pub shape: &'static [Axis],
    /// The lengths of the lists around the item, outermost first.
    pub lists: &'static [Axis],
    /// Bit `d` says that the value at list depth `d` may be null.
    pub nullable: u32,
    /// The type does not tell its rank, as `ArrayD`.
    pub any_rank: bool,
    /// Values all have one shape, so that a sequence of them is a tensor.
    pub stackable: bool,
    /// Attributes that the type brings along, as a newtype or `Encoded` does.
    pub attributes: Attributes,
    /// An attribute has narrowed the shape, so the Rust type admits values that the field does not.
    pub has_declared_shape: bool,
    /// Values are converted one by one, which may fail, so they are never copied as bytes.
    pub is_converted: bool,
    /// The bytes of the item, if it is a struct whose fields all have an [`unchecked_size`](Self::unchecked_size).
    pub struct_size: Option<usize>,
    /// Why no field can have this type.
    pub refusal: Option<&'static str>,
    /// The type's own declaration has an error, which fields of this type do not repeat.
    pub has_own_error: bool,
}

/// What stands inside a type's lists.
#[derive(Clone, Copy, Debug)]
pub enum Item {
    /// A tensor.
    Elements(DType),
    /// Any encoded image.
    Image,
    /// A label.
    Label(&'static [Name]),
    /// A struct.
    Struct(&'static Schema),
}

impl TypeInfo {
    /// Stands in for a type that the derive refused.
    pub const INVALID: Self = Self { has_own_error: true, ..Self::of(Item::Label(&[])) };

    /// One `item`.
    pub const fn of(item: Item) -> Self {
        Self {
            item,
            shape: &[],
            lists: &[],
            nullable: 0,
            any_rank: false,
            stackable: matches!(item, Item::Elements(_)),
            attributes: Attributes::NONE,
            has_declared_shape: false,
            is_converted: false,
            struct_size: None,
            refusal: None,
            has_own_error: false,
        }
    }

    /// A struct whose stored fields have these types.
    pub const fn record(schema: &'static Schema, types: &[&Self]) -> Self {
        let (mut size, mut index) = (0usize, 0);
        while index < types.len() {
            match types[index].unchecked_size() {
                Some(more) if !schema.fields()[index].needs_element_check() => {
                    size = size.saturating_add(more)
                }
                _ => return Self::of(Item::Struct(schema)),
            }
            index += 1;
        }
        Self { struct_size: Some(size), ..Self::of(Item::Struct(schema)) }
    }

    /// A field of this type with no name.
    #[inline]
    pub const fn to_field(&self) -> Field {
        self.named("", "", None)
    }

    /// A field of this type, as the derive declares it.
    #[inline]
    pub const fn named(
        &self,
        name: &'static str,
        description: &'static str,
        default: Option<fn() -> Value<'static>>,
    ) -> Field {
        Field::from_static(name, description, self, default)
    }

    /// Whether the rule book can refuse a value of the Rust type, apart from the fields of its structs.
    #[inline]
    pub const fn needs_check(&self) -> bool {
        self.has_declared_shape || needs_element_check(self.dtype(), &self.attributes)
    }

    /// The bytes of one value, if all values have that size.
    #[inline]
    pub const fn fixed_size(&self) -> Option<usize> {
        let dtype = match (self.item, self.lists, self.nullable, self.refusal) {
            _ if self.is_converted => return None,
            (Item::Struct(_), [], 0, None) => return self.struct_size,
            (Item::Elements(dtype), ..) if self.stackable => dtype,
            _ => return None,
        };
        let (Some(mut size), mut axes) = (dtype.size(), self.shape) else { return None };
        while let [Axis::Fixed(len), rest @ ..] = axes {
            (size, axes) = (size.saturating_mul(*len), rest);
        }
        Some(size)
    }

    /// [`fixed_size`](Self::fixed_size), if the rule book can refuse no value. Such values are copied unchecked.
    #[inline]
    pub const fn unchecked_size(&self) -> Option<usize> {
        if self.needs_check() { None } else { self.fixed_size() }
    }

    /// One element.
    pub const fn element(dtype: DType) -> Self {
        Self::of(Item::Elements(dtype))
    }

    /// The element type, if the item is a tensor.
    pub const fn dtype(&self) -> Option<DType> {
        match self.item {
            Item::Elements(dtype) => Some(dtype),
            _ => None,
        }
    }

    /// Whether the type is so simple that a field without attributes is sure to be valid.
    pub(crate) const fn is_surely_valid(&self) -> bool {
        matches!(self, Self { refusal: None, any_rank: false, .. })
            && matches!((self.shape, self.lists), ([] | [_] | [_, _] | [_, _, _], [] | [_]))
            && matches!(
                self.attributes,
                Attributes { codec: Codec::Native, to_rgb: false, is_upright: false, encoded: false, .. }
            )
            && !matches!(self.item, Item::Image | Item::Elements(DType::Decimal { .. }))
    }

    /// A type that is converted to this one to be stored.
    pub(crate) const fn converted(self) -> Self {
        Self { is_converted: true, ..self }
    }

    /// This type of times, in UTC.
    pub(crate) const fn in_utc(mut self) -> Self {
        self.attributes.zone = Some(InlineName::new("UTC"));
        self
    }

    /// A struct of the library's own, whose fields have these types and no attributes.
    pub(crate) const fn built_in(schema: &'static Schema, mut types: &[&Self]) -> Self {
        let mut info = Self::of(Item::Struct(schema));
        while let [own, rest @ ..] = types {
            if own.any_rank {
                info.refusal = Some(
                    "`ArrayD` does not tell its rank; inside a tuple or a map, wrap it in a tuple struct with a `shape`",
                );
            } else if own.refusal.is_some() {
                info.refusal = own.refusal;
            }
            types = rest;
        }
        info
    }

    pub(crate) const fn optional(self) -> Self {
        let refusal = match self.nullable & 1 {
            1 => Some(
                "`Option<Option<T>>` cannot be stored, since both of its nones are one null; use a single `Option`",
            ),
            _ => self.refusal,
        };
        Self { nullable: self.nullable | 1, stackable: false, refusal, ..self }
    }

    /// For code that is compiled for every type, but runs only for those that have a size.
    pub(crate) const fn size_or_zero(&self) -> usize {
        if let Some(size) = self.fixed_size() { size } else { 0 }
    }

    /// Whether values in a sequence of length `len` make a tensor, and not a list.
    pub(crate) const fn stacks(&self, len: Axis) -> bool {
        let is_text = matches!(self.item, Item::Elements(DType::Str | DType::Bytes));
        self.stackable && (len.size().is_some() || !is_text)
    }

    /// The axes that [`repeated`](Self::repeated) needs as a constant.
    pub(crate) const fn axes_with(&self, len: Axis) -> Axes {
        let inner = if self.stacks(len) { self.shape } else { self.lists };
        let mut axes = Axes { len: inner.len() + 1, axes: [len; MAX_RANK + 2] };
        axes.axes.split_at_mut(axes.len).0.split_at_mut(1).1.copy_from_slice(inner);
        axes
    }

    /// A sequence of this type.
    pub(crate) const fn repeated(self, axes: &'static Axes) -> Self {
        let (len, axes) = (axes.axes[0], axes.axes.split_at(axes.len).0);
        if self.stacks(len) {
            Self { shape: axes, stackable: len.size().is_some(), ..self }
        } else {
            Self { lists: axes, nullable: self.nullable << 1, stackable: false, ..self }
        }
    }

    /// An ndarray of this type.
    pub(crate) const fn array(self, rank: Option<usize>) -> Self {
        const WILDCARDS: &[Axis] = &[Axis::Any; 6];
        let refusal = if self.stackable && self.shape.is_empty() {
            self.refusal
        } else {
            Some("an ndarray field holds numbers, times, strings or bytes; use a `Vec` for other items")
        };
        let shape = WILDCARDS.split_at(if let Some(rank) = rank { rank } else { 0 }).0;
        Self { shape, any_rank: rank.is_none(), stackable: false, refusal, ..self }
    }
}

pub(crate) struct Axes {
    len: usize,
    axes: [Axis; MAX_RANK + 2],
}
