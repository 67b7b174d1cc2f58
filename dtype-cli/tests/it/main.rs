//! Tests that run the `dtype` command.

mod cat;
mod failures;
mod schema;
mod support;
