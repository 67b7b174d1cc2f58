//! Files of named arrays that may be larger than memory: `.npy`, `.npz` and safetensors.

mod read;
mod write;

pub use read::{ArrayReader, ArrayRows, StoredArray};
pub use write::{Container, StackedRows, Stacks};

#[cfg(not(feature = "safetensors"))]
fn no_safetensors<T>() -> dtype_core::Result<T> {
    Err(dtype_core::err!(Unsupported, "this needs dtype's `safetensors` feature, which this build lacks"))
}

/// Whether a file that starts with these bytes is safetensors: the length of a header of JSON, and then that.
pub fn is_safetensors(start: &[u8]) -> bool {
    matches!(start, [_, _, _, _, 0, 0, 0, 0, b'{', ..])
}
