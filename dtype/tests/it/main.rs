//! Tests of what the facade adds, and of what spans several crates.

mod codegen;
#[cfg(all(feature = "dataset", feature = "image"))]
mod paths;
#[cfg(feature = "dataset")]
mod types;
