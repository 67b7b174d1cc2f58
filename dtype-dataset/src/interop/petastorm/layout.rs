//! Petastorm's layout: codec cells in binary columns, and a pickled schema in `_common_metadata`.

use dtype_core::{Codec, DType, Field, Kind, Result, Schema, err};
use parquet::file::metadata::KeyValue;

use super::read::{PetastormSchema, read_schema};
use super::write::write_schema;
use crate::parquet::Footer;
use crate::schema::{is_integer, wider};

const SCHEMA_KEY: &str = "dataset-toolkit.unischema.v1";
const ROW_GROUPS_KEY: &str = "dataset-toolkit.num_row_groups_per_file.v1";

/// The schema in the footer of `_common_metadata`, if Petastorm wrote it.
pub(crate) fn schema_of(footer: &Footer) -> Result<Option<PetastormSchema>> {
    footer.key_values.get(SCHEMA_KEY).map(|pickle| read_schema(pickle)).transpose()
}

/// The footer key-value pairs of `_common_metadata`, for a dataset of one file.
pub(crate) fn key_values(schema: &Schema, file_name: &str, row_groups: usize) -> Vec<KeyValue> {
    let counts = serde_json::json!({ file_name: row_groups }).to_string();
    vec![KeyValue::new(SCHEMA_KEY.into(), write_schema(schema)), KeyValue::new(ROW_GROUPS_KEY.into(), counts)]
}

/// The field for a column that the pickle declares as `declared` and the files hold as `found`.
pub(crate) fn overlay(declared: &Field, found: &Field, is_partition: bool) -> Result<Field> {
    let field = match (declared.codec(), declared.dtype(), found.dtype()) {
        _ if is_partition => declared.clone(),
        (Codec::Native, Some(dtype), Some(stored))
            if declared.shape().is_empty()
                && found.shape().is_empty()
                && matches!(found.ty().kind(), Kind::Tensor { .. }) =>
        {
            // Petastorm casts on reading. Integers of any width hold the same values, but a
            // float32 field may hold doubles, and only the column knows a decimal's digits.

            let dtype = if is_integer(dtype)
                && (is_integer(stored) || matches!(stored, DType::Decimal { scale: 0, .. }))
            {
                dtype
            } else {
                wider(dtype, stored).unwrap_or(stored)
            };
            declared.with_item(Field::scalar("", dtype).with_zone(found.zone()))
        }
        (Codec::Native, ..) => found.clone(),
        (_, _, Some(DType::Bytes)) => declared.clone(),
        _ => {
            return Err(err!(
                Schema,
                "Petastorm's schema says {declared}, but the files hold {}",
                found.ty()
            ));
        }
    };
    Ok(if found.is_nullable() { field.nullable() } else { field })
}
