//! Petastorm's schema, which is a Python pickle in the footer of `_common_metadata`.

mod objects;
mod pickle;
mod read;
mod storable;
mod write;

pub use read::{PetastormSchema, read_schema};
pub use storable::storable_schema;
pub use write::write_schema;
