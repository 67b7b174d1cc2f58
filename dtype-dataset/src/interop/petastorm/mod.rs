//! Petastorm's layout, and its schema, which is a Python pickle in the footer of `_common_metadata`.

mod layout;
mod objects;
mod pickle;
mod read;
mod storable;
mod write;

pub(crate) use layout::{key_values, overlay, schema_of};
pub use read::{PetastormSchema, read_schema};
pub use storable::storable_schema;
pub use write::write_schema;
