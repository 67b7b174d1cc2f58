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
//! | Write Parquet, and read it in batches | `Writer`, `Dataset` | `dataset` (default) |
//! | Use `s3://`, `gs://` and `az://` | The same | `cloud` |
//! | Exchange XLA literals | `xla` | `xla` |

#![forbid(unsafe_code)]

pub use dtype_codec::*;
pub use dtype_core::*;
#[cfg(feature = "dataset")]
pub use dtype_dataset::*;
pub use dtype_derive::Unischema;

/// What generated code and the `dtype` command call. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use dtype_codec::__private::*;
    pub use dtype_core::__private::*;
    #[cfg(feature = "dataset")]
    pub use dtype_dataset::__private::*;
}
