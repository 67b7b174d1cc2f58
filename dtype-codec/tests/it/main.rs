//! Tests of the codecs through their public API.

mod handmade;
#[cfg(feature = "image")]
mod images;
mod inferred;
mod json;
mod npy;
mod row_properties;
mod rows;
mod safetensors;
mod single_fields;
mod structured;
#[cfg(feature = "xla")]
mod xla;
