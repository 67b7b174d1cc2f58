//! Which rows make which batch. A plan is computed without any I/O.

use std::ops::Range;
use std::sync::Arc;

use super::row_list::RowList;
use super::selection::Selection;
use crate::order::{Cuts, RowSet, Stretch, stretches};

pub(super) struct Plan {
    /// The first row of each unit.
    pub(super) units: Arc<RowSet>,
    /// The rows of a unit.
    pub(super) span: u64,
    /// The sequence of units.
    pub(super) stretches: Vec<Stretch>,
    pub(super) cuts: Cuts,
}

impl Plan {
    /// One rank's part of an epoch.
    pub(super) fn epoch(selection: &Selection, units: Arc<RowSet>, cuts: Cuts) -> Self {
        let stretches = stretches(&units, selection.group_sizes(), &selection.settings);
        Self { units, span: selection.settings.span, stretches, cuts }
    }

    /// Some of the selected rows in stored order, each a batch of its own. `indices` ascend.
    pub(super) fn rows(selection: &Selection, indices: Vec<Range<u64>>) -> Self {
        let stretch = Stretch::in_order(0, indices);
        let cuts = Cuts::singles(stretch.positions.end);
        Self { units: selection.rows.clone(), span: 1, stretches: vec![stretch], cuts }
    }

    /// The rows that these units need. The units ascend.
    pub(super) fn rows_of(&self, units: impl Iterator<Item = Range<u64>>) -> RowList {
        RowList::new(
            units
                .flat_map(|units| self.units.runs(units))
                .map(|starts| starts.start..starts.end + self.span - 1),
        )
    }
}
