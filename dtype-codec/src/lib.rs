//! The `.npy`, `.npz`, JSON, image, safetensors and XLA codecs of [dtype](https://docs.rs/dtype).

#![forbid(unsafe_code)]

#[cfg(feature = "arrays")]
pub mod arrays;
mod budget;
mod bytes;
pub mod cell;
mod field;
pub mod file;
pub mod image;
pub mod json;
mod limits;
pub mod npy;
mod row;
#[cfg(feature = "safetensors")]
pub mod safetensors;
#[cfg(feature = "xla")]
pub mod xla;
mod zip;

pub use field::{decode_field, decode_field_of, encode_field, encode_field_of};
pub use image::{AnyImage, Encoded};
pub use limits::Limits;
pub use row::{SchemaInference, decode, decode_value, decode_with, encode, encode_value, infer_schema};
