//! What a Rust type says of a field, and how a field's attributes narrow it, at compile time.

use super::fault::{self, Aspect, Fault, MAX_RANK};
use super::{Axis, Codec, Name, Schema};
use crate::DType;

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
    /// The item's codec.
    pub codec: Codec,
    /// `convert = rgb`
    pub to_rgb: bool,
    /// The item stays encoded.
    pub encoded: bool,
    /// `zone = "…"`
    pub zone: Option<&'static str>,
    /// The bytes of the item, if it is a struct whose fields are all [packed](Self::packed_size).
    pub struct_size: Option<usize>,
    /// Why no field can have this type.
    pub refusal: Option<&'static str>,
    /// The type's own declaration has an error, which fields of this type do not repeat.
    pub reported: bool,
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
    pub const REPORTED: Self = Self { reported: true, ..Self::of(Item::Label(&[])) };

    /// One `item`.
    pub const fn of(item: Item) -> Self {
        Self {
            item,
            shape: &[],
            lists: &[],
            nullable: 0,
            any_rank: false,
            stackable: matches!(item, Item::Elements(_)),
            codec: Codec::Native,
            to_rgb: false,
            encoded: false,
            zone: None,
            struct_size: None,
            refusal: None,
            reported: false,
        }
    }

    /// A struct whose stored fields have these types.
    pub const fn record(schema: &'static Schema, mut fields: &[&Self]) -> Self {
        let mut size = 0usize;
        while let [field, rest @ ..] = fields {
            let Some(field_size) = field.packed_size() else { return Self::of(Item::Struct(schema)) };
            (size, fields) = (size.saturating_add(field_size), rest);
        }
        Self { struct_size: Some(size), ..Self::of(Item::Struct(schema)) }
    }

    /// The bytes of one value, if all values have that size and no rule can refuse one.
    /// Such a type has `write_elements` and `read_elements`.
    #[inline]
    pub const fn packed_size(&self) -> Option<usize> {
        match (self.item, self.lists, self.nullable, self.refusal) {
            (Item::Elements(DType::Decimal { .. }), ..) => None,
            (Item::Struct(_), [], 0, None) => self.struct_size,
            _ => self.stacked_size(),
        }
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
    pub(crate) const fn is_plain(&self) -> bool {
        matches!(
            self,
            Self { refusal: None, any_rank: false, codec: Codec::Native, to_rgb: false, encoded: false, .. }
        ) && matches!((self.shape, self.lists), ([] | [_] | [_, _] | [_, _, _], [] | [_]))
            && !matches!(self.item, Item::Image | Item::Elements(DType::Decimal { .. }))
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

    /// The bytes of one value, if it is stackable and its elements have a fixed size.
    #[inline]
    pub(crate) const fn stacked_size(&self) -> Option<usize> {
        let (true, Item::Elements(dtype)) = (self.stackable, self.item) else { return None };
        let (Some(mut size), mut axes) = (dtype.size(), self.shape) else { return None };
        while let [Axis::Fixed(len), rest @ ..] = axes {
            (size, axes) = (size.saturating_mul(*len), rest);
        }
        Some(size)
    }

    /// For code that is compiled for every type, but runs only for those that have a size.
    pub(crate) const fn stacked_size_or_zero(&self) -> usize {
        if let Some(size) = self.stacked_size() { size } else { 0 }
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
        match self.stacks(len) {
            true => Self { shape: axes, stackable: len.size().is_some(), ..self },
            false => Self { lists: axes, nullable: self.nullable << 1, stackable: false, ..self },
        }
    }

    /// An ndarray of this type.
    pub(crate) const fn array(self, rank: Option<usize>) -> Self {
        const WILDCARDS: &[Axis] = &[Axis::Any; 6];
        let refusal = match self.stackable && self.shape.is_empty() {
            true => self.refusal,
            false => {
                Some("an ndarray field holds numbers, times, strings or bytes; use a `Vec` for other items")
            }
        };
        let shape = WILDCARDS.split_at(if let Some(rank) = rank { rank } else { 0 }).0;
        Self { shape, any_rank: rank.is_none(), stackable: false, refusal, ..self }
    }
}

pub(crate) struct Axes {
    len: usize,
    axes: [Axis; MAX_RANK + 2],
}

/// A field's attributes, where `shape` has `N` axes.
#[derive(Clone, Copy)]
pub struct Attributes<const N: usize> {
    /// `shape = […]`
    pub shape: Option<[Axis; N]>,
    /// `codec = …`
    pub codec: Option<Codec>,
    /// `convert = rgb`
    pub to_rgb: bool,
    /// `zone = "…"`
    pub zone: Option<&'static str>,
    /// `default = value`, not a bare `default`.
    pub default_value: bool,
}

/// A type narrowed by attributes. As a `&'static` constant it owns the merged axes.
#[derive(Clone, Copy)]
pub struct Declared<const N: usize> {
    info: &'static TypeInfo,
    attributes: Attributes<N>,
    merged: [Axis; N],
}

impl<const N: usize> Declared<N> {
    /// Never panics, so that a mistake gives only the error from [`assert`](Self::assert).
    pub const fn new(info: &'static TypeInfo, attributes: Attributes<N>) -> Self {
        let merged = if let Some(axes) = attributes.shape { axes } else { [Axis::Any; N] };
        let mut declared = Self { info, attributes, merged };
        let mut index = 0;
        while index < N {
            if let (Axis::Any, Some(axis)) = (declared.merged[index], declared.axis_of_type(index)) {
                declared.merged[index] = axis;
            }
            index += 1;
        }
        declared
    }

    /// How many of the attribute's axes are list lengths: all of those, or none.
    const fn list_axes(&self) -> usize {
        let lists = self.info.lists.len();
        if !self.info.any_rank && N == lists + self.info.shape.len() { lists } else { 0 }
    }

    const fn axis_of_type(&self, index: usize) -> Option<Axis> {
        match index.checked_sub(self.list_axes()) {
            None => Some(self.info.lists[index]),
            Some(index) if index < self.info.shape.len() => Some(self.info.shape[index]),
            Some(_) => None,
        }
    }

    const fn codec(&self) -> Codec {
        if let Some(codec) = self.attributes.codec { codec } else { self.info.codec }
    }

    const fn zone(&self) -> Option<&'static str> {
        if self.attributes.zone.is_some() { self.attributes.zone } else { self.info.zone }
    }

    /// The narrowed type.
    pub const fn info(&'static self) -> TypeInfo {
        let mut info = *self.info;
        if self.attributes.shape.is_some() {
            let (lists, shape) = self.merged.split_at(self.list_axes());
            (info.shape, info.any_rank) = (shape, false);
            if !lists.is_empty() {
                info.lists = lists;
            }
        }
        info.codec = self.codec();
        info.zone = self.zone();
        info.to_rgb |= self.attributes.to_rgb;
        info.stackable &= matches!(info.codec, Codec::Native);
        info.reported |= self.fault().is_some();
        info
    }

    #[track_caller]
    pub(crate) const fn assert(&self, aspect: Aspect) {
        if let Some(fault) = self.fault() {
            let reported_at = match fault.aspect {
                Aspect::Shape if self.attributes.shape.is_none() => Aspect::Type,
                Aspect::Codec if self.attributes.codec.is_none() => Aspect::Type,
                Aspect::Convert if !self.attributes.to_rgb => Aspect::Type,
                other => other,
            };
            assert!(aspect as u8 != reported_at as u8, "{}", fault.message());
        }
    }

    const fn fault(&self) -> Option<Fault> {
        let info = self.info;
        if info.reported {
            return None;
        }
        if let Some(refusal) = info.refusal {
            return Some(Fault::new(Aspect::Type, refusal));
        }
        if let Some(fault) = self.shape_fault() {
            return Some(fault);
        }
        if self.attributes.default_value && info.nullable & 1 == 1 {
            return Some(Fault::new(Aspect::Default, fault::DEFAULT_ON_OPTION));
        }
        let declared_shape = self.merged.split_at(self.list_axes()).1;
        fault::Parts {
            dtype: info.dtype(),
            is_image: matches!(info.item, Item::Image),
            lists: info.lists.len(),
            shape: if self.attributes.shape.is_some() { declared_shape } else { info.shape },
            codec: self.codec(),
            to_rgb: info.to_rgb || self.attributes.to_rgb,
            encoded: info.encoded,
            zone: self.zone(),
        }
        .fault()
    }

    const fn shape_fault(&self) -> Option<Fault> {
        let (rank, lists) = (self.info.shape.len(), self.info.lists.len());
        match (&self.attributes.shape, self.info.any_rank) {
            (None, true) => {
                return Some(Fault::new(
                    Aspect::Type,
                    "this type does not tell its rank; add a shape such as `#[unischema(shape = [_, _])]`",
                ));
            }
            (None, false) | (Some(_), true) => return None,
            (Some(_), false) => {}
        }
        if N != rank && N != lists + rank {
            let fault = Fault::new(Aspect::Shape, "`shape` has ").axes(N).text(", but the type has ");
            return Some(match (rank, lists) {
                (0, 0) => fault.text("none; remove `shape`"),
                (0, _) | (_, 0) => fault.number(rank + lists).text("; give one entry for each axis"),
                _ => fault
                    .number(rank)
                    .text(", or ")
                    .number(rank + lists)
                    .text(" with its lists; give one entry for each axis"),
            });
        }
        let mut index = 0;
        while index < N {
            if let Some(Axis::Fixed(size)) = self.axis_of_type(index)
                && !matches!(self.merged[index], Axis::Fixed(declared) if declared == size)
            {
                let fault =
                    Fault::new(Aspect::Shape, "the type fixes axis ").number(index).text(" at ").number(size);
                let fault = match self.merged[index] {
                    Axis::Fixed(declared) => fault.text(", but `shape` says ").number(declared),
                    _ => fault.text(", so it cannot be named"),
                };
                return Some(fault.text("; write ").number(size).text(" or `_`"));
            }
            index += 1;
        }
        None
    }
}
