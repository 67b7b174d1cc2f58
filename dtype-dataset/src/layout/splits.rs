//! Splits such as `train` and `test`, as the names of files and folders give them.

use std::collections::BTreeSet;

use dtype_core::{Error, ErrorKind, Result};

use crate::store::Entry;

const SPLITS: [&str; 10] =
    ["train", "training", "test", "testing", "validation", "valid", "val", "dev", "eval", "evaluation"];

/// Refuses files of several splits or configurations, unless `pattern` names them all.
pub(crate) fn check_one_split(files: &[Entry], pattern: &str) -> Result<()> {
    let splits: BTreeSet<_> = files.iter().map(|file| Split::of(&file.name)).collect();
    let is_named = |text: &str| text.split('/').all(|part| pattern.contains(part));
    let differ =
        |part: fn(&Split) -> &str| splits.iter().any(|split| Some(part(split)) != splits.first().map(part));
    let unnamed =
        |part: fn(&Split) -> &str| differ(part) && !splits.iter().all(|split| is_named(part(split)));
    if !unnamed(|split| &split.name) && !unnamed(|split| &split.configuration) {
        return Ok(());
    }
    let example = |split: &Split| {
        files
            .iter()
            .find(|file| Split::of(&file.name) == *split)
            .map(|file| format!("`{}`", glob_for(&file.name, split)))
    };
    let examples: Vec<_> = splits.iter().take(8).filter_map(example).collect();
    let message = format!(
        "the files belong to {} splits; pick one by adding a glob to the path: {}",
        splits.len(),
        examples.join(", ")
    );
    Err(Error::new(ErrorKind::Usage, message))
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Split {
    /// The folder that holds a split's files or folder, such as `en` in `en/train-00000-of-00004.parquet`.
    configuration: String,
    name: String,
}

impl Split {
    fn of(file_name: &str) -> Self {
        // A partition folder is a column, so nothing is lost by reading several.
        let parts: Vec<_> = file_name.split('/').filter(|part| !part.contains('=')).collect();
        let known = |part: &str| {
            part.split(|c: char| !c.is_ascii_alphabetic())
                .find(|word| SPLITS.contains(&&*word.to_ascii_lowercase()))
                .map(str::to_owned)
        };
        let found = parts.iter().enumerate().find_map(|(depth, part)| {
            let sharded = shard_prefix(part)
                .filter(|prefix| !["data", "part", "shard", "chunk", "file"].contains(prefix));
            Some(Self {
                configuration: parts[..depth].join("/"),
                name: sharded.map(str::to_owned).or_else(|| known(part))?,
            })
        });
        found.unwrap_or_default()
    }
}

/// `extra` in `extra-00000-of-00004.parquet`, as the Hugging Face Hub names a split's files.
fn shard_prefix(file: &str) -> Option<&str> {
    let (prefix, number) = file.split_once("-of-")?.0.rsplit_once('-')?;
    (number.len() == 5 && number.bytes().all(|c| c.is_ascii_digit())).then_some(prefix)
}

fn glob_for(file_name: &str, split: &Split) -> String {
    let start = split.configuration.len().min(file_name.len());
    match file_name.get(start..).and_then(|rest| rest.find(&split.name)).filter(|_| !split.name.is_empty()) {
        Some(position) => format!(
            "{}*",
            &file_name[..start
                + position
                + split.name.len()
                + usize::from(file_name[start + position + split.name.len()..].starts_with(['-', '/']))]
        ),
        None => file_name.to_owned(),
    }
}
