//! The `.npy`, `.npz`, image and XLA codecs of [dtype](https://docs.rs/dtype).

#![forbid(unsafe_code)]

mod budget;
mod bytes;
mod cell;
mod field;
pub mod image;
mod limits;
pub mod npy;
mod row;
#[cfg(feature = "xla")]
pub mod xla;
mod zip;

pub use field::{decode_field, decode_field_of, encode_field, encode_field_of};
pub use image::{AnyImage, Encoded};
pub use limits::Limits;

pub use row::{decode, decode_value, decode_with, encode, encode_value, infer_schema};

/// What the other dtype crates call. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::cell::{decode as decode_cell, encode as encode_cell};
    pub use crate::image::checked::{
        decode as decode_image, decode_into as decode_image_into, header as image_header,
    };
    #[cfg(unix)]
    pub use crate::npy::file::keep_owner;
    pub use crate::npy::header::{MAGIC as NPY_MAGIC, infer_field_of_file};
    pub use crate::npy::write::padded_size;
    pub use crate::row::Inference;
}
