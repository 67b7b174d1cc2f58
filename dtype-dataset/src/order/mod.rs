//! The order of an epoch: a pure function of the selected rows, the footers and the settings.
//!
//! It does no I/O, so threads cannot change it and resuming is a seek. Users' checkpoints and splits depend
//! on every constant and formula in this folder, so none is shared with the writer or the scan, and none may
//! change. A *unit* is a selected row, or the first row of a window. Units are numbered in stored order.

mod cuts;
mod epoch;
mod group_size;
pub(crate) mod key_bytes;
mod position;
mod random;
mod row_set;
mod settings;
mod snapshot;
mod stored_position;

pub(crate) use cuts::Cuts;
pub(crate) use epoch::{Stretch, stretches};
pub(crate) use group_size::{GroupSize, LeafSize, fixed_row_bytes};
pub(crate) use key_bytes::{Equality, key_bytes};
pub use position::Position;
pub(crate) use random::hash;
pub(crate) use row_set::{RowSet, RowSetBuilder};
pub(crate) use settings::Settings;
pub(crate) use snapshot::FileIdentity;
pub use snapshot::Snapshot;
