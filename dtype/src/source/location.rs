//! The local files at a location, and whether a program would write among them.

use std::ffi::OsStr;
use std::path::Path;

use dtype_dataset::listing::{Location, walk_error};
use soft_canonicalize::soft_canonicalize;
use walkdir::{DirEntry, WalkDir};

use crate::{Locate, Result, err};

/// What operating systems and archivers leave in folders, besides names that begin with a dot.
const LITTER: [&str; 7] =
    ["Thumbs.db", "ehthumbs.db", "desktop.ini", "__MACOSX", "Icon\r", "$RECYCLE.BIN", "@eaDir"];

/// Whether it names one file or pipe, or nothing.
pub(super) fn is_single(location: &Location) -> bool {
    location.pattern().is_none() && (location.root.as_os_str() == "-" || !location.root.is_dir())
}

/// All that is not hidden or litter, folders included, ordered by name within each folder.
pub(super) fn entries(location: &Location) -> Result<Vec<DirEntry>> {
    // A glob without `**` matches at a fixed depth. From there down, enter only the folders that it matched.
    let fixed_glob = location.pattern().filter(|glob| !glob.contains("**"));
    let depth = fixed_glob.map_or(usize::MAX, |glob| glob.split('/').count());
    let is_wanted = |entry: &DirEntry| {
        entry.depth() == 0
            || !is_ignored(entry.file_name()) && (entry.depth() < depth || covers(location, entry.path()))
    };
    let walk = WalkDir::new(&location.root).follow_links(true).sort_by_file_name().into_iter();
    let mut entries = Vec::new();
    for entry in walk.filter_entry(is_wanted) {
        match entry {
            Ok(entry) => entries.extend(covers(location, entry.path()).then_some(entry)),
            Err(error) => {
                let path = error.path().unwrap_or(&location.root);
                // An editor's lock file is a hidden link to nowhere.
                if error.depth() == 0 || covers(location, path) && !path.file_name().is_some_and(is_ignored) {
                    return Err(walk_error(error, &location.root));
                }
            }
        }
    }
    Ok(entries)
}

fn covers(location: &Location, path: &Path) -> bool {
    path.strip_prefix(&location.root).is_ok_and(|inner| location.matches(inner))
}

/// Keeps a program from writing among its own input.
///
/// # Errors
/// Fails if writing to `target` could change or add to what is read from `source`.
pub fn refuse_overlap(source: &Path, target: &Path) -> Result<()> {
    let (location, literal) = (&Location::new(source)?, Location::literal(target));
    let resolve = |path: &Path| {
        if location.is_remote { Ok(path.to_owned()) } else { soft_canonicalize(path).in_file(path.display()) }
    };
    if location.is_remote != literal.is_remote || !location.is_remote && !location.root.exists() {
        return Ok(());
    }
    let (root, written) = (resolve(&location.root)?, resolve(&literal.root)?);
    let joins = |inner: &Path| location.matches(&inner.join("part-000000-00000000.parquet"));
    let mut overlaps = root.starts_with(&written) || written.strip_prefix(&root).is_ok_and(joins);
    if !location.is_remote {
        // A link counts both where it lies and where it leads.
        for entry in
            entries(location)?.iter().filter(|entry| location.pattern().is_some() || entry.path_is_symlink())
        {
            let (place, folder) =
                (resolve(entry.path())?, resolve(&Path::new(".").join(entry.path()).with_file_name(""))?);
            overlaps |=
                place.starts_with(&written) || written.starts_with(&place) || folder.starts_with(&written);
        }
    }
    if overlaps {
        return Err(err!(
            Exists,
            "this is the source, holds it or lies inside it; choose a place apart from it"
        )
        .in_file(target.display()));
    }
    Ok(())
}

pub(super) fn is_ignored(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || LITTER.iter().any(|litter| name.eq_ignore_ascii_case(litter))
}
