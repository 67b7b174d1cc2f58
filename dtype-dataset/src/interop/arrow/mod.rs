//! Arrow's record batches and extension types.

pub(crate) mod export;
pub(crate) mod import;
pub(crate) mod ipc;
pub(crate) mod tensor_types;
