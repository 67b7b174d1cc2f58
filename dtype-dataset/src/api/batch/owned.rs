//! A column that belongs to no batch.

use std::fmt;
use std::marker::PhantomData;

use dtype_core::{ColumnType, Element, Field, Result};

use super::arrays::{Padded, StackedView};
use super::column::Column;
use crate::api::row::{Lead, Single};
use crate::table::ColumnData;

/// A whole column of a dataset, or the result of a cast. [`view`](Self::view) gives all that a
/// batch's [`Column`] can do; the commonest calls are here too.
pub struct OwnedColumn<F, L = Single> {
    field: Field,
    data: ColumnData,
    span: Option<usize>,
    types: PhantomData<fn() -> (F, L)>,
}

impl<F, L> OwnedColumn<F, L> {
    pub(crate) fn new(field: Field, data: ColumnData, span: Option<usize>) -> Self {
        Self { field, data, span, types: PhantomData }
    }

    /// The column, borrowed.
    pub fn view(&self) -> Column<'_, F, L> {
        Column::new(self.field.ty(), &self.data, 0..self.data.len, self.span)
    }

    /// See [`Column::len`].
    pub fn len(&self) -> usize {
        self.data.len
    }

    /// See [`Column::is_empty`].
    pub fn is_empty(&self) -> bool {
        self.data.len == 0
    }
}

impl<F: ColumnType<Elem: Element>, L: Lead> OwnedColumn<F, L> {
    /// See [`Column::values`].
    pub fn values(&self) -> &[F::Elem] {
        self.view().values()
    }

    /// See [`Column::stacked`].
    ///
    /// # Errors
    /// Names the first row that is null or has another shape than the first.
    pub fn stacked(&self) -> Result<StackedView<'_, F, L>> {
        self.view().stacked()
    }

    /// See [`Column::padded`].
    pub fn padded(&self, fill: F::Elem) -> Padded<F, L> {
        self.view().padded(fill)
    }
}

impl<F, L> fmt::Debug for OwnedColumn<F, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}
