//! Batches: rows held by column.

mod arrays;
mod arrow;
mod builder;
mod cast;
mod column;
mod export;
mod owned;

use std::borrow::Borrow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

pub use arrays::{Consolidated, Ragged};
pub use builder::BatchBuilder;
pub use column::{As, Column};
use dtype_core::{FieldRef, Result, Schema, Unischema, Value};
pub(crate) use export::Exporter;
pub use export::{Array, ArrayOptions, ArrayValues};
pub use owned::OwnedColumn;

use super::row::{Dynamic, Row, Single, TableRow};
use crate::table::{ColumnValues, GivenColumns, SharedTable, Table, no_such_row};

/// Rows of `T`, held by column. Cloning and slicing it copies nothing.
///
/// Its type depends on the schema alone, never on the rows that happen to be in it.
///
/// ```
/// use dtype::ndarray::array;
/// use dtype::Batch;
/// use dtype::Unischema;
///
/// #[derive(Unischema)]
/// struct Text { tokens: Vec<i32> }
///
/// let batch = Batch::<Text>::from_rows([Text { tokens: vec![5, 6] }, Text { tokens: vec![7] }])?;
/// let tokens = batch.column(Text::FIELDS.tokens);
/// assert_eq!(tokens.values(), [5, 6, 7]);
/// assert_eq!(tokens.padded(0), (array![[5, 6], [7, 0]], array![[2], [1]]));
/// assert!(tokens.stacked().is_err());
/// # Ok::<(), dtype::Error>(())
/// ```
pub struct Batch<T, L = Single> {
    shared: Arc<SharedTable>,
    rows: Range<usize>,
    /// The rows of each window, in a batch of windows.
    span: Option<usize>,
    types: PhantomData<fn() -> (T, L)>,
}

impl<T, L> Batch<T, L> {
    pub(crate) fn new(shared: Arc<SharedTable>, rows: Range<usize>, span: Option<usize>) -> Self {
        Self { shared, rows, span, types: PhantomData }
    }

    pub(crate) fn whole(schema: Arc<Schema>, table: Table) -> Self {
        let rows = 0..table.len;
        Self::new(Arc::new(SharedTable { schema, table }), rows, None)
    }

    pub(crate) fn parts(&self) -> (&Table, Range<usize>) {
        (&self.shared.table, self.rows.clone())
    }

    /// The schema of the rows.
    pub fn schema(&self) -> &Schema {
        &self.shared.schema
    }

    /// The number of rows, or in a batch of windows the number of those.
    pub fn len(&self) -> usize {
        self.rows.len() / self.span.unwrap_or(1)
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The column of a field, such as `Frame::FIELDS.pose`.
    pub fn column<F>(&self, field: FieldRef<T, F>) -> Column<'_, F, L> {
        self.column_at(field.index())
    }

    /// The column called `name`, whose element type is known at run time.
    ///
    /// # Errors
    /// Fails if there is no such field.
    pub fn column_named(&self, name: &str) -> Result<Column<'_, Dynamic, L>> {
        self.schema().require(name).map(|index| self.column_at(index))
    }

    /// All columns, in the schema's order.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = Column<'_, Dynamic, L>> {
        (0..self.schema().fields().len()).map(|index| self.column_at(index))
    }

    fn column_at<F>(&self, index: usize) -> Column<'_, F, L> {
        let ty = self.schema().fields()[index].ty();
        Column::new(ty, &self.shared.table.columns[index], self.rows.clone(), self.span)
    }

    /// The rows, or windows, in `range`.
    ///
    /// # Panics
    /// Panics if the range is not within the batch, as indexing a slice does.
    #[must_use]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(start) => *start,
            Bound::Excluded(start) => start + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(end) => end + 1,
            Bound::Excluded(end) => *end,
            Bound::Unbounded => self.len(),
        };
        assert!(start <= end && end <= self.len(), "{start}..{end} is not within a batch of {}", self.len());
        let span = self.span.unwrap_or(1);
        Self::new(
            self.shared.clone(),
            self.rows.start + start * span..self.rows.start + end * span,
            self.span,
        )
    }

    /// The row at `index` as a value that borrows from the batch. Windows lie end to end.
    ///
    /// # Errors
    /// Fails if there is no such row.
    pub fn value(&self, index: usize) -> Result<Value<'_>> {
        let TableRow { table, schema, index } = self.table_row(index)?;
        table.row(schema, index)
    }

    #[inline]
    fn table_row(&self, index: usize) -> Result<TableRow<'_>> {
        if index >= self.rows.len() {
            return Err(no_such_row(index, self.rows.len()));
        }
        Ok(TableRow { table: &self.shared.table, schema: self.schema(), index: self.rows.start + index })
    }

    /// Writes the rows as [`json::write_row`](dtype_codec::json::write_row) does, each on a line.
    ///
    /// # Errors
    /// Fails on an image that stays encoded, and if `out` fails. Some rows may have been written then.
    pub fn write_json_lines(&self, out: &mut dyn std::io::Write) -> Result<()> {
        self.shared.table.write_json_lines(self.schema(), self.rows.clone(), out)
    }

    /// The same batch, with its schema known only at run time.
    pub fn into_dynamic(self) -> Batch<Dynamic, L> {
        Batch::new(self.shared, self.rows, self.span)
    }
}

