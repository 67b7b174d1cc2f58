//! Tests of dtype-core through its public API.

mod json_schema;
mod json_values;
