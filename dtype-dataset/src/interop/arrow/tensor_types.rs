//! Arrow's extension types for tensors.

use arrow_schema::Field as ArrowField;
use dtype_core::raw::element_count;

use crate::parquet::{FlatTensor, TensorExtension};

pub(crate) fn tensor_extension(field: &ArrowField) -> Option<TensorExtension> {
    let note: serde_json::Value = serde_json::from_str(field.extension_type_metadata()?).ok()?;
    let sizes = |list: &serde_json::Value| serde_json::from_value::<Vec<usize>>(list.clone()).ok();
    match field.extension_type_name()? {
        "arrow.fixed_shape_tensor" => {
            let stored = sizes(&note["shape"])?;
            // The specification says `permutation`, but arrow-rs writes `permutations`.
            let permutation = sizes(&note["permutation"])
                .or_else(|| sizes(&note["permutations"]))
                .unwrap_or_else(|| (0..stored.len()).collect());
            let is_valid = element_count(&stored).is_ok()
                && permutation.len() == stored.len()
                && (0..stored.len()).all(|axis| permutation.contains(&axis));
            is_valid.then_some(TensorExtension::Flat(FlatTensor { stored, permutation }))
        }
        name if name.starts_with("datasets.features.features.Array") => {
            serde_json::from_value(note[0].clone()).ok().map(TensorExtension::Nested)
        }
        _ => None,
    }
}
