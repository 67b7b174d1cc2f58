//! Tests that run the `dtype` command.

mod cat;
mod check;
mod convert;
mod daily;
mod datasets;
mod failures;
mod folders;
mod inference;
mod json_lines;
mod preview;
mod schema;
mod support;
