//! Reading an array as a field's type. The header is checked first, and gives a plan for the data.

use std::collections::HashMap;
use std::ops::Range;

use dtype_core::raw::{Buffer, Data, Dims, memory, strided};
use dtype_core::rules::{
    NamedAxes, check_elements, check_list, check_struct, check_tensor, check_value, describe, unexpected,
};
use dtype_core::{DType, ErrorKind, Field, Kind, Locate, Result, Scalar, Schema, Tensor, Type, Value};

use super::descr::{Descr, Member, Plain};
use super::elements;
use super::header::Header;
use crate::budget::Budget;

/// An array's data.
pub(crate) enum Payload<'a> {
    Borrowed(&'a [u8]),
    Owned(Buffer),
}

impl<'a> Payload<'a> {
    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Owned(buffer) => buffer.bytes(),
        }
    }

    /// The bytes in `range`, for a value that outlives the payload.
    #[inline]
    fn keep(&self, dtype: DType, range: Range<usize>) -> Data<'a> {
        match self {
            Self::Borrowed(bytes) => Data::Borrowed(&bytes[range]),
            Self::Owned(buffer) => Data::Owned(Buffer::copy_of(dtype, &buffer.bytes()[range])),
        }
    }

    pub(super) fn into_c_order(self, header: &Header) -> Self {
        if !header.fortran || header.data_len == 0 {
            return self;
        }
        // Treat the bytes of an element as one more axis, the fastest, so that any element size works.
        let rank = header.shape.len();
        let shape: Dims = header.shape.iter().copied().chain([header.descr.size()]).collect();
        let strides = strided::strides(&shape, std::iter::once(rank).chain(0..rank));
        Self::Owned(strided::to_c_order(DType::U8, self.bytes(), &shape, &strides))
    }
}

/// Reads the array of `header` as `ty`. `load` supplies the data, and is called only once the header has passed all
/// checks. Its argument is the dtype to align a new buffer for.
#[inline]
pub(crate) fn read<'a, 's>(
    ty: Type<'s>,
    header: &Header,
    named: &mut NamedAxes<'s>,
    budget: &mut Budget<'_>,
    load: impl FnOnce(DType) -> Result<Payload<'a>>,
) -> Result<Value<'a>> {
    if let Kind::Tensor { .. } = ty.kind() {
        let (plain, dtype) = tensor_type(ty, &header.descr, &header.shape, named)?;
        let data = if elements::is_string(dtype) {
            let count = header.shape.iter().product();
            budget.charge_values(count as u64)?;
            elements::read_strings(plain, dtype, count, load(DType::U8)?.bytes())?
        } else {
            match (load(dtype)?, plain.big_endian) {
                (Payload::Borrowed(bytes), false)
                    if header.shape.is_empty() && is_plain_scalar(ty, dtype) =>
                {
                    return Ok(Value::Scalar(Scalar::from_bytes(dtype, bytes)));
                }
                (Payload::Borrowed(bytes), false) => Data::Borrowed(bytes),
                (Payload::Borrowed(bytes), true) => Data::Owned(elements::swapped(dtype, bytes)?),
                (Payload::Owned(mut buffer), big_endian) => {
                    if big_endian {
                        buffer.swap_bytes(0);
                    }
                    Data::Owned(buffer)
                }
            }
        };
        return checked(ty, Tensor::from_data(dtype, &header.shape, header.fortran, data)?);
    }
    let plan = Plan::new(ty, &header.descr, &header.shape, named)?;
    budget.charge_values(plan.value_count())?;
    plan.value(&load(DType::U8)?.into_c_order(header), 0..header.data_len)
}

#[inline]
fn tensor_type<'s>(
    ty: Type<'s>,
    descr: &Descr,
    shape: &[usize],
    named: &mut NamedAxes<'s>,
) -> Result<(Plain, DType)> {
    match descr {
        Descr::Plain(plain) if let Some(dtype) = plain.read_as(ty.field().dtype()) => {
            check_tensor(ty, dtype, shape, named).map(|()| (*plain, dtype))
        }
        _ => Err(unexpected(ErrorKind::DType, ty, describe(descr, shape))),
    }
}

