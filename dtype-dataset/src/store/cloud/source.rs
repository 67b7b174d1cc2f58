//! Reading one object in few round trips.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use dtype_core::raw::memory;
use dtype_core::raw::memory::scratch_slice;
use dtype_core::{Result, err};
use futures_util::TryStreamExt;
use futures_util::future::try_join_all;
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore};

use super::errors::failed;
use super::{Connection, Prefix};
use crate::exec;
use crate::exec::{lock, wait};
use crate::store::{Entry, Source};

/// One connection has limited throughput, so a longer range is split into parallel requests.
const MOST_REQUEST_BYTES: u64 = 8 << 20;
/// Gaps up to this size are always fetched, since they cost no more than the headers of another request.
const FREE_GAP: u64 = 1 << 10;
/// Wider gaps are never fetched, since they take longer than another round trip.
const WIDEST_GAP: u64 = 1 << 20;
const MOST_TAIL_BYTES: usize = 16 << 20;

/// Fetched bytes of an object, in ascending pieces that do not overlap.
#[derive(Default)]
struct Pieces(Vec<(u64, Vec<u8>)>);

impl Pieces {
    /// The pieces that make up `range`, if none of it is missing.
    fn covering(&self, range: &Range<u64>) -> Option<&[(u64, Vec<u8>)]> {
        let first = self.0.partition_point(|(start, _)| *start <= range.start).checked_sub(1)?;
        let mut end = self.0[first].0;
        let neighbours = self.0[first..].iter().map_while(|(start, bytes)| {
            (*start == end).then(|| {
                end += bytes.len() as u64;
                end
            })
        });
        let last = neighbours.enumerate().find(|(_, end)| *end >= range.end)?.0;
        Some(&self.0[first..=first + last])
    }

    fn len(&self) -> usize {
        self.0.iter().map(|(_, bytes)| bytes.len()).sum()
    }
}

fn copy<'a>(pieces: &[(u64, Vec<u8>)], range: Range<u64>, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    let target = scratch_slice(scratch, (range.end - range.start) as usize)?;
    for (start, bytes) in pieces {
        let (from, to) = (range.start.max(*start), range.end.min(start + bytes.len() as u64));
        target[(from - range.start) as usize..(to - range.start) as usize]
            .copy_from_slice(&bytes[(from - start) as usize..(to - start) as usize]);
    }
    Ok(target)
}

/// A cache of the objects' last bytes, which hold their page indexes. They are fetched with the footer, which saves
/// each later read a round trip.
#[derive(Default)]
pub(super) struct Tails(Mutex<KeptTails>);

#[derive(Default)]
struct KeptTails {
    tails: HashMap<Arc<Version>, Arc<Pieces>>,
    bytes: usize,
}

impl Tails {
    fn kept(&self) -> MutexGuard<'_, KeptTails> {
        lock(&self.0)
    }

    fn get(&self, version: &Version) -> Arc<Pieces> {
        self.kept().tails.get(version).cloned().unwrap_or_default()
    }

    fn has_room(&self, len: u64) -> bool {
        self.kept().bytes + len as usize <= MOST_TAIL_BYTES
    }

    fn offer(&self, version: &Arc<Version>, tail: &Arc<Pieces>) {
        let KeptTails { tails, bytes } = &mut *self.kept();
        if *bytes + tail.len() <= MOST_TAIL_BYTES {
            *bytes += tail.len();
            *bytes -= tails.insert(version.clone(), tail.clone()).map_or(0, |shorter| shorter.len());
        }
    }
}

/// An object as it was listed.
#[derive(PartialEq, Eq, Hash)]
struct Version {
    key: Path,
    size: u64,
    tag: Option<String>,
}

pub(super) struct Object {
    client: Arc<dyn ObjectStore>,
    version: Arc<Version>,
    tails: Arc<Tails>,
    tail: Arc<Pieces>,
    prefetched: Pieces,
    /// The bytes fetched for the latest read that was not prefetched.
    latest: Mutex<Arc<Pieces>>,
}

impl Object {
    pub(super) fn new(prefix: &Prefix, entry: &Entry) -> Result<Self> {
        let version = Version { key: prefix.key(&entry.name)?, size: entry.size, tag: entry.version.clone() };
        let Connection { client, tails } = prefix.connection()?;
        Ok(Self {
            client: client.clone(),
            tails: tails.clone(),
            tail: tails.get(&version),
            version: Arc::new(version),
            prefetched: Pieces::default(),
            latest: Mutex::default(),
        })
    }

    /// `ranges` ascend and do not overlap.
    fn fetch(&self, ranges: &[Range<u64>]) -> Result<Pieces> {
        let requests = ranges.iter().flat_map(|range| {
            let len = range.end - range.start;
            let step = len.div_ceil(len.div_ceil(MOST_REQUEST_BYTES).max(1)).max(1);
            range.clone().step_by(step as usize).map(move |start| start..range.end.min(start + step))
        });
        let requests: Vec<_> =
            requests.map(|range| get(self.client.clone(), self.version.clone(), range)).collect();
        if requests.is_empty() { Ok(Pieces::default()) } else { wait(try_join_all(requests)).map(Pieces) }
    }

