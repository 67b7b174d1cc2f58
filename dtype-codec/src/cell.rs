//! One value as one file, by its field's codec. A dataset's binary column holds such cells.

use dtype_core::raw::TensorView;
use dtype_core::rules::NamedAxes;
use dtype_core::{Codec, Result, Type, Value};

use crate::budget::Budget;
use crate::bytes::{all_or_nothing, append};
pub use crate::image::checked::{decode as decode_image, decode_into as decode_image_into};
use crate::{Limits, image, npy, row, zip};

/// An approximate upper bound on the size of `tensor`'s cell, with any codec.
pub fn most_bytes(tensor: TensorView<'_>) -> usize {
    /// The tables of a JPEG are the largest header.
    const HEADER_BYTES: usize = 640;
    npy::padded_size(tensor).1.saturating_add(HEADER_BYTES)
}

/// Appends the cell of a checked item that is not null, by its field's codec. On error, appends nothing.
pub fn encode(ty: Type<'_>, value: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    all_or_nothing(out, |out| match (value, ty.field().codec()) {
        (Value::Encoded(image), _) => append(out, image.bytes()),
        (_, Codec::Npz) => row::encode_lone(ty, value, out),
        (_, codec @ (Codec::Png | Codec::Jpeg { .. } | Codec::Image)) => {
            image::checked::encode(codec, value, out)
        }
        (_, Codec::Native | Codec::Npy) => npy::write(ty, value, out),
    })
}

/// Reads an `.npy`, `.npz` or image cell, whichever its first bytes say that it is.
pub fn decode<'a, 's>(
    ty: Type<'s>,
    bytes: &'a [u8],
    named: &mut NamedAxes<'s>,
    limits: &Limits,
) -> Result<Value<'a>> {
    let budget = &mut Budget::new(limits, bytes.len() as u64);
    if zip::is_archive(bytes) {
        row::decode_lone(ty, bytes, named, budget)
    } else if ty.field().codec().is_image() && !bytes.starts_with(npy::MAGIC) {
        image::checked::decode(ty, bytes, named, limits)
    } else {
        npy::read_file(ty, bytes, named, budget)
    }
}
