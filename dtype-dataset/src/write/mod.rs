//! Checks rows, gathers them into row groups, and commits those as files.

mod destination;
mod file;
mod forms;
pub(crate) mod options;
mod publish;
pub(crate) mod session;
mod sizes;
mod times;
