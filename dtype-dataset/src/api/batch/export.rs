//! Columns as plain arrays that their taker owns, for other languages and tensor libraries.

use std::ops::Range;
use std::sync::{Arc, Weak};

use dtype_core::raw::{Buffer, BufferPart, Dims};
use dtype_core::{Axis, DType, Field, Kind, Locate, Result, Scalar, Schema, Type, Value, err};

use super::Batch;
use crate::table::{Body, ColumnData, Pool, Shapes, Table, Tensors, Values, image_value};

/// One column of one batch. Its variant depends on the field and the [`ArrayOptions`], never on the rows.
#[derive(Debug)]
pub enum Array {
    /// Tensors of fixed shape, scalars or labels, also inside lists of fixed length.
    Stacked {
        /// The elements in C order. A null is zeros.
        values: ArrayValues,
        /// The rows, then the lists, then the tensor's axes.
        shape: Dims,
        /// For each tensor, whether it is not null. `None` if it cannot be.
        valid: Option<Vec<bool>>,
    },
    /// Tensors with wildcard axes, end to end.
    Ragged {
        /// The elements.
        values: ArrayValues,
        /// Where each row starts, and where the last ends.
        offsets: Vec<usize>,
        /// The sizes of each row. A null has sizes of 0.
        shapes: Vec<usize>,
        /// For each row, whether it is not null. `None` if it cannot be.
        valid: Option<Vec<bool>>,
    },
    /// A field that [`ArrayOptions::pad`] names.
    Padded {
        /// The elements in C order.
        values: BufferPart,
        /// The rows, then the largest size of each list and axis.
        shape: Dims,
        /// The sizes of each row. A null has sizes of 0.
        shapes: Vec<usize>,
    },
    /// Any other list.
    List {
        /// The items of all rows.
        items: Box<Array>,
        /// Where each row starts, and where the last ends.
        offsets: Vec<usize>,
        /// For each row, whether it is not null. `None` if it cannot be.
        valid: Option<Vec<bool>>,
    },
    /// A struct, also inside lists of fixed length. The fields of a null one are null.
    Struct {
        /// An array for each field.
        fields: Vec<Array>,
        /// The rows, then the lists.
        shape: Dims,
        /// For each struct, whether it is not null. `None` if it cannot be.
        valid: Option<Vec<bool>>,
    },
}

/// The elements of an [`Array`].
#[derive(Debug)]
pub enum ArrayValues {
    /// Little-endian elements of fixed size. A label is its position, as an `int64`.
    Elements(BufferPart),
    /// Strings, or a value for each image that stays encoded.
    Objects(Vec<Value<'static>>),
}

/// How [`Array`]s are made.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ArrayOptions {
    align: usize,
    fills: Vec<(String, Scalar)>,
}

impl ArrayOptions {
    /// The default choices.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts each array at a multiple of `bytes`, rounded up to a power of two. One that lies elsewhere is copied.
    pub fn align(self, bytes: u16) -> Self {
        Self { align: usize::from(bytes).next_power_of_two(), ..self }
    }

    /// Fills each row of a field up to the batch's largest size of each axis. `fill` has the field's dtype.
    pub fn pad(mut self, field: &str, fill: Scalar) -> Self {
        self.fills.insert(0, (field.into(), fill));
        self
    }
}

impl<T, L> Batch<T, L> {
    /// The columns as plain arrays that the caller owns and may change. It copies only what other batches share.
    ///
    /// ```
    /// use dtype::{Array, ArrayOptions, Batch, Scalar};
    ///
    /// #[derive(dtype::Unischema)]
    /// struct Text { tokens: Vec<u8> }
    ///
    /// let batch = Batch::<Text>::from_rows([Text { tokens: vec![5, 6] }, Text { tokens: vec![7] }])?;
    /// let arrays = batch.into_arrays(&ArrayOptions::new().pad("tokens", Scalar::new(0u8)))?;
    /// let Array::Padded { values, shape, .. } = &arrays[0] else { unreachable!() };
    /// assert_eq!((&values[..], &shape[..]), (&[5, 6, 7, 0][..], &[2, 2][..]));
    /// # Ok::<(), dtype::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fails if `options` do not suit the schema.
    pub fn into_arrays(self, options: &ArrayOptions) -> Result<Vec<Array>> {
        let exporter = Exporter::new(self.schema(), self.span, options)?;
        let (table, rows) = match Arc::try_unwrap(self.shared) {
            Ok(own) => (own.table, self.rows),
            Err(shared) => {
                let mut copy = Table::new(&shared.schema);
                copy.extend_from(&shared.table, self.rows.clone());
                (copy, 0..self.rows.len())
            }
        };
        exporter.export(table, &[rows]).swap_remove(0)
    }
}

pub(crate) struct Exporter {
    /// In a batch of windows, each is inside a list.
    fields: Vec<(Field, Option<Scalar>)>,
    span: Option<usize>,
    options: ArrayOptions,
}

/// Where a column lies within a field.
#[derive(Clone, Copy)]
struct Around<'a> {
    /// The lengths of the fixed lists that become axes.
    lists: &'a [usize],
    may_be_null: bool,
    pool: &'a Weak<Pool>,
}

