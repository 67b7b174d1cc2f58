//! The frames of one track that a stretch needs, in memory.

use std::ops::Range;
use std::sync::OnceLock;

use dtype_core::Result;

use super::feed::Feed;
use super::job_size::job_end;
use super::track::Track;
use crate::exec;
use crate::order::Runs;
use crate::table::{Faults, Pick, Table};

/// It is held in pieces, each loaded by whichever job needs it first.
pub(super) struct Buffer {
    pub(super) frames: Runs,
    pub(super) mean_row_bytes: usize,
    /// Each piece's first position in `frames`. Empty if rows cost no more to read alone than together.
    starts: Vec<usize>,
    pieces: Vec<OnceLock<Result<Piece>>>,
}

pub(super) struct Piece {
    pub(super) table: Table,
    /// Sorted by row.
    pub(super) faults: Faults,
}

impl Buffer {
    /// With `may_read_alone`, large rows are not held.
    pub(super) fn new(feed: &Feed, track: &Track, frames: Runs, may_read_alone: bool) -> Self {
        let (Feed { catalog, held, .. }, scan) = (feed, &track.scan);
        let (mut bytes, mut has_page_per_row) = (0usize, true);
        for mut run in frames.runs.iter().cloned() {
            while !run.is_empty() {
                let group = catalog.group_of(held.select(run.start));
                let end = run.end.min(held.rank(catalog.groups[group].rows.end));
                bytes =
                    bytes.saturating_add(scan.row_bytes(group).saturating_mul((end - run.start) as usize));
                (run.start, has_page_per_row) = (end, has_page_per_row && scan.has_page_per_row(group));
            }
        }
        let mean_row_bytes = (bytes / frames.len().max(1)).max(1);
        // Small stretches too are loaded on all threads.
        let most_rows = frames.len().div_ceil(4 * exec::cores().max(2)).max((256 << 10) / mean_row_bytes);
        // The rows of a filtered piece are listed while it is loaded, which costs more than small rows do.
        let most_rows = if held.count() < catalog.rows() { most_rows.min(1 << 17) } else { most_rows };
        let (mut starts, mut start) = (Vec::new(), 0);
        while start < frames.len() && !(may_read_alone && has_page_per_row) {
            starts.push(start);
            let (row, piece_bytes) = (held.select(frames.get(start)), catalog.store.profile().piece_bytes);
            let (mut room, end) = (piece_bytes as u64, held.rank(job_end(scan, row)));
            for run in frames.slice(start..frames.len().min(start + most_rows.max(1))) {
                let row_bytes = scan.row_bytes(catalog.group_of(held.select(run.start))) as u64;
                let len = (run.end.min(end).saturating_sub(run.start)).min(room.div_ceil(row_bytes));
                (start, room) = (start + len as usize, room.saturating_sub(len * row_bytes));
                if len < run.end - run.start {
                    break;
                }
            }
        }
        Self { frames, mean_row_bytes, pieces: starts.iter().map(|_| OnceLock::new()).collect(), starts }
    }

    pub(super) fn piece_count(&self) -> usize {
        self.pieces.len()
    }

    /// `load` reads some positions of `frames`.
    pub(super) fn piece(
        &self,
        index: usize,
        load: impl FnOnce(Range<usize>) -> Result<Piece>,
    ) -> Result<&Piece> {
        let end = self.starts.get(index + 1).copied().unwrap_or(self.frames.len());
        self.pieces[index].get_or_init(|| load(self.starts[index]..end)).as_ref().map_err(Clone::clone)
    }

    /// The piece that holds this position of `frames`, and its row there.
    #[inline]
    pub(super) fn find(&self, position: usize) -> (usize, usize) {
        let piece = self.starts.partition_point(|start| *start <= position) - 1;
        (piece, position - self.starts[piece])
    }

    /// Where `frames` lie in the pieces.
    pub(super) fn picks(&self, frames: &[Range<u64>]) -> Vec<Pick> {
        let mut picks = Vec::with_capacity(frames.len());
        for run in frames {
            let mut start = self.frames.position(run.start);
            let end = start + (run.end - run.start) as usize;
            while start < end {
                let (piece, row) = self.find(start);
                let len = self.starts.get(piece + 1).map_or(end, |next| end.min(*next)) - start;
                picks.push((piece, row..row + len));
                start += len;
            }
        }
        picks
    }
}
