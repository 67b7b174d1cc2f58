//! Schemas as JSON. Datasets store this form, so what it reads must not change.

use std::fmt;
use std::ops::Bound;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;

use super::json_layout::FieldPerLine;
use crate::error::excerpt;
use crate::rules::MAX_LIST_DEPTH;
use crate::spelling::{Printer, parse_default};
use crate::{Axis, Bounds, Codec, Error, ErrorKind, Field, Kind, Locate, Result, Scalar, Schema, Shape};

impl Schema {
    /// Reads a schema from JSON, as people write it or [`to_json`](Self::to_json) does.
    ///
    /// ```
    /// let schema = dtype::Schema::from_json(r#"{"name": "Frame", "fields": [
    ///     {"name": "points", "dtype": "float32", "shape": ["n", 3], "codec": "npz"},
    ///     {"name": "weather", "labels": ["clear", "rain"], "nullable": true}
    /// ]}"#)?;
    /// assert_eq!(schema.fields()[0].to_string(), "points: float32[n, 3], npz");
    /// # Ok::<(), dtype::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fails on invalid JSON, on an unknown key, and on all that [`Schema::new`] refuses.
    pub fn from_json(text: &str) -> Result<Self> {
        let spec = serde_json::from_str::<SchemaSpec>(text.trim_start_matches('\u{feff}'));
        spec.map_err(|error| invalid(format!("invalid schema: {error}")))?.build()
    }

    /// The schema as JSON, a line a field. Equal schemas give the same text.
    ///
    /// A default is left out if it holds an encoded image, or does not fit its own field.
    pub fn to_json(&self) -> String {
        let mut text = Vec::new();
        self.serialize(&mut serde_json::Serializer::with_formatter(&mut text, FieldPerLine::default()))
            .expect("a vector takes any text");
        String::from_utf8(text).expect("JSON is UTF-8")
    }
}

fn invalid(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Schema, message)
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with the key `fields`")]
struct SchemaSpec {
    name: Option<String>,
    fields: Vec<FieldSpec>,
}