impl Around<'_> {
    fn shape(&self, slots: &Range<usize>, own: &[usize]) -> Dims {
        let rows = slots.len() / self.lists.iter().product::<usize>();
        [rows].iter().chain(self.lists).chain(own).copied().collect()
    }
}

impl Exporter {
    pub(crate) fn new(schema: &Schema, span: Option<usize>, options: &ArrayOptions) -> Result<Self> {
        for (name, fill) in &options.fills {
            let field = &schema.fields()[schema.require(name)?];
            let dtype =
                if let Kind::Label(_) = field.item().kind() { Some(DType::I64) } else { field.dtype() };
            if field.stays_encoded() || dtype != Some(fill.dtype()) {
                return Err(err!(DType, "cannot pad {} with a {}", field.ty(), fill.dtype()).in_field(name));
            }
        }
        let fields = schema.fields().iter().map(|field| {
            let fill = options.fills.iter().find(|(name, _)| name == field.name()).map(|(_, fill)| *fill);
            (span.iter().fold(field.clone(), |field, span| field.list(Axis::Fixed(*span))), fill)
        });
        Ok(Self { fields: fields.collect(), span, options: options.clone() })
    }

    /// The arrays of each of `batches`, which ascend. A failure takes the place of all of them.
    pub(crate) fn export(&self, mut table: Table, batches: &[Range<usize>]) -> Vec<Result<Vec<Array>>> {
        let span = self.span.unwrap_or(1);
        let batches = Vec::from_iter(batches.iter().map(|rows| rows.start / span..rows.end / span));
        let mut all = Vec::from_iter(batches.iter().map(|_| Vec::with_capacity(self.fields.len())));
        for ((field, fill), mut column) in self.fields.iter().zip(std::mem::take(&mut table.columns)) {
            if self.span.is_some() {
                column = column.in_lists_of(span);
            }
            let around = Around { lists: &[], may_be_null: false, pool: &table.pool };
            let arrays = match fill {
                Some(fill) => self.padded(field.ty(), column, &batches, *fill, &table.pool),
                None => self.split(field.ty(), column, &batches, around),
            };
            match arrays.in_field(field.name()) {
                Ok(arrays) => all.iter_mut().zip(arrays).for_each(|(batch, array)| batch.push(array)),
                Err(error) => return vec![Err(error)],
            }
        }
        all.into_iter().map(Ok).collect()
    }

    fn padded(
        &self,
        ty: Type<'_>,
        mut data: ColumnData,
        batches: &[Range<usize>],
        fill: Scalar,
        pool: &Weak<Pool>,
    ) -> Result<Vec<Array>> {
        let spare = pool.upgrade().unwrap_or_else(|| Arc::new(Pool::new(0)));
        let pad = |slots: &Range<usize>| {
            let padded = data.padded(ty, slots.clone(), fill, &spare)?;
            let shape = [slots.len()].into_iter().chain(padded.largest).collect();
            let all = 0..padded.elements.bytes().len();
            let values = self.parts(fill.dtype(), padded.elements, vec![all], pool).swap_remove(0);
            Ok(Array::Padded { values, shape, shapes: padded.shapes })
        };
        let arrays = batches.iter().map(pad).collect();
        data.each_leaf(&mut |tensors| spare.give(&mut tensors.values));
        arrays
    }

