//! The `.npy`, `.npz`, image and XLA codecs of [dtype](https://docs.rs/dtype).

#![forbid(unsafe_code)]

pub mod image;
mod limits;

pub use image::{AnyImage, Encoded};
pub use limits::Limits;
