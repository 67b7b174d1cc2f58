//! Plans that say which rows make which batch, and the one executor that runs them.

mod change;
mod executor;
mod job_size;
mod plan;
pub(crate) mod row_list;
mod selection;
mod stream;
mod stretch;
mod task;

pub(crate) use change::Change;
pub(crate) use selection::{Selection, Side};
pub(crate) use stream::{Cut, Stream};
pub(crate) use task::Loaded;
