//! What stands in for the file formats in a build without the `image` feature.

use dtype_core::raw::TensorView;
use dtype_core::{Codec, ImageFormat, ImageHeader, Result, err};

fn disabled<T>() -> Result<T> {
    Err(err!(Unsupported, "images need dtype's `image` feature, which this build lacks"))
}

pub(super) fn header(_: &[u8]) -> Result<ImageHeader> {
    disabled()
}

pub(super) fn check_end(_: &[u8], _: &ImageHeader) -> Result<()> {
    disabled()
}

pub(super) fn check_length(_: &[u8], _: &ImageHeader) -> Result<()> {
    disabled()
}

pub(super) fn encode(_: Codec, _: ImageFormat, _: TensorView<'_>, _: &mut Vec<u8>) -> Result<()> {
    disabled()
}

pub(super) fn decode(_: &[u8], _: &ImageHeader, _: usize, _: bool, _: &mut [u8]) -> Result<()> {
    disabled()
}
