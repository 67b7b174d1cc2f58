//! Writing literals. Sizes come first, so that elements are copied once, straight to their place.

use dtype_core::raw::{Buffer, Dims, Elements, TensorView, memory, strided};
use dtype_core::{DType, Result, Value, err};
use multiversion::multiversion;
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint, key_len};

use super::shape::{ShapeProto, is_permutation, no_xla_type};
use super::{SHAPE_FIELD, TUPLE_FIELD, is_varint};

/// The most that protobuf parses.
const LARGEST_MESSAGE: usize = i32::MAX as usize;
/// How many bytes [`put_varint`] may write past the end of its varint.
const SPARE_BYTES: usize = 8;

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
            return Err(err!(
                Usage,
                "expected a layout that names each of {rank} axes once, found {minor_to_major:?}"
            ));
        }
        let stored: Dims = if fortran { (0..rank).collect() } else { (0..rank).rev().collect() };
        let reordered = (*stored != *minor_to_major).then(|| {
            let major_to_minor =
                |all: &[usize]| minor_to_major.iter().rev().map(|&axis| all[axis]).collect::<Dims>();
            let strides = strided::strides(shape, stored);
            strided::to_c_order(dtype, source, &major_to_minor(shape), &major_to_minor(&strides))
        });
        let field = xla.field_number;
        let payload_len = if is_varint(dtype) {
            sum_varints(dtype, source, |number, _| encoded_len_varint(number))
        } else {
            source.len()
        };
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
            return Err(err!(Limit, "the literal needs {} bytes, past protobuf's limit of 2 GiB", self.len));
        }
        memory::try_reserve(out, self.len + SPARE_BYTES)?;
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
                if !is_varint(*dtype) {
                    return out.extend_from_slice(elements);
                }
                let start = out.len();
                out.resize(start + payload_len + SPARE_BYTES, 0);
                let room = &mut out[start..];
                let len = sum_varints(
                    *dtype,
                    elements,
                    #[inline(always)]
                    |number, at| put_varint(number, &mut room[at..]),
                );
                out.truncate(start + len);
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

/// [`encode_varint`] without a branch on the length, which would be mispredicted. Returns the length.
#[inline(always)]
fn put_varint(number: u64, mut room: &mut [u8]) -> usize {
    if number >> 56 != 0 {
        encode_varint(number, &mut room);
        return encoded_len_varint(number);
    }
    let halves = number & 0x0fff_ffff | number >> 28 << 32;
    let quarters = halves & 0x0000_3fff_0000_3fff | (halves & 0x0fff_c000_0fff_c000) << 2;
    let sevens = quarters & 0x007f_007f_007f_007f | (quarters & 0x3f80_3f80_3f80_3f80) << 1;
    let last = (sevens | 1).ilog2() as usize / 8;
    let continues = 0x8080_8080_8080_8080 & ((1 << (8 * last)) - 1);
    room[..8].copy_from_slice(&(sevens | continues).to_le_bytes());
    last + 1
}

/// Sums `visit(element, sum so far)` over the elements. `int32` is sign-extended to 64 bits, as protobuf requires.
#[multiversion(targets("x86_64+lzcnt+bmi2"))]
fn sum_varints<F: FnMut(u64, usize) -> usize>(dtype: DType, elements: &[u8], mut visit: F) -> usize {
    let mut sum = 0;
    if dtype.size() == Some(4) {
        let kept_bits = if dtype == DType::I32 { u64::MAX } else { u32::MAX.into() };
        for bytes in elements.as_chunks().0 {
            sum += visit(i32::from_le_bytes(*bytes) as u64 & kept_bits, sum);
        }
    } else {
        for bytes in elements.as_chunks().0 {
            sum += visit(u64::from_le_bytes(*bytes), sum);
        }
    }
    sum
}