    /// An array for each of `batches`, which are ranges of slots.
    fn split(
        &self,
        ty: Type<'_>,
        data: ColumnData,
        batches: &[Range<usize>],
        around: Around<'_>,
    ) -> Result<Vec<Array>> {
        let (may_be_null, flags) = (around.may_be_null || ty.is_nullable(), data.valid);
        let valid = |slots: &Range<usize>| {
            may_be_null
                .then(|| flags.get(slots.clone()).map_or_else(|| vec![true; slots.len()], <[bool]>::to_vec))
        };
        let inner = |offsets: &[usize]| {
            Vec::from_iter(batches.iter().map(|slots| offsets[slots.start]..offsets[slots.end]))
        };
        let rebased = |offsets: &[usize], slots: &Range<usize>| {
            offsets[slots.start..=slots.end].iter().map(|offset| offset - offsets[slots.start]).collect()
        };
        Ok(match (data.body, ty.kind()) {
            (Body::Struct(columns), Kind::Struct(schema)) => {
                let split = |(field, column): (&Field, _)| {
                    let arrays = self.split(field.ty(), column, batches, Around { may_be_null, ..around });
                    arrays.map(Vec::into_iter).in_field(field.name())
                };
                let mut columns =
                    schema.fields().iter().zip(columns).map(split).collect::<Result<Vec<_>>>()?;
                let mut fields = || columns.iter_mut().filter_map(Iterator::next).collect();
                batches
                    .iter()
                    .map(|slots| Array::Struct {
                        fields: fields(),
                        shape: around.shape(slots, &[]),
                        valid: valid(slots),
                    })
                    .collect()
            }
            (Body::List { offsets, items }, Kind::List { len: &Axis::Fixed(len @ 1..), item })
                if !may_be_null && stacks(item, false) =>
            {
                let lists = &[around.lists, &[len]].concat();
                self.split(item, *items, &inner(&offsets), Around { lists, ..around })?
            }
            (Body::List { offsets, items }, Kind::List { item, .. }) => {
                let items =
                    self.split(item, *items, &inner(&offsets), Around { may_be_null: false, ..around })?;
                let list = |(items, slots)| Array::List {
                    items: Box::new(items),
                    offsets: rebased(&offsets, slots),
                    valid: valid(slots),
                };
                items.into_iter().zip(batches).map(list).collect()
            }
            (Body::Tensors(tensors), _) => {
                let elements = batches.iter().map(|slots| tensors.elements(slots.clone())).collect();
                let Tensors { values, shapes, files } = tensors;
                files
                    .zip(around.pool.upgrade())
                    .into_iter()
                    .for_each(|(mut files, pool)| pool.give(&mut files));
                let values = self.values(ty, values, elements, around.pool)?.into_iter().zip(batches);
                let array = |(values, slots): (_, &Range<usize>)| match &shapes {
                    Shapes::Fixed { shape, .. } if stacks(ty, may_be_null) => {
                        Array::Stacked { values, shape: around.shape(slots, shape), valid: valid(slots) }
                    }
                    Shapes::Fixed { shape, .. } => {
                        let valid = valid(slots);
                        let sizes = |is_valid: &bool| {
                            Dims::from_iter(shape.iter().map(|size| size * usize::from(*is_valid)))
                        };
                        let shapes = valid.iter().flatten().flat_map(sizes).collect();
                        Array::Ragged { values, offsets: vec![0; slots.len() + 1], shapes, valid }
                    }
                    Shapes::Varying { rank, sizes, offsets } => {
                        let shapes = sizes[slots.start * rank..slots.end * rank].to_vec();
                        Array::Ragged {
                            values,
                            offsets: rebased(offsets, slots),
                            shapes,
                            valid: valid(slots),
                        }
                    }
                };
                values.map(array).collect()
            }
            _ => unreachable!("the column was made for this type"),
        })
    }

    fn values(
        &self,
        ty: Type<'_>,
        values: Values,
        batches: Vec<Range<usize>>,
        pool: &Weak<Pool>,
    ) -> Result<Vec<ArrayValues>> {
        if values.size > 0 {
            let bytes = batches.into_iter().map(|elements| values.byte_range(elements)).collect();
            let parts = self.parts(values.dtype, values.bytes, bytes, pool);
            return Ok(parts.into_iter().map(ArrayValues::Elements).collect());
        }
        let object = |index| match values.string(index) {
            _ if values.dtype == DType::Str => Ok(Value::from(values.text(index).to_owned())),
            bytes if !ty.field().stays_encoded() => Ok(Value::Bytes(bytes.to_vec().into())),
            [] => Ok(Value::Null),
            file => image_value(ty, file).map(Value::into_owned),
        };
        batches
            .into_iter()
            .map(|elements| elements.map(object).collect::<Result<_>>().map(ArrayValues::Objects))
            .collect()
    }

    /// Shares `buffer` out if all `ranges` of it are aligned, and else a copy in which they are.
    fn parts(
        &self,
        dtype: DType,
        mut buffer: Buffer,
        mut ranges: Vec<Range<usize>>,
        pool: &Weak<Pool>,
    ) -> Vec<BufferPart> {
        let gap = |buffer: &Buffer, at: usize| {
            (buffer.bytes().as_ptr().addr() + at).wrapping_neg() % self.options.align.max(1)
        };
        if ranges.iter().any(|range| gap(&buffer, range.start) > 0) {
            let spare = pool.upgrade().unwrap_or_else(|| Arc::new(Pool::new(0)));
            let bytes = ranges.iter().map(|range| range.len() + self.options.align).sum();
            let mut copy = spare.take(dtype, bytes);
            copy.reserve(bytes);
            for range in &mut ranges {
                let start = copy.bytes().len() + gap(&copy, copy.bytes().len());
                copy.resize(start);
                copy.extend(&buffer.bytes()[range.clone()]);
                *range = start..start + range.len();
            }
            spare.keep(dtype, std::mem::replace(&mut buffer, copy));
        }
        let pool = pool.clone();
        buffer.into_parts(ranges, move |buffer| _ = pool.upgrade().map(|pool| pool.keep(dtype, buffer)))
    }
}

/// Whether all values of `ty` have one shape, nulls included.
fn stacks(ty: Type<'_>, may_be_null: bool) -> bool {
    let may_be_null = may_be_null || ty.is_nullable();
    match ty.kind() {
        // A tensor without elements has nothing that a mask could mark.
        Kind::Tensor { shape, .. } => {
            ty.field().stays_encoded()
                || shape.iter().all(|axis| axis.size().is_some_and(|size| size > 0 || !may_be_null))
        }
        Kind::Image | Kind::Label(_) => true,
        Kind::Struct(schema) => schema.fields().iter().all(|field| stacks(field.ty(), may_be_null)),
        Kind::List { len, item } => {
            !may_be_null && len.size().is_some_and(|len| len > 0) && stacks(item, false)
        }
    }
}
