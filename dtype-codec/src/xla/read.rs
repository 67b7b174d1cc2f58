//! Reading literals. The data stays in place until its shape has passed the rule book.

use std::fmt::Display;

use bytemuck::Pod;
use dtype_core::raw::{Buffer, Data, Dims, element_count, strided};
use dtype_core::rules::{NamedAxes, check_elements, check_tensor, describe, unexpected};
use dtype_core::{DType, Error, ErrorKind, Kind, Locate, Result, Schema, Tensor, Type, Value, err};
use prost::Message;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

use super::shape::{ShapeProto, TUPLE, is_permutation};
use super::{DYNAMIC_SIZES_FIELD, SHAPE_FIELD, TUPLE_FIELD, is_varint};

/// Room for some 30,000 fields. A parsed shape takes many times its bytes.
const LARGEST_SHAPE: usize = 1 << 20;

pub(super) struct Literal<'a> {
    shape: ShapeProto,
    bytes: &'a [u8],
}

#[cold]
fn damaged(cause: impl Display) -> Error {
    crate::bytes::malformed(format_args!("the XLA literal is cut or damaged: {cause}"))
}

/// Splits a protobuf field off `rest`. A packed payload is the same as unpacked ones joined, so both read alike.
fn next_field<'a>(rest: &mut &'a [u8]) -> Result<(u32, WireType, &'a [u8]), prost::DecodeError> {
    let (number, wire_type) = decode_key(rest)?;
    let mut body = *rest;
    skip_field(wire_type, number, rest, DecodeContext::default())?;
    body = &body[..body.len() - rest.len()];
    if wire_type == WireType::LengthDelimited {
        decode_varint(&mut body)?;
    }
    Ok((number, wire_type, body))
}

/// How one element of a field is sent when it is not packed.
fn single_wire_type(dtype: DType) -> WireType {
    match dtype.component() {
        _ if dtype == DType::Bool || is_varint(dtype) => WireType::Varint,
        DType::F32 => WireType::ThirtyTwoBit,
        DType::F64 => WireType::SixtyFourBit,
        _ => WireType::LengthDelimited,
    }
}

