//! Whole columns that a user gives, checked and then copied a slice at a time.

use std::ops::Range;

use dtype_core::raw::{Buffer, Data, cast_elements};
use dtype_core::rules::{NamedAxes, check_tensor, check_value, converts, describe, unexpected};
use dtype_core::walk::any_field;
use dtype_core::{
    Axis, Codec, DType, Error, ErrorKind, Field, Kind, Result, Rounding, Schema, Tensor, Value, err,
};

use super::{ColumnData, Table};

/// The values of one field for any number of rows.
#[derive(Clone, Debug)]
pub enum ColumnValues<'a> {
    /// Elements of fixed size whose first axis is the rows. They are cast to the field's dtype if no value changes.
    /// A label is given as its position.
    Stacked(Tensor<'a>),
    /// A value for each row.
    Rows(Vec<Value<'a>>),
}

/// Columns of one length, all of whose rows have passed the rule book.
pub(crate) struct GivenColumns<'a> {
    schema: &'a Schema,
    columns: Vec<ColumnValues<'a>>,
    pub(crate) len: usize,
}

impl<'a> GivenColumns<'a> {
    pub(crate) fn new(schema: &'a Schema, columns: Vec<ColumnValues<'a>>) -> Result<Self> {
        let fields = schema.fields();
        if columns.len() != fields.len() {
            return Err(err!(Usage, "expected {} columns, found {}", fields.len(), columns.len()));
        }
        let mut given = Self { schema, columns: Vec::new(), len: 0 };
        for (field, column) in fields.iter().zip(columns) {
            let (len, column) = checked(field, column).map_err(|error| error.in_field(field.name()))?;
            if given.columns.is_empty() {
                given.len = len;
            } else if len != given.len {
                let (first, rows) = (fields[0].name(), given.len);
                return Err(
                    err!(Shape, "expected {rows} rows, as in `{first}`, found {len}").in_field(field.name())
                );
            }
            given.columns.push(column);
        }
        let has_names = |field: &Field| field.all_axes().iter().any(|axis| matches!(axis, Axis::Named(_)));
        if fields.iter().any(|field| has_names(field) || field.needs_element_check()) {
            (0..given.len).try_for_each(|row| {
                schema.check(&given.row(row)).map_err(|error| error.in_row(row as u64))
            })?;
        }
        Ok(given)
    }

    /// Whether [`append_to`](Self::append_to) may be called: a codec's column holds either files or tensors.
    pub(crate) fn is_plain(&self) -> bool {
        !any_field(self.schema.fields(), &|field| field.codec() != Codec::Native)
    }

    pub(crate) fn row(&self, row: usize) -> Value<'_> {
        let values = self.columns.iter().zip(self.schema.fields()).map(|(column, field)| match column {
            ColumnValues::Rows(values) => values[row].borrowed(),
            ColumnValues::Stacked(tensor) => {
                let data = Data::Borrowed(rows_of(tensor, row..row + 1));
                let value = Value::from(Tensor::from_data_unchecked(
                    tensor.dtype(),
                    &tensor.shape()[1..],
                    false,
                    data,
                ));
                match (field.ty().kind(), value.get::<i64>()) {
                    (Kind::Label(_), Some(position)) => Value::Label(position as usize),
                    _ => value,
                }
            }
        });
        Value::Struct(values.collect())
    }

    /// About how many bytes all rows take, and how many the largest does.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        self.columns.iter().fold((0, 0), |(all, most), column| match column {
            ColumnValues::Stacked(tensor) => {
                let bytes = rows_of(tensor, 0..self.len).len();
                (all + bytes, most + bytes / self.len.max(1))
            }
            ColumnValues::Rows(values) => {
                let (sum, own) =
                    values.iter().map(weight).fold((0, 0), |(sum, most), own| (sum + own, own.max(most)));
                (all + sum, most + own)
            }
        })
    }

    pub(crate) fn append_to(&self, table: &mut Table, rows: Range<usize>) {
        for (given, column) in self.columns.iter().zip(&mut table.columns) {
            match given {
                ColumnValues::Rows(values) => {
                    values[rows.clone()].iter().for_each(|value| _ = column.push(value))
                }
                ColumnValues::Stacked(tensor) => {
                    column.push_stacked(rows_of(tensor, rows.clone()), rows.len(), &tensor.shape()[1..])
                }
            }
        }
        table.len += rows.len();
    }
}

