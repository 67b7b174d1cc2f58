//! A number for each row that was selected when the numbers were read.

use std::ops::Range;
use std::sync::Arc;

use crate::order::RowSet;

#[derive(Clone)]
pub(crate) struct ByRow<T> {
    pub(crate) rows: Arc<RowSet>,
    pub(crate) values: Arc<[T]>,
}

impl<T: Copy> ByRow<T> {
    /// The numbers of `rows`, which are among its own.
    pub(super) fn of(&self, rows: &RowSet) -> Arc<[T]> {
        if rows.count() == self.rows.count() {
            return self.values.clone();
        }
        rows.runs(0..rows.count()).flat_map(|run| self.within(run)).collect()
    }

    fn within(&self, rows: Range<u64>) -> impl Iterator<Item = T> {
        self.values[self.rows.rank(rows.start) as usize..self.rows.rank(rows.end) as usize].iter().copied()
    }

    /// See [`RowSet::restricted`].
    pub(super) fn restricted(&self, kept: &[Range<u64>]) -> Self {
        let values = kept.iter().flat_map(|rows| self.within(rows.clone())).collect();
        Self { rows: Arc::new(self.rows.restricted(kept)), values }
    }
}
