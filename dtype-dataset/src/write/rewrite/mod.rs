//! The one rewrite under evolving, adding columns, deleting, compacting and notes.
//!
//! A rewritten file keeps its name, so the commit records of the files that are only linked stay true.

mod added;
mod copier;
mod new_rules;
mod plan;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use added::Added;
pub(crate) use copier::{AddedRows, Copier, Job};
use dtype_core::walk::any_field;
use dtype_core::{Error, Result, Schema, err};

use super::destination::{Destination, new_dataset_id};
use super::{Mode, WriteOptions, publish};
use crate::catalog::{Catalog, CommitRecord, Evolved, Listing, Merged, Notes, Wanted, check_whole};
use crate::exec::{self, Work};
use crate::order::RowSet;
use crate::parquet::{Unfinished, VERSION};
use crate::schema::{FileSchema, check_zones, evolution, paths};
use crate::store::{COMMON_METADATA, Commit, Draft, Ending, Entry, next_name};

/// How often a rewrite takes in new commits before it makes other writers wait.
const CATCH_UPS: usize = 4;

/// Is told how many rows are done, and of how many.
pub(crate) type Progress<'p> = dyn Fn(u64, u64) + Sync + 'p;

/// What a dataset is to become.
pub(crate) struct Rewrite {
    catalog: Arc<Catalog>,
    options: WriteOptions,
    pub(crate) stored: Schema,
    version: u32,
    dataset: Option<String>,
    pub(crate) notes: Notes,
    evolved: Option<Evolved>,
    /// Whether the schema or the format version changes, and with it every file.
    changes_all: bool,
    /// How many fields at the end of `stored` are given by the caller.
    added: usize,
    /// The rows that stay, if not all do.
    pub(crate) kept: Option<RowSet>,
    /// Small files are merged up to this size.
    pub(crate) file_bytes: Option<u64>,
}

impl Rewrite {
    pub(crate) fn new(catalog: Arc<Catalog>, options: &WriteOptions) -> Result<Self> {
        let first = &catalog.layouts[catalog.files[0].layout];
        let is_plain = |file: &Arc<crate::catalog::DataFile>| {
            let layout = &catalog.layouts[file.layout];
            file.committed_as()
                .is_some_and(|(stem, _)| file.entry.name.strip_suffix(".parquet") == Some(stem))
                && (file.layout == catalog.files[0].layout
                    || layout.nodes == first.nodes && layout.version == first.version)
        };
        let is_ours = catalog.files.iter().all(is_plain) && catalog.store.find(COMMON_METADATA).is_none();
        let stored = first.stored.clone().filter(|_| is_ours).ok_or_else(|| {
            err!(
                Unsupported,
                "only the folder of one dataset that dtype wrote can be changed; convert it first"
            )
            .in_file(catalog.store.describe(""))
        })?;
        let record = catalog.first_record().cloned().unwrap_or_default();
        Ok(Self {
            options: options.clone(),
            stored,
            version: first.version,
            dataset: record.dataset,
            notes: record.notes.map(|notes| *notes).unwrap_or_default(),
            evolved: record.evolved,
            changes_all: false,
            added: 0,
            kept: None,
            file_bytes: None,
            catalog,
        })
    }

    pub(crate) fn locate(&self, error: Error) -> Error {
        error.in_file(self.catalog.store.describe(""))
    }

    pub(crate) fn evolve(&mut self, new: &Schema, dropped: &[String]) -> Result<()> {
        let old = &self.stored;
        let moved = |name: &str| evolution::moved_path(old, new, &paths::find(old, name)?);
        for name in dropped {
            let cause = match (paths::find(old, name), moved(name)) {
                (None, _) => "the dataset has no such field to drop",
                (_, Some(_)) => "the field is to be dropped, but the new schema has it",
                _ => continue,
            };
            return Err(self.locate(err!(Schema, "{cause}").in_field(name)));
        }
        evolution::remap(old, new, dropped)
            .and_then(|_| check_zones(new))
            .map_err(|error| self.locate(error))?;
        let stored = evolution::stored(old, new, true)?;
        let notes = self.notes.fields.iter().filter_map(|(name, notes)| Some((moved(name)?, notes.clone())));
        self.notes.fields = notes.collect();
        for (name, path) in dropped.iter().filter_map(|name| Some((name, paths::find(old, name)?))) {
            let field = path[path.len() - 1];
            self.evolved
                .get_or_insert_default()
                .drop_field(name.strip_suffix(field.name()).unwrap_or(""), field);
        }
        if stored.to_json() != old.to_json() {
            self.change_schema(stored)?;
        }
        Ok(())
    }

    pub(crate) fn add_fields(&mut self, fields: &Schema) -> Result<Added> {
        let added = Added::new(&self.stored, fields, self.version)?;
        let own = evolution::stored(&Schema::new("", [])?, fields, false)?;
        let all = self.stored.fields().iter().chain(own.fields()).cloned();
        self.change_schema(Schema::new(self.stored.name(), all).map_err(|error| self.locate(error))?)?;
        self.added = fields.fields().len();
        Ok(added)
    }

