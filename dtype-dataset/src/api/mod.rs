//! What users call: datasets, readers, batches and writers.

pub(crate) mod arrow_file;
pub(crate) mod batch;
pub(crate) mod dataset;
pub(crate) mod edit;
pub(crate) mod read_options;
pub(crate) mod reader;
pub(crate) mod row;
pub(crate) mod statistics;
mod time_units;
pub(crate) mod writer;
