//! Casts of columns and whole batches.

use std::sync::Arc;

use dtype_core::{Element, Error, Field, Kind, Preset, Result, Rounding, Type};

use super::Batch;
use super::column::{As, Column};
use super::owned::OwnedColumn;
use crate::api::row::Dynamic;
use crate::table::cast::{Fault, cast, cast_fields, preset_rule};
use crate::table::{SharedTable, Table};

impl<F, L> Column<'_, F, L> {
    /// A copy with elements of `E`. [`Rounding::Nearest`] allows rounding, but never overflow.
    ///
    /// # Errors
    /// Names the first row with a value that does not fit. Fails on strings and structs.
    pub fn cast<E: Element>(&self, rounding: Rounding) -> Result<OwnedColumn<As<F, E>, L>> {
        let field = self.ty.field();
        self.dtype().filter(|dtype| dtype.size().is_some()).ok_or_else(|| self.refusal("numbers"))?;
        let data = cast(self.ty, self.data, self.slots.clone(), &|_| Some((E::DTYPE, rounding)))
            .map_err(|fault| locate(fault, field))?;
        Ok(OwnedColumn::new(
            around(self.ty, Field::tensor(field.name(), E::DTYPE, field.shape().clone())),
            data,
            self.span,
        ))
    }
}

impl<T, L> Batch<T, L> {
    /// A copy with all tensors cast as `preset` says. Images and labels stay as they are.
    ///
    /// # Errors
    /// Names the first value that is out of range.
    pub fn cast(&self, preset: Preset) -> Result<Batch<Dynamic, L>> {
        let rule = preset_rule(preset);
        let columns = cast_fields(self.schema(), &self.shared.table.columns, self.rows.clone(), &rule)
            .map_err(|(row, error)| error.in_row(row as u64))?;
        let shared = SharedTable {
            schema: Arc::new(preset.cast_schema(self.schema())?),
            table: Table::from_columns(self.rows.len(), columns),
        };
        Ok(Batch::new(Arc::new(shared), 0..self.rows.len(), self.span))
    }
}

/// `item` in the lists and nulls of `ty`.
fn around(ty: Type<'_>, item: Field) -> Field {
    let field = match ty.kind() {
        Kind::List { len, item: inner } => around(inner, item).list(*len),
        _ => item,
    };
    if ty.is_nullable() { field.nullable() } else { field }
}

fn locate((row, error): Fault, field: &Field) -> Error {
    error.in_field(field.name()).in_row(row as u64)
}
