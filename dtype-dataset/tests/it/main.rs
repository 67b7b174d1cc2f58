//! Datasets, tested through the public API.

mod batches;
mod damage;
mod files;
mod loading;
mod petastorm_schema;
mod properties;
mod random;
mod round_trip;
mod surroundings;
mod values;
mod writer;
