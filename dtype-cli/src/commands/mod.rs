//! A file a command, each with its `Args` and its `run`.

pub(crate) mod cat;
pub(crate) mod check;
pub(crate) mod convert;
pub(crate) mod preview;
pub(crate) mod schema;
