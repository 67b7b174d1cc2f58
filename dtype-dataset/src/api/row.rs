//! The type parameters that say what a reader, writer or batch holds.

use dtype_core::ndarray::{Dimension, IxDyn};
use dtype_core::{ColumnType, Result, Schema, UnischemaOwned, Value};

use crate::table::Table;

/// In place of a row type: the schema is known only at run time, and rows are [`Value`]s.
#[derive(Clone, Copy, Debug)]
pub enum Dynamic {}

impl ColumnType for Dynamic {
    type Elem = Self;
    type Dim = IxDyn;
    type Item = Self;
}

#[allow(unreachable_pub, reason = "a type that users cannot name seals `Row`")]
pub struct TableRow<'t> {
    pub(crate) table: &'t Table,
    pub(crate) schema: &'t Schema,
    pub(crate) index: usize,
}

/// What a dataset can be read as: a derived struct that borrows nothing, or [`Dynamic`].
pub trait Row: 'static {
    /// One row: the struct itself, or a [`Value`].
    type Owned: Send + 'static;

    #[doc(hidden)]
    fn from_row(row: TableRow<'_>) -> Result<Self::Owned>;
}

impl<T: UnischemaOwned + Send + 'static> Row for T {
    type Owned = T;

    #[inline]
    fn from_row(row: TableRow<'_>) -> Result<T> {
        row.table.typed_row(row.schema, row.index)
    }
}

impl Row for Dynamic {
    type Owned = Value<'static>;

    fn from_row(row: TableRow<'_>) -> Result<Self::Owned> {
        row.table.row(row.schema, row.index).map(Value::into_owned)
    }
}

/// The axes that a batch puts in front of a value's own: [`Single`] or [`Windowed`].
pub trait Lead: 'static {
    /// The axes of stacked values that have the axes `D`.
    type Stacked<D: Dimension>: Dimension;

    #[doc(hidden)]
    const WINDOWED: bool;
}

/// A batch of single rows, with one leading axis.
#[derive(Clone, Copy, Debug)]
pub enum Single {}

/// A batch of windows, with two leading axes: the window, and the row within it.
#[derive(Clone, Copy, Debug)]
pub enum Windowed {}

impl Lead for Single {
    type Stacked<D: Dimension> = D::Larger;
    const WINDOWED: bool = false;
}

impl Lead for Windowed {
    type Stacked<D: Dimension> = <D::Larger as Dimension>::Larger;
    const WINDOWED: bool = true;
}
