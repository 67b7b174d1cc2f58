//! Rows held by column, the form in which they are read, batched and written.

pub(crate) mod cast;
mod column;
pub(crate) mod faults;
mod gather;
mod given;
mod image_files;
mod json;
pub(crate) mod moments;
mod numbers;
mod pad;
mod pool;
mod rows;
mod tensors;
mod trays;
mod typed;
mod values;

pub(crate) use column::{Body, ColumnData, encoded_cell, extend_offsets, image_value};
pub(crate) use faults::{Faults, faults_within, in_field, lift, lift_to_list, picked_faults};
pub(crate) use gather::Pick;
pub use given::ColumnValues;
pub(crate) use given::GivenColumns;
pub(crate) use numbers::is_float;
pub(crate) use pad::declared_sizes;
pub(crate) use pool::Pool;
pub(crate) use rows::{SharedTable, Table, no_such_row};
pub(crate) use tensors::{Shapes, Tensors};
pub(crate) use trays::Trays;
pub(crate) use values::Values;
