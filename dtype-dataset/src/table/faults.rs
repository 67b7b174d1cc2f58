//! Errors that belong to single slots of a column.

use dtype_core::{Error, Locate, Result};

/// Values that broke a rule, by slot. Each is null in its column, so that reading can go on and
/// find the others.
pub(crate) type Faults = Vec<(usize, Error)>;

/// Moves the fault of a list's item to the slot of the list.
pub(crate) fn lift((item, error): (usize, Error), offsets: &[usize]) -> (usize, Error) {
    let slot = offsets.partition_point(|start| *start <= item) - 1;
    (slot, error.at_index(item - offsets[slot]))
}

pub(crate) fn lift_to_list(items: Faults, offsets: &[usize], faults: &mut Faults) {
    faults.extend(items.into_iter().map(|fault| lift(fault, offsets)));
}

/// Runs `read` and puts `name` in front of the paths of all that it reports.
pub(crate) fn in_field<T>(
    name: &str,
    faults: &mut Faults,
    read: impl FnOnce(&mut Faults) -> Result<T>,
) -> Result<T> {
    let mut found = Faults::new();
    let result = read(&mut found).in_field(name);
    faults.extend(found.into_iter().map(|(slot, error)| (slot, error.in_field(name))));
    result
}
