//! `Vec`, arrays and slices as field types: tensors where their items stack, else lists.

use ndarray::{Dimension, Ix1};

use super::glue::{Items, mismatch};
use super::{ColumnType, FieldType};
use crate::schema::TypeInfo;
use crate::value::{Buffer, Data, Dims, Elements, TensorView, dimension, memory};
use crate::{Axis, DType, Element, Error, ErrorKind, Result, Tensor, Value};

/// The elements of stackable `items`, copied one item at a time.
#[inline]
pub(super) fn stack<'v, 'a, T: FieldType<'a> + 'v>(
    dtype: DType,
    items: impl ExactSizeIterator<Item = &'v T>,
) -> Data<'v> {
    if let Some(size) = const { T::INFO.stacked_size() } {
        let mut buffer = Buffer::zeroed(dtype, items.len() * size);
        write_each(items, Some(size), buffer.bytes_mut());
        return Data::Owned(buffer);
    }
    let (mut texts, mut blobs) = (Vec::new(), Vec::new());
    for item in items {
        match item.to_value() {
            Value::Text(text) => texts.push(text),
            Value::Bytes(blob) => blobs.push(blob),
            value => match value.into_tensor().map(Tensor::into_data) {
                Ok(Data::Texts(more)) => texts.extend(more),
                Ok(Data::Blobs(more)) => blobs.extend(more),
                _ => unreachable!("a stackable type has one dtype"),
            },
        }
    }
    if dtype == DType::Str { Data::Texts(texts) } else { Data::Blobs(blobs) }
}

/// Fills `bytes` with items of `size`. Returns false, and writes nothing, if that is `None` or 0.
#[inline(always)]
fn write_each<'v, 'a, T: FieldType<'a> + 'v>(
    items: impl Iterator<Item = &'v T>,
    size: Option<usize>,
    bytes: &mut [u8],
) -> bool {
    let Some(size @ 1..) = size else { return false };
    items.zip(bytes.chunks_exact_mut(size)).for_each(|(item, bytes)| item.write_elements(bytes));
    true
}

#[inline]
pub(super) fn pack<'v, 'a, T: FieldType<'a> + 'v>(
    items: impl Iterator<Item = &'v T>,
    bytes: &mut [u8],
) -> bool {
    write_each(items, const { T::INFO.packed_size() }, bytes)
}

#[inline]
pub(super) fn unpack<'a, T: FieldType<'a>>(bytes: &[u8]) -> Option<Vec<T>> {
    let size = const { T::INFO.packed_size() }.filter(|&size| size > 0)?;
    let mut items = Vec::new();
    memory::reserve(&mut items, bytes.len() / size);
    items.extend(bytes.chunks_exact(size).map(T::read_elements));
    Some(items)
}

#[inline]
pub(super) fn stacked_type(outer: &[usize], item: &TypeInfo) -> (DType, Dims) {
    let mut shape = Dims::from_slice(outer);
    shape.extend(item.shape.iter().filter_map(Axis::size));
    (item.dtype().expect("a stackable type is a tensor"), shape)
}

/// Whether a tensor is any number of `item`s.
#[inline]
fn is_stack_of(item: &TypeInfo, dtype: DType, shape: &[usize]) -> bool {
    item.stackable
        && item.dtype() == Some(dtype)
        && shape
            .get(1..)
            .is_some_and(|inner| inner.iter().copied().eq(item.shape.iter().filter_map(Axis::size)))
}

#[inline]
fn sequence_to_value<'a, T: FieldType<'a>>(items: &[T], len: Axis) -> Value<'_> {
    if !T::INFO.stacks(len) {
        return Value::List(items.iter().map(T::to_value).collect());
    }
    let (dtype, shape) = stacked_type(&[items.len()], T::INFO);
    let data = T::slice_bytes(items).map_or_else(|| stack(dtype, items.iter()), Data::Borrowed);
    Value::Tensor(Box::new(Tensor::from_checked(dtype, &shape, false, data)))
}

#[inline]
fn sequence_from_value<'a, T: FieldType<'a>>(value: Value<'a>, len: Axis, info: &TypeInfo) -> Result<Vec<T>> {
    let admits = |found: usize| len.size().is_none_or(|len| len == found);
    match value {
        Value::List(items) if admits(items.len()) => collect_items(&mut items.into_iter().map(Ok)),
        Value::Tensor(tensor)
            if let Some(&count) = tensor.shape().first()
                && admits(count)
                && is_stack_of(T::INFO, tensor.dtype(), tensor.shape()) =>
        {
            T::from_elements(tensor.into_c_order(), count)
        }
        other => Err(mismatch(info, &other)),
    }
}

