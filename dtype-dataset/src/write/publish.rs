//! The footer of a file, at the moment of its commit.

use std::sync::Arc;

use dtype_codec::Limits;
use dtype_core::{Result, Schema, err};
use parquet::file::metadata::KeyValue;

use super::destination::Destination;
use super::forms::Forms;
use super::rewrite::{Copier, Job};
use crate::catalog::{Catalog, CommitRecord, Listing, Wanted};
use crate::interop;
use crate::interop::petastorm;
use crate::parquet::{COMMIT_KEY, SCHEMA_KEY, Unfinished, VERSION_KEY, output};
use crate::schema::{FileSchema, evolution};
use crate::store::{COMMON_METADATA, Commit, Ending, Entry, Store};

/// A file that lacks only its footer, whose commit record depends on the files that it joins.
pub(super) struct Publishing<'a> {
    pub(super) destination: &'a mut Destination,
    /// That of the writer's rows.
    pub(super) schema: &'a Schema,
    /// They are made anew if the dataset has evolved.
    pub(super) forms: &'a mut Forms,
    pub(super) file: Unfinished,
    pub(super) key: Option<&'a str>,
}

/// The key-value pairs of a footer.
pub(super) fn key_values(
    stored: &Schema,
    file: &FileSchema,
    version: u32,
    record: &CommitRecord,
) -> Vec<KeyValue> {
    let ours = [
        (VERSION_KEY, version.to_string()),
        (SCHEMA_KEY, stored.to_json()),
        (COMMIT_KEY, serde_json::to_string(record).expect("a record is plain JSON")),
    ];
    let ours = ours.into_iter().map(|(key, value)| KeyValue::new(key.into(), value));
    ours.chain(interop::key_values(stored, file)).collect()
}

impl Commit for Publishing<'_> {
    #[cfg(feature = "cloud")]
    fn key(&self) -> Option<&str> {
        self.key
    }

    fn prepare(&mut self, present: &[Entry], name: Option<&str>) -> Result<Option<Ending>> {
        let Forms { stored, target, file: file_schema, is_petastorm, version, .. } = &*self.forms;
        let Some(record) = self.destination.prepare(present, stored, name, self.key)? else {
            return Ok(None);
        };
        // An upload cannot be read back before it is visible.
        if name.is_some() && self.is_outdated() {
            return Err(err!(
                Schema,
                "a dataset with another schema was written here after this writer was opened"
            ));
        }
        let key_values = key_values(stored, file_schema, *version, &record);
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

    fn is_outdated(&self) -> bool {
        let Destination { stored, evolved, .. } = &*self.destination;
        let differs = |(stored, version): &(Schema, u32)| {
            *version != self.forms.version || stored.to_json() != self.forms.stored.to_json()
        };
        evolved.is_some() && stored.as_ref().is_some_and(differs)
    }

    fn convert(&mut self, store: Arc<dyn Store>, file: Entry) -> Result<bool> {
        let listing = Listing { store, files: vec![file], common_metadata: None, wanted: Wanted::default() };
        let catalog = Arc::new(Catalog::new(listing, Limits::default())?);
        let forms = Forms::new(self.schema, self.destination, false)?;
        let dropped = self
            .destination
            .evolved
            .as_ref()
            .map_or(Vec::new(), |evolved| evolved.dropped_from(&self.forms.stored));
        evolution::remap(&self.forms.stored, &forms.stored, &dropped)?;
        let copier = Copier::new(&catalog, &forms.stored, forms.version, 0)?;
        let (staged, file) = copier.write(&Job::whole(0..1), self.destination.stage()?, None, &|_| ())?;
        *self.forms = forms;
        let Self { destination, schema, forms, key, .. } = self;
        staged.publish(&mut Publishing { destination, schema, forms, file, key: *key })
    }
}
