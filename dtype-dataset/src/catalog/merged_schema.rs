//! One schema for all of a dataset's files.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use dtype_core::walk::map_fields;
use dtype_core::{Codec, DType, Error, ErrorKind, Field, Result, Schema, err};

use super::Wanted;
use super::data_file::DataFile;
use super::layout::Layout;
use super::listing::folder_of;
use crate::interop::{Facts, Partitions, PetastormSchema, petastorm};
use crate::schema::{Fit, Need, as_named_in, compare, is_null_type, merge, null_type, optional};
use crate::store::{COMMON_METADATA, Store};

#[derive(Clone)]
pub(crate) struct MergedSchema {
    pub(crate) schema: Schema,
    /// Like `schema`, but with the null type where `schema` guesses `int32` for items that are all null.
    pub(crate) found: Schema,
    pub(crate) unsupported: Vec<Error>,
    /// Columns whose type is only a guess: partition folders, and those that are null throughout.
    pub(crate) untyped: HashSet<String>,
    /// dtype wrote all files, and not in Petastorm's layout, so no engine has widened the types.
    pub(crate) ours: bool,
}

struct Merged {
    name: String,
    field: Result<Field>,
    untyped: bool,
    layouts: usize,
}

impl MergedSchema {
    pub(super) fn new(
        store: &dyn Store,
        files: &[Arc<DataFile>],
        wanted: &Wanted,
        layouts: &mut [(Layout, Facts)],
        declared: Option<PetastormSchema>,
    ) -> Result<Self> {
        let first_file = |layout: usize| {
            files
                .iter()
                .find(|file| file.layout == layout)
                .map_or(String::new(), |file| store.describe(&file.entry.name))
        };
        check_one_table(store, files, wanted, layouts)?;

        let (mut merged, mut positions) = (Vec::<Merged>::new(), HashMap::new());
        for (index, (layout, facts)) in layouts.iter_mut().enumerate() {
            for (field, node) in layout.fields(facts).into_iter().zip(&layout.nodes) {
                let field = field.map_err(|error| error.in_field(&node.name).in_file(first_file(index)));
                let next = Merged { name: node.name.clone(), field, untyped: node.is_untyped(), layouts: 1 };
                match *positions.entry(node.name.clone()).or_insert(merged.len()) {
                    position if position == merged.len() => merged.push(next),
                    position => merged[position].join(next, || first_file(index)),
                }
            }
        }
        let indexes: BTreeMap<_, _> =
            files.iter().filter_map(|file| Some((&*file.index.as_ref()?.name, &file.entry.name))).collect();
        for (&name, file) in &indexes {
            let field = Ok(Field::scalar(name.to_owned(), DType::I64));
            let next = Merged { name: name.to_owned(), field, untyped: false, layouts: 0 };
            match *positions.entry(name.to_owned()).or_insert(merged.len()) {
                position if position == merged.len() => merged.push(next),
                position if merged[position].layouts < layouts.len() => {
                    merged[position].join(next, || store.describe(file))
                }
                _ => {}
            }
        }
        for column in merged.iter_mut().filter(|column| column.layouts < layouts.len()) {
            let has_it = |file: &Arc<DataFile>| {
                file.index_named(&column.name).is_some()
                    || layouts[file.layout].0.node(&column.name).is_some()
            };
            if !indexes.contains_key(&*column.name) || !files.iter().all(has_it) {
                column.field = column.field.clone().map(optional);
            }
        }
        let in_files = merged.len();
        for name in files.iter().flat_map(|file| file.partitions.names()) {
            if !positions.contains_key(name) {
                positions.insert(name.to_owned(), merged.len());
                let field = Ok(Partitions::infer(name, files.iter().map(|file| &file.partitions)));
                merged.push(Merged { name: name.to_owned(), field, untyped: true, layouts: 0 });
            }
        }

        let stored = layouts.first().and_then(|(layout, _)| layout.stored.as_ref());
        let named = declared.as_ref().map(|declared| &declared.schema).or(stored);
        let name = named.map_or("Row", Schema::name).to_owned();
        let ours = declared.is_none() && layouts.iter().all(|(layout, _)| layout.stored.is_some());
        if let Some(declared) = declared {
            let locate =
                |error: Error, name: &str| error.in_field(name).in_file(store.describe(COMMON_METADATA));
            for (position, column) in merged.iter_mut().enumerate() {
                if let Some((name, reason)) =
                    declared.unsupported.iter().find(|(name, _)| *name == column.name)
                {
                    column.field = Err(locate(Error::new(ErrorKind::Unsupported, reason), name));
                } else if let (Some(field), Ok(found)) = (declared.schema.field(&column.name), &column.field)
                {
                    column.field = petastorm::overlay(field, found, position >= in_files || column.untyped)
                        .map_err(|error| locate(error, field.name()));
                }
            }
        }
        let found =
            Schema::new(name, merged.iter().filter_map(|column| column.field.as_ref().ok().cloned()))?;
        let guess = |field: &Field| {
            if is_null_type(field.item()) && !ours {
                field.with_item(Field::scalar("", DType::I32))
            } else {
                field.clone()
            }
        };
        Ok(Self {
            schema: map_fields(&found, &guess)?,
            found,
            untyped: merged
                .iter()
                .filter(|column| column.untyped)
                .map(|column| column.name.clone())
                .collect(),
            unsupported: merged.into_iter().filter_map(|column| column.field.err()).collect(),
            ours,
        })
    }