pub(super) fn collect_items<'a, T: FieldType<'a>>(
    items: &mut (impl Iterator<Item = Result<Value<'a>>> + ?Sized),
) -> Result<Vec<T>> {
    let mut collected = Vec::with_capacity(items.size_hint().0);
    for (index, item) in items.enumerate() {
        collected.push(item.and_then(T::from_value).map_err(|error| error.at_index(index))?);
    }
    Ok(collected)
}

fn sequence_items<'a, T: FieldType<'a>>(items: &[T]) -> Items<'_> {
    (Dims::from_slice(&[items.len()]), Box::new(items.iter().map(T::to_value as fn(&T) -> Value<'_>)))
}

fn into_array<T, const N: usize>(items: Vec<T>) -> Result<[T; N]> {
    let wrong_length =
        |items: Vec<T>| Error::new(ErrorKind::Shape, format!("expected {N} items, found {}", items.len()));
    items.try_into().map_err(wrong_length)
}

impl<'a, T: FieldType<'a>> FieldType<'a> for Vec<T> {
    const INFO: &'static TypeInfo = &T::INFO.repeated(&const { T::INFO.axes_with(Axis::Any) });

    #[inline]
    fn to_value(&self) -> Value<'_> {
        sequence_to_value(self, Axis::Any)
    }

    #[inline]
    fn from_value(value: Value<'a>) -> Result<Self> {
        sequence_from_value(value, Axis::Any, Self::INFO)
    }

    fn write_packed(&self, bytes: &mut [u8]) -> bool {
        pack(self.iter(), bytes)
    }

    fn read_packed(shape: &[usize], bytes: &[u8]) -> Option<Self> {
        (shape.len() == 1).then(|| unpack(bytes))?
    }

    fn items(&self) -> Option<Items<'_>> {
        Some(sequence_items(self))
    }

    fn from_items(shape: &[usize], items: &mut dyn Iterator<Item = Result<Value<'a>>>) -> Result<Self> {
        dimension::<Ix1>(shape)?;
        collect_items(items)
    }
}

impl<'a, T: FieldType<'a>, const N: usize> FieldType<'a> for [T; N] {
    const INFO: &'static TypeInfo = &T::INFO.repeated(&const { T::INFO.axes_with(Axis::Fixed(N)) });

    #[inline]
    fn to_value(&self) -> Value<'_> {
        sequence_to_value(self, Axis::Fixed(N))
    }

    #[inline]
    fn from_value(value: Value<'a>) -> Result<Self> {
        match value.view() {
            Some(TensorView { dtype, shape, fortran: false, elements: Elements::Raw(bytes) })
                if shape.first() == Some(&N) && is_stack_of(T::INFO, dtype, shape) =>
            {
                Ok(Self::read_elements(bytes))
            }
            _ => into_array(sequence_from_value(value, Axis::Fixed(N), Self::INFO)?),
        }
    }

    #[inline]
    fn write_field(&self, fields: &mut impl super::glue::FieldSink) {
        match T::slice_bytes(self) {
            Some(bytes @ [_, ..]) if T::INFO.dtype().is_some_and(DType::is_numeric) => fields.elements(bytes),
            _ => fields.value(&self.to_value()),
        }
    }

    #[inline]
    fn slice_bytes(items: &[Self]) -> Option<&[u8]> {
        T::slice_bytes(items.as_flattened())
    }

    #[inline]
    fn write_elements(&self, bytes: &mut [u8]) {
        write_each(self.iter(), const { T::INFO.stacked_size() }, bytes);
    }

    #[inline]
    fn read_elements(bytes: &[u8]) -> Self {
        let size = const { T::INFO.stacked_size_or_zero() };
        // One check of the length lets the loop become a `memcpy`.
        let bytes = &bytes[..N * size];
        std::array::from_fn(|index| T::read_elements(&bytes[index * size..][..size]))
    }

    #[inline]
    fn from_elements(tensor: Tensor<'a>, count: usize) -> Result<Vec<Self>> {
        Ok(memory::into_arrays(T::from_elements(tensor, count * N)?, count))
    }

    fn items(&self) -> Option<Items<'_>> {
        Some(sequence_items(self))
    }

    fn from_items(shape: &[usize], items: &mut dyn Iterator<Item = Result<Value<'a>>>) -> Result<Self> {
        into_array(Vec::from_items(shape, items)?)
    }
}

impl<'a: 'b, 'b, T: Element> FieldType<'a> for &'b [T] {
    const INFO: &'static TypeInfo = <Vec<T> as FieldType<'a>>::INFO;

    #[inline]
    fn to_value(&self) -> Value<'_> {
        sequence_to_value(self, Axis::Any)
    }

    fn from_value(value: Value<'a>) -> Result<Self> {
        let view = ndarray::ArrayView1::<T>::from_value(value)?;
        Ok(view.to_slice().expect("a tensor of rank 1 is contiguous"))
    }
}

macro_rules! column_of_sequence {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<T: ColumnType, $($generics)*> ColumnType for $type {
            type Elem = T::Elem;
            type Dim = <T::Dim as Dimension>::Larger;
            type Item = T;
        }
    )*};
}

column_of_sequence!([] Vec<T>, [const N: usize] [T; N], [] &[T]);
