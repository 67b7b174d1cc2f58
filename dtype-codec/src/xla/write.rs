//! Writing literals. Sizes come first, so that elements are copied once, straight to their place.

use dtype_core::__private::{Buffer, Dims, Elements, TensorView, memory, strided};
use dtype_core::{DType, Error, ErrorKind, Result, Value};
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint, key_len};

use super::shape::{ShapeProto, is_permutation, no_xla_type};
use super::{SHAPE_FIELD, TUPLE_FIELD};

/// The most that protobuf parses.
const LARGEST_MESSAGE: usize = i32::MAX as usize;

pub(super) struct Literal<'v> {
    shape: ShapeProto,
    body: Body<'v>,
    /// The bytes of the whole message.
    len: usize,
}

enum Body<'v> {
    Array { dtype: DType, field: u32, source: &'v [u8], reordered: Option<Buffer>, payload_len: usize },
    Tuple(Vec<Literal<'v>>),
}

impl<'v> Literal<'v> {
    /// A tensor in C order, or a struct.
    pub(super) fn of(value: &'v Value<'_>) -> Result<Self> {
        match (value, value.view()) {
            (_, Some(tensor)) => Self::array(tensor, &(0..tensor.shape.len()).rev().collect::<Dims>()),
            (Value::Struct(values), _) => {
                let elements = values.iter().map(Self::of).collect::<Result<Vec<_>>>()?;
                let shape = ShapeProto::tuple(elements.iter().map(|element| element.shape.clone()).collect());
                let body_len = elements.iter().map(|element| field_len(TUPLE_FIELD, element.len)).sum();
                Ok(Self::new(shape, Body::Tuple(elements), body_len))
            }
            _ => Err(no_xla_type(value.describe())),
        }
    }

    pub(super) fn array(tensor: TensorView<'v>, minor_to_major: &[usize]) -> Result<Self> {
        let TensorView { dtype, shape, fortran, elements } = tensor;
        let (Some(xla), Elements::Raw(source)) = (dtype.xla(), elements) else {
            return Err(no_xla_type(dtype));
        };
        let rank = shape.len();
        if !is_permutation(minor_to_major, rank) {
            let message =
                format!("expected a layout that names each of {rank} axes once, found {minor_to_major:?}");
            return Err(Error::new(ErrorKind::Usage, message));
        }
        let stored: Dims = if fortran { (0..rank).collect() } else { (0..rank).rev().collect() };
        let reordered = (*stored != *minor_to_major).then(|| {
            let major_to_minor =
                |all: &[usize]| minor_to_major.iter().rev().map(|&axis| all[axis]).collect::<Dims>();
            let strides = strided::strides(shape, stored);
            strided::to_c_order(dtype, source, &major_to_minor(shape), &major_to_minor(&strides))
        });
        let mut varint_len = 0;
        let is_varint = for_each_varint(dtype, source, |number| varint_len += encoded_len_varint(number));
        let (field, payload_len) = (xla.field_number, if is_varint { varint_len } else { source.len() });
        let sizes = shape.iter().map(|&size| size as i64).collect();
        Ok(Self::new(
            ShapeProto::array(xla, sizes, minor_to_major.iter().copied()),
            Body::Array { dtype, field, source, reordered, payload_len },
            if payload_len == 0 { 0 } else { field_len(field, payload_len) },
        ))
    }

    fn new(shape: ShapeProto, body: Body<'v>, body_len: usize) -> Self {
        Self { len: field_len(SHAPE_FIELD, shape.encoded_len()) + body_len, shape, body }
    }

    pub(super) fn append_to(&self, out: &mut Vec<u8>) -> Result<()> {
        if self.len > LARGEST_MESSAGE {
            let message = format!("the literal needs {} bytes, past protobuf's limit of 2 GiB", self.len);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        memory::try_reserve(out, self.len)?;
        self.write(out);
        Ok(())
    }

    fn write(&self, out: &mut Vec<u8>) {
        start_field(SHAPE_FIELD, self.shape.encoded_len(), out);
        self.shape.encode(out).expect("a vector grows");
        match &self.body {
            Body::Tuple(elements) => {
                for element in elements {
                    start_field(TUPLE_FIELD, element.len, out);
                    element.write(out);
                }
            }
            Body::Array { payload_len: 0, .. } => {}
            Body::Array { dtype, field, source, reordered, payload_len } => {
                start_field(*field, *payload_len, out);
                let elements = reordered.as_ref().map_or(*source, Buffer::bytes);
                if !for_each_varint(*dtype, elements, |number| encode_varint(number, out)) {
                    out.extend_from_slice(elements);
                }
            }
        }
    }
}

fn field_len(field: u32, len: usize) -> usize {
    key_len(field) + encoded_len_varint(len as u64) + len
}

fn start_field(field: u32, len: usize, out: &mut Vec<u8>) {
    encode_key(field, WireType::LengthDelimited, out);
    encode_varint(len as u64, out);
}

/// Visits the elements if XLA stores them as varints. All others are stored as they lie in memory.
fn for_each_varint(dtype: DType, elements: &[u8], visit: impl FnMut(u64)) -> bool {
    match dtype {
        DType::I32 => {
            elements.as_chunks().0.iter().map(|bytes| i32::from_le_bytes(*bytes) as u64).for_each(visit)
        }
        DType::U32 => {
            elements.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes).into()).for_each(visit)
        }
        DType::I64 | DType::U64 => {
            elements.as_chunks().0.iter().copied().map(u64::from_le_bytes).for_each(visit)
        }
        _ => return false,
    }
    true
}
