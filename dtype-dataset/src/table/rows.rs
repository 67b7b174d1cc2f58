//! The columns of a number of rows.

use std::ops::Range;
use std::sync::{Arc, Weak};

use dtype_core::{Error, Kind, Locate, Result, Schema, Value, err};

use super::column::{Body, ColumnData};
use super::pool::Pool;
use super::tensors::Tensors;

/// A column for each field of a schema.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub(crate) len: usize,
    pub(crate) columns: Vec<ColumnData>,
    /// Where the buffers go when the table is dropped.
    pub(crate) pool: Weak<Pool>,
}

/// A table that several batches are views of.
pub(crate) struct SharedTable {
    pub(crate) schema: Arc<Schema>,
    pub(crate) table: Table,
}

impl Table {
    pub(crate) fn new(schema: &Schema) -> Self {
        Self::from_columns(0, schema.fields().iter().map(|field| ColumnData::new(field.ty())).collect())
    }

    pub(crate) fn from_columns(len: usize, columns: Vec<ColumnData>) -> Self {
        Self { len, columns, pool: Weak::new() }
    }

    /// Appends a row that the rule book has passed. Returns its weight.
    #[inline]
    pub(crate) fn push(&mut self, row: &Value<'_>) -> usize {
        let Value::Struct(values) = row else { unreachable!("the row was checked") };
        self.len += 1;
        self.columns
            .iter_mut()
            .zip(values)
            .fold(0, |weight, (column, value)| column.push(value).saturating_add(weight))
    }

    #[inline]
    pub(crate) fn row(&self, schema: &Schema, index: usize) -> Result<Value<'_>> {
        row(&self.columns, schema, index)
    }

    pub(crate) fn extend_from(&mut self, other: &Self, rows: Range<usize>) {
        self.columns
            .iter_mut()
            .zip(&other.columns)
            .for_each(|(column, more)| column.extend_from(more, rows.clone()));
        self.len += rows.len();
    }

    /// The tensors of every leaf, in schema order.
    pub(crate) fn leaves(&self) -> Vec<&Tensors> {
        fn collect<'c>(column: &'c ColumnData, leaves: &mut Vec<&'c Tensors>) {
            match &column.body {
                Body::Tensors(tensors) => leaves.push(tensors),
                Body::List { items, .. } => collect(items, leaves),
                Body::Struct(fields) => fields.iter().for_each(|field| collect(field, leaves)),
            }
        }
        let mut leaves = Vec::new();
        self.columns.iter().for_each(|column| collect(column, &mut leaves));
        leaves
    }

    /// The bytes that each leaf holds.
    pub(crate) fn leaf_bytes(&self) -> Vec<usize> {
        self.leaves().iter().map(|tensors| tensors.values.bytes.bytes().len()).collect()
    }

    /// Makes room in each leaf for `times` its [`leaf_bytes`](Self::leaf_bytes), if there is the memory.
    pub(crate) fn reserve(&mut self, leaf_bytes: &[usize], times: f64) {
        let mut wanted = leaf_bytes.iter().map(|bytes| (*bytes as f64 * times) as usize);
        self.columns.iter_mut().for_each(|column| {
            column.each_leaf(&mut |tensors| _ = tensors.values.bytes.try_reserve(wanted.next().unwrap_or(0)))
        });
    }

    /// Appends all rows of `other`, or fails if there is no memory for them.
    pub(crate) fn append(&mut self, other: &Self) -> Result<()> {
        self.columns
            .iter_mut()
            .zip(&other.columns)
            .try_for_each(|(column, more)| column.reserve_for(more))?;
        self.extend_from(other, 0..other.len);
        Ok(())
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.columns.iter_mut().for_each(|column| column.truncate(len));
        self.len = len;
    }

    pub(crate) fn weight(&self, rows: Range<usize>) -> usize {
        self.columns.iter().map(|column| column.weight(rows.clone())).fold(0, usize::saturating_add)
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            self.columns.iter_mut().for_each(|column| {
                column.each_leaf(&mut |tensors| {
                    tensors.files.iter_mut().for_each(|files| pool.give(files));
                    pool.give(&mut tensors.values);
                })
            });
        }
    }
}

#[inline]
pub(super) fn row<'c>(columns: &'c [ColumnData], schema: &Schema, slot: usize) -> Result<Value<'c>> {
    let mut values = Vec::with_capacity(columns.len());
    for (column, field) in columns.iter().zip(schema.fields()) {
        match (&column.body, field.ty().kind()) {
            // Made in place: a value that passes through a `Result` is copied twice.
            (Body::Tensors(tensors), Kind::Tensor { dtype, shape })
                if shape.is_empty() && tensors.values.size > 0 && column.is_valid(slot) =>
            {
                values.push(Value::Scalar(tensors.values.bytes.scalar(dtype, slot)));
            }
            _ => values.push(column.value(field.ty(), slot).in_field(field.name())?),
        }
    }
    Ok(Value::Struct(values))
}

#[cold]
pub(crate) fn no_such_row(index: usize, count: impl std::fmt::Display) -> Error {
    err!(Usage, "there is no row {index} among {count}")
}
