//! The YAML of a dataset card as JSON, with names kept as they are spelled.

use std::fmt;

use dtype_core::Result;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;

/// YAML as JSON, with the values of `name`, `config_name` and `names` kept as strings. Hugging Face leaves labels
/// such as `N` and `08` unquoted, which YAML would read as `false` and 8.
pub(super) struct Yaml(pub(super) Json);

impl<'de> Deserialize<'de> for Yaml {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(YamlVisitor { holds_names: false })
    }
}

struct Names(Json);

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(YamlVisitor { holds_names: true }).map(|yaml| Self(yaml.0))
    }
}

struct YamlVisitor {
    holds_names: bool,
}

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Yaml, E> {
            Ok(Yaml(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for YamlVisitor {
    type Value = Yaml;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("YAML")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Yaml, E> {
        Ok(Yaml(Json::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Yaml, A::Error> {
        let next = || {
            if self.holds_names {
                items.next_element::<String>().map(|name| name.map(Json::from)).transpose()
            } else {
                items.next_element::<Yaml>().map(|item| item.map(|item| item.0)).transpose()
            }
        };
        std::iter::from_fn(next).collect::<Result<_, _>>().map(Yaml)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Yaml, A::Error> {
        let mut object = serde_json::Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            let value = match &*key {
                _ if self.holds_names => entries.next_value::<String>()?.into(),
                "name" | "config_name" => entries.next_value::<Option<String>>()?.into(),
                "names" => entries.next_value::<Names>()?.0,
                _ => entries.next_value::<Yaml>()?.0,
            };
            object.insert(key, value);
        }
        Ok(Yaml(object.into()))
    }
}
