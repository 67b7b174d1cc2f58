//! The commands, each with its arguments and what runs it.

pub(crate) mod cat;
pub(crate) mod check;
pub(crate) mod convert;
pub(crate) mod diff;
pub(crate) mod edit;
pub(crate) mod export;
pub(crate) mod head;
pub(crate) mod preview;
pub(crate) mod schema;
pub(crate) mod stats;
