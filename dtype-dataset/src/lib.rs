//! Parquet datasets, batches and the training loader of [dtype](https://docs.rs/dtype).
//!
//! A [`Writer`] commits rows to a folder. [`Dataset::open`] opens that or another tool's Parquet,
//! and its [`Reader`] yields rows or [`Batch`]es, shuffled, sharded and resumable. The public modules
//! are what other sources of rows are written with.

#![forbid(unsafe_code)]

// The layers, from the bottom up. Each uses only those before it.
pub mod exec;

mod table;

mod store;

mod parquet;

mod schema;

mod condition;

mod interop;

mod catalog;

mod scan;

mod order;

mod load;

mod write;

mod api;

pub use api::batch::{
    Array, ArrayOptions, ArrayValues, As, Batch, BatchBuilder, Column, Consolidated, OwnedColumn, Ragged,
};
pub use api::dataset::Dataset;
pub use api::edit::Edit;
pub use api::read_options::ReadOptions;
pub use api::reader::{Batches, Key, Named, PackOptions, Reader, Rows, mix};
pub use api::row::{Dynamic, Lead, Row, Single, Windowed};
pub use api::statistics::{FieldStatistics, Statistics, Summary};
pub use api::writer::Writer;
pub use arrow_array;
pub use catalog::Notes;
#[cfg(feature = "cloud")]
pub use object_store;
pub use order::{Position, Snapshot, TooLong};
#[cfg(fuzzing)]
pub use parquet::parse_header_and_index;
pub use store::Network;
pub use table::ColumnValues;
pub use write::options::{Compression, Mode, WriteOptions};

/// Arrow's own files and streams.
pub mod ipc {
    pub use crate::api::arrow_file::{ArrowFile, ArrowRows};
}

/// Whether the rows of one schema can go into another.
pub mod compare {
    pub use crate::schema::compare::{Need, check};
}

/// Nested fields by names such as `meta.robot`.
pub mod paths {
    pub use crate::schema::paths::{find, select};
}

/// A schema from the values that it must hold: make a field for each value, and keep what they have in common.
pub mod infer {
    pub use crate::schema::infer::{common, list, null, schema};
}

/// Which files a path or glob stands for, and what their names say.
pub mod listing {
    pub use crate::catalog::listing::{is_skipped_name, name_of_original};
    pub use crate::interop::splits::{check_one_split, several_splits, split_words};
    pub use crate::interop::{Partitions, check_shards};
    pub use crate::store::{Location, has_parquet_name, walk_error};
}

/// Petastorm's pickled schema.
pub mod petastorm {
    pub use crate::interop::petastorm::{PetastormSchema, read_schema, storable_schema, write_schema};
}
