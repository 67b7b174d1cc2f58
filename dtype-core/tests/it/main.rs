//! Tests of dtype-core through its public API.

mod arrays;
mod casts;
mod decimals;
mod errors;
mod json_schema;
mod rules;
mod shapes;
mod table;
