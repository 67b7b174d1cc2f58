//! From chosen rows of a dataset to checked columns.
//!
//! [`fit`] compares the wanted schema with the dataset's, and [`bind`] ties it to each file's
//! leaves. [`leaf`] then decodes pages to flat cells, [`assemble`] nests those into columns, and
//! [`finish`] decodes codec cells and checks what spans several fields.

mod assemble;
mod bind;
mod cache;
mod cells;
mod convert;
mod dictionary;
mod finish;
mod fit;
mod leaf;
mod page;
mod scan;
mod unstored;
mod walk;

use dtype_core::{Error, ErrorKind};

pub use fit::all_axes;
pub(crate) use scan::Scan;

use crate::column::{Body, ColumnData};

/// Values that broke a rule, by slot. Each is null in its column, so that reading can go on and
/// find the others.
pub(crate) type Faults = Vec<(usize, Error)>;

pub(crate) fn only_a_path() -> Error {
    let message =
        "the image is only a path, and paths are never fetched; read it as a struct of `bytes` and `path`";
    Error::new(ErrorKind::Missing, message)
}

/// Reserves what `slots` more slots take even if they are null.
fn make_room(column: &mut ColumnData, slots: usize) -> dtype_core::Result<()> {
    match &mut column.body {
        Body::Tensors(tensors) => tensors.reserve_cells(slots),
        Body::Struct(fields) => fields.iter_mut().try_for_each(|field| make_room(field, slots)),
        Body::List { .. } => Ok(()),
    }
}

/// Moves the fault of a list's item to the slot of the list.
pub(crate) fn lift((item, error): (usize, Error), offsets: &[usize]) -> (usize, Error) {
    let slot = offsets.partition_point(|start| *start <= item) - 1;
    (slot, error.at_index(item - offsets[slot]))
}

fn lift_to_list(items: Faults, offsets: &[usize], faults: &mut Faults) {
    faults.extend(items.into_iter().map(|fault| lift(fault, offsets)));
}

/// Runs `read` and puts `name` in front of the paths of all that it reports.
fn in_field<T>(
    name: &str,
    faults: &mut Faults,
    read: impl FnOnce(&mut Faults) -> dtype_core::Result<T>,
) -> dtype_core::Result<T> {
    let mut found = Faults::new();
    let result = read(&mut found).map_err(|error| error.in_field(name));
    faults.extend(found.into_iter().map(|(slot, error)| (slot, error.in_field(name))));
    result
}
