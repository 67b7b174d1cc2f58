//! Tests of the codecs through their public API.

#[cfg(feature = "image")]
mod images;
#[cfg(feature = "xla")]
mod xla;
