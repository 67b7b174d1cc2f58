//! `Vec`, arrays and slices as field types: tensors where their items stack, else lists.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use ndarray::{ArrayView, ArrayView1, Dimension, Ix1};

use super::packed::{pack, unpack, unpack_all};
use super::{ColumnType, FieldType};
use crate::typed::{Sink, Source, TypeInfo, mismatch};
use crate::value::{Buffer, Data, Dims, Elements, TensorView, dimension, memory};
use crate::{Axis, DType, Element, Locate, Result, Scalar, Tensor, Value, err};

/// A copy of the elements of stackable `items`, in C order.
#[inline]
pub(super) fn stack<'v, 'a, T: FieldType<'a>, D: Dimension>(
    dtype: DType,
    items: ArrayView<'v, T, D>,
) -> Result<Data<'v>> {
    let Some(size) = (const { T::INFO.fixed_size() }) else { return stack_each(dtype, items) };
    let mut buffer = Buffer::zeroed(dtype, items.len() * size);
    pack(items, buffer.bytes_mut());
    Ok(Data::Owned(buffer))
}

fn stack_each<'v, 'a, T: FieldType<'a> + 'v>(
    dtype: DType,
    items: impl IntoIterator<Item = &'v T>,
) -> Result<Data<'v>> {
    let (mut texts, mut blobs, mut buffer) = (Vec::new(), Vec::new(), Buffer::new(dtype));
    for (index, item) in items.into_iter().enumerate() {
        match item.to_value() {
            Value::Scalar(scalar) => buffer.push(&scalar),
            Value::Text(text) => texts.push(text),
            Value::Bytes(blob) => blobs.push(blob),
            Value::Invalid(error) => return Err(error.at_index(index)),
            value => match value.into_tensor().map(|tensor| tensor.into_c_order().into_data()) {
                Ok(Data::Texts(more)) => texts.extend(more),
                Ok(Data::Blobs(more)) => blobs.extend(more),
                Ok(Data::Borrowed(bytes)) => buffer.extend(bytes),
                Ok(Data::Owned(more)) => buffer.extend(more.bytes()),
                Err(_) => unreachable!("a stackable type is a tensor"),
            },
        }
    }
    Ok(match dtype {
        DType::Str => Data::Texts(texts),
        DType::Bytes => Data::Blobs(blobs),
        _ => Data::Owned(buffer),
    })
}

/// The inverse of [`stack`], for `count` items.
pub(super) fn unstack<'a, T: FieldType<'a>>(tensor: Tensor<'a>, count: usize) -> Result<Vec<T>> {
    fn convert<'a, T: FieldType<'a>>(
        count: usize,
        mut value: impl FnMut(usize) -> Value<'a>,
    ) -> Result<Vec<T>> {
        (0..count).map(|index| T::from_value(value(index)).at_index(index)).collect()
    }
    let (dtype, shape) = stacked_type(&[], T::INFO);
    let (len, item) =
        (shape.iter().product(), |data| Tensor::from_data_unchecked(dtype, &shape, false, data).into());
    let raw = |bytes: &[u8]| match bytes.len().checked_div(count).unwrap_or(0) {
        _ if const { T::INFO.fixed_size().is_some() } => Ok(unpack_all(bytes, count)),
        size if shape.is_empty() => {
            convert(count, |index| Value::Scalar(Scalar::from_bytes(dtype, &bytes[index * size..][..size])))
        }
        size => {
            convert(count, |index| item(Data::Owned(Buffer::copy_of(dtype, &bytes[index * size..][..size]))))
        }
    };
    match tensor.into_data() {
        Data::Texts(mut texts) if shape.is_empty() => {
            convert(count, |index| Value::Text(std::mem::take(&mut texts[index])))
        }
        Data::Texts(texts) => convert(count, |index| item(Data::Texts(texts[index * len..][..len].into()))),
        Data::Blobs(mut blobs) => convert(count, |index| {
            item(Data::Blobs(blobs[index * len..][..len].iter_mut().map(std::mem::take).collect()))
        }),
        Data::Borrowed(bytes) => raw(bytes),
        Data::Owned(buffer) => raw(buffer.bytes()),
    }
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
    stacked_value(
        dtype,
        &shape,
        T::slice_bytes(items).map_or_else(|| stack(dtype, items.into()), |bytes| Ok(Data::Borrowed(bytes))),
    )
}

#[inline]
fn stacked_value<'v>(dtype: DType, shape: &[usize], data: Result<Data<'v>>) -> Value<'v> {
    data.map_or_else(Value::Invalid, |data| {
        Value::Tensor(Box::new(Tensor::from_data_unchecked(dtype, shape, false, data)))
    })
}

