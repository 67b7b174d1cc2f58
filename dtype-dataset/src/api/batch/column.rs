//! One field of a batch.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use dtype_core::{Bytes, ColumnType, DType, Element, Error, FieldRef, Kind, Result, Type, Value, err};

use crate::api::row::{Dynamic, Single};
use crate::table::{Body, ColumnData, Tensors, no_such_row};

/// The values of a field of type `F` for all rows of a [`Batch`](crate::Batch).
///
/// It has one layout: a flat buffer ([`values`](Self::values)), a shape a row, and
/// [`validity`](Self::validity). The other forms are views or copies of that.
pub struct Column<'b, F, L = Single> {
    pub(super) ty: Type<'b>,
    pub(super) data: &'b ColumnData,
    pub(super) slots: Range<usize>,
    pub(super) span: Option<usize>,
    types: PhantomData<fn() -> (F, L)>,
}

/// The type of a column with the axes of `F` and elements of `E`: a cast's result, or a
/// [`Dynamic`] column whose element type has been named.
pub struct As<F, E>(PhantomData<fn() -> (F, E)>);

impl<F: ColumnType, E> ColumnType for As<F, E> {
    type Elem = E;
    type Dim = F::Dim;
    type Item = As<F::Item, E>;
}

impl<'b, F, L> Column<'b, F, L> {
    pub(super) fn new(ty: Type<'b>, data: &'b ColumnData, slots: Range<usize>, span: Option<usize>) -> Self {
        Self { ty, data, slots, span, types: PhantomData }
    }

    fn retyped<G, M>(&self) -> Column<'b, G, M> {
        Column::new(self.ty, self.data, self.slots.clone(), self.span)
    }

    /// The type of each row's value.
    pub fn ty(&self) -> Type<'b> {
        self.ty
    }

    /// The number of rows. Windows count with all of theirs.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// For each row, whether it is not null. A field of a null struct is null.
    pub fn validity(&self) -> Vec<bool> {
        self.slots.clone().map(|slot| self.data.is_valid(slot)).collect()
    }

    /// The value of `row`, borrowed.
    ///
    /// # Errors
    /// Fails if there is no such row.
    pub fn value(&self, row: usize) -> Result<Value<'b>> {
        let slot = self.slots.clone().nth(row).ok_or_else(|| no_such_row(row, self.len()))?;
        self.data.value(self.ty, slot)
    }

    /// Where each row's part starts and where the last ends: in [`items`](Self::items) for a list,
    /// and in [`values`](Self::values) for anything else.
    pub fn offsets(&self) -> Vec<usize> {
        let position = |slot: usize| match &self.data.body {
            Body::List { offsets, .. } => offsets[slot],
            Body::Tensors(tensors) => tensors.elements(slot..slot).start,
            Body::Struct(_) => slot,
        };
        (self.slots.start..=self.slots.end).map(|slot| position(slot) - position(self.slots.start)).collect()
    }

    /// The column of the struct's field called `name`. In a list of structs it has a row for each
    /// item, as [`items`](Self::items) has.
    ///
    /// # Errors
    /// Fails if there is no such field.
    pub fn field_named(&self, name: &str) -> Result<Column<'b, Dynamic, L>> {
        match self.ty.field().item().kind() {
            Kind::Struct(schema) => schema.require(name).map(|index| self.member(index)),
            _ => Err(self.refusal("a struct")),
        }
    }

    fn member<G>(&self, index: usize) -> Column<'b, G, L> {
        let inner = self.innermost();
        let (Kind::Struct(schema), Body::Struct(columns)) = (inner.ty.kind(), &inner.data.body) else {
            unreachable!("the item is a struct")
        };
        Column::new(schema.fields()[index].ty(), &columns[index], inner.slots, inner.span)
    }

    pub(super) fn list_items(&self) -> Option<Self> {
        let (Kind::List { item, .. }, Body::List { offsets, items }) = (self.ty.kind(), &self.data.body)
        else {
            return None;
        };
        // The items of a window have no fixed count, so each is a window of its own.
        Some(Self::new(item, items, offsets[self.slots.start]..offsets[self.slots.end], self.span.map(|_| 1)))
    }

    /// The column inside all lists.
    pub(super) fn innermost(&self) -> Self {
        self.list_items().map_or_else(|| self.clone(), |items| items.innermost())
    }

    /// The tensors inside all lists, and the positions of this column's elements among theirs.
    pub(super) fn elements(&self) -> (&'b Tensors, Range<usize>) {
        let inner = self.innermost();
        (inner.data.tensors(), inner.data.tensors().elements(inner.slots))
    }

    /// The dtype of the flat buffer: `int64` for labels and `bytes` for encoded images.
    pub fn dtype(&self) -> Option<DType> {
        if let Body::Tensors(tensors) = &self.innermost().data.body {
            Some(tensors.values.dtype)
        } else {
            None
        }
    }

    /// The flat buffer as bytes: little-endian elements, or strings end to end. A struct has none.
    pub fn bytes(&self) -> &'b [u8] {
        self.dtype().map(|_| self.elements()).map_or(&[], |(tensors, elements)| tensors.values.raw(elements))
    }

    pub(super) fn refusal(&self, expected: impl fmt::Display) -> Error {
        err!(DType, "expected {expected}, found {}", self.ty).in_field(self.ty.field().name())
    }

    /// All strings in order, each `None` where its cell is null.
    fn strings<S>(&self, get: impl Fn(&'b Tensors, usize) -> S) -> Vec<Option<S>> {
        let inner = self.innermost();
        let (data, tensors) = (inner.data, inner.data.tensors());
        let cells =
            inner.slots.flat_map(|slot| tensors.elements(slot..slot + 1).map(move |element| (slot, element)));
        cells.map(|(slot, element)| data.is_valid(slot).then(|| get(tensors, element))).collect()
    }
}

