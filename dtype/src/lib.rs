//! Checked tensors between Rust and Python.

#![forbid(unsafe_code)]

pub use dtype_codec::*;
pub use dtype_core::*;
#[cfg(feature = "dataset")]
pub use dtype_dataset::*;
pub use dtype_derive::Unischema;

// Named, since each crate has a module of this name and generated code needs this one.
#[doc(hidden)]
pub use dtype_core::__private;
