//! The types of other crates, each behind its feature.

#[cfg(feature = "chrono")]
mod chrono;
#[cfg(feature = "image-rs")]
mod image;
#[cfg(feature = "jiff")]
mod jiff;
#[cfg(feature = "nalgebra")]
mod nalgebra;
#[cfg(feature = "uuid")]
mod uuid;
