//! The dataset that a writer commits to, and the rules for joining it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use dtype_codec::Limits;
use dtype_core::{Error, ErrorKind, Result, Schema, err};

use super::{Mode, WriteOptions, sample};
use crate::catalog::{Catalog, CommitRecord, DataFile, Evolved, Listing, Wanted, check_whole};
use crate::interop::check_one_split;
use crate::parquet::{Footer, VERSION};
use crate::schema::Remap;
use crate::store::{Entry, Location, Publication, Staged, Store, next_name, random};

pub(super) fn new_dataset_id() -> Result<String> {
    (0..4).map(|_| Ok(format!("{:08x}", random()?))).collect()
}

pub(crate) struct Destination {
    store: Arc<dyn Store>,
    /// For the next commit. After the first, it is always `Append`.
    mode: Mode,
    options: WriteOptions,
    /// The files that a replacement found when it was opened. It deletes no others.
    replaced: HashMap<String, Entry>,
    /// The files whose footers an append has read, by name.
    known: HashMap<String, Arc<DataFile>>,
    /// The schema and format version of the dataset that is appended to, once it has a file.
    pub(crate) stored: Option<(Schema, u32)>,
    pub(crate) evolved: Option<Evolved>,
}

impl Destination {
    pub(crate) fn open(location: &Path, mode: Mode, options: &WriteOptions) -> Result<Self> {
        let store = Location::literal(location).store(&options.network)?;
        let present = match store.list(&mut |_| true) {
            Err(error)
                if error.io_error().is_some_and(|cause| cause.kind() == std::io::ErrorKind::NotFound)
                    && error.file() == Some(&store.describe("")) =>
            {
                Vec::new()
            }
            present => present?,
        };
        let replaced = present.iter().filter(|_| mode == Mode::Replace);
        let replaced = replaced.map(|entry| (entry.name.clone(), entry.clone())).collect();
        let mut destination = Self {
            store,
            mode,
            options: options.clone(),
            replaced,
            known: HashMap::new(),
            stored: None,
            evolved: None,
        };
        if present.first().is_some_and(|entry| entry.name.is_empty()) {
            return Err(destination.refusal("this is a file, and a dataset is written as a folder"));
        }
        destination.admit(&present, false)?;
        if mode == Mode::Replace {
            destination.check_one_dataset(&present)?;
        }
        Ok(destination)
    }

    pub(crate) fn describe(&self) -> String {
        self.store.describe("")
    }

    pub(crate) fn locate(&self, error: Error) -> Error {
        error.in_file(self.describe())
    }

    fn refusal(&self, message: impl std::fmt::Display) -> Error {
        self.locate(Error::new(ErrorKind::Exists, message))
    }

    /// The format version of the files that join this dataset.
    pub(crate) fn version(&self) -> u32 {
        self.stored.as_ref().map_or(VERSION, |(_, version)| *version)
    }

    pub(crate) fn stage(&self) -> Result<Box<dyn Staged>> {
        // Petastorm's layout has two files, which must appear together.
        let swaps = self.mode == Mode::Replace || self.options.petastorm;
        self.store.stage(if swaps { Publication::Swap } else { Publication::Add }, self.options.durable)
    }

    /// Fails if a commit would now delete files that may still be read, as when a dataset is rewritten in place.
    pub(crate) fn check_not_being_read(&self) -> Result<()> {
        if self.replaced.values().any(|entry| self.store.is_held(entry)) {
            return Err(self.locate(err!(Usage, "the old dataset is open for reading, and a commit would delete the rows that are not read yet; write all rows and call `finish`")));
        }
        Ok(())
    }

    /// The record for a file of `schema` that joins `present`; `None` if one of those has `key` already.
    pub(crate) fn prepare(
        &mut self,
        present: &[Entry],
        schema: &Schema,
        name: Option<&str>,
        key: Option<&str>,
    ) -> Result<Option<CommitRecord>> {
        // Another writer may have come first since this one was opened.
        let version = self.version();
        self.stored.get_or_insert_with(|| (schema.clone(), version));
        let files = self.admit(present, key.is_some())?;
        if key.is_some_and(|key| files.iter().flat_map(|file| file.keys()).any(|known| known == key)) {
            return Ok(None);
        }
        let commits = || files.iter().filter_map(|file| file.committed_as());
        let last = commits().map(|(_, number)| number).max();
        // `files` may be a sample, but one that has the last.
        let counted = files.iter().filter_map(|file| Some(file.record.as_ref()?.files.saturating_add(1)));
        let numbered = last.map_or(0, |last| last as usize + 1);
        let dataset = match files.first() {
            Some(file) => file.dataset().map(String::from),
            None if version == 1 => None,
            None => Some(new_dataset_id()?),
        };
        Ok(Some(CommitRecord {
            dataset,
            name: name.map_or_else(|| next_name(commits().map(|(name, _)| name)), |name| Ok(name.into()))?,
            files: counted
                .chain([files.iter().map(|file| file.commits()).sum(), numbered])
                .max()
                .unwrap_or(0),
            after: commits()
                .filter(|(_, number)| Some(*number) == last)
                .map(|(name, _)| format!("{name}.parquet"))
                .collect(),
            key: key.map(String::from),
            ..CommitRecord::default()
        }))
    }

    pub(crate) fn after_commit(&mut self) {
        self.mode = Mode::Append;
        self.replaced.clear();
    }