/// Whether every bit pattern is a valid scalar of this type, so that none needs a check.
#[inline]
fn is_plain_scalar(ty: Type<'_>, dtype: DType) -> bool {
    dtype != DType::Bool && !elements::is_string(dtype) && !ty.field().needs_element_check()
}

#[inline]
fn checked<'a>(ty: Type<'_>, tensor: Tensor<'a>) -> Result<Value<'a>> {
    if ty.field().needs_element_check() {
        check_elements(ty, tensor.as_view())?;
    }
    Ok(tensor.into())
}

/// How the bytes of an array in C order become a value.
pub(super) enum Plan<'s> {
    Scalar(DType),
    Tensor { ty: Type<'s>, plain: Plain, dtype: DType, shape: Dims },
    Label(Plain, Type<'s>),
    List { len: usize, item: Box<Self> },
    Struct(Type<'s>, Vec<(&'s Field, Range<usize>, Self)>),
    Constant(Value<'static>),
}

impl<'s> Plan<'s> {
    pub(super) fn new(
        ty: Type<'s>,
        descr: &Descr,
        shape: &[usize],
        named: &mut NamedAxes<'s>,
    ) -> Result<Self> {
        match (ty.kind(), descr, shape) {
            (Kind::Tensor { .. }, ..) => Ok(match tensor_type(ty, descr, shape, named)? {
                (Plain { big_endian: false, .. }, dtype)
                    if shape.is_empty() && is_plain_scalar(ty, dtype) =>
                {
                    Self::Scalar(dtype)
                }
                (plain, dtype) => Self::Tensor { ty, plain, dtype, shape: shape.into() },
            }),
            // NumPy saves `[]` as `float64`, whatever the list was meant to hold.
            (Kind::List { .. }, Descr::Plain(Plain { dtype: Some(DType::F64), .. }), [0]) => {
                check_list(ty, 0, named).map(|_| Self::Constant(Value::List(Vec::new())))
            }
            (Kind::List { .. }, _, &[len, ref inner @ ..]) => {
                let item = check_list(ty, len, named)?;
                // An empty list has no items, so its inner sizes must not fix a named axis.
                let named = if len == 0 { &mut NamedAxes::default() } else { named };
                Ok(Self::List { len, item: Box::new(Self::new(item, descr, inner, named)?) })
            }
            (Kind::Label(_), Descr::Plain(plain @ Plain { dtype: Some(DType::Str), .. }), []) => {
                Ok(Self::Label(*plain, ty))
            }
            (Kind::Struct(schema), Descr::Record { members, .. }, []) => Self::of_struct(ty, schema, members),
            (Kind::Struct(_), Descr::Record { .. }, _) | (Kind::List { .. }, ..) => {
                Err(unexpected(ErrorKind::Shape, ty, describe(descr, shape)))
            }
            _ => Err(unexpected(ErrorKind::DType, ty, describe(descr, shape))),
        }
    }

    fn of_struct(ty: Type<'s>, schema: &'s Schema, members: &[Member]) -> Result<Self> {
        let members: HashMap<_, _> = members.iter().map(|member| (member.name.as_str(), member)).collect();
        let named = &mut NamedAxes::default();
        let fields = schema.fields().iter().map(|field| {
            match field.names().find_map(|name| members.get(name)) {
                Some(Member { descr, shape, bytes, .. }) => {
                    Self::new(field.ty(), descr, shape, named).map(|plan| (field, bytes.clone(), plan))
                }
                None => when_absent(field, named).map(|value| (field, 0..0, Self::Constant(value))),
            }
            .in_field(field.name())
        });
        fields.collect::<Result<_>>().map(|fields| Self::Struct(ty, fields))
    }

    /// How many separate values this plan will allocate, for the budget.
    pub(super) fn value_count(&self) -> u64 {
        match self {
            Self::Constant(_) => 0,
            Self::Tensor { dtype, shape, .. } if elements::is_string(*dtype) => {
                shape.iter().product::<usize>() as u64 + 1
            }
            Self::Scalar(_) | Self::Tensor { .. } | Self::Label(..) => 1,
            Self::List { len, item } => {
                item.value_count().max(1).saturating_mul(*len as u64).saturating_add(1)
            }
            Self::Struct(_, fields) => {
                fields.iter().map(|(.., plan)| plan.value_count()).fold(1, u64::saturating_add)
            }
        }
    }

    /// The values of `count` items that lie end to end in `range`.
    pub(super) fn values<'a>(
        &self,
        payload: &Payload<'a>,
        range: Range<usize>,
        count: usize,
    ) -> impl Iterator<Item = Result<Value<'a>>> {
        let size = range.len().checked_div(count).unwrap_or(0);
        (0..count).map(move |index| {
            let start = range.start + index * size;
            self.value(payload, start..start + size)
        })
    }

    fn value<'a>(&self, payload: &Payload<'a>, range: Range<usize>) -> Result<Value<'a>> {
        let bytes = &payload.bytes()[range.clone()];
        match self {
            Self::Scalar(dtype) => Ok(Value::Scalar(scalar(*dtype, bytes))),
            Self::Tensor { ty, plain, dtype: DType::Str, shape }
                if shape.is_empty() && !ty.field().needs_element_check() =>
            {
                elements::text(*plain, bytes).map(Value::from)
            }
            &Self::Tensor { ty, plain, dtype, ref shape } => {
                let data = match plain.big_endian {
                    _ if elements::is_string(dtype) => {
                        elements::read_strings(plain, dtype, shape.iter().product(), bytes)?
                    }
                    true => Data::Owned(elements::swapped(dtype, bytes)?),
                    false => payload.keep(dtype, range),
                };
                checked(ty, Tensor::from_data(dtype, shape, false, data)?)
            }
            Self::Label(plain, ty) => ty.label(&elements::text(*plain, bytes)?),
            Self::List { len, item } => {
                let mut items = Vec::new();
                memory::try_reserve(&mut items, *len)?;
                for (index, value) in item.values(payload, range, *len).enumerate() {
                    items.push(value.at_index(index)?);
                }
                Ok(Value::List(items))
            }
            Self::Struct(ty, fields) => {
                let mut values = Vec::with_capacity(fields.len());
                for (field, part, plan) in fields {
                    values.push(match plan {
                        Self::Scalar(dtype) => Value::Scalar(scalar(*dtype, &bytes[part.clone()])),
                        _ => plan
                            .value(payload, range.start + part.start..range.start + part.end)
                            .in_field(field.name())?,
                    });
                }
                let value = Value::Struct(values);
                check_struct(*ty, &value).map(|()| value)
            }
            Self::Constant(value) => Ok(value.clone()),
        }
    }
}

/// `Scalar::from_bytes` with constant lengths for the common sizes, which avoids a call to `memcpy`.
#[inline]
fn scalar(dtype: DType, bytes: &[u8]) -> Scalar {
    match bytes.len() {
        1 => Scalar::from_bytes(dtype, &bytes[..1]),
        4 => Scalar::from_bytes(dtype, &bytes[..4]),
        8 => Scalar::from_bytes(dtype, &bytes[..8]),
        _ => Scalar::from_bytes(dtype, bytes),
    }
}

/// The value of a field that the data lacks. Its named axes are checked against those of the other fields.
pub(crate) fn when_absent<'s>(field: &'s Field, named: &mut NamedAxes<'s>) -> Result<Value<'static>> {
    let value = field.when_absent()?;
    check_value(field.ty(), &value, named).map(|()| value)
}
