//! Reads the positions that users have stored, of any version.

use std::fmt;

use dtype_core::Result;
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::position::{Position, VERSION};
use super::rest::Leg;
use super::settings::Settings;
use super::snapshot::Snapshot;

/// Each leg adds a level of calls to every step of planning.
const MOST_LEGS: usize = 1000;

impl<'de> Deserialize<'de> for Position {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const FIELDS: &[&str] =
            &["version", "settings", "batches", "earlier", "is_first_deal", "sources", "order_hash"];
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

/// The fields of all versions.
#[derive(Deserialize)]
struct Stored {
    version: Option<String>,
    settings: StoredSettings,
    batches: u64,
    #[serde(default)]
    earlier: Vec<Leg>,
    is_first_deal: Option<bool>,
    #[serde(default)]
    sources: Vec<Snapshot>,
    files: Option<usize>,
    files_hash: Option<String>,
    order_hash: String,
}

impl Stored {
    fn upgrade<E: de::Error>(self) -> Result<Position, E> {
        let Self {
            version,
            settings,
            batches,
            earlier,
            is_first_deal,
            mut sources,
            files,
            files_hash,
            order_hash,
        } = self;
        let settings = match (version.as_deref(), settings) {
            (Some(VERSION), StoredSettings::Data(settings)) => Some(settings).zip(is_first_deal),
            (None, StoredSettings::Calls(calls)) => {
                sources
                    .extend(files.zip(files_hash).map(|(files, files_hash)| Snapshot { files, files_hash }));
                Settings::from_calls(&calls).zip(Some(true))
            }
            (Some(newer), _) if newer != VERSION => {
                return Err(E::custom(format_args!("the position has version {newer:?}; upgrade dtype")));
            }
            _ => None,
        };
        let has_ranks = earlier.iter().all(|leg| leg.world > 0);
        let (settings, is_first_deal) = settings
            .filter(|(settings, _)| has_ranks && settings.world > 0 && !sources.is_empty())
            .ok_or_else(|| E::custom("the settings of the position are damaged"))?;
        if earlier.len() > MOST_LEGS {
            return Err(E::custom(format_args!(
                "the ranks or the batch size changed over {MOST_LEGS} times in one epoch"
            )));
        }
        Ok(Position {
            version: VERSION.into(),
            settings,
            batches,
            earlier,
            is_first_deal,
            sources,
            order_hash,
        })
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
        let stored = if first.starts_with("epoch(") {
            // The next field repeats the epoch.
            let (_, batches): (u64, _) = (next(fields)?, next(fields)?);
            let (files, files_hash, order_hash) = (Some(next(fields)?), Some(next(fields)?), next(fields)?);
            let (settings, earlier, sources) = (StoredSettings::Calls(first), Vec::new(), Vec::new());
            Stored {
                version: None,
                settings,
                batches,
                earlier,
                is_first_deal: None,
                sources,
                files,
                files_hash,
                order_hash,
            }
        } else {
            Stored {
                version: Some(first),
                settings: StoredSettings::Data(next(fields)?),
                batches: next(fields)?,
                earlier: next(fields)?,
                is_first_deal: Some(next(fields)?),
                sources: next(fields)?,
                files: None,
                files_hash: None,
                order_hash: next(fields)?,
            }
        };
        stored.upgrade()
    }
}
