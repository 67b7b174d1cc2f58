//! A file a command, each with its `Args` and its `run`.

pub(crate) mod cat;
pub(crate) mod schema;