#[inline]
fn sequence_from_value<'a, T: FieldType<'a>>(value: Value<'a>, len: Axis, info: &TypeInfo) -> Result<Vec<T>> {
    let admits = |found: usize| len.size().is_none_or(|len| len == found);
    match value {
        Value::List(items) if admits(items.len()) => {
            let mut converted = Vec::with_capacity(items.len());
            for (index, item) in items.into_iter().enumerate() {
                converted.push(T::from_value(item).at_index(index)?);
            }
            Ok(converted)
        }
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

fn into_array<T, const N: usize>(items: Vec<T>) -> Result<[T; N]> {
    let wrong_length = |items: Vec<T>| err!(Shape, "expected {N} items, found {}", items.len());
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

    #[inline]
    fn write_to(&self, sink: &mut impl Sink) {
        sink.items(self, ArrayView1::from(&self[..]));
    }

    #[inline]
    fn read_from(source: &mut impl Source<'a>) -> Result<Self> {
        source.items(|shape, items| dimension::<Ix1>(shape).map(|_| items))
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
                if !T::INFO.is_converted
                    && shape.first() == Some(&N)
                    && is_stack_of(T::INFO, dtype, shape) =>
            {
                Ok(unpack(bytes))
            }
            _ => into_array(sequence_from_value(value, Axis::Fixed(N), Self::INFO)?),
        }
    }

    #[inline(always)]
    fn write_to(&self, sink: &mut impl Sink) {
        sink.items(self, ArrayView1::from(&self[..]));
    }

    #[inline(always)]
    fn read_from(source: &mut impl Source<'a>) -> Result<Self> {
        source.array()
    }

    #[inline]
    fn slice_bytes(items: &[Self]) -> Option<&[u8]> {
        T::slice_bytes(items.as_flattened())
    }

    #[inline]
    fn from_elements(tensor: Tensor<'a>, count: usize) -> Result<Vec<Self>> {
        Ok(memory::into_arrays(T::from_elements(tensor, count * N)?, count))
    }
}

impl<'a: 'b, 'b, T: Element> FieldType<'a> for &'b [T] {
    const INFO: &'static TypeInfo = <Vec<T> as FieldType<'a>>::INFO;

    #[inline]
    fn to_value(&self) -> Value<'_> {
        sequence_to_value(self, Axis::Any)
    }

    #[inline]
    fn write_to(&self, sink: &mut impl Sink) {
        sink.items(self, ArrayView1::from(*self));
    }

    fn from_value(value: Value<'a>) -> Result<Self> {
        let view = ArrayView1::<T>::from_value(value)?;
        Ok(view.to_slice().expect("a tensor of rank 1 is contiguous"))
    }
}

macro_rules! owned_slices {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<'a, $($generics)*> FieldType<'a> for $type {
            const INFO: &'static TypeInfo = <Vec<T>>::INFO;

            #[inline]
            fn to_value(&self) -> Value<'_> {
                sequence_to_value(self, Axis::Any)
            }

            fn from_value(value: Value<'a>) -> Result<Self> {
                Vec::from_value(value).map(Self::from)
            }
        }
    )*};
}

owned_slices! {
    [T: FieldType<'a>] Box<[T]>,
    [T: FieldType<'a>] Rc<[T]>,
    [T: FieldType<'a>] Arc<[T]>,
    [T: FieldType<'a> + Clone] Cow<'_, [T]>
}

impl<'a, T: FieldType<'a>> FieldType<'a> for VecDeque<T> {
    const INFO: &'static TypeInfo = <Vec<T>>::INFO;

    fn to_value(&self) -> Value<'_> {
        match self.as_slices() {
            (all, []) => sequence_to_value(all, Axis::Any),
            _ if !T::INFO.stacks(Axis::Any) => Value::List(self.iter().map(T::to_value).collect()),
            _ => {
                let (dtype, shape) = stacked_type(&[self.len()], T::INFO);
                stacked_value(dtype, &shape, stack_each(dtype, self))
            }
        }
    }

    fn from_value(value: Value<'a>) -> Result<Self> {
        Vec::from_value(value).map(Self::from)
    }
}

macro_rules! column_of_sequence {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> ColumnType for $type where T: ColumnType {
            type Elem = T::Elem;
            type Dim = <T::Dim as Dimension>::Larger;
            type Item = T;
        }
    )*};
}

column_of_sequence! {
    [T] Vec<T>, [T, const N: usize] [T; N], [T] &[T], [T] VecDeque<T>,
    [T] Box<[T]>, [T] Rc<[T]>, [T] Arc<[T]>, [T: Clone] Cow<'_, [T]>
}