    fn change_schema(&mut self, stored: Schema) -> Result<()> {
        if self.version == 1
            && any_field(stored.fields(), &|field| field.has_value_rules() || field.names().count() > 1)
        {
            return Err(self.locate(err!(
                Unsupported,
                "format version 1 has no constraints, enums or renamed fields; first compact with the option `upgrade`"
            )));
        }
        evolution::check_names(&self.stored, &stored).map_err(|error| self.locate(error))?;
        (self.stored, self.changes_all) = (stored, true);
        self.evolved.get_or_insert_default();
        Ok(())
    }

    pub(crate) fn upgrade(&mut self) -> Result<()> {
        if self.version < VERSION {
            (self.version, self.dataset) = (VERSION, Some(new_dataset_id()?));
            self.change_schema(self.stored.clone())?;
        }
        Ok(())
    }

    /// Changes the dataset in one step, or writes the result as a new one at `to`.
    pub(crate) fn run(
        &self,
        to: Option<&Path>,
        mut added: Option<&mut AddedRows<'_>>,
        progress: &Progress<'_>,
    ) -> Result<()> {
        if let Some(to) = to {
            return self.write_elsewhere(to, added, progress);
        }
        let (catalog, store) = (&self.catalog, &self.catalog.store);
        // A merged file would hide a gap, or take the place of the files that a glob has left out.
        check_whole(&**store, &Vec::from_iter(catalog.files.iter().map(|file| &**file)), &Wanted::for_writer(false))
            .map_err(|error| error.map_message(|_| "only a whole dataset can be changed in place; write the files that are there elsewhere with the option `to`".into()))?;
        let runs = self.runs(catalog, true);
        if !runs.iter().any(|(_, is_touched)| *is_touched) {
            return Ok(());
        }
        let draft = store.draft(self.options.durable).map_err(|error| self.locate(error))?;
        self.fill(&*draft, catalog, runs, added.as_deref_mut(), progress)?;

        let mut done: HashMap<_, _> =
            catalog.files.iter().map(|file| (file.entry.name.clone(), file.entry.clone())).collect();
        let mut catch_up = |present: &[Entry], is_locked: bool| {
            let (old, new): (Vec<_>, Vec<_>) =
                present.iter().cloned().partition(|entry| done.get(&entry.name) == Some(entry));
            if old.len() < done.len() {
                return Err(self.locate(err!(
                    Exists,
                    "another program has changed the dataset meanwhile, so nothing was changed"
                )));
            }
            let listing = Listing::of(store.clone(), new, Wanted::default())?;
            // A caller's function may open the dataset, and would wait for the lock forever.
            if is_locked && added.is_some() && !listing.files.is_empty() {
                return Err(err!(
                    Exists,
                    "rows keep being committed while columns are added, so nothing was changed"
                ));
            }
            let count = listing.files.len();
            if count > 0 {
                let newcomers = Arc::new(Catalog::new(listing, catalog.limits)?);
                // It refuses files that are not ours.
                Self::new(newcomers.clone(), &self.options)?;
                self.fill(
                    &*draft,
                    &newcomers,
                    self.runs(&newcomers, false),
                    added.as_deref_mut(),
                    &|_, _| (),
                )?;
                done.extend(newcomers.files.iter().map(|file| (file.entry.name.clone(), file.entry.clone())));
            }
            Ok((count, HashSet::from_iter(done.keys().cloned())))
        };
        for _ in (0..CATCH_UPS).take_while(|_| self.changes_all) {
            if catch_up(&store.list(&mut |_| true)?, false)?.0 == 0 {
                break;
            }
        }
        draft.swap(&mut |present| Ok(catch_up(present, true)?.1))
    }

    /// The files of `catalog` that make each new file, and whether that differs from the old. Commits that came after
    /// the snapshot keep all their rows and their own files.
    fn runs(&self, catalog: &Catalog, is_snapshot: bool) -> Vec<(Range<usize>, bool)> {
        let runs = match self.file_bytes.filter(|_| is_snapshot) {
            Some(bytes) => plan::runs_to_merge(&catalog.files, bytes),
            None => (0..catalog.files.len()).map(|file| file..file + 1).collect(),
        };
        let old_notes = catalog.first_record().and_then(|record| record.notes.as_deref());
        let changes_notes = self.notes != old_notes.cloned().unwrap_or_default();
        let mut first_row = 0;
        let with_verdict = |run: Range<usize>| {
            let rows: u64 = catalog.files[run.clone()].iter().map(|file| file.rows()).sum();
            first_row += rows;
            let loses_rows = self.kept.as_ref().is_some_and(|kept| {
                kept.runs_within(first_row - rows..first_row).map(|run| run.end - run.start).sum::<u64>()
                    < rows
            });
            let is_touched = self.changes_all
                || run.len() > 1
                || is_snapshot && (loses_rows || run.start == 0 && changes_notes);
            (run, is_touched)
        };
        runs.into_iter().map(with_verdict).collect()
    }

