//! Which old files make each new one, and the commit record that it gets.

use std::ops::Range;
use std::sync::Arc;

use crate::catalog::{CommitRecord, DataFile, Merged};

/// Runs of neighbours that take up to `file_bytes` together.
pub(super) fn runs_to_merge(files: &[Arc<DataFile>], file_bytes: u64) -> Vec<Range<usize>> {
    let (mut runs, mut bytes) = (Vec::<Range<usize>>::new(), 0u64);
    // Files with one sequence number stay together, since a record names what it has merged by those numbers.
    let number = |file: &DataFile| file.numbers().map(|numbers| *numbers.end());
    for same in files.chunk_by(|left, right| number(left) == number(right)) {
        let size: u64 = same.iter().map(|file| file.entry.size).sum();
        let start = runs.last().map_or(0, |run| run.end);
        // A file of half the size is good already, and is not copied again for each few rows that follow it.
        let is_good = size >= file_bytes / 2;
        match runs.last_mut() {
            Some(run) if !is_good && bytes.saturating_add(size) <= file_bytes => {
                (run.end, bytes) = (start + same.len(), bytes + size)
            }
            _ => {
                runs.push(start..start + same.len());
                bytes = if is_good { u64::MAX } else { size };
            }
        }
    }
    runs
}

/// The record of the file that takes the place of `files`, without what speaks for the whole dataset.
pub(super) fn record_for(files: &[Arc<DataFile>]) -> CommitRecord {
    let (first, last) = (&files[0], &files[files.len() - 1]);
    let own = |file: &DataFile| file.record.clone().unwrap_or_default();
    let record = CommitRecord { name: last.entry.name.clone(), notes: None, evolved: None, ..own(last) };
    if files.len() == 1 {
        return record;
    }
    let merged = Merged {
        since: first.numbers().map_or(0, |numbers| *numbers.start()),
        commits: files.iter().map(|file| file.commits()).sum(),
        keys: files.iter().flat_map(|file| file.keys()).map(String::from).collect(),
    };
    CommitRecord { after: own(first).after, key: None, merged: Some(Box::new(merged)), ..record }
}
