//! Prepares the images of a column for a model.

use dtype_codec::image::ImagePreparer;
use dtype_core::{DType, Kind, Result, Type};

use super::change::Seeds;
use crate::table::{Body, ColumnData, Faults, Pool, lift_to_list};

/// Changes a column from the type `before` to `after`. An image that cannot be prepared becomes a fault.
pub(super) fn prepare(
    preparer: &mut ImagePreparer<'_>,
    (before, after): (Type<'_>, Type<'_>),
    column: &mut ColumnData,
    pool: &Pool,
    seeds: Seeds<'_>,
) -> Result<Faults> {
    let mut faults = Faults::new();
    if let (Kind::List { item: before, .. }, Kind::List { item: after, .. }, Body::List { offsets, items }) =
        (before.kind(), after.kind(), &mut column.body)
    {
        let seeds = |item| seeds(offsets.partition_point(|start| *start <= item) - 1);
        lift_to_list(prepare(preparer, (before, after), items, pool, &seeds)?, offsets, &mut faults);
        return Ok(faults);
    }
    let mut prepared = ColumnData::new(after);
    let bytes = prepared.tensors().cell_bytes().unwrap_or(0).saturating_mul(column.len);
    prepared.tensors_mut().values.bytes = pool.take(DType::U8, bytes);
    prepared.reserve_nulls(column.len)?;
    for slot in 0..column.len {
        let pixels = &mut prepared.tensors_mut().values.bytes;
        let image = column
            .is_valid(slot)
            .then(|| preparer.append(before, &column.value(before, slot)?, seeds(slot), pixels));
        match image {
            Some(Ok(shape)) => {
                prepared.tensors_mut().end_cell(&shape);
                prepared.end_slot(true);
            }
            _ => {
                faults.extend(image.and_then(Result::err).map(|error| (slot, error)));
                prepared.push_null();
            }
        }
    }
    pool.give(&mut std::mem::replace(column, prepared).tensors_mut().values);
    Ok(faults)
}
