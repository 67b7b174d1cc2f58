//! Columns that no page holds: from a partition folder, from pandas' note, or filled in.

use dtype_core::{Error, Field, Kind, Result, Rounding, Scalar, Value};

use super::Part;
use super::bind::filler;
use crate::catalog::Catalog;
use crate::table::{ColumnData, Faults};

pub(super) fn column(
    catalog: &Catalog,
    field: &Field,
    parts: &[Part],
    faults: &mut Faults,
) -> Result<ColumnData> {
    let mut column = ColumnData::new(field.ty());
    column.reserve_nulls(parts.iter().map(|part| part.len).sum())?;
    let checked = |value: Value<'static>| {
        field.check(&value).map(|()| value).map_err(|error| Error::new(error.kind(), error.message()))
    };
    let mut push = |value: &Result<Value<'_>>| {
        faults.extend(value.as_ref().err().map(|error| (column.len, error.clone())));
        column.push(value.as_ref().unwrap_or(&Value::Null));
    };
    for part in parts {
        let group = &catalog.groups[part.group];
        let file = &catalog.files[group.file];
        if let Some(index) = file.index_named(field.name()) {
            for row in part.rows.iter().cloned().flatten() {
                push(&number_as(field, index.at(group.first_row_in_file + row)).and_then(checked));
            }
            continue;
        }
        let value = if file.implies(field.name()) || catalog.columns.untyped.contains(field.name()) {
            file.partitions.value(field).and_then(checked)
        } else {
            filler(field)
        };
        (0..part.len).for_each(|_| push(&value));
    }
    Ok(column)
}

fn number_as(field: &Field, number: i64) -> Result<Value<'static>> {
    match field.ty().kind() {
        Kind::Label(_) if let Ok(position) = number.try_into() => Ok(Value::Label(position)),
        Kind::Tensor { dtype, .. } if dtype != dtype_core::DType::I64 => {
            Scalar::new(number).cast(dtype, Rounding::Exact).map(Value::Scalar)
        }
        _ => Ok(number.into()),
    }
}
