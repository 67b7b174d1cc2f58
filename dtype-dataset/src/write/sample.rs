//! Which footers an append must read, so that its cost does not grow with the dataset.

use crate::catalog::DataFile;
use crate::store::{Entry, part_name};

/// So many of the last files are always read.
const LAST_FILES: usize = 32;

/// The sequence number in a name that is just as a commit gives it.
fn number_of(name: &str) -> Option<u32> {
    part_name(name).filter(|(stem, _)| name.strip_suffix(".parquet") == Some(stem)).map(|(_, number)| number)
}

/// The files whose names leave a question: the first, the last few, each after a gap, and those with other names.
/// Each comes with the sequence number that it must start at. `None` if a number comes twice.
pub(super) fn of(present: &[Entry]) -> Option<Vec<(&Entry, Option<u32>)>> {
    let (mut sample, mut next) = (Vec::new(), 0);
    for (index, entry) in present.iter().enumerate() {
        match number_of(&entry.name) {
            Some(number) if number < next => return None,
            Some(number) => {
                let is_last = index + LAST_FILES >= present.len();
                sample.extend((next == 0 || number > next || is_last).then_some((entry, Some(next))));
                next = number + 1;
            }
            None => sample.push((entry, None)),
        }
    }
    // Other files may sort after all data files.
    let last = present.iter().rfind(|entry| number_of(&entry.name).is_some());
    last.is_none_or(|last| sample.iter().any(|(entry, _)| *entry == last)).then_some(sample)
}

/// Whether a sampled file is what its name says, and holds all commits from `start` on.
pub(super) fn is_as_named(file: &DataFile, start: Option<u32>) -> bool {
    file.committed_as().is_some_and(|(stem, _)| file.entry.name.starts_with(stem))
        && file.numbers().is_some_and(|numbers| Some(*numbers.start()) == start)
}