impl<T: Row, L> Batch<T, L> {
    /// A copy of the row at `index`. Windows lie end to end.
    ///
    /// # Errors
    /// Fails if there is no such row, or a field's type refuses its value.
    pub fn row(&self, index: usize) -> Result<T::Owned> {
        T::from_row(self.table_row(index)?).map_err(|error| error.in_row(index as u64))
    }

    /// A copy of all rows. Windows lie end to end.
    ///
    /// # Errors
    /// Fails only if a field's type refuses a value that its schema allows.
    pub fn to_rows(&self) -> Result<Vec<T::Owned>> {
        let mut rows = Vec::with_capacity(self.rows.len());
        for index in 0..self.rows.len() {
            rows.push(self.row(index)?);
        }
        Ok(rows)
    }
}

impl<T: Unischema> Batch<T> {
    /// A batch of these rows, with no file involved.
    ///
    /// # Errors
    /// Fails at the first row that does not fit its schema.
    pub fn from_rows(rows: impl IntoIterator<Item = impl Borrow<T>>) -> Result<Self> {
        let mut builder = BatchBuilder::new(T::SCHEMA);
        rows.into_iter().try_for_each(|row| builder.push_numbered(&row.borrow().to_row()))?;
        Ok(builder.finish_as())
    }
}

impl Batch<Dynamic> {
    /// [`from_rows`](Self::from_rows) with a schema from run time.
    ///
    /// # Errors
    /// Fails at the first row that does not fit `schema`.
    pub fn from_values<'a>(
        schema: &Schema,
        rows: impl IntoIterator<Item = impl Borrow<Value<'a>>>,
    ) -> Result<Self> {
        let mut builder = BatchBuilder::new(schema);
        rows.into_iter().try_for_each(|row| builder.push_numbered(row.borrow()))?;
        Ok(builder.finish())
    }

    /// A copy of whole columns, one for each field in order.
    ///
    /// # Errors
    /// Names a row that does not fit `schema`.
    pub fn from_columns<'a>(
        schema: &Schema,
        columns: impl IntoIterator<Item = ColumnValues<'a>>,
    ) -> Result<Self> {
        let given = GivenColumns::new(schema, columns.into_iter().collect())?;
        if !given.is_plain() {
            return Self::from_values(schema, (0..given.len).map(|row| given.row(row)));
        }
        let mut table = Table::new(schema);
        given.append_to(&mut table, 0..given.len);
        Ok(Self::whole(Arc::new(schema.clone()), table))
    }
}

impl<T, L> Clone for Batch<T, L> {
    fn clone(&self) -> Self {
        Self::new(self.shared.clone(), self.rows.clone(), self.span)
    }
}

impl<T, L> fmt::Debug for Batch<T, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batch<{}>({} rows)", self.schema().name(), self.rows.len())
    }
}
