//! Rows held by column, the form in which they are read, batched and written.

mod column;
pub(crate) mod faults;
mod gather;
mod image_files;
mod json;
mod pool;
mod rows;
mod tensors;
mod typed;
mod values;

pub(crate) use column::{Body, ColumnData, encoded_cell, extend_offsets};
pub(crate) use faults::{Faults, in_field, lift, lift_to_list};
pub(crate) use gather::Pick;
pub(crate) use pool::Pool;
pub(crate) use rows::{SharedTable, Table, no_such_row};
pub(crate) use tensors::{Shapes, Tensors};
pub(crate) use values::Values;
