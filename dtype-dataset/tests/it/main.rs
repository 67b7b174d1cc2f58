//! Datasets, tested through the public API.

mod petastorm_schema;
mod round_trip;
