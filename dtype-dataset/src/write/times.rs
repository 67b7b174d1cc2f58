//! Refuses the times that their stored type cannot hold.

use std::ops::Range;

use dtype_core::raw::Elements;
use dtype_core::{Codec, DType, Kind, Locate, Result, Schema, Type, Value, err};

use crate::parquet::NAT;
use crate::schema::stored_time;
use crate::table::Table;

/// The first of these ticks that its stored type cannot hold.
fn first_too_far(dtype: DType, bytes: &[u8]) -> Option<i64> {
    let most = stored_time(dtype).1?;
    let mut times = bytes.as_chunks().0.iter().map(|ticks| i64::from_le_bytes(*ticks));
    times.find(|ticks| *ticks != NAT && ticks.abs() > most)
}

/// Whether all times in these rows can be stored.
pub(crate) fn all_fit(table: &Table, rows: Range<usize>) -> bool {
    table.columns.iter().all(|column| {
        column.all_leaves(rows.clone(), &|values, elements| {
            first_too_far(values.dtype, values.raw(elements)).is_none()
        })
    })
}

/// Refuses a checked row with a time that cannot be stored.
pub(crate) fn check_row(schema: &Schema, values: &[Value<'_>]) -> Result<()> {
    let mut fields = schema.fields().iter().zip(values);
    fields.try_for_each(|(field, value)| check(field.ty(), value).in_field(field.name()))
}

fn check(ty: Type<'_>, value: &Value<'_>) -> Result<()> {
    match (ty.kind(), value, value.view().map(|tensor| tensor.elements)) {
        (Kind::Struct(schema), Value::Struct(values), _) => check_row(schema, values),
        (Kind::List { item, .. }, Value::List(values), _) => {
            values.iter().enumerate().try_for_each(|(index, value)| check(item, value).at_index(index))
        }
        (Kind::Tensor { dtype, .. }, _, Some(Elements::Raw(bytes)))
            if ty.field().codec() == Codec::Native
                && let Some(ticks) = first_too_far(dtype, bytes) =>
        {
            Err(err!(
                Value,
                "{ticks} ticks of {dtype} are too many for Parquet; use an integer field, or `codec = npy`"
            ))
        }
        _ => Ok(()),
    }
}
