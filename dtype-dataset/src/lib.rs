//! Parquet datasets, batches and the training loader of [dtype](https://docs.rs/dtype).
//!
//! A [`Writer`] commits rows to a folder. [`Dataset::open`] opens that or another tool's Parquet,
//! and its [`Reader`] yields rows or [`Batch`]es, shuffled, sharded and resumable.

#![forbid(unsafe_code)]

#[cfg(not(unix))]
compile_error!("datasets need a Unix system for their atomic commits; turn off the `dataset` feature");

mod batch;
mod catalog;

mod column;
mod dataset;
mod format;
mod layout;
mod load;
mod options;
mod order;
mod petastorm;
mod read;
mod reader;
mod row;
mod store;
mod workers;
mod write;

pub use arrow_array;
pub use batch::{As, Batch, Column, Consolidated, OwnedColumn, Ragged};
pub use dataset::Dataset;
pub use load::Position;
#[cfg(feature = "cloud")]
pub use object_store;
pub use options::ReadOptions;
pub use reader::{Batches, Key, Named, Reader, Rows};
pub use row::{Dynamic, Lead, Row, Single, Windowed};
pub use store::Network;
pub use write::{Compression, Mode, WriteOptions, Writer};

/// What the `dtype` command, tests and fuzz targets call. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::batch::BatchBuilder;
    pub use crate::dataset::{found_schema, locate, open_sound};
    #[cfg(fuzzing)]
    pub use crate::format::parse_header_and_index;
    pub use crate::layout::{
        check_one_split, has_parquet_name, is_set_aside, is_vacant, several_splits, split_words,
    };
    pub use crate::petastorm::{PetastormSchema, read_schema, storable_schema, write_schema};
    pub use crate::read::all_axes;
    pub use crate::reader::runs;
    pub use crate::store::{Location, walk_error};
}
