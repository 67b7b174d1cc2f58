//! The dataset that a writer commits to, and the rules for joining it.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use dtype_codec::Limits;
use dtype_core::{Error, ErrorKind, Result, Schema};

use super::Mode;
use super::remap::Remap;
use crate::catalog::Catalog;
use crate::format::footer::Footer;
use crate::layout::{Listing, check_one_split};
use crate::store::{Commit, Companion, Entry, Location, Publication, Staged, Store};

pub(super) struct Destination {
    store: Arc<dyn Store>,
    /// For the next commit. After the first, it is always `Append`.
    mode: Mode,
    /// The first commit brings more files than one, so it needs a folder of its own.
    whole_folder: bool,
    durable: bool,
    /// The files whose schema has been found to be ours.
    checked: Mutex<HashSet<String>>,
    /// Whether the dataset needs a file even if there are no rows.
    pub(super) is_new: bool,
}

impl Destination {
    /// Also returns the stored schema of the dataset that is appended to.
    pub(super) fn open(
        location: &Path,
        mode: Mode,
        whole_folder: bool,
        durable: bool,
    ) -> Result<(Self, Option<Schema>)> {
        let store = Location::literal(location).store()?;
        let mut destination =
            Self { store, mode, whole_folder, durable, checked: Mutex::default(), is_new: true };
        let present = match destination.store.list(&|_| true) {
            Err(error) if is_not_found(&error) && error.file() == Some(&destination.describe()) => Vec::new(),
            present => present?,
        };
        if present.first().is_some_and(|entry| entry.name.is_empty()) {
            return Err(destination.locate(Error::new(
                ErrorKind::Exists,
                "this is a file, and a dataset is written as a folder",
            )));
        }
        let stored = destination.admit(&present, None)?;
        destination.is_new = stored.is_none();
        Ok((destination, stored))
    }

    pub(super) fn describe(&self) -> String {
        self.store.describe("")
    }

    pub(super) fn locate(&self, error: Error) -> Error {
        error.in_file(self.describe())
    }

    pub(super) fn stage(&self) -> Result<Box<dyn Staged>> {
        let swaps = self.mode == Mode::Replace || self.whole_folder;
        self.store.stage(if swaps { Publication::Swap } else { Publication::Add }, self.durable)
    }

    pub(super) fn publish(
        &mut self,
        file: Box<dyn Staged>,
        schema: &Schema,
        companions: &dyn Fn(&str) -> Result<Vec<Companion>>,
    ) -> Result<()> {
        // Another writer may have come first since this one was opened.
        file.publish(&Commit { admit: &|present| self.admit(present, Some(schema)).map(drop), companions })?;
        (self.mode, self.is_new) = (Mode::Append, false);
        Ok(())
    }

    /// A replacement deletes `present`, so they must be one dataset. It may be a damaged one.
    fn check_one_dataset(&self, present: &[Entry]) -> Result<()> {
        let listing = Listing::of(self.store.clone(), present.to_vec())?;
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
        let is_one = tables.len() <= 1 && check_one_split(&listing.files, "").is_ok();
        let message = "the folder holds several splits or tables, as the names or columns of its files show, and all would be lost";
        if is_one { Ok(()) } else { Err(self.locate(Error::new(ErrorKind::Exists, message))) }
    }

    /// Fails unless a file of `schema` may join `present`. Returns the schema of the files that
    /// are new to us.
    fn admit(&self, present: &[Entry], schema: Option<&Schema>) -> Result<Option<Schema>> {
        match (self.mode, present.first()) {
            (_, None) => return Ok(None),
            (Mode::Replace, _) => return self.check_one_dataset(present).map(|()| None),
            (Mode::Create, Some(entry)) => {
                let message = format!(
                    "the folder already holds `{}`; append to it, replace it, or choose another",
                    entry.name
                );
                return Err(self.locate(Error::new(ErrorKind::Exists, message)));
            }
            (Mode::Append, _) => {}
        }
        let mut checked = self.checked.lock().unwrap_or_else(PoisonError::into_inner);
        let listing = Listing::of(
            self.store.clone(),
            present.iter().filter(|entry| !checked.contains(&entry.name)).cloned().collect(),
        )?;
        let has_companion = listing.common_metadata.is_some();
        let catalog = Catalog::new(listing, Limits::default())?;
        let foreign = || {
            Error::new(
                ErrorKind::Unsupported,
                "cannot append to another tool's layout; convert the dataset first",
            )
        };
        if has_companion {
            return Err(self.locate(foreign()));
        }
        let mut schema = schema;
        let mut compared = HashSet::new();
        for file in &catalog.files {
            let locate = |error: Error| error.in_file(catalog.describe(file));
            let stored = catalog.layouts[file.layout]
                .stored
                .as_ref()
                .filter(|_| !file.entry.name.contains('/'))
                .ok_or_else(|| locate(foreign()))?;
            let expected = *schema.get_or_insert(stored);
            if compared.insert(file.layout)
                && (Remap::new(expected, stored).and(Remap::new(stored, expected)).map_err(locate)?
                    != Remap::Nothing)
            {
                return Err(locate(Error::new(
                    ErrorKind::Schema,
                    "another writer has stored the fields or labels in another order",
                )));
            }
            checked.insert(file.entry.name.clone());
        }
        Ok(schema.filter(|_| !catalog.files.is_empty()).cloned())
    }
}

fn is_not_found(error: &Error) -> bool {
    let cause = std::error::Error::source(error).and_then(|source| source.downcast_ref::<std::io::Error>());
    cause.is_some_and(|cause| cause.kind() == std::io::ErrorKind::NotFound)
}