    /// How `wanted` is read from these columns. Fails with every mismatch.
    pub(crate) fn fit(&self, wanted: &Schema) -> Result<Fit> {
        let wanted = &as_named_in(&self.found, wanted)?;
        let (mut found, mut readable, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for name in wanted.fields().iter().map(Field::name) {
            errors.extend(self.refusal(name).cloned());
            readable.extend(self.refusal(name).is_none().then_some(name));
            // A column whose type is only a guess is compared as the null type, which fits any field.
            let is_guess = |own: &Field| self.untyped.contains(name) && own.codec() == Codec::Native;
            found.extend(
                self.found.field(name).map(|own| if is_guess(own) { null_type(name) } else { own.clone() }),
            );
        }
        let fit =
            compare(&Schema::new("", found)?, &wanted.select(readable)?, Need::Readable { ours: self.ours });
        Error::all(errors.into_iter().chain(fit.as_ref().err().cloned())).and(fit)
    }

    /// Why the column called `name` cannot be read, if there is such a column.
    pub(crate) fn refusal(&self, name: &str) -> Option<&Error> {
        self.unsupported.iter().find(|error| error.path().fields().next() == Some(name))
    }

    pub(crate) fn require(&self, name: &str) -> Result<&Field> {
        match self.refusal(name) {
            Some(error) => Err(error.clone()),
            None => Ok(&self.schema.fields()[self.schema.require(name)?]),
        }
    }
}

impl Merged {
    fn join(&mut self, other: Self, other_file: impl Fn() -> String) {
        self.field = match (self.field.clone(), other.field) {
            (Err(error), _) | (_, Err(error)) => Err(error),
            (Ok(field), _) if other.untyped => Ok(optional(field)),
            (_, Ok(field)) if self.untyped => Ok(optional(field)),
            (Ok(left), Ok(right)) => merge(&left, &right).ok_or_else(|| {
                err!(Schema, "expected {}, as in the files before, found {}", left.ty(), right.ty())
                    .in_field(&self.name)
                    .in_file(other_file())
            }),
        };
        self.untyped &= other.untyped;
        self.layouts += other.layouts;
    }
}

/// Refuses files of different tables. Another tool's table may have gained columns over time; ours never do.
fn check_one_table(
    store: &dyn Store,
    files: &[Arc<DataFile>],
    wanted: &Wanted,
    layouts: &[(Layout, Facts)],
) -> Result<()> {
    // Folders that differ only in digits or partitions (`2024/01`, `day=mon`) are one table, unlike `data` and `meta`.
    let kind_of_folder = |file: &DataFile| {
        let folders = folder_of(&file.entry.name).split('/').filter(|folder| !folder.contains('='));
        String::from_iter(folders.flat_map(str::chars).filter(|c| c.is_alphabetic()))
    };
    let mut seen = HashSet::new();
    let mut tables = Vec::from_iter(files.iter().filter(|file| seen.insert(file.layout)).map(|file| {
        let stored = layouts[file.layout].0.nodes.iter().map(|node| &*node.name);
        let implied = file.partitions.names().chain(file.index.iter().map(|index| &*index.name));
        // pandas stores an unnamed index only for some frames.
        (BTreeSet::from_iter(stored.chain(implied).filter(|name| !name.starts_with("__index_level_"))), file)
    }));
    tables.sort_by_key(|(names, _)| names.len());
    for [(fewer, one), (more, other)] in tables.array_windows() {
        let may_grow = !(one.sealed || other.sealed)
            && (wanted.is_glob() || kind_of_folder(one) == kind_of_folder(other));
        let Some(odd) = fewer.difference(more).chain(more.difference(fewer).filter(|_| !may_grow)).next()
        else {
            continue;
        };
        let (first, second) =
            ((&one.entry.name).min(&other.entry.name), (&one.entry.name).max(&other.entry.name));
        // For the message: the tables' paths, up to the first component in which they differ.
        let parts = |file: usize| tables[file].1.entry.name.split('/');
        let shared = (1..tables.len())
            .map(|file| parts(0).zip(parts(file)).take_while(|(left, right)| left == right).count())
            .min();
        let place =
            |file| format!("`{}`", Vec::from_iter(parts(file).take(shared.unwrap_or(0) + 1)).join("/"));
        let places =
            Vec::from_iter(BTreeSet::from_iter((0..tables.len()).map(place)).into_iter().take(8)).join(", ");
        return Err(err!(
            Schema,
            "its columns are not those of `{first}`: only one of them has `{odd}`; open one table of {places}"
        )
        .in_file(store.describe(second)));
    }
    Ok(())
}
