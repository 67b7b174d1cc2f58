//! From a batch to an Arrow `RecordBatch`.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::Int64Type;
use arrow_array::{
    ArrayRef, BooleanArray, DictionaryArray, FixedSizeListArray, Int64Array, LargeBinaryArray,
    LargeListArray, LargeStringArray, RecordBatch, RecordBatchOptions, StringArray, StructArray, make_array,
};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field as ArrowField, Fields, Schema as ArrowSchema};
use dtype_core::{Axis, DType, Error, ErrorKind, Kind, Result, Schema, Type};

use super::Batch;
use crate::column::{Body, ColumnData, Tensors, Values};
use crate::format::plain::{self, Physical};
use crate::layout::arrow_schema::arrow_type;

type ArrowResult<T> = Result<T, ArrowError>;

impl<T, L> Batch<T, L> {
    /// A copy as an Arrow record batch, whose schema depends on this batch's schema alone.
    ///
    /// Each axis is a `FixedSizeList` or a `LargeList`, a complex number is a list of two floats,
    /// and a label is a dictionary. `bf16` and float8 become `Float32`. Lists cannot show the sizes
    /// behind an empty axis, so `[0, 5]` in a field of `[_, _]` comes back from Arrow as `[0, 0]`.
    ///
    /// # Errors
    /// Fails if Arrow cannot hold the batch.
    pub fn to_arrow(&self) -> Result<RecordBatch> {
        let convert = || {
            let (fields, columns) = members(self.schema(), &self.shared.table.columns, self.rows.clone())?;
            RecordBatch::try_new_with_options(
                Arc::new(ArrowSchema::new(fields)),
                columns,
                &RecordBatchOptions::new().with_row_count(Some(self.rows.len())),
            )
        };
        convert().map_err(|error| Error::new(ErrorKind::Unsupported, &error).with_source(error))
    }
}

fn members(
    schema: &Schema,
    columns: &[ColumnData],
    slots: Range<usize>,
) -> ArrowResult<(Fields, Vec<ArrayRef>)> {
    let arrays = schema
        .fields()
        .iter()
        .zip(columns)
        .map(|(field, column)| array(field.ty(), column, slots.clone()))
        .collect::<ArrowResult<Vec<_>>>()?;
    let fields =
        schema.fields().iter().zip(&arrays).map(|(field, array)| {
            ArrowField::new(field.name(), array.data_type().clone(), field.is_nullable())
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
            Arc::new(LargeListArray::try_new(
                item_field(&items, item.is_nullable()),
                rebased(&offsets[slots.start..=slots.end]),
                items,
                nulls,
            )?)
        }
        (Body::Tensors(tensors), Kind::Label(names)) => {
            let keys = Int64Array::try_new(tensors.values.typed::<i64>()[slots].to_vec().into(), nulls)?;
            Arc::new(DictionaryArray::<Int64Type>::try_new(
                keys,
                Arc::new(StringArray::from_iter_values(names)),
            )?)
        }
        (Body::Tensors(tensors), _) => {
            tensor_lists(if tensors.rank() == 0 { &[] } else { ty.field().shape() }, tensors, slots, nulls)?
        }
        _ => unreachable!("the column was made for this type"),
    })
}

fn tensor_lists(
    axes: &[Axis],
    tensors: &Tensors,
    slots: Range<usize>,
    nulls: Option<NullBuffer>,
) -> ArrowResult<ArrayRef> {
    let (dtype, positions) = (tensors.values.dtype, tensors.elements(slots.clone()));
    let outermost = |depth: usize| nulls.clone().filter(|_| depth == 0);
    let mut array = if dtype.component() == dtype {
        elements(&tensors.values, positions, outermost(axes.len()))?
    } else {
        let halves = elements(&tensors.values, positions.clone(), None)?;
        Arc::new(FixedSizeListArray::try_new_with_length(
            item_field(&halves, false),
            2,
            halves,
            outermost(axes.len()),
            positions.len(),
        )?)
    };
    let all_fixed = axes.iter().all(|axis| axis.size().is_some());
    for (depth, axis) in axes.iter().enumerate().rev() {
        let lists = |slot: usize| tensors.shape(slot)[..depth].iter().product::<usize>();
        let field = item_field(&array, false);
        // A null of varying shape has no elements, where a fixed-size list would need some.
        array = match axis.size().and_then(|size| i32::try_from(size).ok()).filter(|_| all_fixed || depth > 0)
        {
            Some(size) => Arc::new(FixedSizeListArray::try_new_with_length(
                field,
                size,
                array,
                outermost(depth),
                slots.clone().map(lists).sum(),
            )?),
            None => {
                let lens = slots
                    .clone()
                    .flat_map(|slot| std::iter::repeat_n(tensors.shape(slot)[depth], lists(slot)));
                Arc::new(LargeListArray::try_new(
                    field,
                    OffsetBuffer::from_lengths(lens),
                    array,
                    outermost(depth),
                )?)
            }
        };
    }
    Ok(array)
}

/// For a complex type, the halves.
fn elements(values: &Values, positions: Range<usize>, nulls: Option<NullBuffer>) -> ArrowResult<ArrayRef> {
    let (bytes, dtype) = (values.raw(positions.clone()), values.dtype.component());
    let offsets = || rebased(&values.offsets[positions.start..=positions.end]);
    let data_type = arrow_type(dtype);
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
