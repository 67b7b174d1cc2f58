//! One value as one file: what a dataset's binary column holds.

use dtype_core::__private::NamedAxes;
use dtype_core::{Codec, Result, Type, Value};

use crate::budget::Budget;
use crate::bytes::{all_or_nothing, append};
use crate::{Limits, image, npy, row, zip};

/// Appends the cell of a checked item that is not null, by its field's codec. On error, appends nothing.
pub fn encode(ty: Type<'_>, value: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    all_or_nothing(out, |out| match (value, ty.field().codec()) {
        (Value::Encoded(image), _) => append(out, image.bytes()),
        (_, Codec::Npz) => row::encode_lone(ty, value, out),
        (_, codec)
            if codec.is_image()
                && let Some(pixels) = value.view() =>
        {
            image::checked::encode(codec, pixels, out)
        }
        _ => npy::write(ty, value, out),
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
