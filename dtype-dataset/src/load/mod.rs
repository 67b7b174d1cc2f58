//! Plans that say which rows make which batch, and the one executor that runs them.
//!
//! A [`Selection`] is what a reader has been told. Its [`Content`] is one [`Source`], or a mix or packs of several. That
//! gives a `Feed` for each source, which knows what to read for a unit, and a recipe for the order. A `Plan` adds one
//! rank's batches, and the `Executor` cuts it into tasks.

mod bad_rows;
mod buffer;
mod by_row;
mod change;
mod content;
mod executor;
mod feed;
#[cfg(feature = "image")]
mod images;
mod job_size;
mod mix;
mod open_stretch;
mod packer;
mod plan;
mod progress;
mod reading;
mod scatter;
mod selection;
mod source;
mod stored_order;
mod stream;
mod task;
mod track;

pub(crate) use by_row::ByRow;
pub(crate) use change::Change;
pub(crate) use content::Content;
pub(crate) use mix::{checked_epoch_len, mix};
pub(crate) use packer::Packer;
pub(crate) use selection::Selection;
pub(crate) use source::{Side, Source, Weighting};
pub(crate) use stream::{Cut, Stream};
pub(crate) use task::Loaded;
