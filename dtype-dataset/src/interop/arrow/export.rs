//! From a table to an Arrow `RecordBatch`.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::Int64Type;
use arrow_array::{
    ArrayRef, BooleanArray, DictionaryArray, FixedSizeListArray, Int64Array, LargeBinaryArray,
    LargeListArray, LargeStringArray, RecordBatch, RecordBatchOptions, StringArray, StructArray, make_array,
};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field as ArrowField, Fields, Schema as ArrowSchema};
use dtype_core::raw::cast_elements;
use dtype_core::{Axis, DType, Error, ErrorKind, Kind, Result, Rounding, Schema, Type};

use crate::parquet::{NAT, Physical, plain};
use crate::schema::{arrow_type, is_time, stored_time};
use crate::table::{Body, ColumnData, Table, Tensors, Values};

type ArrowResult<T> = Result<T, ArrowError>;

pub(crate) fn record_batch(schema: &Schema, table: &Table, rows: Range<usize>) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
    members(schema, &table.columns, rows)
        .and_then(|(fields, columns)| {
            RecordBatch::try_new_with_options(Arc::new(ArrowSchema::new(fields)), columns, &options)
        })
        .map_err(|error| Error::new(ErrorKind::Unsupported, error))
}

fn members(
    schema: &Schema,
    columns: &[ColumnData],
    slots: Range<usize>,
) -> ArrowResult<(Fields, Vec<ArrayRef>)> {
    let array = |(field, column): (&dtype_core::Field, _)| array(field.ty(), column, slots.clone());
    let arrays = schema.fields().iter().zip(columns).map(array).collect::<ArrowResult<Vec<_>>>()?;
    let fields = schema.fields().iter().zip(&arrays).map(|(field, array)| {
        ArrowField::new(field.name(), array.data_type().clone(), may_be_null(field.ty()))
    });
    Ok((fields.collect(), arrays))
}

fn array(ty: Type<'_>, data: &ColumnData, slots: Range<usize>) -> ArrowResult<ArrayRef> {
    let nulls = data.first_null(slots.clone()).map(|_| NullBuffer::from(&data.valid[slots.clone()]));
    Ok(match (&data.body, ty.kind()) {
        (Body::Struct(columns), Kind::Struct(schema)) => {
            let (fields, arrays) = members(schema, columns, slots.clone())?;
            Arc::new(StructArray::try_new_with_length(fields, arrays, nulls, slots.len())?)
        }
        (Body::List { offsets, items }, Kind::List { item, .. }) => {
            let items = array(item, items, offsets[slots.start]..offsets[slots.end])?;
            let offsets = rebased(&offsets[slots.start..=slots.end]);
            Arc::new(LargeListArray::try_new(item_field(&items, may_be_null(item)), offsets, items, nulls)?)
        }
        (Body::Tensors(tensors), Kind::Label(names)) => {
            let keys = Int64Array::try_new(tensors.values.typed::<i64>()[slots].to_vec().into(), nulls)?;
            Arc::new(DictionaryArray::<Int64Type>::try_new(
                keys,
                Arc::new(StringArray::from_iter_values(names)),
            )?)
        }
        (Body::Tensors(tensors), _) => {
            let axes: &[_] = if tensors.rank() == 0 { &[] } else { ty.field().shape() };
            tensor_lists(axes, ty.field().zone(), tensors, slots, nulls)?
        }
        _ => unreachable!("the column was made for this type"),
    })
}

fn tensor_lists(
    axes: &[Axis],
    zone: Option<&str>,
    tensors: &Tensors,
    slots: Range<usize>,
    nulls: Option<NullBuffer>,
) -> ArrowResult<ArrayRef> {
    let (dtype, positions) = (tensors.values.dtype, tensors.elements(slots.clone()));
    let outermost = |depth: usize| nulls.clone().filter(|_| depth == 0);
    let mut array = if is_time(dtype) {
        times(&tensors.values, positions, zone, outermost(axes.len()))?
    } else if dtype.component() == dtype {
        elements(&tensors.values, positions, outermost(axes.len()))?
    } else {
        let halves = elements(&tensors.values, positions.clone(), None)?;
        let (field, nulls) = (item_field(&halves, false), outermost(axes.len()));
        Arc::new(FixedSizeListArray::try_new_with_length(field, 2, halves, nulls, positions.len())?)
    };
    let all_fixed = axes.iter().all(|axis| axis.size().is_some());
    for (depth, axis) in axes.iter().enumerate().rev() {
        let lists = |slot: usize| tensors.shape(slot)[..depth].iter().product::<usize>();
        let field = item_field(&array, is_time(dtype) && depth + 1 == axes.len());
        // A null tensor of varying shape has no elements, but a null in a fixed-size list needs them. So its outermost
        // list is not fixed-size.
        array = match axis.size().and_then(|size| i32::try_from(size).ok()).filter(|_| all_fixed || depth > 0)
        {
            Some(size) => {
                let len = slots.clone().map(lists).sum();
                Arc::new(FixedSizeListArray::try_new_with_length(field, size, array, outermost(depth), len)?)
            }
            None => {
                let lens = slots
                    .clone()
                    .flat_map(|slot| std::iter::repeat_n(tensors.shape(slot)[depth], lists(slot)));
                let offsets = OffsetBuffer::from_lengths(lens);
                Arc::new(LargeListArray::try_new(field, offsets, array, outermost(depth))?)
            }
        };
    }
    Ok(array)
}

