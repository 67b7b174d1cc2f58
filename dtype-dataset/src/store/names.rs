//! The names of the files in a dataset's folder.

use dtype_core::{Result, err};

use super::random;

/// The file in which Spark and Petastorm keep a dataset's schema.
pub(crate) const COMMON_METADATA: &str = "_common_metadata";

/// Whether `name` ends as those of Parquet files do.
pub fn has_parquet_name(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, extension)| ["parquet", "parq", "pq"].contains(&&*extension.to_ascii_lowercase()))
}

/// Whether a file of this name is data, or what writers leave beside it, and so may go with its dataset.
#[cfg(unix)]
pub(crate) fn is_replaceable(name: &str) -> bool {
    match name.chars().next() {
        Some('_') => ["_SUCCESS", "_metadata", COMMON_METADATA].contains(&name),
        Some('.') => name == ".DS_Store" || name.ends_with(".crc"),
        _ => has_parquet_name(name),
    }
}

/// The name that a commit gave a file, as it stands inside `name`, and that commit's sequence number.
pub(crate) fn part_name(name: &str) -> Option<(&str, u32)> {
    let stem = name.get(name.rfind("part-")?..)?.get(.."part-000000-00000000".len())?;
    let (number, suffix) = stem.strip_prefix("part-")?.split_once('-')?;
    let is_ours = number.len() == 6 && suffix.bytes().all(|byte| byte.is_ascii_hexdigit());
    Some((stem, number.parse().ok().filter(|_| is_ours)?))
}

/// A name that sorts after all of ours among `names`, and that no other writer will choose.
pub(crate) fn next_name<'n>(names: impl Iterator<Item = &'n str>) -> Result<String> {
    const LAST: u32 = 999_999;
    match names.filter_map(part_name).map(|(_, number)| number).max() {
        Some(LAST..) => Err(err!(Limit, "a dataset holds at most a million commits; rewrite it into fewer")),
        last => Ok(format!("part-{:06}-{:08x}.parquet", last.map_or(0, |last| last + 1), random()?)),
    }
}