impl<'a> Literal<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let (mut rest, mut shape) = (bytes, None);
        while !rest.is_empty() {
            // Protobuf would merge two shapes, and so read two joined literals as one.
            if let (SHAPE_FIELD, _, body) = next_field(&mut rest).map_err(damaged)?
                && shape.replace(body).is_some()
            {
                return Err(damaged("it has two shapes"));
            }
        }
        let shape = shape.ok_or_else(|| damaged("it has no shape"))?;
        if shape.len() > LARGEST_SHAPE {
            return Err(err!(
                Limit,
                "expected a shape of at most {LARGEST_SHAPE} bytes, found {}",
                shape.len()
            ));
        }
        Ok(Self { shape: ShapeProto::decode(shape).map_err(damaged)?, bytes })
    }

    /// All fields, which `parse` has found to be whole.
    fn fields(&self) -> impl Iterator<Item = (u32, WireType, &'a [u8])> + use<'a> {
        let mut rest = self.bytes;
        std::iter::from_fn(move || if rest.is_empty() { None } else { next_field(&mut rest).ok() })
    }

    fn payloads(&self, field: u32) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.fields().filter(move |(number, ..)| *number == field).map(|(.., payload)| payload)
    }

    pub(super) fn value<'s>(&self, ty: Type<'s>, named: &mut NamedAxes<'s>) -> Result<Value<'a>> {
        match ty.kind() {
            Kind::Struct(schema) => self.row(schema),
            _ if self.shape.element_type == TUPLE => Err(unexpected(ErrorKind::DType, ty, "a tuple")),
            _ => {
                let tensor = self.tensor(|dtype, shape| check_tensor(ty, dtype, shape, named))?;
                check_elements(ty, tensor.as_view()).map(|()| tensor.into())
            }
        }
    }

    pub(super) fn row(&self, schema: &Schema) -> Result<Value<'a>> {
        let (fields, shapes) = (schema.fields(), &self.shape.tuple_shapes);
        if self.shape.element_type != TUPLE || shapes.len() != fields.len() {
            let found = match self.shape.element_type {
                TUPLE => format!("one of {}", shapes.len()),
                _ => self.shape.to_string(),
            };
            return Err(err!(DType, "expected a tuple of {} elements, found {found}", fields.len()));
        }
        let count = self.payloads(TUPLE_FIELD).count();
        if count != shapes.len() {
            return Err(damaged(format_args!("a tuple of {} elements holds {count}", shapes.len())));
        }
        let named = &mut NamedAxes::default();
        let mut element = |ty, expected: &ShapeProto, bytes| match Self::parse(bytes)? {
            Self { shape, .. }
                if (shape.element_type, &shape.dimensions)
                    != (expected.element_type, &expected.dimensions) =>
            {
                Err(damaged(format_args!("the tuple's shape says {expected}, and its element {shape}")))
            }
            element => element.value(ty, named),
        };
        let parts = fields.iter().zip(shapes).zip(self.payloads(TUPLE_FIELD));
        let values =
            parts.map(|((field, shape), bytes)| element(field.ty(), shape, bytes).in_field(field.name()));
        values.collect::<Result<_>>().map(Value::Struct)
    }

    /// `check` sees the dtype and shape before anything is allocated.
    pub(super) fn tensor(&self, check: impl FnOnce(DType, &[usize]) -> Result<()>) -> Result<Tensor<'a>> {
        let dtype = match self.shape.element_type {
            TUPLE => Err(err!(DType, "expected an array, found a tuple")),
            number => DType::from_xla_number(number)
                .ok_or_else(|| err!(Unsupported, "there is no dtype for XLA's type number {number}")),
        }?;
        let bounds = to_sizes(&self.shape.dimensions).ok_or_else(|| damaged("an axis has no size"))?;
        let count = element_count(&bounds)?;
        let (shape, minor_to_major) = (self.real_shape(&bounds)?, self.minor_to_major(dtype)?);
        check(dtype, &shape)?;

        let (data, rank) = (self.elements(dtype, count, &bounds)?, shape.len());
        let in_c_order = minor_to_major.iter().copied().eq((0..rank).rev());
        if shape == bounds && (in_c_order || minor_to_major.iter().copied().eq(0..rank)) {
            return Tensor::from_data(dtype, &shape, !in_c_order, data);
        }
        let stored = Tensor::from_data(dtype, &[count], false, data)?;
        let strides = strided::strides(&bounds, minor_to_major);
        let ordered = strided::to_c_order(dtype, stored.bytes().unwrap_or_default(), &shape, &strides);
        Ok(Tensor::from_data_unchecked(dtype, &shape, false, Data::Owned(ordered)))
    }

    /// The actual sizes of the axes. A dynamic axis is stored padded to its bound.
    fn real_shape(&self, bounds: &[usize]) -> Result<Dims> {
        if !self.shape.is_dynamic_dimension.contains(&true) {
            return Ok(bounds.into());
        }
        let mut sizes = vec![0i64; bounds.len()];
        read_varints(self.payloads(DYNAMIC_SIZES_FIELD), &mut sizes, |size| Some(size as i64))
            .and_then(|()| to_sizes(&sizes))
            .filter(|sizes| sizes.iter().zip(bounds).all(|(size, bound)| size <= bound))
            .ok_or_else(|| damaged(format_args!("expected a dynamic size within each bound of {bounds:?}")))
    }

    fn minor_to_major(&self, dtype: DType) -> Result<Dims> {
        let rank = self.shape.dimensions.len();
        let layout = self.shape.layout.as_ref().ok_or_else(|| damaged("it has no layout"))?;
        let whole_bits = dtype.size().map(|size| size as i64 * 8);
        let is_packed = layout.element_size_in_bits != 0 && Some(layout.element_size_in_bits) != whole_bits;
        if is_packed || !layout.tiles.is_empty() || layout.dim_level_types.iter().any(|&level| level != 0) {
            return Err(err!(
                Unsupported,
                "expected a plain layout, found one that is tiled, packed or sparse"
            ));
        }
        to_sizes(&layout.minor_to_major)
            .filter(|axes| is_permutation(axes, rank))
            .ok_or_else(|| damaged(format_args!("its layout does not name each of {rank} axes once")))
    }

    /// Exactly `count` elements, in the order stored.
    fn elements(&self, dtype: DType, count: usize, bounds: &[usize]) -> Result<Data<'a>> {
        let (xla, size) = dtype.xla().zip(dtype.size()).expect("the dtype came from an XLA type");
        let unfit = || {
            damaged(format_args!("`{}` is not the elements of {}", xla.field_name, describe(dtype, bounds)))
        };
        let single = single_wire_type(dtype);
        let (mut parts, mut len, mut last) = (0, 0, &[][..]);
        for (_, wire_type, payload) in self.fields().filter(|(number, ..)| *number == xla.field_number) {
            // A field of type `bytes` is not repeated, so it cannot come in parts.
            if ![single, WireType::LengthDelimited].contains(&wire_type)
                || (single == WireType::LengthDelimited && parts > 0)
            {
                return Err(unfit());
            }
            (parts, len, last) = (parts + 1, len + payload.len(), payload);
        }
        let payloads = self.payloads(xla.field_number);
        if !is_varint(dtype) {
            return match (count.checked_mul(size) == Some(len), parts) {
                (false, _) => Err(unfit()),
                (true, ..=1) => Ok(Data::Borrowed(last)),
                (true, _) => Ok(Data::Owned(Buffer::copy_of(dtype, &payloads.collect::<Vec<_>>().concat()))),
            };
        }
        if count > len {
            return Err(unfit());
        }
        let mut buffer = Buffer::try_zeroed(dtype, count * size)?;
        let slots = buffer.bytes_mut();
        match dtype {
            DType::I32 => {
                read_varints(payloads, bytemuck::cast_slice_mut(slots), |n| i32::try_from(n as i64).ok())
            }
            DType::U32 => read_varints(payloads, bytemuck::cast_slice_mut(slots), |n| u32::try_from(n).ok()),
            _ => read_varints(payloads, bytemuck::cast_slice_mut(slots), Some),
        }
        .ok_or_else(unfit)?;
        Ok(Data::Owned(buffer))
    }
}

fn to_sizes(numbers: &[i64]) -> Option<Dims> {
    numbers.iter().map(|&number| number.try_into().ok()).collect()
}

/// Fills `slots`, if the payloads hold exactly that many numbers and each fits.
fn read_varints<'a, T: Pod>(
    payloads: impl Iterator<Item = &'a [u8]>,
    slots: &mut [T],
    narrow: impl Fn(u64) -> Option<T>,
) -> Option<()> {
    let mut slots = slots.iter_mut();
    for mut payload in payloads {
        while !payload.is_empty() {
            *slots.next()? = narrow(decode_varint(&mut payload).ok()?)?;
        }
    }
    slots.next().is_none().then_some(())
}