/// Arrow has no `NaT`, so it becomes null and a scalar time is always nullable.
fn may_be_null(ty: Type<'_>) -> bool {
    ty.is_nullable()
        || matches!(ty.kind(), Kind::Tensor { dtype, shape } if is_time(dtype) && shape.is_empty())
}

fn times(
    values: &Values,
    positions: Range<usize>,
    zone: Option<&str>,
    nulls: Option<NullBuffer>,
) -> ArrowResult<ArrayRef> {
    let cast = |from, to, bytes: &[u8]| {
        let mut cast = dtype_core::raw::Buffer::new(to);
        let done = cast_elements(from, to, Rounding::Exact, bytes, &mut cast);
        done.map(|()| cast).map_err(|(_, error)| ArrowError::CastError(error.to_string()))
    };
    let has_unit = arrow_type(values.dtype, zone) != DataType::Int64;
    let dtype = if has_unit { values.dtype } else { stored_time(values.dtype).0 };
    let (mut ticks, data_type) = (cast(values.dtype, dtype, values.raw(positions))?, arrow_type(dtype, zone));
    // A `NaT` becomes a null with the minimum integer in its slot, as in pandas, so `from_arrow` can restore it.
    let all: &mut [i64] = bytemuck::cast_slice_mut(ticks.bytes_mut());
    let is_time = Vec::from_iter(all.iter().map(|ticks| *ticks != NAT));
    if data_type == DataType::Date32 {
        all.iter_mut().filter(|days| **days == NAT).for_each(|days| *days = i32::MIN.into());
        ticks = cast(DType::I64, DType::I32, ticks.bytes())?;
    }
    let (len, nulls) = (is_time.len(), NullBuffer::union(nulls.as_ref(), Some(&is_time.into())));
    let data = arrow_data::ArrayData::builder(data_type).len(len).nulls(nulls);
    Ok(make_array(data.add_buffer(ticks.bytes().into()).build()?))
}

/// The elements as a flat array. A complex number gives two: its real and imaginary parts.
fn elements(values: &Values, positions: Range<usize>, nulls: Option<NullBuffer>) -> ArrowResult<ArrayRef> {
    let (bytes, dtype) = (values.raw(positions.clone()), values.dtype.component());
    let offsets = || rebased(&values.offsets[positions.start..=positions.end]);
    let data_type = arrow_type(dtype, None);
    Ok(match dtype {
        DType::Str => Arc::new(LargeStringArray::try_new(offsets(), bytes.into(), nulls)?),
        DType::Bytes => Arc::new(LargeBinaryArray::try_new(offsets(), bytes.into(), nulls)?),
        DType::Bool => Arc::new(BooleanArray::new(bytes.iter().map(|byte| *byte != 0).collect(), nulls)),
        _ => {
            let mut widened = Vec::new();
            if data_type == DataType::Float32 && dtype != DType::F32 {
                plain::encode(Physical::Float, values, positions, &mut widened);
            }
            let buffer = Buffer::from(if widened.is_empty() { bytes } else { &widened });
            let len = buffer.len() / data_type.primitive_width().unwrap_or(1);
            make_array(
                arrow_data::ArrayData::builder(data_type).len(len).add_buffer(buffer).nulls(nulls).build()?,
            )
        }
    })
}

fn item_field(items: &ArrayRef, nullable: bool) -> Arc<ArrowField> {
    Arc::new(ArrowField::new_list_field(items.data_type().clone(), nullable))
}

fn rebased(offsets: &[usize]) -> OffsetBuffer<i64> {
    OffsetBuffer::from_lengths(offsets.windows(2).map(|pair| pair[1] - pair[0]))
}
