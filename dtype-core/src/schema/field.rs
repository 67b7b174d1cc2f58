//! A field: a name, a type and how its values are stored.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::{self, Display};
use std::sync::Arc;

use super::inline_name::InlineName;
use super::positions::Positions;
use super::{Attributes, Axis, Codec, Item, Kind, Name, Schema, Shape, Type, TypeInfo, fault, text};
use crate::rules::{MAX_STRUCT_DEPTH, needs_element_check};
use crate::terminal::Escaped;
use crate::{DType, Error, ErrorKind, Result, Value, err};

/// One named part of a row.
///
/// A field is an item (a tensor, image, label or struct) inside zero or more lists. Start from the
/// item and wrap it: `Field::scalar("tags", DType::Str).nullable().list(Axis::Any)` is a
/// `Vec<Option<String>>`. [`Schema::new`] checks the result, and [`ty`](Self::ty) takes it apart.
///
/// ```
/// use dtype::{Axis, DType, Field, Kind};
///
/// let tags = Field::scalar("tags", DType::Str).nullable().list(Axis::Any);
/// assert_eq!(tags.to_string(), "tags: list[_] of optional str");
/// assert!(matches!(tags.ty().kind(), Kind::List { item, .. } if item.is_nullable()));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub(super) name: Name,
    pub(super) aliases: Cow<'static, [Name]>,
    pub(super) description: Name,
    pub(super) content: Content,
    pub(super) shape: Shape,
    /// The length of each list around the item, outermost first.
    pub(super) lists: Shape,
    /// Bit `d` says that the value at list depth `d` may be null.
    pub(super) nullable: u32,
    pub(super) attributes: Attributes,
    pub(super) default: Option<DefaultValue>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Content {
    Elements(DType),
    Image,
    Label(Cow<'static, [Name]>, Positions),
    Struct(Schema),
}

#[derive(Clone, Debug)]
pub(super) enum DefaultValue {
    Made(fn() -> Value<'static>),
    Given(Arc<Value<'static>>),
}

impl DefaultValue {
    fn get(&self) -> Value<'static> {
        match self {
            Self::Made(make) => make(),
            Self::Given(value) => Value::clone(value),
        }
    }
}

impl PartialEq for DefaultValue {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl Field {
    fn new(name: impl Into<String>, content: Content) -> Self {
        Self {
            name: name.into().into(),
            aliases: Cow::Borrowed(&[]),
            description: "".into(),
            content,
            shape: Shape::default(),
            lists: Shape::default(),
            nullable: 0,
            attributes: Attributes::NONE,
            default: None,
        }
    }

    #[inline]
    pub(super) const fn from_static(
        name: &'static str,
        description: &'static str,
        info: &TypeInfo,
        default: Option<fn() -> Value<'static>>,
    ) -> Self {
        Self {
            name: Cow::Borrowed(name),
            aliases: Cow::Borrowed(&[]),
            description: Cow::Borrowed(description),
            content: match info.item {
                Item::Elements(dtype) => Content::Elements(dtype),
                Item::Image => Content::Image,
                Item::Label(names) => Content::Label(Cow::Borrowed(names), Positions::CONSTANT),
                Item::Struct(schema) => Content::Struct(schema.borrowed()),
            },
            shape: Shape::from_static(info.shape),
            lists: Shape::from_static(info.lists),
            nullable: info.nullable,
            attributes: info.attributes,
            default: match default {
                // An absent `Option` is `None`, whatever its `Default` says.
                Some(make) if info.nullable & 1 == 0 => Some(DefaultValue::Made(make)),
                _ => None,
            },
        }
    }

    /// One number, text or byte string: a tensor of rank 0.
    pub fn scalar(name: impl Into<String>, dtype: DType) -> Self {
        Self::new(name, Content::Elements(dtype))
    }

    /// A tensor.
    pub fn tensor(name: impl Into<String>, dtype: DType, shape: Shape) -> Self {
        Self { shape, ..Self::scalar(name, dtype) }
    }

    /// An image file of any format, size, depth and channel count. Its values stay encoded.
    pub fn image(name: impl Into<String>) -> Self {
        Self::new(name, Content::Image).with_codec(Codec::Image).keep_encoded(true)
    }

    /// One of a set of names.
    pub fn label(name: impl Into<String>, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: Cow<'static, [Name]> = names.into_iter().map(|name| name.into().into()).collect();
        let positions = Positions::for_count(names.len());
        Self::new(name, Content::Label(names, positions))
    }

    /// A nested struct.
    pub fn structure(name: impl Into<String>, schema: Schema) -> Self {
        Self::new(name, Content::Struct(schema))
    }

    /// Allows null in place of the type built so far.
    #[must_use]
    pub fn nullable(self) -> Self {
        Self { nullable: self.nullable | 1, ..self }
    }

    /// Wraps the type built so far in a list of length `len`.
    #[must_use]
    pub fn list(self, len: Axis) -> Self {
        let lists = std::iter::once(len).chain(self.lists.iter().copied()).collect();
        Self { lists, nullable: self.nullable << 1, ..self }
    }

    /// As [`list`](Self::list), except that, as in the derive, numbers of a fixed shape become a tensor with one more axis.
    #[must_use]
    pub fn in_list(self, len: Axis) -> Self {
        match self.ty().kind() {
            Kind::Tensor { dtype, shape }
                if !self.is_nullable()
                    && self.codec() == Codec::Native
                    && dtype.size().is_some()
                    && shape.sizes().is_some() =>
            {
                Self::tensor(self.name(), dtype, std::iter::once(len).chain(shape.iter().copied()).collect())
                    .with_zone(self.zone())
            }
            _ => self.list(len),
        }
    }

    /// The same name, lists and nulls around the item of `item`, with that field's attributes. The default
    /// stays only if it still fits.
    #[must_use]
    pub fn with_item(&self, item: Self) -> Self {
        let Self { content, shape, attributes, .. } = item;
        let mut field = Self { content, shape, attributes, ..self.clone() };
        field.default = field.default.take().filter(|default| field.check(&default.get()).is_ok());
        field
    }

    /// The same field with any size in the place of each named axis.
    #[must_use]
    pub fn without_axis_names(self) -> Self {
        let unnamed =
            |axes: &Shape| axes.iter().map(|axis| axis.size().map_or(Axis::Any, Axis::Fixed)).collect();
        Self { shape: unnamed(&self.shape), lists: unnamed(&self.lists), ..self }
    }

    /// Sets the name.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into().into(), ..self }
    }

    /// Sets the description, as a doc comment does.
    #[must_use]
    pub fn with_description(self, description: impl Into<String>) -> Self {
        Self { description: description.into().into(), ..self }
    }

    /// Sets the codec.
    #[must_use]
    pub fn with_codec(self, codec: Codec) -> Self {
        Self { attributes: Attributes { codec, ..self.attributes }, ..self }
    }

    /// Sets or removes the time zone of a `datetime64`, such as `America/New_York`. Its ticks are then
    /// counted in UTC, and other tools show them in that zone.
    #[must_use]
    pub fn with_zone<'z>(self, zone: impl Into<Option<&'z str>>) -> Self {
        Self { attributes: Attributes { zone: zone.into().map(InlineName::new), ..self.attributes }, ..self }
    }

    /// Sets or removes the value for data that lacks the field.
    #[must_use]
    pub fn with_default(self, value: impl Into<Option<Value<'static>>>) -> Self {
        Self { default: value.into().map(|value| DefaultValue::Given(Arc::new(value))), ..self }
    }

    /// Sets whether decoding turns an image as its EXIF orientation says, as the attribute `upright` does.
    #[must_use]
    pub fn with_upright(self, is_upright: bool) -> Self {
        Self { attributes: Attributes { is_upright, ..self.attributes }, ..self }
    }

    /// Lets grey and RGBA files into a 3-channel image field, as `convert = rgb` does.
    #[must_use]
    pub fn convert_to_rgb(self) -> Self {
        Self { attributes: Attributes { to_rgb: true, ..self.attributes }, ..self }
    }

    /// Sets whether reading yields an image field's files as [`Value::Encoded`], not its pixels.
    #[must_use]
    pub fn keep_encoded(self, encoded: bool) -> Self {
        Self { attributes: Attributes { encoded, ..self.attributes }, ..self }
    }

    /// The name under which values are stored.
    pub const fn name(&self) -> &str {
        text(&self.name)
    }

    /// The description; empty if there is none.
    pub const fn description(&self) -> &str {
        text(&self.description)
    }

    /// The whole type.
    #[inline]
    pub const fn ty(&self) -> Type<'_> {
        Type { field: self, depth: 0 }
    }

    /// The type inside all lists.
    pub const fn item(&self) -> Type<'_> {
        Type { field: self, depth: self.lists.axes().len() }
    }

    /// The item's element type, if it is a tensor.
    pub const fn dtype(&self) -> Option<DType> {
        match self.content {
            Content::Elements(dtype) => Some(dtype),
            _ => None,
        }
    }

    /// The item's shape; rank 0 unless it is a tensor.
    pub const fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The length of each list around the item, outermost first.
    pub const fn lists(&self) -> &Shape {
        &self.lists
    }

    /// The [`lists`](Self::lists), and then the axes of the item's [`shape`](Self::shape).
    pub fn all_axes(&self) -> Vec<Axis> {
        [&self.lists[..], &self.shape[..]].concat()
    }

    /// See [`rules::needs_element_check`](crate::rules::needs_element_check).
    #[inline]
    pub const fn needs_element_check(&self) -> bool {
        needs_element_check(self.dtype(), &self.attributes)
    }

    /// Whether the whole value may be null.
    pub const fn is_nullable(&self) -> bool {
        self.ty().is_nullable()
    }

    /// The item's codec.
    pub const fn codec(&self) -> Codec {
        self.attributes.codec
    }

    /// See [`with_upright`](Self::with_upright).
    pub const fn is_upright(&self) -> bool {
        self.attributes.is_upright
    }

    /// See [`convert_to_rgb`](Self::convert_to_rgb).
    pub const fn converts_to_rgb(&self) -> bool {
        self.attributes.to_rgb
    }

    /// See [`keep_encoded`](Self::keep_encoded).
    pub const fn stays_encoded(&self) -> bool {
        self.attributes.encoded
    }

    /// See [`with_zone`](Self::with_zone).
    pub fn zone(&self) -> Option<&str> {
        self.attributes.zone.as_ref().map(InlineName::as_str)
    }

    /// The declared default.
    pub fn default_value(&self) -> Option<Value<'static>> {
        self.default.as_ref().map(DefaultValue::get)
    }

    /// The value for data that lacks this field: its default, or null.
    ///
    /// # Errors
    /// Fails if the field is required.
    pub fn when_absent(&self) -> Result<Value<'static>> {
        self.default_value()
            .or_else(|| self.is_nullable().then_some(Value::Null))
            .ok_or_else(|| err!(Missing, "expected {}, found no such field", self.ty()))
    }

    /// Checks what [`Schema::new`] requires of each field.
    pub fn check_declaration(&self) -> Result<()> {
        let refuse = |message: &str| Err(Error::new(ErrorKind::Schema, message));
        let is_image = self.content == Content::Image;
        if let Some(fault) = self.attributes.fault(self.dtype(), is_image, &self.shape, self.lists.len()) {
            return refuse(fault.message());
        }
        // `Axis::named` takes any text, but a stored schema must read back as itself.
        for axis in self.all_axes().into_iter().filter(|axis| matches!(axis, Axis::Named(_))) {
            if axis.to_string().parse::<Axis>()? != axis {
                return refuse(&format!("`{axis}` cannot be the name of an axis"));
            }
        }
        self.check_variants()?;
        if self.struct_depth() > MAX_STRUCT_DEPTH {
            return Err(err!(Limit, "structs nest more than {MAX_STRUCT_DEPTH} deep"));
        }
        if let Content::Label(names, _) = &self.content {
            let mut seen = HashSet::new();
            if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
                return refuse(&format!("two labels are called {name:?}"));
            }
        }
        match &self.default {
            Some(_) if self.is_nullable() => refuse(fault::DEFAULT_ON_OPTION),
            Some(DefaultValue::Given(value)) => self
                .check(value)
                .or_else(|error| refuse(&format!("the default does not fit: {}", error.message()))),
            _ => Ok(()),
        }
    }

    fn check_variants(&self) -> Result<()> {
        let is_variant = |field: &Field, names: &[Name]| {
            field.is_nullable()
                && matches!(field.ty().kind(), Kind::Struct(_))
                && names.iter().any(|name| name == field.name())
        };
        match &self.content {
            _ if !self.is_enum() => Ok(()),
            Content::Struct(schema)
                if let [label, data @ ..] = schema.fields()
                    && let (Kind::Label(names), false) = (label.ty().kind(), label.is_nullable())
                    && data.iter().all(|field| is_variant(field, names)) =>
            {
                Ok(())
            }
            _ => Err(err!(
                Schema,
                "an enum is a struct of a label and then of nullable structs that are named as its labels"
            )),
        }
    }

    fn struct_depth(&self) -> usize {
        match &self.content {
            Content::Struct(schema) => 1 + schema.fields().iter().map(Self::struct_depth).max().unwrap_or(0),
            _ => 0,
        }
    }
}

/// `image: uint8[_, _, 3], jpeg(quality = 90)`
impl Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", Escaped(self.name()), Escaped(&self.ty().to_string()))?;
        if self.attributes.codec != Codec::Native
            && (self.attributes.codec, &self.content) != (Codec::Image, &Content::Image)
        {
            write!(f, ", {}", self.attributes.codec)?;
        }
        if self.attributes.to_rgb {
            f.write_str(", convert = rgb")?;
        }
        if self.is_upright() {
            f.write_str(", upright")?;
        }
        if self.is_finite() {
            f.write_str(", finite")?;
        }
        self.range().map_or(Ok(()), |range| write!(f, ", range = {range}"))
    }
}
