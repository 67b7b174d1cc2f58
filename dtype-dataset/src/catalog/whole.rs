//! Whether the files at a location are whole datasets: none missing, none doubled, none a stray.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;

use dtype_core::{Error, Result, err};

use super::data_file::DataFile;
use super::listing::{folder_of, name_of_original};
use super::{CommitRecord, Merged, Wanted};
use crate::store::{Store, part_name};

/// `files` are sorted by name.
pub(crate) fn check_whole(store: &dyn Store, files: &[&DataFile], wanted: &Wanted) -> Result<()> {
    let locate = |(file, error): (&DataFile, Error)| error.in_file(store.describe(&file.entry.name));
    check_no_copies(files).and_then(|()| check_no_strays(files)).map_err(locate)?;
    // Format version 1 has no dataset id, so its files are grouped by folder.
    let mut datasets = BTreeMap::<_, Vec<_>>::new();
    for &file in files.iter().filter(|file| file.committed_as().is_some()) {
        datasets.entry(file.dataset().ok_or(folder_of(&file.entry.name))).or_default().push(file);
    }
    datasets.values().try_for_each(|files| check_no_leftovers(files)).map_err(locate)?;
    datasets
        .values()
        .try_for_each(|files| check_no_gaps(files, wanted))
        .map_err(|error| error.in_file(store.describe("")))
}

impl DataFile {
    /// The name that one of our commits gave this file, without its extension, and its sequence number.
    pub(crate) fn committed_as(&self) -> Option<(&str, u32)> {
        part_name(self.record.as_ref().map_or(&self.entry.name, |record| &record.name))
            .filter(|_| self.sealed)
    }

    /// The sequence numbers of the commits whose rows it holds.
    pub(crate) fn numbers(&self) -> Option<RangeInclusive<u32>> {
        let (_, last) = self.committed_as()?;
        Some(self.merged().map_or(last, |merged| merged.since.min(last))..=last)
    }

    /// How many commits' rows it holds.
    pub(crate) fn commits(&self) -> usize {
        self.merged().map_or(1, |merged| merged.commits.min(1 << 30))
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.record.iter().flat_map(CommitRecord::keys)
    }

    fn merged(&self) -> Option<&Merged> {
        self.record.as_ref()?.merged.as_deref()
    }

    pub(crate) fn dataset(&self) -> Option<&str> {
        self.record.as_ref()?.dataset.as_deref()
    }
}

fn check_no_copies<'f>(files: &[&'f DataFile]) -> Result<(), (&'f DataFile, Error)> {
    let by_name: HashMap<_, _> = files.iter().map(|&file| (&*file.entry.name, file)).collect();
    let is_original = |file: &DataFile| {
        file.committed_as().is_some_and(|(name, _)| file.entry.name.ends_with(&format!("{name}.parquet")))
    };
    let contents = |file: &DataFile| (file.footer_hash, file.entry.size);
    let mut sorted = files.to_vec();
    sorted.sort_by_key(|file| (!is_original(file), file.entry.name.len()));
    let (mut commits, mut named, mut keys) = (HashMap::new(), HashMap::new(), HashMap::new());
    for file in sorted {
        // In format version 1, two commits of the same rows give identical bytes, so equal contents alone do not prove
        // a copy.
        let original = match file.committed_as() {
            Some((name, _)) => {
                named.insert(contents(file), file);
                commits.insert((file.dataset(), name), file)
            }
            None if file.sealed => named.get(&contents(file)).copied(),
            None => name_of_original(&file.entry.name, ".parquet")
                .and_then(|name| by_name.get(&*name).copied())
                .filter(|original| contents(original) == contents(file)),
        };
        let key = file.record.as_ref().and_then(|record| record.key.as_deref());
        if let Some(original) =
            original.or_else(|| keys.insert((file.dataset(), folder_of(&file.entry.name), key?), file))
        {
            let name = &original.entry.name;
            let error =
                err!(Format, "this is a copy of `{name}`, whose rows would count twice; remove one of them");
            return Err((file, error));
        }
    }
    Ok(())
}

