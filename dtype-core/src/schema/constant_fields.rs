//! Fields that are put together at compile time: those of flattened structs and of an enum's variants.

use std::borrow::Cow;

use super::fault::{Aspect, Fault};
use super::field::{Content, DefaultValue};
use super::{Field, Item, Kind, Name, Positions, Schema, Shape, TypeInfo, slice, text};

/// Up to `N` fields.
pub struct Flattened<const N: usize> {
    fields: [Field; N],
    len: usize,
}

impl<const N: usize> Flattened<N> {
    /// The fields of all `parts`. It panics if two have one name.
    #[track_caller]
    pub const fn new(mut parts: &[&'static [Field]]) -> Self {
        let mut fields = [const { TypeInfo::INVALID.to_field() }; N];
        let mut len = 0;
        while let [part, rest @ ..] = parts {
            let mut index = 0;
            while index < part.len() {
                assert!(len < N, "this struct has too many fields to flatten a generic one into it");
                refuse_repeated(&part[index], fields.split_at(len).0);
                std::mem::forget(std::mem::replace(&mut fields[len], part[index].borrowed()));
                (len, index) = (len + 1, index + 1);
            }
            parts = rest;
        }
        Self { fields, len }
    }

    /// The fields.
    pub const fn fields(&'static self) -> &'static [Field] {
        self.fields.split_at(self.len).0
    }
}

#[track_caller]
const fn refuse_repeated(field: &Field, mut earlier: &[Field]) {
    const fn name(field: &Field, number: usize) -> &str {
        if number == 0 { field.name() } else { text(&slice(&field.aliases)[number - 1]) }
    }
    const fn are_equal(left: &str, right: &str) -> bool {
        let (mut left, mut right) = (left.as_bytes(), right.as_bytes());
        while let ([first, more @ ..], [other, others @ ..]) = (left, right)
            && *first == *other
        {
            (left, right) = (more, others);
        }
        left.is_empty() && right.is_empty()
    }
    while let [other, rest @ ..] = earlier {
        let (mut pair, count) = (0, slice(&field.aliases).len() + 1);
        while pair < count * (slice(&other.aliases).len() + 1) {
            let own = name(field, pair % count);
            if are_equal(own, name(other, pair / count)) {
                let fault = Fault::new(Aspect::Type, "with `flatten`, two fields are stored as \"");
                panic!(
                    "{}",
                    fault
                        .text(if own.len() < 150 { own } else { "…" })
                        .text("\"; rename one of them")
                        .message()
                );
            }
            pair += 1;
        }
        earlier = rest;
    }
}

impl Field {
    /// A copy that needs no allocation.
    const fn borrowed(&'static self) -> Self {
        Self {
            name: Cow::Borrowed(self.name()),
            aliases: Cow::Borrowed(slice(&self.aliases)),
            description: Cow::Borrowed(self.description()),
            content: match &self.content {
                Content::Elements(dtype) => Content::Elements(*dtype),
                Content::Image => Content::Image,
                Content::Label(names, _) => Content::Label(Cow::Borrowed(slice(names)), Positions::CONSTANT),
                Content::Struct(schema) => Content::Struct(schema.borrowed()),
            },
            shape: Shape::from_static(self.shape.axes()),
            lists: Shape::from_static(self.lists.axes()),
            nullable: self.nullable,
            attributes: self.attributes,
            default: if let Some(DefaultValue::Made(make)) = self.default {
                Some(DefaultValue::Made(make))
            } else {
                None
            },
        }
    }
}

/// `field` with these aliases.
pub const fn aliased(mut field: Field, aliases: &'static [Name]) -> Field {
    std::mem::forget(std::mem::replace(&mut field.aliases, Cow::Borrowed(aliases)));
    field
}

impl TypeInfo {
    /// An enum with data, whose label and variants are the fields of `schema`.
    pub const fn enumeration(schema: &'static Schema) -> Self {
        let mut info = Self::of(Item::Struct(schema));
        info.attributes.is_enum = true;
        info
    }

    /// The data of a variant that has the fields of `schema`. If `is_bare`, its one field is a struct that stands for it.
    pub const fn variant(schema: &'static Schema, is_bare: bool) -> Self {
        match schema.fields()[0].ty().kind() {
            Kind::Struct(inner) if is_bare => {
                Self { attributes: schema.fields()[0].attributes, ..Self::of(Item::Struct(inner)) }
            }
            _ => Self::of(Item::Struct(schema)),
        }
        .optional()
    }

    /// Whether it is a struct that is never null.
    pub const fn is_struct(&self) -> bool {
        matches!((self.item, self.lists, self.nullable), (Item::Struct(_), [], 0))
    }
}
