//! Reads the positions that users have stored, of any version.

use std::fmt;

use dtype_core::Result;
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::position::{Position, VERSION};
use super::settings::Settings;

impl<'de> Deserialize<'de> for Position {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const FIELDS: &[&str] = &["version", "settings", "batches", "files", "files_hash", "order_hash"];
        deserializer.deserialize_struct("Position", FIELDS, AnyVersion)
    }
}

struct AnyVersion;

#[derive(Deserialize)]
#[serde(untagged)]
enum StoredSettings {
    Data(Settings),
    Calls(String),
    Unknown(IgnoredAny),
}

#[derive(Deserialize)]
struct Stored {
    version: Option<String>,
    settings: StoredSettings,
    batches: u64,
    files: usize,
    files_hash: String,
    order_hash: String,
}

impl Stored {
    fn upgrade<E: de::Error>(self) -> Result<Position, E> {
        let Self { version, settings, batches, files, files_hash, order_hash } = self;
        let settings = match (version.as_deref(), settings) {
            (Some(VERSION), StoredSettings::Data(settings)) => Some(settings),
            (None, StoredSettings::Calls(calls)) => Settings::from_calls(&calls),
            (Some(newer), _) if newer != VERSION => {
                return Err(E::custom(format_args!("the position has version {newer:?}; upgrade dtype")));
            }
            _ => None,
        };
        let settings = settings.ok_or_else(|| E::custom("the settings of the position are damaged"))?;
        Ok(Position { version: VERSION.into(), settings, batches, files, files_hash, order_hash })
    }
}

impl<'de> Visitor<'de> for AnyVersion {
    type Value = Position;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a position")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Position, A::Error> {
        Stored::deserialize(de::value::MapAccessDeserializer::new(fields))?.upgrade()
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Position, A::Error> {
        fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(fields: &mut A) -> Result<T, A::Error> {
            fields.next_element()?.ok_or_else(|| de::Error::custom("the position is cut short"))
        }
        let (first, fields): (String, _) = (next(&mut fields)?, &mut fields);
        let (version, settings) = if first.starts_with("epoch(") {
            // The next field repeats the epoch.
            next::<u64, _>(fields).map(|_| (None, StoredSettings::Calls(first)))?
        } else {
            (Some(first), StoredSettings::Data(next(fields)?))
        };
        let (batches, files) = (next(fields)?, next(fields)?);
        Stored { version, settings, batches, files, files_hash: next(fields)?, order_hash: next(fields)? }
            .upgrade()
    }
}
