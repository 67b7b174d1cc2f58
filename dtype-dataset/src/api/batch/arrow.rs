//! Batches to and from Arrow.

use std::sync::Arc;

use arrow_array::RecordBatch;
use dtype_core::{Result, Schema, Unischema};

use super::Batch;
use crate::api::row::Dynamic;
use crate::interop::export;
use crate::scan;

impl<T, L> Batch<T, L> {
    /// A copy as an Arrow record batch, whose schema depends on this batch's schema alone.
    ///
    /// Each axis is a `FixedSizeList` or a `LargeList`, a complex number is a list of two floats,
    /// a label is a dictionary, and `NaT` is null. `bf16` and float8 become `Float32`. Lists cannot show the sizes
    /// behind an empty axis, so `[0, 5]` in a field of `[_, _]` comes back from Arrow as `[0, 0]`.
    ///
    /// # Errors
    /// Fails if Arrow cannot hold the batch.
    pub fn to_arrow(&self) -> Result<RecordBatch> {
        export::record_batch(self.schema(), &self.shared.table, self.rows.clone())
    }
}

impl<T: Unischema> Batch<T> {
    /// A copy of an Arrow record batch. Columns are matched by name, and as with another tool's
    /// Parquet, a column may have a wider type or shape if each of its values fits exactly. `Decimal256`
    /// is refused.
    ///
    /// # Errors
    /// Fails at the first row that does not fit.
    pub fn from_arrow(batch: &RecordBatch) -> Result<Self> {
        scan::arrow::read(T::SCHEMA, batch).map(|table| Self::whole(Arc::new(T::SCHEMA.clone()), table))
    }
}

impl Batch<Dynamic> {
    /// The narrowest schema that holds the rows of an Arrow record batch. Only what has a null there is nullable.
    ///
    /// # Errors
    /// Fails on a column whose type no field has.
    pub fn arrow_schema(batch: &RecordBatch) -> Result<Schema> {
        scan::arrow::infer(batch)
    }

    /// [`from_arrow`](Self::from_arrow) with a schema from run time.
    ///
    /// # Errors
    /// Fails at the first row that does not fit.
    pub fn from_arrow_with(schema: &Schema, batch: &RecordBatch) -> Result<Self> {
        scan::arrow::read(schema, batch).map(|table| Self::whole(Arc::new(schema.clone()), table))
    }
}
