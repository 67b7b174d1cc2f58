//! Whole columns that a user gives, checked and then copied a slice at a time.

use std::ops::Range;

use dtype_core::ndarray::Array2;
use dtype_core::raw::{Buffer, Data, cast_elements};
use dtype_core::rules::{NamedAxes, check_tensor, check_value, converts, describe, unexpected};
use dtype_core::walk::any_field;
use dtype_core::{Axis, Codec, DType, ErrorKind, Field, Kind, Result, Rounding, Schema, Tensor, Value, err};

use super::tensors::Shapes;
use super::{ColumnData, Table};

/// The values of one field for any number of rows.
#[derive(Clone, Debug)]
pub enum ColumnValues<'a> {
    /// Elements of fixed size whose first axis is the rows. They are cast to the field's dtype if no value changes.
    /// A label is given as its position.
    Stacked(Tensor<'a>),
    /// Tensors that each have their own shape. They are cast like [`Stacked`](Self::Stacked).
    Ragged {
        /// The elements of all rows, one row after another.
        values: Tensor<'a>,
        /// For each row, the sizes of its axes.
        shapes: Array2<usize>,
    },
    /// A value for each row.
    Rows(Vec<Value<'a>>),
}

/// A column that has passed the rule book.
enum Checked<'a> {
    Elements(Flat<'a>),
    Rows(Vec<Value<'a>>),
}

/// The tensors of all rows, in C order.
struct Flat<'a> {
    values: Tensor<'a>,
    shapes: Shapes,
}

impl Flat<'_> {
    fn bytes(&self, rows: Range<usize>) -> &[u8] {
        let (elements, size) = (self.shapes.elements(rows), self.values.dtype().size().unwrap_or(0));
        &self.values.bytes().unwrap_or_default()[elements.start * size..elements.end * size]
    }
}

/// Columns of one length, all of whose rows have passed the rule book.
pub(crate) struct GivenColumns<'a> {
    schema: &'a Schema,
    columns: Vec<Checked<'a>>,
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
            Checked::Rows(values) => values[row].borrowed(),
            Checked::Elements(flat) => {
                let (dtype, data) = (flat.values.dtype(), Data::Borrowed(flat.bytes(row..row + 1)));
                let value =
                    Value::from(Tensor::from_data_unchecked(dtype, flat.shapes.shape(row), false, data));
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
            Checked::Elements(flat) => {
                let rows = if let Shapes::Fixed { .. } = flat.shapes { self.len.min(1) } else { self.len };
                let largest = (0..rows).map(|row| flat.bytes(row..row + 1).len()).max();
                (all + flat.bytes(0..self.len).len(), most + largest.unwrap_or(0))
            }
            Checked::Rows(values) => {
                let (sum, own) =
                    values.iter().map(weight).fold((0, 0), |(sum, most), own| (sum + own, own.max(most)));
                (all + sum, most + own)
            }
        })
    }

    pub(crate) fn append_to(&self, table: &mut Table, rows: Range<usize>) {
        for (given, column) in self.columns.iter().zip(&mut table.columns) {
            match given {
                Checked::Rows(values) => values[rows.clone()].iter().for_each(|value| _ = column.push(value)),
                Checked::Elements(flat) => column.push_flat(flat, rows.clone()),
            }
        }
        table.len += rows.len();
    }
}

impl ColumnData {
    fn push_flat(&mut self, flat: &Flat<'_>, rows: Range<usize>) {
        let tensors = self.tensors_mut();
        if tensors.cell_bytes().is_some() {
            tensors.values.bytes.extend(flat.bytes(rows.clone()));
        } else {
            for row in rows.clone() {
                tensors.values.bytes.extend(flat.bytes(row..row + 1));
                tensors.end_cell(flat.shapes.shape(row));
            }
        }
        self.len += rows.len();
        if !self.valid.is_empty() {
            self.valid.resize(self.len, true);
        }
    }
}

