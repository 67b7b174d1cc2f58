//! The files that a path, a glob or a URL stands for.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use dtype::{Error, ErrorKind, Result};
use globset::{GlobBuilder, GlobMatcher};
use soft_canonicalize::soft_canonicalize;
use walkdir::{DirEntry, WalkDir};

/// What operating systems and archivers leave in folders, besides names that begin with a dot.
const LITTER: [&str; 7] =
    ["Thumbs.db", "ehthumbs.db", "desktop.ini", "__MACOSX", "Icon\r", "$RECYCLE.BIN", "@eaDir"];

/// A file, a folder or a glob.
pub(crate) struct Location {
    /// All of it, or what comes before the first part with a wildcard.
    pub(super) root: PathBuf,
    pattern: Option<GlobMatcher>,
    /// It is on an object store.
    pub(super) is_remote: bool,
}

impl Location {
    pub(crate) fn new(path: &Path) -> Result<Self> {
        let Self { root: path, is_remote, .. } = Self::literal(path);
        let is_plain = |part: &&Path| !part.to_string_lossy().contains(['*', '?', '[', '{']) || part.exists();
        let root = path.ancestors().find(is_plain).unwrap_or(&path);
        let pattern = path.strip_prefix(root).ok().and_then(Path::to_str).filter(|rest| !rest.is_empty());
        let pattern = pattern
            .map(|pattern| GlobBuilder::new(pattern).literal_separator(true).build())
            .transpose()
            .map_err(|error| Error::new(ErrorKind::Usage, error))?;
        let root = if root.as_os_str().is_empty() && pattern.is_some() { Path::new(".") } else { root };
        Ok(Self { root: root.into(), pattern: pattern.map(|glob| glob.compile_matcher()), is_remote })
    }

    fn literal(path: &Path) -> Self {
        let is_scheme = |text: &str| text.len() > 1 && text.bytes().all(|c| c.is_ascii_alphanumeric());
        let url =
            path.to_str().and_then(|text| text.split_once("://")).filter(|(scheme, _)| is_scheme(scheme));
        let (root, is_remote) = match url {
            Some(("file", path)) => {
                (percent_encoding::percent_decode_str(path).decode_utf8_lossy().as_ref().into(), false)
            }
            _ => (path.into(), url.is_some()),
        };
        Self { root, pattern: None, is_remote }
    }

    /// Whether it names one file or pipe, or nothing.
    pub(super) fn is_single(&self) -> bool {
        self.pattern.is_none() && !self.root.is_dir()
    }

    /// All that is not hidden or litter, folders included, ordered by name within each folder.
    pub(super) fn entries(&self) -> Result<Vec<DirEntry>> {
        // Nothing deeper than this can begin a match.
        let depth =
            self.pattern.as_ref().map(|pattern| pattern.glob().glob()).filter(|glob| !glob.contains("**"));
        let depth = depth.map_or(usize::MAX, |glob| glob.split('/').count());
        let is_wanted = |entry: &DirEntry| {
            entry.depth() == 0
                || !is_ignored(entry.file_name()) && (entry.depth() < depth || self.covers(entry.path()))
        };
        let walk = WalkDir::new(&self.root).follow_links(true).sort_by_file_name().into_iter();
        let mut entries = Vec::new();
        for entry in walk.filter_entry(is_wanted) {
            match entry {
                Ok(entry) => entries.extend(self.covers(entry.path()).then_some(entry)),
                Err(error) => {
                    let path = error.path().unwrap_or(&self.root).to_owned();
                    // An editor's lock file is a hidden link to nowhere.
                    if error.depth() == 0 || self.covers(&path) && !path.file_name().is_some_and(is_ignored) {
                        let cause = error
                            .into_io_error()
                            .unwrap_or_else(|| io::Error::other("the links form a loop"));
                        return Err(Error::from(cause).in_file(path.display()));
                    }
                }
            }
        }
        Ok(entries)
    }

    fn covers(&self, path: &Path) -> bool {
        path.strip_prefix(&self.root).is_ok_and(|inner| self.matches(inner))
    }

    fn matches(&self, inner: &Path) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| {
            inner.ancestors().any(|part| !part.as_os_str().is_empty() && pattern.is_match(part))
        })
    }

    /// Fails if writing to `target` could change or add to what is read from here.
    pub(crate) fn refuse_overlap(&self, target: &Path) -> Result<()> {
        let literal = Self::literal(target);
        let resolve = |path: &Path| match self.is_remote {
            true => Ok(path.to_owned()),
            false => soft_canonicalize(path).map_err(|error| Error::from(error).in_file(path.display())),
        };
        if self.is_remote != literal.is_remote || !self.is_remote && !self.root.exists() {
            return Ok(());
        }
        let (root, written) = (resolve(&self.root)?, resolve(&literal.root)?);
        let joins = |inner: &Path| self.matches(&inner.join("part-000000-00000000.parquet"));
        let mut overlaps = root.starts_with(&written) || written.strip_prefix(&root).is_ok_and(joins);
        if !self.is_remote {
            // A link counts both where it lies and where it leads.
            for entry in
                self.entries()?.iter().filter(|entry| self.pattern.is_some() || entry.path_is_symlink())
            {
                let (place, folder) =
                    (resolve(entry.path())?, resolve(&Path::new(".").join(entry.path()).with_file_name(""))?);
                overlaps |= place.starts_with(&written)
                    || written.starts_with(&place)
                    || folder.starts_with(&written);
            }
        }
        if overlaps {
            let message = "this is the source, holds it or lies inside it; choose a place apart from it";
            return Err(Error::new(ErrorKind::Exists, message).in_file(target.display()));
        }
        Ok(())
    }
}

fn is_ignored(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || LITTER.iter().any(|litter| name.eq_ignore_ascii_case(litter))
}
