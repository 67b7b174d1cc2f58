//! What the names in a folder tell: whether its files are one whole dataset, with no row twice.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::path::Path;

use dtype_dataset::listing::{Location, check_one_split, check_shards, name_of_original, split_words};

use super::files::RowFile;
use crate::{Result, err};

/// Whether it is a file by which Spark or Hadoop marks the state of a job.
pub(super) fn is_job_mark(name: &OsStr) -> bool {
    name == "_SUCCESS"
        || ["_started_", "_committed_"]
            .iter()
            .any(|mark| name.as_encoded_bytes().starts_with(mark.as_bytes()))
}

pub(super) fn check_names(location: &Location, files: &[RowFile], allows_gaps: bool) -> Result<()> {
    let named = Vec::from_iter(
        files.iter().filter_map(|file| Some((file.path.strip_prefix(&location.root).ok()?.to_str()?, file))),
    );
    let names = || named.iter().map(|(name, _)| *name);
    // A class may be called `train`, so only two such words show splits.
    let of_splits = Vec::from_iter(names().filter(|name| split_words(name).next().is_some()));
    check_one_split(of_splits.into_iter(), location.pattern().unwrap_or(""))?;
    check_no_copies(&named)?;
    check_shards(names(), |name, cause| match allows_gaps || !location.matches(name.as_ref()) {
        true => Ok(()),
        false => Err(err!(Missing, "{cause}; to read the others, add the option `allow_gaps`")),
    })?;
    if let Some(name) = names().find(|name| Path::new(name).iter().any(|part| part == "_temporary")) {
        return Err(err!(
            Format,
            "`{name}` is from a job that has not ended well; remove `_temporary`, or pick files with a glob"
        ));
    }
    // An `.npy` has no name for its array, so nothing else tells inputs from targets.
    let stem = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let mut arrays = names().filter(|name| name.ends_with(".npy"));
    match arrays.next().and_then(|first| Some((first, arrays.find(|name| stem(name) != stem(first))?))) {
        Some((first, other)) => Err(err!(
            Format,
            "`{first}` and `{other}` do not look like parts of one array; pick the parts with a glob"
        )),
        None => Ok(()),
    }
}

/// Refuses `a (1).csv` or `a.csv.gz` beside an `a.csv` of the same content.
fn check_no_copies(named: &[(&str, &RowFile)]) -> Result<()> {
    let by_name: HashMap<_, _> = named.iter().copied().collect();
    for (name, file) in named {
        let unpacked =
            [".gz", ".zst", ".zstd"].iter().find_map(|ending| name.strip_suffix(ending)).map(String::from);
        let file_name = &name[name.rfind(std::path::is_separator).map_or(0, |slash| slash + 1)..];
        let copied = file_name.find('.').and_then(|dot| name_of_original(name, &file_name[dot..]));
        for other in [unpacked, copied].into_iter().flatten() {
            if let Some(original) = by_name.get(&*other)
                && have_same_content([file, original]).unwrap_or(false)
            {
                return Err(file.locate(err!(
                    Format,
                    "this is a copy of `{other}`, whose rows would count twice; remove one of them"
                )));
            }
        }
    }
    Ok(())
}

fn have_same_content([left, right]: [&RowFile; 2]) -> Result<bool> {
    let (mut left, mut right) = (BufReader::new(left.stream(true)?), BufReader::new(right.stream(true)?));
    loop {
        let (own, other) = (left.fill_buf()?, right.fill_buf()?);
        let len = own.len().min(other.len());
        if len == 0 || own[..len] != other[..len] {
            return Ok(own == other);
        }
        left.consume(len);
        right.consume(len);
    }
}