    fn fill(
        &self,
        draft: &dyn Draft,
        catalog: &Arc<Catalog>,
        runs: Vec<(Range<usize>, bool)>,
        mut added: Option<&mut AddedRows<'_>>,
        progress: &Progress<'_>,
    ) -> Result<()> {
        let (touched, linked): (Vec<_>, Vec<_>) = runs.into_iter().partition(|(_, is_touched)| *is_touched);
        linked.iter().try_for_each(|(run, _)| draft.link(&catalog.files[run.start].entry.name))?;
        if touched.is_empty() {
            return Ok(());
        }
        let (copier, is_snapshot) = (
            Copier::new(catalog, &self.stored, self.version, self.added)?,
            Arc::ptr_eq(catalog, &self.catalog),
        );
        let total =
            touched.iter().flat_map(|(run, _)| &catalog.files[run.clone()]).map(|file| file.rows()).sum();
        let done = AtomicU64::new(0);
        let advance = |rows| progress(done.fetch_add(rows, Ordering::Relaxed) + rows, total);
        let write = |run: &Range<usize>, added: Option<&mut AddedRows<'_>>| {
            let job = Job { files: run.clone(), kept: self.kept.as_ref().filter(|_| is_snapshot) };
            let (staged, file) = copier.write(&job, draft.stage()?, added, &advance)?;
            let record =
                self.completed(plan::record_for(&catalog.files[run.clone()]), is_snapshot && run.start == 0);
            staged.publish(&mut Finished { rewrite: self, columns: &copier.file, file, record }).map(drop)
        };
        if added.is_some() {
            touched.iter().try_for_each(|(run, _)| write(run, added.as_deref_mut()))
        } else {
            exec::map(Work::Compute, &touched, |(run, _)| write(run, None)).map(drop)
        }
        .map_err(|error| self.locate(error))
    }

    fn completed(&self, record: CommitRecord, is_first: bool) -> CommitRecord {
        let notes = (is_first && self.notes != Notes::default()).then(|| Box::new(self.notes.clone()));
        CommitRecord {
            dataset: self.dataset.clone(),
            notes,
            evolved: self.evolved.clone().filter(|_| is_first),
            ..record
        }
    }

    /// Writes one file, which is all that an object store can make visible in one step.
    fn write_elsewhere(
        &self,
        to: &Path,
        added: Option<&mut AddedRows<'_>>,
        progress: &Progress<'_>,
    ) -> Result<()> {
        if std::path::absolute(to)?.starts_with(std::path::absolute(self.catalog.store.describe(""))?) {
            return Err(self.locate(err!(Usage, "the option `to` must lead out of the dataset's folder")));
        }
        let (catalog, destination) = (&self.catalog, Destination::open(to, Mode::Create, &self.options)?);
        let (copier, done) =
            (Copier::new(catalog, &self.stored, self.version, self.added)?, AtomicU64::new(0));
        let advance = |rows| progress(done.fetch_add(rows, Ordering::Relaxed) + rows, catalog.rows());
        let job = Job { files: 0..catalog.files.len(), kept: self.kept.as_ref() };
        let (staged, file) = copier.write(&job, destination.stage()?, added, &advance)?;
        let keys = Vec::from_iter(catalog.files.iter().flat_map(|file| file.keys()).map(String::from));
        let record = CommitRecord {
            dataset: (self.version > 1).then(new_dataset_id).transpose()?,
            name: next_name(std::iter::empty())?,
            merged: (!keys.is_empty()).then(|| Box::new(Merged { since: 0, commits: 1, keys })),
            ..self.completed(CommitRecord::default(), true)
        };
        staged.publish(&mut Finished { rewrite: self, columns: &copier.file, file, record }).map(drop)
    }
}

/// A file that lacks only its footer, and goes into a draft or an empty folder.
struct Finished<'a> {
    rewrite: &'a Rewrite,
    columns: &'a FileSchema,
    file: Unfinished,
    record: CommitRecord,
}

impl Commit for Finished<'_> {
    #[cfg(feature = "cloud")]
    fn key(&self) -> Option<&str> {
        None
    }

    fn prepare(&mut self, present: &[Entry], name: Option<&str>) -> Result<Option<Ending>> {
        if let Some(Entry { name, .. }) = present.first() {
            return Err(err!(Exists, "the folder already holds `{name}`; choose another"));
        }
        self.record.name = name.unwrap_or(&self.record.name).into();
        let key_values =
            publish::key_values(&self.rewrite.stored, self.columns, self.rewrite.version, &self.record);
        let footer = self.file.footer(key_values)?;
        dtype_codec::Limits::default().check_metadata("the footer", footer.len() as u64)?;
        Ok(Some(Ending { name: self.record.name.clone(), footer, companion: None }))
    }
}
