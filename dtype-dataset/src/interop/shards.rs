//! Sharded files whose names give the shard count, such as `train-00001-of-00003.parquet`.

use std::collections::BTreeMap;

use dtype_core::{Result, err};

pub(crate) struct Shard<'n> {
    name: &'n str,
    /// The name before the numbers, with its folders.
    pub(crate) prefix: &'n str,
    /// The shard's own number, as it is spelled.
    pub(crate) digits: &'n str,
    number: usize,
    count: usize,
}

impl<'n> Shard<'n> {
    pub(crate) fn of(name: &'n str) -> Option<Self> {
        let (before, after) = name.rsplit_once("-of-").filter(|(_, after)| !after.contains('/'))?;
        let (prefix, digits) = before.split_at(before.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let count = after.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        // Rules out names such as `week-1-of-2024`: tools that write 1,000 shards or more pad the number.
        (count < 1000 || digits.len() >= 4).then_some(())?;
        let number = digits.parse().ok().filter(|number| *number <= count)?;
        Some(Self { name, prefix, digits, number, count })
    }
}

/// Refuses two shardings of the same rows, and calls `missing` with the name and a message for each absent shard.
/// `missing` decides whether that is an error.
///
/// # Errors
/// Fails also if `missing` does.
pub fn check_shards<'n>(
    names: impl Iterator<Item = &'n str>,
    missing: impl Fn(&str, String) -> Result<()>,
) -> Result<()> {
    let mut sets = BTreeMap::<_, BTreeMap<_, Shard<'_>>>::new();
    for shard in names.filter_map(Shard::of) {
        let set = sets.entry(shard.prefix).or_default();
        if let Some(other) =
            set.get(&shard.number).or(set.values().next().filter(|other| other.count != shard.count))
        {
            let ([other, own], advice) = ([other.name, shard.name], "remove one, or pick one with a glob");
            return Err(err!(
                Format,
                "`{other}` and `{own}` belong to two shardings of the same rows; {advice}"
            ));
        }
        set.insert(shard.number, shard);
    }
    for set in sets.values() {
        let Some(Shard { name, prefix, digits, count, .. }) = set.values().next() else { continue };
        let (first, suffix) = (usize::from(set.contains_key(count)), &name[prefix.len() + digits.len()..]);
        // The count comes from a file name, so bound the loop. A glob that skips a million shards is deliberate.
        for number in
            (first..count.saturating_add(first)).filter(|number| !set.contains_key(number)).take(1 << 20)
        {
            let name = format!("{prefix}{number:0width$}{suffix}", width = digits.len());
            missing(&name, format!("shard {number} of {count}, `{name}`, is missing"))?;
        }
    }
    Ok(())
}