impl ColumnData {
    fn push_stacked(&mut self, elements: &[u8], rows: usize, shape: &[usize]) {
        let tensors = self.tensors_mut();
        if tensors.cell_bytes().is_some() {
            tensors.values.bytes.extend(elements);
        } else {
            for row in 0..rows {
                tensors
                    .values
                    .bytes
                    .extend(&elements[elements.len() / rows * row..][..elements.len() / rows]);
                tensors.end_cell(shape);
            }
        }
        self.len += rows;
        if !self.valid.is_empty() {
            self.valid.resize(self.len, true);
        }
    }
}

fn rows_of<'t>(tensor: &'t Tensor<'_>, rows: Range<usize>) -> &'t [u8] {
    let bytes = tensor.bytes().unwrap_or_default();
    let each = bytes.len() / tensor.shape()[0].max(1);
    &bytes[rows.start * each..rows.end * each]
}

fn weight(value: &Value<'_>) -> usize {
    match value {
        Value::List(values) | Value::Struct(values) => values.iter().map(weight).sum(),
        Value::Encoded(image) => image.bytes().len(),
        _ => value.view().map_or(8, super::Tensors::weight_of).min(1 << 40),
    }
}

/// The number of rows, and the column in C order with the field's dtype.
fn checked<'a>(field: &Field, column: ColumnValues<'a>) -> Result<(usize, ColumnValues<'a>)> {
    let ty = field.ty();
    let tensor = match column {
        ColumnValues::Stacked(tensor) => tensor.into_c_order(),
        ColumnValues::Rows(values) => {
            for (value, row) in values.iter().zip(0..) {
                check_value(ty, value, &mut NamedAxes::default()).map_err(|error| error.in_row(row))?;
            }
            return Ok((values.len(), ColumnValues::Rows(values)));
        }
    };
    let Some((&len, shape)) = tensor.shape().split_first() else {
        return Err(err!(Shape, "expected a column, found one {}", tensor.dtype()));
    };
    let (found, locate) = (tensor.dtype(), |error: Error| if len > 0 { error.in_row(0) } else { error });
    let dtype = match ty.kind() {
        Kind::Tensor { dtype, .. } if found.size().is_some() && converts(found, dtype) => {
            check_tensor(ty, dtype, shape, &mut NamedAxes::default()).map(|()| dtype).map_err(locate)?
        }
        Kind::Label(_) if shape.is_empty() && converts(found, DType::I64) => DType::I64,
        _ => return Err(locate(unexpected(ErrorKind::DType, ty, describe(found, shape)))),
    };
    let tensor = if dtype == found {
        tensor
    } else {
        let (mut cast, each) = (Buffer::new(dtype), shape.iter().product::<usize>().max(1));
        cast_elements(found, dtype, Rounding::Exact, rows_of(&tensor, 0..len), &mut cast)
            .map_err(|(element, error)| error.in_row((element / each) as u64))?;
        Tensor::from_data_unchecked(dtype, tensor.shape(), false, Data::Owned(cast))
    };
    if let Kind::Label(names) = ty.kind() {
        let mut positions =
            rows_of(&tensor, 0..len).as_chunks().0.iter().map(|bytes| i64::from_le_bytes(*bytes)).zip(0..);
        if let Some((position, row)) =
            positions.find(|(position, _)| !(0..names.len() as i64).contains(position))
        {
            return Err(unexpected(ErrorKind::Value, ty, format_args!("label number {position}")).in_row(row));
        }
    }
    Ok((len, ColumnValues::Stacked(tensor)))
}