    /// The range to fetch for a read that was not prefetched. `before` is what the previous such read fetched.
    fn widen(&self, range: &Range<u64>, before: &Pieces) -> Range<u64> {
        let size = self.version.size;
        match before.0.first() {
            // A read of the footer. Fetch the page indexes too: they take less than a thousandth of a file.
            _ if range.end == size => {
                let tail = Some((size / 1024).min(4 << 20)).filter(|len| self.tails.has_room(*len));
                range.start.min(size - tail.unwrap_or(0))..size
            }
            // A walk over the page headers of a file with no offset index. Read further ahead each time.
            Some((start, _))
                if self.prefetched.0.is_empty()
                    && (*start..start + before.len() as u64 + 2 * WIDEST_GAP).contains(&range.start) =>
            {
                let ahead = (2 * (range.end - start)).min(MOST_REQUEST_BYTES);
                range.start..size.min(range.start + ahead).max(range.end)
            }
            _ => range.clone(),
        }
    }
}

async fn get(
    client: Arc<dyn ObjectStore>,
    version: Arc<Version>,
    range: Range<u64>,
) -> Result<(u64, Vec<u8>)> {
    // For a deleted object, some stores answer `NotFound` and others `Precondition`.
    let changed = || err!(Io, "the file was changed or removed after the dataset was opened");
    let explain = |error| match error {
        object_store::Error::NotFound { .. } | object_store::Error::Precondition { .. } => changed(),
        error => failed(error),
    };
    let _permit = exec::request_permit().await;
    let options =
        GetOptions { if_match: version.tag.clone(), range: Some(range.clone().into()), ..Default::default() };
    let answer = client.get_opts(&version.key, options).await.map_err(explain)?;
    if answer.meta.size != version.size {
        return Err(changed());
    }
    let (len, mut bytes, mut stream) = ((range.end - range.start) as usize, Vec::new(), answer.into_stream());
    memory::try_reserve(&mut bytes, len)?;
    while bytes.len() <= len
        && let Some(more) = stream.try_next().await.map_err(explain)?
    {
        bytes.extend_from_slice(&more);
    }
    if bytes.len() != len {
        return Err(err!(Io, "asked for {len} bytes and got {}", bytes.len()));
    }
    Ok((range.start, bytes))
}

impl Source for Object {
    fn cheap_bytes(&self) -> u64 {
        16 << 10
    }

    fn prefetch(&mut self, ranges: &[Range<u64>]) -> Result<()> {
        self.prefetched = Pieces::default();
        // Merge before dropping the cached ranges, since one read may span neighbouring pages.
        let mut missing = merge(ranges.to_vec());
        missing.retain(|range| self.tail.covering(range).is_none());
        self.prefetched = self.fetch(&missing)?;
        Ok(())
    }

    fn read<'a>(&'a self, range: Range<u64>, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        if range.is_empty() {
            return Ok(&[]);
        }
        match self.prefetched.covering(&range).or_else(|| self.tail.covering(&range)) {
            Some([(start, bytes)]) => {
                Ok(&bytes[(range.start - start) as usize..(range.end - start) as usize])
            }
            Some(pieces) => copy(pieces, range, scratch),
            None => {
                let mut latest = lock(&self.latest);
                if latest.covering(&range).is_none() {
                    *latest = Arc::new(self.fetch(&[self.widen(&range, &latest)])?);
                    if range.end == self.version.size {
                        self.tails.offer(&self.version, &latest);
                    }
                }
                copy(latest.covering(&range).expect("it was just fetched"), range, scratch)
            }
        }
    }
}

/// Joins ranges across their smallest gaps first, while the gaps add at most a sixteenth to the bytes wanted.
fn merge(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_unstable_by_key(|range| range.start);
    let join = |next: &Range<u64>, last: &mut Range<u64>| last.end = last.end.max(next.end);
    ranges.dedup_by(|next, last| (next.start <= last.end + FREE_GAP).then(|| join(next, last)).is_some());

    let mut gaps: Vec<_> =
        ranges.windows(2).map(|pair| (pair[1].start - pair[0].end, pair[1].start)).collect();
    gaps.sort_unstable();
    let mut spare = ranges.iter().map(|range| range.end - range.start).sum::<u64>() / 16;
    let affordable = gaps.into_iter().map_while(|(gap, end)| {
        spare = spare.checked_sub(gap).filter(|_| gap <= WIDEST_GAP)?;
        Some((gap, end))
    });
    let widest = affordable.last();
    ranges.dedup_by(|next, last| {
        (Some((next.start - last.end, next.start)) <= widest).then(|| join(next, last)).is_some()
    });
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_ranges_are_joined_while_that_wastes_little() {
        let kib = |ranges: &[(u64, u64)]| ranges.iter().map(|(a, b)| a << 10..b << 10).collect::<Vec<_>>();
        for (given, expected) in [
            (&[(3, 4), (0, 2), (1, 2)][..], &[(0, 4)][..]),
            (&[(0, 10), (20, 30)], &[(0, 10), (20, 30)]),
            (&[(0, 100), (110, 210), (220, 320)], &[(0, 210), (220, 320)]),
            (&[(0, 90_000), (92_000, 92_001)], &[(0, 90_000), (92_000, 92_001)]),
        ] {
            assert_eq!(merge(kib(given)), kib(expected));
        }
    }

    #[test]
    fn a_read_may_span_pieces_but_no_gap() {
        let pieces = Pieces(vec![(2, vec![2, 3]), (4, vec![4, 5]), (7, vec![7])]);
        assert_eq!(copy(pieces.covering(&(3..6)).unwrap(), 3..6, &mut Vec::new()).unwrap(), [3, 4, 5]);
        assert!([1..3, 5..8, 6..7, 7..9].iter().all(|range| pieces.covering(range).is_none()));
    }
}
