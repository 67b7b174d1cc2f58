//! How much work makes one job.

use std::ops::Range;

use super::feed::Feed;
use super::track::Track;
use crate::exec;
use crate::parquet::block_bytes;
use crate::scan::Scan;

/// The most that a job holds for the sake of taking another tool's pages or row groups whole.
pub(super) const SCAN_JOB_BYTES: usize = 12 << 20;

/// How the batches of a plan are grouped into jobs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grain {
    /// As many batches as are worth a job.
    Batches,
    /// One batch, since a user's function runs on it and may be slow.
    OneBatch,
    /// Single rows that nobody needs in batches, so jobs end where that is fastest.
    Scan,
    /// This many single rows.
    Rows(u64),
}

/// What an item costs.
#[derive(Clone, Copy)]
pub(super) struct Cost<'a> {
    /// The track with most of its bytes, and a row group like those that it comes from.
    pub(super) track: &'a Track,
    pub(super) group: usize,
    pub(super) bytes: usize,
}

impl<'a> Cost<'a> {
    /// Of a unit of `feed`. `row_bytes` gives the size of a stored row by the number of its track.
    pub(super) fn new(feed: &'a Feed, group: usize, row_bytes: impl Fn(usize) -> usize) -> Self {
        let bytes = |(number, track): (usize, &'a Track)| {
            (track.finished_bytes(row_bytes(number)).saturating_mul(feed.frame_count(track)), track)
        };
        let tracks = || feed.tracks.iter().enumerate().map(bytes);
        let (_, track) = tracks().max_by_key(|(bytes, _)| *bytes).expect("there is a track");
        Self { track, group, bytes: tracks().map(|(bytes, _)| bytes).fold(0, usize::saturating_add) }
    }

    fn in_group(feed: &'a Feed, group: usize) -> Self {
        Self::new(feed, group, |track| feed.tracks[track].scan.row_bytes(group))
    }
}

impl Grain {
    /// How many batches of `size` items make a job.
    pub(super) fn batches(self, Cost { track, group, bytes }: Cost<'_>, size: u64) -> u64 {
        let batches = match self {
            Self::Batches => job_rows(&track.scan, group, bytes) / size,
            Self::OneBatch => 1,
            Self::Scan => scan_rows(&track.scan, group, bytes),
            Self::Rows(rows) => rows,
        };
        batches.max(1)
    }

    /// [`batches`](Self::batches) for a job that reads `units` in order, and the bytes of its largest item.
    pub(super) fn batches_in_order(self, feed: &Feed, mut units: Range<u64>, size: u64) -> (u64, usize) {
        let (Feed { catalog, anchors, .. }, first_row) = (feed, feed.anchors.select(units.start));
        let (group, fit) =
            (catalog.group_of(first_row), |group| self.batches(Cost::in_group(feed, group), size));
        match self {
            Self::Rows(_) => return (fit(group), Cost::in_group(feed, group).bytes),
            Self::Scan => units.end = units.end.min(anchors.rank(catalog.groups[group].rows.end)),
            _ => units.end = units.end.min(anchors.rank(job_end(&feed.tracks[0].scan, first_row))),
        }
        let (count, widest) = reach(feed, units, size, fit);
        (count, Cost::in_group(feed, widest).bytes)
    }
}

/// The bytes of a row of `group` as it is stored, over all tracks.
pub(super) fn stored_bytes(feed: &Feed, group: usize) -> usize {
    feed.tracks.iter().map(|track| track.scan.row_bytes(group)).fold(0, usize::saturating_add)
}

/// How many steps of `step` units to take, and the row group with the largest rows among them. `fit` says
/// how many steps would do in one group.
///
/// If 1,000 steps fit the first group but only 4 the second, which begins after 10 steps, the answer is 10.
/// So a job that starts among small rows brings no flood of large ones.
pub(super) fn reach(feed: &Feed, units: Range<u64>, step: u64, fit: impl Fn(usize) -> u64) -> (u64, usize) {
    let Feed { catalog, anchors, span, .. } = feed;
    let (mut count, mut next) = ((units.end - units.start).div_ceil(step), units.start);
    let mut widest = catalog.group_of(anchors.select(next));
    while next < units.end && (next - units.start) / step < count {
        let (row, steps_before) = (anchors.select(next), (next - units.start) / step);
        next = units.end;
        // The first and the last row of a window may lie in different groups.
        for ahead in [0, span - 1] {
            let group = catalog.group_of(row + ahead);
            count = count.min(fit(group).max(steps_before).max(1));
            if count > steps_before
                && group != widest
                && stored_bytes(feed, group) > stored_bytes(feed, widest)
            {
                widest = group;
            }
            next = next.min(anchors.rank(catalog.groups[group].rows.end - ahead));
        }
    }
    (count, widest)
}

/// The row before which a job that starts at `row` should end. A job fetches its files one after another,
/// so where requests are slow, that is the end of the file.
pub(super) fn job_end(scan: &Scan, row: u64) -> u64 {
    if !scan.catalog.store.profile().has_latency {
        return scan.catalog.rows();
    }
    let group = &scan.catalog.groups[scan.catalog.group_of(row)];
    group.rows.start - group.first_row_in_file + scan.catalog.files[group.file].rows()
}

/// How many rows of `row_bytes` are worth one job. A power of two, so that jobs end where pages do,
/// and few enough that an item or a fault for each row takes little room.
fn job_rows(scan: &Scan, group: usize, row_bytes: usize) -> u64 {
    let has_large_pages =
        !scan.has_encoded_cells && scan.leaves(group).any(|(_, chunk)| chunk.index.is_none());
    let least = scan.catalog.store.profile().job_bytes.max(if has_large_pages { 4 << 20 } else { 0 });
    let bytes = block_bytes(scan.leaves(group).len()).saturating_mul(2).clamp(least, 16 << 20);
    1 << (bytes / row_bytes).clamp(1, 1 << 14).ilog2()
}

/// The rows of one job of a plain scan. Other tools' files are cut where their row groups or pages
/// are likely to end, since a page that two jobs share is copied.
fn scan_rows(scan: &Scan, group: usize, row_bytes: usize) -> u64 {
    /// Where Arrow and Spark end a page of small values.
    const USUAL_PAGE_ROWS: u64 = 20_000;
    let (rows, groups) = (&scan.catalog.groups[group].rows, scan.catalog.groups.len());
    let fits = |rows: u64| rows.saturating_mul(row_bytes as u64) <= SCAN_JOB_BYTES as u64;
    match job_rows(scan, group, row_bytes) {
        most if scan.is_ours(group) || scan.has_encoded_cells => most,
        _ if fits(rows.end - rows.start) && groups >= 2 * exec::cores() => {
            (rows.end - rows.start).min(1 << 16)
        }
        _ if fits(USUAL_PAGE_ROWS) => USUAL_PAGE_ROWS,
        most => most,
    }
}
