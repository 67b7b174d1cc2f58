//! Checks rows, gathers them into row groups, and commits those as files.

mod destination;
mod file;
mod forms;
pub(crate) mod options;
mod publish;
pub(crate) mod rewrite;
mod sample;
mod session;
mod sizes;
mod times;

pub(crate) use options::{Mode, WriteOptions};
pub(crate) use session::Session;
