//! The `.npy`, `.npz`, image and XLA codecs of [dtype](https://docs.rs/dtype).

#![forbid(unsafe_code)]

mod limits;

pub use limits::Limits;
