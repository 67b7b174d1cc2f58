//! The extension module `dtype._native`. It turns Python objects into dtype's values and back.
//!
//! The package in `../python` is the public interface, and `_native.pyi` there documents this module.

mod allocator;
mod arrays;
mod arrow;
mod batches;
mod dataset;
mod edit;
mod error;
mod from_python;
mod functions;
mod infer;
mod loader_options;
mod objects;
mod options;
mod reader;
mod schema;
mod to_python;
mod writer;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::arrow::ArrowStream;
    #[pymodule_export]
    use super::batches::{Batches, Rows, epoch_of};
    #[pymodule_export]
    use super::dataset::{Dataset, diff_schemas};
    #[pymodule_export]
    use super::edit::Edit;
    #[pymodule_export]
    use super::functions::{
        check, convert, decode, decode_field, decode_image, encode, encode_field, export, main, pad,
    };
    #[pymodule_export]
    use super::infer::Inference;
    #[pymodule_export]
    use super::reader::Reader;
    #[pymodule_export]
    use super::schema::Schema;
    #[pymodule_export]
    use super::writer::Writer;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