fn weight(value: &Value<'_>) -> usize {
    match value {
        Value::List(values) | Value::Struct(values) => values.iter().map(weight).sum(),
        Value::Encoded(image) => image.bytes().len(),
        _ => value.view().map_or(8, super::Tensors::weight_of).min(1 << 40),
    }
}

/// The number of rows, and the column in C order with the field's dtype.
fn checked<'a>(field: &Field, column: ColumnValues<'a>) -> Result<(usize, Checked<'a>)> {
    let ty = field.ty();
    let (len, Flat { values, shapes }) = match column {
        ColumnValues::Stacked(tensor) => stacked(tensor)?,
        ColumnValues::Ragged { values, shapes } => ragged(values, &shapes)?,
        ColumnValues::Rows(values) => {
            for (value, row) in values.iter().zip(0..) {
                check_value(ty, value, &mut NamedAxes::default()).map_err(|error| error.in_row(row))?;
            }
            return Ok((values.len(), Checked::Rows(values)));
        }
    };
    let found = values.dtype();
    let check_shape = |row| {
        let shape = shapes.shape(row);
        let checked = match ty.kind() {
            Kind::Tensor { dtype, .. } if found.size().is_some() && converts(found, dtype) => {
                check_tensor(ty, dtype, shape, &mut NamedAxes::default())
            }
            Kind::Label(_) if shape.is_empty() && converts(found, DType::I64) => Ok(()),
            _ => Err(unexpected(ErrorKind::DType, ty, describe(found, shape))),
        };
        checked.map_err(|error| if len > 0 { error.in_row(row as u64) } else { error })
    };
    (0..if let Shapes::Fixed { .. } = shapes { 1 } else { len }).try_for_each(check_shape)?;
    if len == 0 {
        return Ok((0, Checked::Rows(Vec::new())));
    }
    let (mut flat, dtype) = (Flat { values, shapes }, field.dtype().unwrap_or(DType::I64));
    if dtype != found {
        let row_of = |element| (0..len).position(|row| flat.shapes.elements(0..row + 1).end > element);
        let mut cast = Buffer::new(dtype);
        cast_elements(found, dtype, Rounding::Exact, flat.bytes(0..len), &mut cast)
            .map_err(|(element, error)| error.in_row(row_of(element).unwrap_or(0) as u64))?;
        flat.values = Tensor::from_data_unchecked(dtype, flat.values.shape(), false, Data::Owned(cast));
    }
    if let Kind::Label(names) = ty.kind() {
        let mut positions =
            flat.bytes(0..len).as_chunks().0.iter().map(|bytes| i64::from_le_bytes(*bytes)).zip(0..);
        if let Some((position, row)) =
            positions.find(|(position, _)| !(0..names.len() as i64).contains(position))
        {
            return Err(unexpected(ErrorKind::Value, ty, format_args!("label number {position}")).in_row(row));
        }
    }
    Ok((len, Checked::Elements(flat)))
}

fn stacked(tensor: Tensor<'_>) -> Result<(usize, Flat<'_>)> {
    let Some((&len, shape)) = tensor.shape().split_first() else {
        return Err(err!(Shape, "expected a column, found one {}", tensor.dtype()));
    };
    let shapes =
        Shapes::Fixed { shape: shape.into(), count: shape.iter().copied().fold(1, usize::saturating_mul) };
    Ok((len, Flat { values: tensor.into_c_order(), shapes }))
}

fn ragged<'a>(values: Tensor<'a>, shapes: &Array2<usize>) -> Result<(usize, Flat<'a>)> {
    let (mut offsets, mut end) = (vec![0], 0usize);
    for shape in shapes.rows() {
        end = end.saturating_add(shape.iter().copied().fold(1, usize::saturating_mul));
        offsets.push(end);
    }
    let found: usize = values.shape().iter().product();
    if end != found {
        return Err(err!(Shape, "expected the {end} values that the shapes add up to, found {found}"));
    }
    let sizes = Shapes::Varying { rank: shapes.ncols(), sizes: shapes.iter().copied().collect(), offsets };
    Ok((shapes.nrows(), Flat { values: values.into_c_order(), shapes: sizes }))
}
