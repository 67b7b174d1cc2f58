//! The order of an epoch: a pure function of the selected rows, the footers and the settings.
//!
//! It does no I/O, so threads cannot change it and resuming is a seek. Users' checkpoints and splits depend
//! on every constant and formula in this folder, so none is shared with the writer or the scan, and none may
//! change.
//!
//! A *unit* is a selected row, or the first row of a window. Units are numbered in stored order, through all sources
//! of a mix. An *item* is what a batch counts: a unit, or a pack of parts of units. A [`Recipe`] gives the
//! [`Sequence`] of all ranks' items.

mod blocks;
mod by_length;
mod cuts;
mod deal;
mod first_deal;
mod group_size;
mod items;
pub(crate) mod key_bytes;
mod memo;
mod mix;
mod pack;
mod pass;
mod position;
mod random;
mod recipe;
mod rest;
mod row_set;
mod runs;
mod sequence;
mod settings;
mod snapshot;
mod stored_position;
mod weights;

pub(crate) use cuts::Cuts;
pub(crate) use group_size::{Frames, GroupSize, LeafSize, fixed_row_bytes};
pub(crate) use items::Items;
pub(crate) use key_bytes::{Equality, key_bytes};
pub(crate) use memo::Memo;
pub(crate) use mix::apportion;
pub(crate) use pack::Packing;
pub use pack::TooLong;
pub(crate) use pass::{Stored, Units};
pub use position::Position;
pub(crate) use random::Permutation;
pub(crate) use recipe::{Dealing, Recipe, Terms};
pub(crate) use rest::{Leg, last_leg};
pub(crate) use row_set::{RowSet, RowSetBuilder};
pub(crate) use runs::Runs;
pub(crate) use sequence::{Sequence, Stretch};
pub(crate) use settings::{Settings, share};
pub(crate) use snapshot::FileIdentity;
pub use snapshot::Snapshot;
pub(crate) use weights::Weights;