impl<'b, F: ColumnType, L> Column<'b, F, L> {
    /// The items of all rows' lists, end to end; [`offsets`](Self::offsets) tells them apart.
    ///
    /// # Errors
    /// Fails if the column is not a list. A `Vec` of numbers is a tensor.
    pub fn items(&self) -> Result<Column<'b, F::Item>> {
        let items = self.list_items().ok_or_else(|| self.refusal("a list"))?;
        Ok(Column::new(items.ty, items.data, items.slots, None))
    }

    /// The column of a field of the struct, such as `Camera::FIELDS.fx`. In a list of structs it
    /// has a row for each item, as [`items`](Self::items) has.
    pub fn field<G>(&self, field: FieldRef<F::Elem, G>) -> Column<'b, G, L> {
        self.member(field.index())
    }
}

impl<'b, F: ColumnType<Elem: Element>, L> Column<'b, F, L> {
    /// All elements in one slice, row after row in C order. A null of fixed shape is zeros, and
    /// any other null takes no room. A label is the index of its variant.
    pub fn values(&self) -> &'b [F::Elem] {
        let (tensors, elements) = self.elements();
        match tensors.values.raw(elements) {
            [] => &[],
            bytes => bytemuck::checked::cast_slice(bytes),
        }
    }
}

impl<'b, F: ColumnType<Elem = String>, L> Column<'b, F, L> {
    /// All texts, row after row; `None` for a null.
    pub fn texts(&self) -> Vec<Option<&'b str>> {
        self.strings(|tensors, element| tensors.values.text(element))
    }
}

impl<'b, F: ColumnType<Elem = Bytes>, L> Column<'b, F, L> {
    /// All byte strings, row after row; `None` for a null.
    pub fn blobs(&self) -> Vec<Option<&'b [u8]>> {
        self.strings(|tensors, element| tensors.values.string(element))
    }
}

impl<'b, L> Column<'b, Dynamic, L> {
    /// The column with its element type named, such as `f32` or `String`. It never casts.
    ///
    /// # Errors
    /// Fails unless `E` is the type of [`dtype`](Self::dtype).
    pub fn of<E: for<'a> dtype_core::FieldType<'a> + ColumnType<Elem = E>>(
        &self,
    ) -> Result<Column<'b, As<Dynamic, E>, L>> {
        match E::INFO.dtype() {
            Some(dtype) if self.dtype() == Some(dtype) => Ok(self.retyped()),
            dtype => Err(self.refusal(dtype.map_or("elements".into(), |dtype| dtype.to_string()))),
        }
    }
}

impl<F, L> Clone for Column<'_, F, L> {
    fn clone(&self) -> Self {
        self.retyped()
    }
}

impl<F, L> fmt::Debug for Column<'_, F, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Column({} rows of {})", self.len(), self.ty)
    }
}
