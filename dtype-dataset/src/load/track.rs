//! The fields of a source that have the same offsets, and so are read together.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use dtype_core::{Result, Schema};

use super::change::{Seeds, Step};
use super::source::Source;
use crate::scan::Scan;
use crate::table::{Faults, Pool, Table};

pub(super) struct Track {
    pub(super) scan: Arc<Scan>,
    steps: Vec<Step>,
    /// That of a finished frame.
    pub(super) schema: Arc<Schema>,
    /// `None` for the unit's own row, or the rows of its window.
    pub(super) offsets: Option<Arc<[i64]>>,
    /// What a frame has taken lately after its steps, if those decode images.
    seen_bytes: Option<AtomicUsize>,
}

impl Track {
    pub(super) fn new(source: &Source, offsets: Option<Arc<[i64]>>) -> Self {
        let (scan, steps, schema) = (source.scan.clone(), source.steps.clone(), source.row_schema().clone());
        // Jobs stay small until one has shown the size.
        let seen_bytes = steps.iter().any(Step::decodes).then(|| AtomicUsize::new(1 << 20));
        Self { scan, steps, schema, offsets, seen_bytes }
    }

    /// Whether finishing a frame costs much more than a copy.
    pub(super) fn decodes(&self) -> bool {
        self.scan.has_encoded_cells || self.seen_bytes.is_some()
    }

    /// Whether a frame comes out differently for each unit that needs it.
    pub(super) fn is_random(&self) -> bool {
        self.steps.iter().any(Step::is_random)
    }

    /// About what a frame of `row_bytes` takes once it is finished.
    pub(super) fn finished_bytes(&self, row_bytes: usize) -> usize {
        self.scan
            .decoded_bytes(row_bytes)
            .max(self.seen_bytes.as_ref().map_or(0, |seen| seen.load(Ordering::Relaxed)))
    }

    /// Decodes, checks and changes a table of stored rows. With `goes_on`, no bad row is too large to stand in for.
    pub(super) fn finish(
        &self,
        table: &mut Table,
        faults: &mut Faults,
        pool: &Pool,
        seeds: Seeds<'_>,
        goes_on: bool,
    ) -> Result<()> {
        self.scan.finish(table, pool, faults, goes_on)?;
        self.steps.iter().try_for_each(|step| step.apply(table, faults, pool, seeds))?;
        if let Some(seen) = &self.seen_bytes {
            let before = seen.load(Ordering::Relaxed);
            seen.store((table.weight(0..table.len) / table.len.max(1)).max(before / 2), Ordering::Relaxed);
        }
        Ok(())
    }
}
