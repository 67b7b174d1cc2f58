//! The extension types for tensors of Arrow, Hugging Face, Ray and Daft.

use arrow_schema::Field as ArrowField;
use dtype_core::raw::element_count;
use dtype_core::rules::MAX_RANK;
use serde_json::{Value as Json, from_value};

use crate::parquet::{FlatTensor, ShapedTensor, TensorExtension};

/// Lance's type for 2 bytes that are a `bfloat16`.
pub(crate) fn is_bfloat16(field: &ArrowField) -> bool {
    field.extension_type_name() == Some("lance.bfloat16")
        && *field.data_type() == arrow_schema::DataType::FixedSizeBinary(2)
}

pub(crate) fn tensor_extension(field: &ArrowField) -> Option<TensorExtension> {
    let name = field.extension_type_name()?;
    let note: Json =
        field.extension_type_metadata().and_then(|note| serde_json::from_str(note).ok()).unwrap_or_default();
    // The specification says `permutation`, but arrow-rs writes `permutations`.
    let permutation = sizes(&note["permutation"]).or_else(|| sizes(&note["permutations"]));
    match name {
        "arrow.fixed_shape_tensor" => flat(sizes(&note["shape"])?, permutation),
        "arrow.variable_shape_tensor" => {
            let arrow_schema::DataType::Struct(members) = field.data_type() else { return None };
            let arrow_schema::DataType::FixedSizeList(_, rank) = members.find("shape")?.1.data_type() else {
                return None;
            };
            let rank = usize::try_from(*rank).ok().filter(|rank| *rank <= MAX_RANK)?;
            let uniform =
                from_value::<Vec<_>>(note["uniform_shape"].clone()).ok().filter(|sizes| sizes.len() == rank);
            permutation.as_ref().is_none_or(|axes| is_permutation(axes, rank)).then_some(())?;
            Some(shaped(&["shape"], Some(uniform.unwrap_or_else(|| vec![None; rank])), permutation))
        }
        "ray.data.arrow_tensor" | "ray.data.arrow_tensor_v2" => flat(sizes(&note)?, None),
        "ray.data.arrow_variable_shaped_tensor" => {
            let rank = note.as_u64().filter(|rank| *rank <= MAX_RANK as u64);
            Some(shaped(&["shape"], rank.map(|rank| vec![None; rank as usize]), None))
        }
        "daft.super_extension" => daft(note.get("datatype").unwrap_or(&note)),
        _ if name.starts_with("datasets.features.features.Array") => {
            from_value(note[0].clone()).ok().map(TensorExtension::Nested)
        }
        _ => None,
    }
}

fn daft(datatype: &Json) -> Option<TensorExtension> {
    let channels = |mode: &Json| match mode.as_str()?.trim_end_matches("32F").trim_end_matches("16") {
        "L" => Some(1),
        "LA" => Some(2),
        "RGB" => Some(3),
        "RGBA" => Some(4),
        _ => None,
    };
    let (kind, arguments) = datatype.as_object()?.iter().next()?;
    match &**kind {
        "FixedShapeTensor" => flat(sizes(&arguments[1])?, None),
        "FixedShapeImage" => {
            let [height, width] = [1, 2].map(|index| from_value(arguments[index].clone()).ok());
            flat(vec![height?, width?, channels(&arguments[0])?], None)
        }
        "Tensor" => Some(shaped(&["shape"], None, None)),
        "Image" => {
            Some(shaped(&["height", "width", "channel"], Some(vec![None, None, channels(arguments)]), None))
        }
        _ => None,
    }
}

fn sizes(list: &Json) -> Option<Vec<usize>> {
    from_value(list.clone()).ok()
}

fn is_permutation(axes: &[usize], rank: usize) -> bool {
    axes.len() == rank && rank <= MAX_RANK && (0..rank).all(|axis| axes.contains(&axis))
}

fn flat(stored: Vec<usize>, permutation: Option<Vec<usize>>) -> Option<TensorExtension> {
    let permutation = permutation.unwrap_or_else(|| (0..stored.len()).collect());
    let is_valid = element_count(&stored).is_ok() && is_permutation(&permutation, stored.len());
    is_valid.then_some(TensorExtension::Flat(FlatTensor { stored, permutation }))
}

fn shaped(
    size_members: &'static [&'static str],
    stored: Option<Vec<Option<usize>>>,
    permutation: Option<Vec<usize>>,
) -> TensorExtension {
    TensorExtension::Shaped(ShapedTensor {
        size_members,
        stored,
        permutation: permutation.unwrap_or_default(),
    })
}
