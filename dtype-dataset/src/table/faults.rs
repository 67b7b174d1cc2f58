//! Errors that belong to single slots of a column.

use std::ops::Range;

use dtype_core::{Error, Locate, Result};

use super::gather::Pick;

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

/// The faults of a table that was gathered by `picks`. Those of each source are sorted.
pub(crate) fn picked_faults(sources: &[&Faults], picks: &[Pick]) -> Faults {
    let (mut faults, mut first) = (Faults::new(), 0);
    for (source, slots) in picks.iter().take_while(|_| sources.iter().any(|own| !own.is_empty())) {
        let own = faults_within(sources[*source], slots.clone()).iter();
        faults.extend(own.map(|(slot, error)| (first + slot - slots.start, error.clone())));
        first += slots.len();
    }
    faults
}

/// `faults` are sorted.
pub(crate) fn faults_within(faults: &[(usize, Error)], slots: Range<usize>) -> &[(usize, Error)] {
    let first = |slot| faults.partition_point(|(own, _)| *own < slot);
    &faults[first(slots.start)..first(slots.end)]
}
