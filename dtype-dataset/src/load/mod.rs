//! Plans that say which rows make which batch, and the one executor that runs them.

mod executor;
mod job_size;
mod plan;
pub(crate) mod row_list;
mod selection;
mod stream;
mod stretch;
mod task;

pub(crate) use selection::{Selection, Side};
pub(crate) use stream::Stream;
pub(crate) use task::Loaded;