impl SchemaSpec {
    fn build(self) -> Result<Schema> {
        let fields = self.fields.into_iter().map(FieldSpec::build).collect::<Result<Vec<_>>>()?;
        Schema::new(self.name.as_deref().unwrap_or("Row"), fields)
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a field such as {\"name\": \"id\", \"dtype\": \"int64\"}")]
struct FieldSpec {
    name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    aliases: Vec<String>,
    /// A dtype, or `image`.
    #[serde(skip_serializing_if = "Option::is_none")]
    dtype: Option<String>,
    #[serde(default, skip_serializing_if = "<[Axis]>::is_empty")]
    shape: Shape,
    #[serde(skip_serializing_if = "Option::is_none")]
    zone: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Vec<String>>,
    #[serde(rename = "struct", skip_serializing_if = "Option::is_none")]
    struct_name: Option<String>,
    #[serde(rename = "enum", default, skip_serializing_if = "std::ops::Not::not")]
    is_enum: bool,
    #[serde(default, skip_serializing_if = "<[Axis]>::is_empty")]
    lists: Shape,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    nullable: bool,
    /// For each list, whether its items may be null.
    #[serde(skip_serializing_if = "Option::is_none")]
    nullable_items: Option<Vec<bool>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    codec: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    quality: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    convert: Option<Convert>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    upright: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoded: Option<bool>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    finite: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<Box<RawValue>>,
    /// An upper bound that is excluded.
    #[serde(skip_serializing_if = "Option::is_none")]
    below: Option<Box<RawValue>>,
    #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    default: Option<Box<RawValue>>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fields: Option<Vec<FieldSpec>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Convert {
    Rgb,
}

/// Stored schemas spell a default of `NaT` as `null`, which is not the lack of a default.
fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Box<RawValue>>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

impl FieldSpec {
    fn of(field: &Field) -> Self {
        let (mut nullable_items, mut ty) = (Vec::new(), field.ty());
        while let Kind::List { item, .. } = ty.kind() {
            nullable_items.push(item.is_nullable());
            ty = item;
        }
        let is_image = matches!(ty.kind(), Kind::Image);
        let implied_codec = if is_image { Codec::Image } else { Codec::Native };
        let mut spec = Self {
            name: field.name().into(),
            shape: field.shape().clone(),
            zone: field.zone().map(String::from),
            lists: field.lists().clone(),
            nullable: field.is_nullable(),
            nullable_items: nullable_items.contains(&true).then_some(nullable_items),
            codec: (field.codec() != implied_codec).then(|| field.codec().name().into()),
            quality: if let Codec::Jpeg { quality } = field.codec() { Some(quality.into()) } else { None },
            convert: field.converts_to_rgb().then_some(Convert::Rgb),
            encoded: (field.stays_encoded() != is_image).then_some(field.stays_encoded()),
            default: spell_default(field),
            description: field.description().into(),
            aliases: field.names().skip(1).map(String::from).collect(),
            is_enum: field.is_enum(),
            finite: field.is_finite(),
            upright: field.is_upright(),
            ..Self::default()
        };
        if let Some(Bounds { start, end, excludes_end }) = field.range() {
            let [start, end] = [start, end].map(|bound| RawValue::from_string(bound?.to_string()).ok());
            (spec.min, spec.max, spec.below) =
                if excludes_end { (start, None, end) } else { (start, end, None) };
        }
        match ty.kind() {
            Kind::Tensor { dtype, .. } => spec.dtype = Some(dtype.to_string()),
            Kind::Image => spec.dtype = Some("image".into()),
            Kind::Label(names) => spec.labels = Some(names.iter().map(ToString::to_string).collect()),
            Kind::Struct(schema) => {
                spec.struct_name = Some(schema.name().into());
                spec.fields = Some(schema.fields().iter().map(Self::of).collect());
            }
            Kind::List { .. } => unreachable!("the loop went through all lists"),
        }
        spec
    }

    fn build(mut self) -> Result<Field> {
        let name = std::mem::take(&mut self.name);
        self.build_named(&name).in_field(&name)
    }

    fn build_named(mut self, name: &str) -> Result<Field> {
        let mut field = self.item(name)?.with_zone(self.zone.as_deref()).with_upright(self.upright);
        if let Some(codec) = self.codec()? {
            field = field.with_codec(codec);
        }
        if let Some(encoded) = self.encoded {
            field = field.keep_encoded(encoded);
        }
        if self.convert.is_some() {
            field = field.convert_to_rgb();
        }
        let (start, end) = (bound(&self.min, Bound::Included)?, bound(&self.max, Bound::Included)?);
        field = field
            .with_range((start, end))
            .with_range((Bound::Unbounded, bound(&self.below, Bound::Excluded)?))
            .with_aliases(&self.aliases);
        field = if self.finite { field.finite() } else { field };
        field = if self.is_enum { field.enumeration() } else { field };
        let nullable_items = self.nullable_items.unwrap_or_else(|| vec![false; self.lists.len()]);
        if nullable_items.len() != self.lists.len() {
            return Err(invalid("`nullable_items` needs one entry for each entry of `lists`"));
        }
        let nullable_if = |nullable, field: Field| if nullable { field.nullable() } else { field };
        // One list past the limit is enough to be refused.
        for (&len, nullable) in self.lists.iter().zip(nullable_items).take(MAX_LIST_DEPTH + 1).rev() {
            field = nullable_if(nullable, field).list(len);
        }
        field = nullable_if(self.nullable, field).with_description(self.description);
        field.check_declaration()?;
        let Some(default) = self.default.filter(|default| !(self.nullable && default.get() == "null")) else {
            return Ok(field);
        };
        let value = parse_default(field.ty(), default.get())
            .map_err(|error| invalid(format!("the default does not fit: {error}")))?;
        field = field.with_default(value);
        field.check_declaration().map(|()| field)
    }

