//! The values of one field, for any number of rows.

use std::ops::Range;

use dtype_core::raw::{Elements, memory};
use dtype_core::{DType, Kind, Result, Tensor, Type, Value};

use super::rows;
use super::tensors::Tensors;
use super::values::Values;

/// The values of one type for a number of slots: rows, or the items of a list.
#[derive(Clone, Debug)]
pub(crate) struct ColumnData {
    pub(crate) len: usize,
    /// One entry a slot, or none while all are valid. Slots under a null struct are null too.
    pub(crate) valid: Vec<bool>,
    pub(crate) body: Body,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    /// Also labels, as `int64`, and encoded images, as `bytes`.
    Tensors(Tensors),
    /// Slot `i` holds the items `offsets[i]..offsets[i + 1]`.
    List {
        offsets: Vec<usize>,
        items: Box<ColumnData>,
    },
    Struct(Vec<ColumnData>),
}

impl ColumnData {
    pub(crate) fn new(ty: Type<'_>) -> Self {
        let body = match ty.kind() {
            Kind::List { item, .. } => Body::List { offsets: vec![0], items: Box::new(Self::new(item)) },
            Kind::Struct(schema) => {
                Body::Struct(schema.fields().iter().map(|field| Self::new(field.ty())).collect())
            }
            Kind::Label(_) => Body::Tensors(Tensors::new(DType::I64, &[])),
            Kind::Tensor { dtype, shape } if !ty.field().stays_encoded() => {
                Body::Tensors(Tensors::new(dtype, shape))
            }
            Kind::Tensor { .. } | Kind::Image => Body::Tensors(Tensors::new(DType::Bytes, &[])),
        };
        Self { len: 0, valid: Vec::new(), body }
    }

    /// A column of lists that each hold `len` of these slots.
    pub(crate) fn in_lists_of(self, len: usize) -> Self {
        let (lists, offsets) = (self.len / len, (0..=self.len).step_by(len).collect());
        Self { len: lists, valid: Vec::new(), body: Body::List { offsets, items: Box::new(self) } }
    }

    #[inline]
    pub(crate) fn is_valid(&self, slot: usize) -> bool {
        self.valid.get(slot).is_none_or(|valid| *valid)
    }

    pub(crate) fn first_null(&self, slots: Range<usize>) -> Option<usize> {
        let position = self.valid.get(slots.clone())?.iter().position(|valid| !valid)?;
        Some(slots.start + position)
    }

    /// Marks a slot as null, and leaves its contents.
    pub(crate) fn set_null(&mut self, slot: usize) {
        self.valid.resize(self.len, true);
        self.valid[slot] = false;
    }

    /// Counts one more slot, whose contents the caller has added to the body.
    #[inline]
    pub(crate) fn end_slot(&mut self, valid: bool) {
        if !self.valid.is_empty() {
            self.valid.push(valid);
        } else if !valid {
            self.valid.resize(self.len, true);
            self.valid.push(false);
        }
        self.len += 1;
    }

    pub(crate) fn push_null(&mut self) {
        match &mut self.body {
            Body::Tensors(tensors) => tensors.push_placeholder(),
            Body::List { offsets, items } => offsets.push(items.len),
            Body::Struct(fields) => fields.iter_mut().for_each(Self::push_null),
        }
        self.end_slot(false);
    }

    /// Appends a value that the rule book has passed for this column's type. Returns its
    /// [`weight`](Self::weight).
    #[inline]
    pub(crate) fn push(&mut self, value: &Value<'_>) -> usize {
        let weight = match (value, &mut self.body) {
            (Value::Scalar(scalar), Body::Tensors(tensors)) => {
                tensors.values.bytes.push(scalar);
                tensors.values.size
            }
            (Value::Text(text), Body::Tensors(tensors)) => {
                tensors.values.push_string(text.as_bytes());
                text.len() + 4
            }
            _ => {
                self.push_compound(value);
                return self.weight(self.len - 1..self.len);
            }
        };
        self.end_slot(true);
        weight
    }

    fn push_compound(&mut self, value: &Value<'_>) {
        match (value, &mut self.body) {
            (Value::Null, _) => return self.push_null(),
            (Value::Label(index), Body::Tensors(tensors)) => {
                tensors.values.bytes.extend(&(*index as i64).to_le_bytes())
            }
            (Value::Encoded(image), Body::Struct(parts)) => {
                parts[0].push(&Value::Bytes(image.bytes().into()));
                parts[1].push(&image.path().into());
            }
            (Value::Encoded(image), Body::Tensors(tensors)) => tensors.values.push_string(image.bytes()),
            (Value::List(values), Body::List { offsets, items }) => {
                values.iter().for_each(|value| _ = items.push(value));
                offsets.push(items.len);
            }
            (Value::Struct(values), Body::Struct(fields)) => {
                fields.iter_mut().zip(values).for_each(|(field, value)| _ = field.push(value));
            }
            (_, Body::Tensors(tensors)) => {
                value.view().expect("the value was checked").in_c_order(|tensor| {
                    match tensor.elements {
                        Elements::Raw(bytes) => tensors.values.bytes.extend(bytes),
                        Elements::Texts(texts) => {
                            texts.iter().for_each(|text| tensors.values.push_string(text.as_bytes()))
                        }
                        Elements::Blobs(blobs) => {
                            blobs.iter().for_each(|blob| tensors.values.push_string(blob))
                        }
                    }
                    tensors.end_cell(tensor.shape);
                })
            }
            _ => unreachable!("the value was checked"),
        }
        self.end_slot(true);
    }

