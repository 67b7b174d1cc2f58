//! Times on their way into a file of format version 2.

use std::ops::Range;

use dtype_core::__private::{Elements, cast_elements};
use dtype_core::{Codec, DType, Error, ErrorKind, Kind, Result, Rounding, Schema, Type, Value};

use crate::column::{Table, Values};
use crate::layout::times::{NAT, stored_time};

/// The first of these ticks that its stored type cannot hold.
fn first_too_far(dtype: DType, bytes: &[u8]) -> Option<i64> {
    let most = stored_time(dtype).1?;
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|ticks| i64::from_le_bytes(*ticks))
        .find(|ticks| *ticks != NAT && ticks.abs() > most)
}

/// Whether all times in these rows can be stored.
pub(super) fn all_fit(table: &Table, rows: Range<usize>) -> bool {
    table.columns.iter().all(|column| {
        column.all_leaves(rows.clone(), &|values, elements| {
            first_too_far(values.dtype, values.raw(elements)).is_none()
        })
    })
}

/// Refuses a checked row with a time that cannot be stored.
pub(super) fn check_row(schema: &Schema, values: &[Value<'_>]) -> Result<()> {
    schema
        .fields()
        .iter()
        .zip(values)
        .try_for_each(|(field, value)| check(field.ty(), value).map_err(|error| error.in_field(field.name())))
}

fn check(ty: Type<'_>, value: &Value<'_>) -> Result<()> {
    match (ty.kind(), value, value.view().map(|tensor| tensor.elements)) {
        (Kind::Struct(schema), Value::Struct(values), _) => check_row(schema, values),
        (Kind::List { item, .. }, Value::List(values), _) => values
            .iter()
            .enumerate()
            .try_for_each(|(index, value)| check(item, value).map_err(|error| error.at_index(index))),
        (Kind::Tensor { dtype, .. }, _, Some(Elements::Raw(bytes)))
            if ty.field().codec() == Codec::Native
                && let Some(ticks) = first_too_far(dtype, bytes) =>
        {
            let message = format!(
                "{ticks} ticks of {dtype} are too many for Parquet; use an integer field, or `codec = npy`"
            );
            Err(Error::new(ErrorKind::Value, message))
        }
        _ => Ok(()),
    }
}

/// For each of `times`, whether it is `NaT`; nothing if none is.
pub(super) fn find_nats(times: &Values) -> Vec<bool> {
    let ticks = times.typed::<i64>();
    if ticks.contains(&NAT) { ticks.iter().map(|ticks| *ticks == NAT).collect() } else { Vec::new() }
}

/// Checked `times` without a `NaT`, as the integers that Parquet holds for the type `stored`.
pub(super) fn to_stored(times: &Values, stored: DType, is_date: bool) -> Result<Values> {
    let mut ticks = Values::new(stored);
    cast_elements(times.dtype, stored, Rounding::Exact, times.bytes.bytes(), &mut ticks.bytes)
        .map_err(|(_, error)| error)?;
    if !is_date {
        return Ok(ticks);
    }
    let mut days = Values::new(DType::I32);
    cast_elements(DType::I64, DType::I32, Rounding::Exact, ticks.bytes.bytes(), &mut days.bytes)
        .map_err(|(_, error)| error)?;
    Ok(days)
}