    /// A replacement deletes `present`, so they must be one dataset. It may be a damaged one.
    fn check_one_dataset(&self, present: &[Entry]) -> Result<()> {
        let listing = Listing::of(self.store.clone(), present.to_vec(), Wanted::default())?;
        let mut tables = BTreeSet::new();
        for entry in &listing.files {
            let footer =
                self.store.open(entry).and_then(|file| Footer::read(&*file, entry.size, &Limits::default()));
            match footer {
                Ok(footer) => {
                    let columns = footer.metadata.file_metadata().schema().get_fields().iter();
                    tables.insert(BTreeSet::from_iter(columns.map(|column| column.name().to_owned())));
                }
                Err(error) if error.kind() == ErrorKind::Format => {}
                Err(error) => return Err(error.in_file(self.store.describe(&entry.name))),
            }
        }
        let is_one =
            tables.len() <= 1 && check_one_split(listing.files.iter().map(|file| &*file.name), "").is_ok();
        let message = "the folder holds several splits or tables, as the names or columns of its files show, and all would be lost";
        if is_one { Ok(()) } else { Err(self.refusal(message)) }
    }

    /// Fails unless a new file may join `present` or take their place. Gives those that it joins: all if
    /// `needs_all`, and otherwise perhaps a [`sample`].
    fn admit(&mut self, present: &[Entry], needs_all: bool) -> Result<Vec<Arc<DataFile>>> {
        let newcomer = present.iter().find(|entry| self.replaced.get(&entry.name) != Some(entry));
        match (self.mode, newcomer) {
            (Mode::Create, Some(Entry { name, .. })) => Err(self.refusal(format_args!(
                "the folder already holds `{name}`; append to it, replace it, or choose another"
            ))),
            (Mode::Replace, Some(Entry { name, .. })) => Err(self.refusal(format_args!(
                "`{name}` was written after this writer was opened and would be lost, so nothing was replaced"
            ))),
            (Mode::Create | Mode::Replace, None) => Ok(Vec::new()),
            (Mode::Append, _) => {
                if !needs_all && let Some(sample) = sample::of(present) {
                    let files = self.read_footers(&Vec::from_iter(sample.iter().map(|(entry, _)| *entry)))?;
                    let is_as_named = |(entry, start): &(&Entry, _)| {
                        self.known.get(&entry.name).is_none_or(|file| sample::is_as_named(file, *start))
                    };
                    let counts_no_more = |file: &Arc<DataFile>| {
                        file.record
                            .as_ref()
                            .zip(file.numbers())
                            .is_none_or(|(record, numbers)| record.files <= *numbers.end() as usize)
                    };
                    if sample.iter().all(is_as_named)
                        && files
                            .iter()
                            .all(|file| file.dataset() == files[0].dataset() && counts_no_more(file))
                    {
                        return Ok(files);
                    }
                }
                let files = self.read_footers(&Vec::from_iter(present))?;
                let wanted = Wanted::for_writer(self.options.allow_gaps);
                check_whole(&*self.store, &Vec::from_iter(files.iter().map(|file| &**file)), &wanted)
                    .map(|()| files)
            }
        }
    }

    /// The data files among `entries`. Those that are new to this writer must have its columns.
    fn read_footers(&mut self, entries: &[&Entry]) -> Result<Vec<Arc<DataFile>>> {
        let is_known = |entry: &Entry| self.known.get(&entry.name).is_some_and(|file| file.entry == *entry);
        let new =
            Vec::from_iter(entries.iter().filter(|entry| !is_known(entry)).map(|entry| (*entry).clone()));
        new.iter().for_each(|entry| _ = self.known.remove(&entry.name));
        let listing = Listing::of(self.store.clone(), new, Wanted::default())?;
        let foreign =
            || err!(Unsupported, "cannot append to another tool's layout; convert the dataset first");
        let (is_foreign, catalog) =
            (listing.common_metadata.is_some(), Catalog::new(listing, Limits::default())?);
        if is_foreign {
            return Err(self.locate(foreign()));
        }
        // A copy or a stray is named as such before its folder or its columns are blamed.
        check_whole(
            &*self.store,
            &Vec::from_iter(catalog.files.iter().map(|file| &**file)),
            &Wanted::for_writer(true),
        )?;
        let mut compared = HashSet::new();
        for file in &catalog.files {
            let (layout, locate) =
                (&catalog.layouts[file.layout], |error: Error| error.in_file(catalog.describe(file)));
            let found = layout.stored.as_ref().filter(|_| !file.entry.name.contains('/'));
            let found = found.ok_or_else(|| locate(foreign()))?;
            if let Some(evolved) = file.record.as_ref().and_then(|record| record.evolved.clone()) {
                (self.stored, self.evolved) = (Some((found.clone(), layout.version)), Some(evolved));
            }
            let (expected, version) = &*self.stored.get_or_insert_with(|| (found.clone(), layout.version));
            let difference = if *version != layout.version {
                Some(format!(
                    "it has format version {}, but this writer writes version {version}",
                    layout.version
                ))
            } else if compared.insert(file.layout)
                && Remap::new(expected, found).and(Remap::new(found, expected)).map_err(locate)?
                    != Remap::Nothing
            {
                Some("another writer has stored the fields or labels in another order".into())
            } else {
                None
            };
            difference.map_or(Ok(()), |message| Err(locate(Error::new(ErrorKind::Schema, message))))?;
            self.known.insert(file.entry.name.clone(), file.clone());
        }
        Ok(entries.iter().filter_map(|entry| self.known.get(&entry.name)).cloned().collect())
    }
}