    fn item(&mut self, name: &str) -> Result<Field> {
        if self.struct_name.is_some() && self.fields.is_none() {
            return Err(invalid("`struct` names a nested struct, so it needs `fields`"));
        }
        let item = match (self.dtype.as_deref(), self.labels.take(), self.fields.take()) {
            (Some("image"), None, None) => Field::image(name),
            (Some(dtype), None, None) => return Ok(Field::tensor(name, dtype.parse()?, self.shape.clone())),
            (None, Some(labels), None) => Field::label(name, labels),
            (None, None, Some(fields)) => {
                let name_or_key = self.struct_name.take().or_else(|| Some(name.into()));
                Field::structure(name, SchemaSpec { name: name_or_key, fields }.build()?)
            }
            _ => return Err(invalid("a field needs exactly one of `dtype`, `labels` and `fields`")),
        };
        if !self.shape.is_empty() {
            return Err(invalid(
                "only a tensor has a `shape`; for several images, labels or structs use `lists`",
            ));
        }
        Ok(item)
    }

    fn codec(&self) -> Result<Option<Codec>> {
        const PLAIN: [Codec; 5] = [Codec::Native, Codec::Npy, Codec::Npz, Codec::Png, Codec::Image];
        match (self.codec.as_deref(), self.quality) {
            (None, None) => Ok(None),
            (Some("jpeg"), quality) => match quality.map(u8::try_from) {
                Some(Ok(quality)) => Ok(Some(Codec::Jpeg { quality })),
                _ => Err(invalid("the `jpeg` codec needs a `quality` from 1 to 100")),
            },
            (_, Some(_)) => Err(invalid("only the `jpeg` codec has a `quality`")),
            (Some(name), None) => {
                PLAIN.into_iter().find(|codec| codec.name() == name).map(Some).ok_or_else(|| {
                    invalid(format!("unknown codec `{name}`; expected native, npy, npz, png, jpeg or image"))
                })
            }
        }
    }
}

fn bound(number: &Option<Box<RawValue>>, kind: fn(Scalar) -> Bound<Scalar>) -> Result<Bound<Scalar>> {
    let Some(text) = number.as_deref().map(RawValue::get) else { return Ok(Bound::Unbounded) };
    let whole = text.parse::<i64>().map(Scalar::new).or_else(|_| text.parse::<u64>().map(Scalar::new));
    let number = whole.or_else(|_| text.parse::<f64>().map(Scalar::new));
    number.map(kind).map_err(|_| invalid(format!("expected a number as a bound, found {}", excerpt(text))))
}

/// The field's default as plain JSON if that reads back the same, else verbatim.
fn spell_default(field: &Field) -> Option<Box<RawValue>> {
    let (ty, value) = (field.ty(), field.default_value()?);
    field.check(&value).ok()?;
    let mut text = Vec::new();
    let reads_back = |text: &[u8]| {
        str::from_utf8(text).is_ok_and(|text| parse_default(ty, text).is_ok_and(|back| back == value))
    };
    if Printer::new(&mut text).value(ty, &value).is_err() || !reads_back(&text) {
        text.clear();
        Printer::verbatim(&mut text).value(ty, &value).ok()?;
    }
    RawValue::from_string(String::from_utf8(text).ok()?).ok()
}

/// As in [`Schema::to_json`]. A default is embedded as JSON text, which needs `serde_json`.
impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = self.fields().iter().map(FieldSpec::of).collect();
        SchemaSpec { name: Some(self.name().into()), fields }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Schema {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        SchemaSpec::deserialize(deserializer)?.build().map_err(de::Error::custom)
    }
}

impl Serialize for Field {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        FieldSpec::of(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Field {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        FieldSpec::deserialize(deserializer)?.build().map_err(de::Error::custom)
    }
}
