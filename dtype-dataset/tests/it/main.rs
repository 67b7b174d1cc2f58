//! Datasets, tested through the public API.

mod batches;
mod columns;
mod commits;
mod conditions;
mod copies;
mod crashes;
mod damage;
mod edits;
mod files;
mod handmade;
mod limits;
mod loading;
mod mutations;
mod other_writers;
mod petastorm_schema;
mod properties;
mod random;
mod round_trip;
mod stored;
mod stored_positions;
mod surroundings;
mod times;
mod trials;
mod values;
mod whole;
mod writer;
