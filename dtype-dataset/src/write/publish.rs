//! The footer of a file, at the moment of its commit.

use dtype_core::Result;
use parquet::file::metadata::KeyValue;

use super::destination::Destination;
use super::forms::Forms;
use crate::interop;
use crate::interop::petastorm;
use crate::parquet::{COMMIT_KEY, SCHEMA_KEY, Unfinished, VERSION_KEY, output};
use crate::store::{COMMON_METADATA, Commit, Ending, Entry};

/// A file that lacks only its footer, whose commit record depends on the files that it joins.
pub(super) struct Publishing<'a> {
    pub(super) destination: &'a mut Destination,
    pub(super) forms: &'a Forms,
    pub(super) file: Unfinished,
    pub(super) key: Option<&'a str>,
}

impl Commit for Publishing<'_> {
    #[cfg(feature = "cloud")]
    fn key(&self) -> Option<&str> {
        self.key
    }

    fn prepare(&mut self, present: &[Entry], name: Option<&str>) -> Result<Option<Ending>> {
        let (destination, Forms { stored, target, file: file_schema, is_petastorm, .. }) =
            (&mut *self.destination, self.forms);
        let Some(record) = destination.prepare(present, stored, name, self.key)? else { return Ok(None) };
        let ours = [
            (VERSION_KEY, destination.version().to_string()),
            (SCHEMA_KEY, stored.to_json()),
            (COMMIT_KEY, serde_json::to_string(&record).expect("a record is plain JSON")),
        ];
        let key_values = Vec::from_iter(
            ours.into_iter()
                .map(|(key, value)| KeyValue::new(key.into(), value))
                .chain(interop::key_values(stored, file_schema)),
        );
        let companion = is_petastorm.then(|| {
            let key_values =
                [key_values.clone(), petastorm::key_values(target, &record.name, self.file.row_groups())]
                    .concat();
            output::empty_file(&file_schema.descriptor, key_values).map(|bytes| (COMMON_METADATA, bytes))
        });
        Ok(Some(Ending {
            companion: companion.transpose()?,
            footer: self.file.footer(key_values)?,
            name: record.name,
        }))
    }
}
