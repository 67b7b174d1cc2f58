//! Parquet datasets, batches and the training loader of dtype.

mod petastorm;

/// What tests and fuzz targets call. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::petastorm::{PetastormSchema, read_schema, storable_schema, write_schema};
}
