//! The commit record in a footer, which ties a file to its dataset and to the files before it.

use std::collections::BTreeMap;

use dtype_core::{Field, Result, Schema};
use serde::{Deserialize, Serialize};

use crate::parquet::{COMMIT_KEY, Footer, damaged};
use crate::schema::paths;

/// See `docs/format.md`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct CommitRecord {
    /// The dataset's id, the same in all its files. Format version 1 has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) dataset: Option<String>,
    /// The name that the commit gave this file.
    pub(crate) name: String,
    /// How many commits the dataset had before.
    pub(crate) files: usize,
    /// The names of the earlier files with the highest sequence number.
    pub(crate) after: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) merged: Option<Box<Merged>>,
    /// Only in a dataset's first file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) notes: Option<Box<Notes>>,
    /// Only in the first file of a dataset whose schema or format version has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) evolved: Option<Evolved>,
}

/// The commits whose rows a compaction has put into one file. The file has the name of the last.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Merged {
    /// The sequence number of the first.
    pub(crate) since: u32,
    pub(crate) commits: usize,
    pub(crate) keys: Vec<String>,
}

/// What a writer with an older schema must know beside the stored defaults and aliases.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Evolved {
    /// The type of each dropped field, by its path.
    pub(crate) dropped: BTreeMap<String, String>,
}

impl Evolved {
    /// The dropped fields that `schema` still has. One of another type only shares the name.
    pub(crate) fn dropped_from(&self, schema: &Schema) -> Vec<String> {
        let differs = |path: &str, ty: &str| {
            paths::find(schema, path).is_some_and(|own| type_of(own[own.len() - 1]) != ty)
        };
        self.dropped.iter().filter(|(path, ty)| !differs(path, ty)).map(|(path, _)| path.clone()).collect()
    }

    /// Notes that `field`, inside the structs `outer`, is gone. An older writer may know it by an earlier name.
    pub(crate) fn drop_field(&mut self, outer: &str, field: &Field) {
        self.dropped.extend(field.names().map(|name| (format!("{outer}{name}"), type_of(field))));
    }
}

/// What no evolution changes in a field.
fn type_of(field: &Field) -> String {
    field.dtype().map_or(String::new(), |dtype| format!("{dtype}{}", field.shape()))
}

/// The user's own texts on a dataset, such as a calibration or units. [`Edit::set_note`](crate::Edit::set_note)
/// changes them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Notes {
    /// The notes on the whole dataset, by their keys.
    pub dataset: BTreeMap<String, String>,
    /// The notes on each field that has some. A nested field is named as in `meta.robot`.
    pub fields: BTreeMap<String, BTreeMap<String, String>>,
}

impl CommitRecord {
    /// The keys of all commits whose rows the file holds.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.merged.iter().flat_map(|merged| &merged.keys).chain(&self.key).map(String::as_str)
    }

    /// The footer's record, if the file is sealed. Another tool that rewrites a file may copy our key-value pairs.
    pub(crate) fn of(footer: &Footer) -> Result<Option<Self>> {
        let note = footer.key_values.get(COMMIT_KEY).filter(|_| footer.sealed);
        let record = note.map(|note| serde_json::from_slice::<Self>(note)).transpose().map_err(damaged)?;
        if footer.version > 1 && record.as_ref().is_none_or(|record| record.dataset.is_none()) {
            return Err(damaged("the footer has no commit record"));
        }
        Ok(record)
    }
}
