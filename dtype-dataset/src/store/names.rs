//! The names of the files in a dataset's folder.

use dtype_core::{Result, err};

use super::random;

/// The file in which Spark and Petastorm keep a dataset's schema.
pub(crate) const COMMON_METADATA: &str = "_common_metadata";

/// Whether `name` has a Parquet extension.
pub fn has_parquet_name(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, extension)| ["parquet", "parq", "pq"].contains(&&*extension.to_ascii_lowercase()))
}

/// Whether a file of this name may be deleted with its dataset: data, or a marker that tools leave beside it.
#[cfg(unix)]
pub(crate) fn is_replaceable(name: &str) -> bool {
    match name.chars().next() {
        Some('_') => ["_SUCCESS", "_metadata", COMMON_METADATA].contains(&name),
        Some('.') => name == ".DS_Store" || name.ends_with(".crc"),
        _ => has_parquet_name(name),
    }
}

/// The `part-NNNNNN-xxxxxxxx` stem inside `name`, and its sequence number.
pub(crate) fn part_name(name: &str) -> Option<(&str, u32)> {
    let stem = name.get(name.rfind("part-")?..)?.get(.."part-000000-00000000".len())?;
    let (number, suffix) = stem.strip_prefix("part-")?.split_once('-')?;
    let is_ours = number.len() == 6 && suffix.bytes().all(|byte| byte.is_ascii_hexdigit());
    Some((stem, number.parse().ok().filter(|_| is_ours)?))
}

/// A name with the next sequence number after those in `names`, and a random suffix against concurrent writers.
pub(crate) fn next_name<'n>(names: impl Iterator<Item = &'n str>) -> Result<String> {
    const LAST: u32 = 999_999;
    match names.filter_map(part_name).map(|(_, number)| number).max() {
        Some(LAST..) => Err(err!(Limit, "a dataset holds at most a million commits; rewrite it into fewer")),
        last => Ok(format!("part-{:06}-{:08x}.parquet", last.map_or(0, |last| last + 1), random()?)),
    }
}
