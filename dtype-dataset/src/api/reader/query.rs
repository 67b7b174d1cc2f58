//! Choosing rows by a condition.

use std::sync::Arc;

use dtype_core::Result;

use super::Reader;
use crate::catalog::Group;
use crate::condition::Condition;
use crate::load::{Selection, Source};
use crate::order::RowSetBuilder;

impl<T, L> Reader<T, L> {
    /// Keeps the rows for which `condition` is true. It is written in a small part of SQL, and may name any column of
    /// the dataset. Row groups whose statistics show no match are not read.
    ///
    /// ```
    /// # #[derive(dtype::Unischema)]
    /// # struct Step { episode: i64, reward: Option<f32> }
    /// # let folder = tempfile::tempdir()?;
    /// # dtype::Writer::<Step>::create(&folder)?.write_all((0..10).map(|episode| Step { episode, reward: Some(0.1) }))?;
    /// let steps = dtype::Dataset::open(&folder)?.read::<Step>()?;
    /// assert_eq!(steps.query("episode in (3, 7) and reward >= 0.1")?.len(), 2);
    /// # Ok::<(), dtype::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fails if the condition cannot be parsed, names an unknown field or label, or compares unlike types.
    pub fn query(&self, condition: &str) -> Result<Self> {
        self.with_rows(matching_rows(&self.selection, condition)?, None)
    }

    /// The number in the dataset of the row that is selected at `index`. `None` past the end, and for a mix or packs.
    pub fn row_number(&self, index: usize) -> Option<usize> {
        let rows = &self.selection.content.source("`row_number`").ok()?.rows;
        ((index as u64) < rows.count()).then(|| rows.select(index as u64) as usize)
    }
}

pub(crate) fn matching_rows(selection: &Selection, condition: &str) -> Result<RowSetBuilder> {
    let source = selection.content.source("`query`")?;
    let catalog = &source.scan.catalog;
    let unknown = |name: &str| catalog.columns.require(name).expect_err("the schema has no such field");
    let condition = Condition::new(condition, &[&catalog.columns.schema, &source.scan.schema], &unknown)?;
    let may_match = |group: &&Group| {
        let file = &catalog.files[group.file];
        condition.may_match(&catalog.layouts[file.layout].nodes, &group.chunks, file.sealed)
    };
    let candidates = Vec::from_iter(catalog.groups.iter().filter(may_match).map(|group| group.rows.clone()));
    let (rows, mut kept) = (Arc::new(source.rows.restricted_to(&candidates)), RowSetBuilder::default());
    selection.beside(Source { rows: rows.clone(), ..source.project(&condition.schema)? })?.each_table(
        |indices, table| {
            rows.runs(indices)
                .flatten()
                .zip(condition.matches(table))
                .for_each(|(row, matches)| kept.set(row, matches));
            Ok(())
        },
    )?;
    Ok(kept)
}
