//! NumPy's `.npy` files: one array each.
//!
//! What is written is byte for byte what `np.save` writes. Any [`FieldType`] that NumPy can hold
//! works: arrays in any memory order, scalars, strings, and a `Vec` or an array of derived structs,
//! which is a structured array.
//!
//! ```
//! use dtype::npy;
//! use dtype::ndarray::{Array2, ArrayView2, array};
//!
//! let pose = array![[1.0, 0.0], [0.0, 1.0]];
//! let mut bytes = Vec::new();
//! npy::encode(&pose, &mut bytes)?;
//! assert_eq!(npy::decode::<ArrayView2<f64>>(&bytes)?, pose);
//!
//! let error = npy::decode::<Array2<f32>>(&bytes).unwrap_err();
//! assert_eq!(error.to_string(), "expected float32[_, _], found float64[2, 2]");
//! # Ok::<(), dtype::Error>(())
//! ```

mod descr;
mod elements;
mod header;
mod load;
mod packed;
mod parse;
#[cfg(feature = "arrays")]
pub(crate) mod pieces;
mod read;
mod typed;
mod write;

use std::path::Path;

use dtype_core::rules::{NamedAxes, check_value};
use dtype_core::{Field, FieldType, Locate, Result, Tensor, Type, Value};
pub use header::MAGIC;
pub(crate) use header::{Header, PREFIX_LEN};
pub(crate) use read::{Payload, read, when_absent};
pub(crate) use write::{padded_size, write, write_tensor};

use crate::budget::Budget;
use crate::bytes::all_or_nothing;
use crate::{Limits, file};

/// Enough of a file for a header of ten thousand fields.
pub(crate) const ARRAY_START: u64 = 256 << 10;

/// Appends `value` to `out` as an `.npy` file.
///
/// # Errors
/// Fails on what an array cannot hold: a `None`, items of unequal shapes, or a string that ends
/// in NUL. `out` is then as it was.
#[inline]
pub fn encode<'a, T: FieldType<'a>>(value: &T, out: &mut Vec<u8>) -> Result<()> {
    all_or_nothing(out, |out| typed::encode(value, out))
}

/// Reads an `.npy` file as a `T`. `ArrayView`, `CowArray` and slices borrow from `bytes`.
///
/// Fields of a structured array match by name, and extra ones are ignored.
///
/// # Errors
/// Fails if the file is damaged, or has another dtype or shape than `T`. Nothing is cast.
#[inline]
pub fn decode<'a, T: FieldType<'a>>(bytes: &'a [u8]) -> Result<T> {
    decode_with(bytes, &Limits::default())
}

/// [`decode`] under other limits.
///
/// # Errors
/// As [`decode`].
#[inline]
pub fn decode_with<'a, T: FieldType<'a>>(bytes: &'a [u8], limits: &Limits) -> Result<T> {
    let (header, data) = open(bytes, limits)?;
    typed::decode(&header, &mut Budget::new(limits, bytes.len() as u64), |_| Ok(Payload::Borrowed(data)))
}

/// Writes `value` to the file at `path`, whole or not at all.
///
/// An existing file keeps its permissions, and a symbolic link is followed.
///
/// # Errors
/// Fails as [`encode`] does, or if the file cannot be written. An existing file is then as it was.
pub fn save<'a, T: FieldType<'a>>(path: impl AsRef<Path>, value: &T) -> Result<()> {
    let path = path.as_ref();
    let save = || -> Result<()> {
        if T::INFO.dtype().is_some() && T::INFO.lists.is_empty() && typed::is_contiguous(value) {
            // Numbers go from their own memory to the file.
            let value = value.to_value();
            typed::check(T::INFO, &value)?;
            if let Some((header, data)) = value.view().map(write::split).transpose()?.flatten() {
                return Ok(file::replace(path, &[&header, data])?);
            }
        }
        let mut bytes = Vec::new();
        typed::encode(value, &mut bytes)?;
        Ok(file::replace(path, &[&bytes])?)
    };
    save().in_file(path.display())
}

/// Reads the `.npy` file at `path`, straight into the memory of the result.
///
/// # Errors
/// Fails as [`decode`] does, or if the file cannot be read.
pub fn load<T: for<'a> FieldType<'a>>(path: impl AsRef<Path>) -> Result<T> {
    load_with(path, &Limits::default())
}

/// [`load`] under other limits.
///
/// # Errors
/// As [`load`].
pub fn load_with<T: for<'a> FieldType<'a>>(path: impl AsRef<Path>, limits: &Limits) -> Result<T> {
    load::load(path.as_ref(), limits).in_file(path.as_ref().display())
}

/// [`infer_field`] for an open file, of which only the header is read.
///
/// # Errors
/// Fails also if the file is not as long as its header says.
pub fn infer_field_of_file(file: &std::fs::File, limits: &Limits) -> Result<Field> {
    load::header(file, file.metadata()?.len(), limits)?.field()
}

/// The type of an `.npy` file, as a field called `array`. `bytes` may end after the header.
///
/// A structured array is a struct inside one list for each axis.
///
/// # Errors
/// Fails if the header is damaged, or describes Python objects or another type that has no field.
pub fn infer_field(bytes: &[u8], limits: &Limits) -> Result<Field> {
    Header::parse(bytes, limits)?.field()
}

/// Reads an `.npy` file of any type: its [field](infer_field), and a value that borrows from `bytes`.
///
/// # Errors
/// Fails as [`infer_field`] does, or if the data is damaged.
pub fn decode_value<'a>(bytes: &'a [u8], limits: &Limits) -> Result<(Field, Value<'a>)> {
    let (header, data) = open(bytes, limits)?;
    let field = header.field()?;
    let budget = &mut Budget::new(limits, bytes.len() as u64);
    let value =
        read(field.ty(), &header, &mut NamedAxes::default(), budget, |_| Ok(Payload::Borrowed(data)))?;
    Ok((field, value))
}

/// Appends a value of `field` as an `.npy` file. Lists become axes, and structs structured elements.
///
/// # Errors
/// Fails if the value does not fit the field, and as [`encode`] does.
pub fn encode_value(field: &Field, value: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    field.check_declaration()?;
    check_value(field.ty(), value, &mut NamedAxes::default())?;
    all_or_nothing(out, |out| write(field.ty(), value, out))
}

/// Appends a tensor of any dtype as an `.npy` file.
///
/// # Errors
/// Fails on a string that ends in NUL. `out` is then as it was.
pub fn encode_tensor(tensor: &Tensor<'_>, out: &mut Vec<u8>) -> Result<()> {
    all_or_nothing(out, |out| write_tensor(tensor.as_view(), out))
}

/// Reads a whole file as `ty`.
#[inline]
pub(crate) fn read_file<'a, 's>(
    ty: Type<'s>,
    bytes: &'a [u8],
    named: &mut NamedAxes<'s>,
    budget: &mut Budget<'_>,
) -> Result<Value<'a>> {
    let (header, data) = open(bytes, budget.limits)?;
    read(ty, &header, named, budget, |_| Ok(Payload::Borrowed(data)))
}

#[inline]
fn open<'a>(bytes: &'a [u8], limits: &Limits) -> Result<(Header, &'a [u8])> {
    let header = Header::parse(bytes, limits)?;
    header.check_len(bytes.len() as u64)?;
    let data = &bytes[header.len..];
    Ok((header, data))
}
