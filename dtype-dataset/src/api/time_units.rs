//! The unit of a Petastorm field of `datetime64` or `timedelta64`, which only its cells know.

use std::sync::Arc;

use dtype_codec::npy;
use dtype_core::{Codec, DType, Field, Result, Schema, TimeUnit};

use crate::catalog::{Catalog, MergedSchema};
use crate::scan::Scan;
use crate::table::{Faults, Pool};

/// How many rows are read at a time, and how many of each row group at most.
const STEP: u64 = 64;
const MOST_ROWS: u64 = 1 << 16;

/// Gives each such field the unit of its first cell. A cell of another unit fails at its row.
pub(super) fn refine(catalog: Arc<Catalog>) -> Result<Arc<Catalog>> {
    let columns = &*catalog.columns;
    if columns.ours || !columns.schema.fields().iter().any(lacks_unit) {
        return Ok(catalog);
    }
    let mut refined = std::collections::HashMap::new();
    for field in columns.schema.fields().iter().filter(|field| lacks_unit(field)) {
        // A read reports a damaged cell, and only if it asks for this field.
        if let Ok(Some(dtype)) = first_dtype(&catalog, field)
            && field.dtype().as_ref().map(std::mem::discriminant) == Some(std::mem::discriminant(&dtype))
        {
            let item = Field::tensor("", dtype, field.shape().clone()).with_codec(field.codec());
            refined.insert(field.name(), field.with_item(item));
        }
    }
    let apply = |schema: &Schema| {
        let fields = schema.fields().iter().map(|field| refined.get(field.name()).unwrap_or(field).clone());
        Schema::new(schema.name(), fields)
    };
    let columns =
        MergedSchema { schema: apply(&columns.schema)?, found: apply(&columns.found)?, ..columns.clone() };
    let mut refined = catalog.with_files(catalog.files.clone())?;
    refined.columns = Arc::new(columns);
    Ok(Arc::new(refined))
}

fn lacks_unit(field: &Field) -> bool {
    matches!(field.codec(), Codec::Npy | Codec::Npz)
        && matches!(field.ty().kind(), dtype_core::Kind::Tensor {
            dtype: DType::Datetime(step) | DType::Timedelta(step), ..
        } if step.unit == TimeUnit::Generic)
}

fn first_dtype(catalog: &Arc<Catalog>, field: &Field) -> Result<Option<DType>> {
    let schema = Schema::new("", [Field::scalar(field.name().to_owned(), DType::Bytes).nullable()])?;
    let (scan, pool) = (Scan::new(catalog, &schema)?, Arc::new(Pool::new(0)));
    for rows in catalog.groups.iter().map(|group| &group.rows) {
        for start in (rows.start..rows.end.min(rows.start + MOST_ROWS)).step_by(STEP as usize) {
            let rows = start..rows.end.min(start + STEP);
            let table = scan.load(&[rows], &pool, &mut Faults::new())?;
            let column = &table.columns[0];
            if let Some(slot) = (0..column.len).find(|slot| column.is_valid(*slot)) {
                let cell = column.tensors().values.string(slot);
                return Ok(match field.codec() {
                    Codec::Npy => npy::infer_field(cell, &catalog.limits)?.dtype(),
                    _ => dtype_codec::infer_schema(cell, &catalog.limits)?
                        .fields()
                        .first()
                        .and_then(Field::dtype),
                });
            }
        }
    }
    Ok(None)
}
