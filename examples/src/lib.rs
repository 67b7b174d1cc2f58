//! Runnable programs that use dtype, in `src/bin`.
//!
//! This crate also runs the Rust snippets of `README.md` and `docs/*.md` as its doctests. Rustdoc takes
//! an indented or unlabelled block for Rust, so label the others (`sh`, `text`). A snippet that writes
//! files puts them in a `tempfile::tempdir()`.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
