//! The commit record in a footer, which ties a file to its dataset and to the files before it.

use dtype_core::Result;
use serde::{Deserialize, Serialize};

use crate::parquet::{COMMIT_KEY, Footer, damaged};

/// See `docs/format.md`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct CommitRecord {
    /// The dataset's id, the same in all its files. Format version 1 has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) dataset: Option<String>,
    /// The name that the commit gave this file.
    pub(crate) name: String,
    /// How many files the dataset had before.
    pub(crate) files: usize,
    /// The names of the earlier files with the highest sequence number.
    pub(crate) after: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<String>,
}

impl CommitRecord {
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
