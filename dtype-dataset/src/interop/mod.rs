//! What other tools put in their files, and what they need in ours.

mod arrow;
mod hive;
pub(crate) mod huggingface;
mod infer;
mod pandas;
pub(crate) mod petastorm;
mod shards;
pub(crate) mod splits;
pub(crate) mod table_logs;

use std::collections::HashMap;

pub(crate) use arrow::{export, import, ipc};
use arrow_schema::Field as ArrowField;
use dtype_core::{DType, Schema};
pub use hive::Partitions;
pub(crate) use huggingface::card::Card;
pub(crate) use infer::{Facts, column_field};
pub(crate) use pandas::RangeIndex;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema};
use parquet::file::metadata::KeyValue;
pub(crate) use petastorm::{PetastormSchema, storable_schema};
pub use shards::check_shards;
pub(crate) use splits::check_one_split;
pub(crate) use table_logs::check_no_log_above;

use self::arrow::tensor_types::{is_bfloat16, tensor_extension};
use crate::parquet::{NodeKind, Physical, ShapedTensor, TensorExtension};
use crate::schema::FileSchema;

/// Adds what an extension type of another tool says of a column.
pub(crate) fn apply_extension(field: &ArrowField, column: &mut NodeKind) {
    match column {
        NodeKind::List { tensor, .. } => {
            *tensor = tensor_extension(field).filter(|found| !matches!(found, TensorExtension::Shaped(_)))
        }
        NodeKind::Struct(members) => {
            if let Some(shaped @ TensorExtension::Shaped(_)) = tensor_extension(field)
                && let Some(data) = members.iter_mut().find(|member| member.name == ShapedTensor::DATA)
                && let NodeKind::List { tensor, .. } = &mut data.kind
            {
                *tensor = Some(shaped)
            }
        }
        NodeKind::Leaf(leaf) if is_bfloat16(field) => leaf.dtype = DType::BF16,
        NodeKind::Leaf(leaf) if leaf.physical == Physical::Int64 => {
            leaf.dtype = pandas::period_dtype(field).unwrap_or(leaf.dtype)
        }
        _ => {}
    }
}

/// The footer's key-value pairs that tell Arrow readers the fixed sizes, and Hugging Face the features.
pub(crate) fn key_values(schema: &Schema, file: &FileSchema) -> Vec<KeyValue> {
    let features =
        huggingface::describe(schema, file.arrow.fields()).map(|json| (huggingface::KEY.to_owned(), json));
    let arrow = file.arrow.clone().with_metadata(HashMap::from_iter(features.clone()));
    // Arrow readers refuse an `ARROW:schema` that nests 64 deep, but can read the file without one.
    let mut columns = file.descriptor.columns().iter();
    let is_shallow =
        columns.all(|column| column.path().parts().len() - (column.max_rep_level() as usize) < 60);
    let hints = is_shallow.then(|| (ARROW_SCHEMA_META_KEY.to_owned(), encode_arrow_schema(&arrow)));
    features.into_iter().chain(hints).map(|(key, value)| KeyValue::new(key, value)).collect()
}

/// The first two numbers in a text such as `version v1.4.1`; zeros if it has none.
fn version_in(text: &str) -> (u32, u32) {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok());
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}