    /// The value in `slot`, borrowed. `ty` is the type that the column was made for.
    #[inline]
    pub(crate) fn value(&self, ty: Type<'_>, slot: usize) -> Result<Value<'_>> {
        if !self.is_valid(slot) {
            return Ok(Value::Null);
        }
        match (&self.body, ty.kind()) {
            (Body::Tensors(tensors), Kind::Tensor { dtype, shape }) if shape.is_empty() => Ok(match dtype {
                DType::Str => Value::Text(tensors.values.text(slot).into()),
                DType::Bytes => Value::Bytes(tensors.values.string(slot).into()),
                _ => Value::Scalar(tensors.values.bytes.scalar(dtype, slot)),
            }),
            _ => self.compound_value(ty, slot),
        }
    }

    /// The values, if they are scalars of fixed size and none is null.
    pub(crate) fn dense_scalars(&self, ty: Type<'_>) -> Option<&Values> {
        match (&self.body, ty.kind()) {
            (Body::Tensors(tensors), Kind::Tensor { shape, .. })
                if shape.is_empty() && self.valid.is_empty() =>
            {
                Some(&tensors.values).filter(|values| values.size > 0)
            }
            _ => None,
        }
    }

    fn compound_value(&self, ty: Type<'_>, slot: usize) -> Result<Value<'_>> {
        Ok(match (&self.body, ty.kind()) {
            (Body::List { offsets, items }, Kind::List { item, .. }) => {
                let values = (offsets[slot]..offsets[slot + 1]).map(|slot| items.value(item, slot));
                Value::List(values.collect::<Result<_>>()?)
            }
            (Body::Struct(columns), Kind::Struct(schema)) => rows::row(columns, schema, slot)?,
            (Body::Tensors(tensors), Kind::Label(_)) => {
                Value::Label(tensors.values.typed::<i64>()[slot] as usize)
            }
            (Body::Tensors(tensors), _) if ty.field().stays_encoded() => {
                image_value(ty, tensors.values.string(slot))?
            }
            (Body::Tensors(tensors), _) => {
                let (dtype, data) =
                    (tensors.values.dtype, tensors.values.data(tensors.elements(slot..slot + 1)));
                Value::Tensor(Box::new(Tensor::from_data_unchecked(dtype, tensors.shape(slot), false, data)))
            }
            _ => unreachable!("the column was made for this type"),
        })
    }

    /// Appends `slots` of a column of the same type.
    #[inline]
    pub(crate) fn extend_from(&mut self, other: &Self, slots: Range<usize>) {
        match (&mut self.body, &other.body) {
            (Body::Tensors(tensors), Body::Tensors(more)) => tensors.extend_from(more, slots.clone()),
            (Body::List { offsets, items }, Body::List { offsets: ends, items: more }) => {
                extend_offsets(offsets, &ends[slots.start..=slots.end]);
                items.extend_from(more, ends[slots.start]..ends[slots.end]);
            }
            (Body::Struct(fields), Body::Struct(more)) => {
                fields.iter_mut().zip(more).for_each(|(field, more)| field.extend_from(more, slots.clone()));
            }
            _ => unreachable!("the columns have one type"),
        }
        if !other.valid.is_empty() {
            self.valid.resize(self.len, true);
            self.valid.extend_from_slice(&other.valid[slots.clone()]);
        } else if !self.valid.is_empty() {
            self.valid.resize(self.len + slots.len(), true);
        }
        self.len += slots.len();
    }

    /// Reserves what all slots of `other`, a column of the same type, would add.
    pub(super) fn reserve_for(&mut self, other: &Self) -> Result<()> {
        if !(self.valid.is_empty() && other.valid.is_empty()) {
            let more = self.len + other.len - self.valid.len();
            memory::try_reserve(&mut self.valid, more)?;
        }
        match &mut self.body {
            Body::Tensors(tensors) => {
                let more = &other.tensors().values;
                tensors.values.bytes.try_reserve(more.bytes.bytes().len())?;
                tensors.values.try_reserve(more.len()).and_then(|()| tensors.reserve_cells(other.len))
            }
            Body::List { offsets, items } => {
                memory::try_reserve(offsets, other.len).and_then(|()| items.reserve_for(other.list().1))
            }
            Body::Struct(fields) => {
                fields.iter_mut().zip(other.fields()).try_for_each(|(field, more)| field.reserve_for(more))
            }
        }
    }

    /// Reserves what `slots` more slots take even if they are null.
    pub(crate) fn reserve_nulls(&mut self, slots: usize) -> Result<()> {
        match &mut self.body {
            Body::Tensors(tensors) => tensors.reserve_cells(slots),
            Body::Struct(fields) => fields.iter_mut().try_for_each(|field| field.reserve_nulls(slots)),
            Body::List { .. } => Ok(()),
        }
    }

    /// Keeps the first `len` slots, and all memory.
    pub(crate) fn truncate(&mut self, len: usize) {
        match &mut self.body {
            Body::Tensors(tensors) => tensors.truncate(len),
            Body::List { offsets, items } => {
                offsets.truncate(len + 1);
                items.truncate(offsets[len]);
            }
            Body::Struct(fields) => fields.iter_mut().for_each(|field| field.truncate(len)),
        }
        self.valid.truncate(len);
        self.len = len;
    }

    /// About how many bytes `slots` take in a file. Empty lists and axes count too.
    pub(crate) fn weight(&self, slots: Range<usize>) -> usize {
        match &self.body {
            Body::Tensors(tensors) => tensors.weight(slots),
            Body::List { offsets, items } => {
                slots.len().saturating_add(items.weight(offsets[slots.start]..offsets[slots.end]))
            }
            Body::Struct(fields) => {
                fields.iter().map(|field| field.weight(slots.clone())).fold(0, usize::saturating_add)
            }
        }
    }

    /// Whether `test` holds for each leaf's values and the positions of those that belong to `slots`.
    pub(crate) fn all_leaves(
        &self,
        slots: Range<usize>,
        test: &impl Fn(&Values, Range<usize>) -> bool,
    ) -> bool {
        match &self.body {
            Body::Tensors(tensors) => test(&tensors.values, tensors.elements(slots)),
            Body::List { offsets, items } => items.all_leaves(offsets[slots.start]..offsets[slots.end], test),
            Body::Struct(fields) => fields.iter().all(|field| field.all_leaves(slots.clone(), test)),
        }
    }

    /// Calls `visit` on the tensors of every leaf, in schema order.
    pub(crate) fn each_leaf(&mut self, visit: &mut impl FnMut(&mut Tensors)) {
        match &mut self.body {
            Body::Tensors(tensors) => visit(tensors),
            Body::List { items, .. } => items.each_leaf(visit),
            Body::Struct(fields) => fields.iter_mut().for_each(|field| field.each_leaf(visit)),
        }
    }

    /// The body of a column that is neither a list nor a struct.
    #[inline(always)]
    pub(crate) fn tensors(&self) -> &Tensors {
        let Body::Tensors(tensors) = &self.body else { unreachable!("the column is a leaf") };
        tensors
    }

    pub(crate) fn fields(&self) -> &[Self] {
        let Body::Struct(fields) = &self.body else { unreachable!("the column is a struct") };
        fields
    }

    pub(super) fn list(&self) -> (&[usize], &Self) {
        let Body::List { offsets, items } = &self.body else { unreachable!("the column is a list") };
        (offsets, items)
    }

    #[inline(always)]
    pub(crate) fn tensors_mut(&mut self) -> &mut Tensors {
        let Body::Tensors(tensors) = &mut self.body else { unreachable!("the column is a leaf") };
        tensors
    }
}

/// Continues `offsets`, which is not empty, by the steps of `more`.
#[inline]
pub(crate) fn extend_offsets(offsets: &mut Vec<usize>, more: &[usize]) {
    let shift = offsets[offsets.len() - 1].wrapping_sub(more[0]);
    offsets.extend(more[1..].iter().map(|offset| offset.wrapping_add(shift)));
}

/// The bytes that the codec of a checked item makes of it.
pub(crate) fn encoded_cell(ty: Type<'_>, value: &Value<'_>) -> Result<Value<'static>> {
    let mut bytes = Vec::new();
    dtype_codec::cell::encode(ty, value, &mut bytes).map(|()| Value::Bytes(bytes.into()))
}

/// The cell of an image that stays encoded. Where a reader was told to decode it, it is an `.npy` of the pixels.
pub(crate) fn image_value<'c>(ty: Type<'_>, cell: &'c [u8]) -> Result<Value<'c>> {
    if cell.starts_with(b"\x93NUMPY") {
        return dtype_codec::npy::decode_value(cell, &dtype_codec::Limits::default())
            .map(|(_, pixels)| pixels);
    }
    dtype_codec::image::open(cell).map(|file| file.with_upright(ty.field().is_upright()).into())
}