/// Refuses a file beside the one that it was compacted into, as a sync that deletes nothing leaves it.
fn check_no_leftovers<'f>(files: &[&'f DataFile]) -> Result<(), (&'f DataFile, Error)> {
    let mut numbered = Vec::from_iter(files.iter().filter_map(|&file| Some((file.numbers()?, file))));
    numbered.sort_by_key(|(numbers, file)| (*numbers.end(), file.merged().is_some()));
    match numbered
        .array_windows()
        .find(|[(own, _), (next, file)]| file.merged().is_some() && next.contains(own.end()))
    {
        Some([(_, old), (_, merged)]) => {
            let name = &merged.entry.name;
            Err((old, err!(Format, "its rows were compacted into `{name}` and would count twice; remove it")))
        }
        None => Ok(()),
    }
}

/// Refuses a file in or below a dataset's folder that is not part of it. Datasets in sibling folders are fine.
fn check_no_strays<'f>(files: &[&'f DataFile]) -> Result<(), (&'f DataFile, Error)> {
    let mut sizes = HashMap::<_, usize>::new();
    files.iter().for_each(|file| *sizes.entry(file.dataset()).or_default() += 1);
    // Of two datasets in one folder, the one with more files owns it.
    let mut owners: Vec<_> = files.iter().filter(|file| file.dataset().is_some()).collect();
    owners.sort_by_key(|file| sizes[&file.dataset()]);
    let owners: HashMap<_, _> = owners.into_iter().map(|file| (folder_of(&file.entry.name), file)).collect();
    for &file in files.iter().filter(|_| !owners.is_empty()) {
        let name = &file.entry.name;
        let mut folders = name.match_indices('/').map(|(end, _)| &name[..=end]).chain([""]);
        if let Some(owner) =
            folders.find_map(|folder| owners.get(folder).filter(|owner| owner.dataset() != file.dataset()))
        {
            let (name, advice) =
                (&owner.entry.name, "move it out of that folder, and append its rows if they belong there");
            return Err((file, err!(Format, "this is no part of the dataset of `{name}`; {advice}")));
        }
    }
    Ok(())
}

fn check_no_gaps(files: &[&DataFile], wanted: &Wanted) -> Result<()> {
    let folder = folder_of(&files[0].entry.name);
    let names: HashSet<_> = files.iter().filter_map(|file| Some(file.committed_as()?.0)).collect();
    let numbers_of = |only_merged: bool| -> HashSet<_> {
        let files = files.iter().filter(|file| !only_merged || file.merged().is_some());
        files.filter_map(|file| file.numbers()).flatten().collect()
    };
    let (numbers, merged) = (numbers_of(false), numbers_of(true));
    let records = || files.iter().filter_map(|file| file.record.as_ref());
    for name in records().flat_map(|record| &record.after) {
        if part_name(name).is_some_and(|(name, number)| !names.contains(name) && !merged.contains(&number)) {
            wanted.refuse_gap(&format!("{folder}{name}"), format_args!("`{folder}{name}` is missing"))?;
        }
    }
    let any_name = |number: u32| format!("{folder}part-{number:06}-xxxxxxxx.parquet");
    let last = numbers.iter().copied().max().unwrap_or(0);
    for number in (0..last).filter(|number| !numbers.contains(number)) {
        wanted
            .refuse_gap(&any_name(number), format_args!("`{folder}part-{number:06}-*.parquet` is missing"))?;
    }
    // On an object store, a slow upload can land after files with higher numbers, and then no record names it. Only the
    // file count shows that it is missing.
    let present: usize = files.iter().map(|file| file.commits()).sum();
    match records().map(|record| record.files.saturating_add(1)).max() {
        Some(count) if count > present && (0..=last).all(|number| wanted.includes(&any_name(number))) => {
            wanted.refuse_gap(&any_name(last), format_args!("only {present} of its {count} files are there"))
        }
        _ => Ok(()),
    }
}
