//! Splits such as `train` and `test`, as the names of files and folders give them.

use std::collections::BTreeMap;

use dtype_core::{Error, Result, err};

use super::shards::Shard;

const SPLITS: [&str; 10] =
    ["train", "training", "test", "testing", "validation", "valid", "val", "dev", "eval", "evaluation"];

/// The words in a name that stand for a split, each with its position.
pub fn split_words(name: &str) -> impl Iterator<Item = (usize, &str)> {
    let words = name.split(|c: char| !c.is_ascii_alphabetic());
    words
        .filter(|word| SPLITS.iter().any(|split| split.eq_ignore_ascii_case(word)))
        .map(move |word| (word.as_ptr().addr() - name.as_ptr().addr(), word))
}

/// Refuses files of several splits or configurations, unless `pattern` names them all.
///
/// # Errors
/// The error has a glob for each split.
pub fn check_one_split<'n>(names: impl Iterator<Item = &'n str>, pattern: &str) -> Result<()> {
    let splits: BTreeMap<_, _> = names.map(Split::of).collect();
    let is_unnamed = |parts: fn(&Split<'n>) -> Vec<&'n str>| {
        let mut counts = BTreeMap::<_, usize>::new();
        splits
            .keys()
            .flat_map(|split| parts(split).into_iter().enumerate())
            .for_each(|part| *counts.entry(part).or_default() += 1);
        counts.iter().any(|((_, part), count)| *count < splits.len() && !pattern.contains(part))
    };
    if !is_unnamed(|split| split.words.clone()) && !is_unnamed(|split| split.configuration.clone()) {
        return Ok(());
    }
    Err(several_splits(splits.into_values()))
}

/// The error for files of several splits, given a glob for each.
pub fn several_splits(globs: impl ExactSizeIterator<Item = String>) -> Error {
    let (count, examples) = (globs.len(), Vec::from_iter(globs.take(8).map(|glob| format!("`{glob}`"))));
    err!(
        Usage,
        "the files belong to {count} splits; pick one by adding a glob to the path: {}",
        examples.join(", ")
    )
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Split<'n> {
    /// The folders above the last of `words`, such as `en` in `en/train-00000-of-00004.parquet`.
    configuration: Vec<&'n str>,
    words: Vec<&'n str>,
}

impl<'n> Split<'n> {
    /// The split of a file, and a glob for that split.
    fn of(file_name: &'n str) -> (Self, String) {
        let (mut split, mut folders, mut start, mut end) = (Self::default(), Vec::new(), 0, None);
        for part in file_name.split('/') {
            // The Hugging Face Hub names a split's files after it: `extra-00000-of-00004.parquet`.
            let shard = Shard::of(part)
                .filter(|shard| shard.digits.len() == 5)
                .and_then(|shard| shard.prefix.strip_suffix('-'));
            let words = match shard.filter(|name| !["data", "part", "shard", "chunk", "file"].contains(name))
            {
                // A partition folder is a column, so nothing is lost by reading several.
                _ if part.contains('=') => Vec::new(),
                Some(name) => vec![(0, name)],
                None => split_words(part).collect(),
            };
            for (position, word) in words {
                split.words.push(word);
                split.configuration.clone_from(&folders);
                end = Some(start + position + word.len());
            }
            folders.extend(Some(part).filter(|part| !part.contains('=')));
            start += part.len() + 1;
        }
        let glob = end.map_or(file_name.to_owned(), |end| {
            format!("{}*", &file_name[..end + usize::from(file_name[end..].starts_with(['-', '/']))])
        });
        (split, glob)
    }
}
