//! Checked tensors between Rust and Python.
//!
//! [`#[derive(Unischema)]`](derive@Unischema) gives each field of a struct a NumPy dtype and a shape at
//! compile time. Every value is checked against that [`Schema`] when it is written and read, none changes
//! silently, and all that dtype writes opens in Python without it.
//!
//! ```
//! use dtype::Unischema;
//! use dtype::ndarray::{Array2, array};
//!
//! #[derive(Unischema, Debug, PartialEq)]
//! struct Scan {
//!     id: i64,
//!     #[unischema(shape = [_, 3])]
//!     points: Array2<f32>,
//! }
//!
//! let (scan, mut bytes) = (Scan { id: 7, points: array![[0.5, 2.0, 3.5]] }, Vec::new());
//! dtype::encode(&scan, &mut bytes)?; // an .npz that `np.load` opens
//! assert_eq!(dtype::decode::<Scan>(&bytes)?, scan);
//!
//! let error = dtype::encode(&Scan { id: 8, points: array![[0.5, 2.0]] }, &mut bytes).unwrap_err();
//! assert_eq!(error.to_string(), "`points`: expected float32[_, 3], found float32[1, 2]");
//! # Ok::<(), dtype::Error>(())
//! ```
//!
//! | To | Start at | Feature |
//! | --- | --- | --- |
//! | Store one row | [`encode`], [`decode`] | |
//! | Store one array | [`npy`] | |
//! | Work with a schema from run time | [`Schema`], [`Value`], [`json`] | |
//! | Change a dtype | [`Cast`], [`Preset`] | |
//! | Store pixels as PNG or JPEG | [`image`], [`Encoded`] | `image` (default) |
//! | Read WebP, GIF, BMP and TIFF | The same | `image-formats` |
//! | Write Parquet, and read it in batches | `Writer`, `Dataset` | `dataset` (default) |
//! | Convert or check other formats; save columns as arrays | `convert`, `check`, `source`, `export` | `dataset` |
//! | Use `s3://`, `gs://` and `az://` | The same | `cloud` |
//! | Store a struct as safetensors | `safetensors` | `safetensors` |
//! | Exchange XLA literals | `xla` | `xla` |
//! | Have fields of other crates' types | [`Adapter`], or a feature | `chrono`, `image-rs`, `jiff`, `nalgebra`, `uuid` |
//! | Write a format of your own | [`codec`] | |

#![forbid(unsafe_code)]

#[cfg(feature = "dataset")]
pub mod check;
pub mod codegen;
#[cfg(feature = "dataset")]
pub mod convert;
#[cfg(feature = "dataset")]
pub mod diff;
#[cfg(feature = "dataset")]
pub mod export;
#[cfg(feature = "dataset")]
pub mod source;

#[cfg(feature = "safetensors")]
pub use dtype_codec::safetensors;
#[cfg(feature = "xla")]
pub use dtype_codec::xla;
pub use dtype_codec::{
    AnyImage, Encoded, Limits, SchemaInference, decode, decode_field, decode_field_of, decode_value,
    decode_with, encode, encode_field, encode_field_of, encode_value, image, infer_schema, json, npy,
};
#[doc(hidden)]
pub use dtype_core::__private;
pub use dtype_core::{
    Adapter, Axis, AxisName, Bounds, Bytes, Cast, Codec, ColumnType, Complex, DType, Datetime, Decimal,
    Element, EncodedImage, Error, ErrorKind, F8E4M3, F8E5M2, Field, FieldPath, FieldRef, FieldType,
    ImageFormat, ImageHeader, Kind, Locate, Name, Preset, Result, Rounding, Scalar, Schema, Shape, Tensor,
    TimeStep, TimeUnit, Timedelta, Type, Unischema, UnischemaOwned, Value, XlaType, bf16, err, f16, ndarray,
    terminal, unit, validate,
};
#[cfg(feature = "cloud")]
pub use dtype_dataset::object_store;
#[cfg(feature = "dataset")]
pub use dtype_dataset::{
    Array, ArrayOptions, ArrayValues, As, Batch, BatchBuilder, Batches, Column, ColumnValues, Compression,
    Consolidated, Dataset, Dynamic, Edit, FieldStatistics, Key, Lead, Mode, Named, Network, Notes,
    OwnedColumn, PackOptions, Position, Ragged, ReadOptions, Reader, Row, Rows, Single, Snapshot, Statistics,
    Summary, TooLong, Windowed, WriteOptions, Writer, arrow_array, compare, exec::interruptible, infer, mix,
};
pub use dtype_derive::Unischema;

#[cfg(feature = "dataset")]
pub use self::{check::check, convert::convert, export::export};

/// What a codec is written with: the rule book, raw tensors and the typed fast path.
pub mod codec {
    pub use dtype_codec::cell;
    pub use dtype_core::{raw, rules, spelling, typed, walk};
}
