//! The Rust types of fixed size that tensors hold.

use bytemuck::{CheckedBitPattern, NoUninit};
use ndarray::Ix0;

use super::unit::Unit;
use super::{DType, Datetime, Decimal, Timedelta};
use crate::typed::{Sink, Source, TypeInfo, mismatch};
use crate::value::{Buffer, memory};
use crate::{ColumnType, Complex, F8E4M3, F8E5M2, FieldType, Result, Scalar, Tensor, Value, bf16, f16};

/// A Rust type of fixed size that is a [`DType`]. Bound a generic tensor's elements by it.
///
/// It is implemented for all such types and cannot be implemented for others.
pub trait Element:
    for<'a> FieldType<'a>
    + ColumnType<Elem = Self, Dim = Ix0>
    + NoUninit
    + CheckedBitPattern
    + Default
    + Send
    + Sync
    + sealed::FromBuffer
{
    /// The type's entry in the table.
    const DTYPE: DType;
}

pub(crate) mod sealed {
    #[allow(unreachable_pub, reason = "a supertrait that users cannot name seals `Element`")]
    pub trait FromBuffer: Sized {
        fn from_buffer(buffer: super::Buffer) -> Vec<Self>;
        fn copy_of(bytes: &[u8]) -> Vec<Self>;
    }
}

macro_rules! element {
    ([$($generics:tt)*] $type:ty, $dtype:expr) => {
        element!([$($generics)*] $type, $dtype, Buffer::into_vec, memory::copy_of);
    };
    ([$($generics:tt)*] $type:ty, $dtype:expr, $from_buffer:expr, $copy_of:expr) => {
        impl<$($generics)*> Element for $type {
            const DTYPE: DType = $dtype;
        }

        impl<$($generics)*> sealed::FromBuffer for $type {
            fn from_buffer(buffer: Buffer) -> Vec<Self> {
                $from_buffer(buffer)
            }

            #[inline]
            fn copy_of(bytes: &[u8]) -> Vec<Self> {
                $copy_of(bytes)
            }
        }

        impl<$($generics)*> ColumnType for $type {
            type Elem = Self;
            type Dim = Ix0;
            type Item = Self;
        }

        impl<'a, $($generics)*> FieldType<'a> for $type {
            const INFO: &'static TypeInfo = &TypeInfo::element($dtype);

            #[inline]
            fn to_value(&self) -> Value<'_> {
                Value::Scalar(Scalar::new(*self))
            }

            #[inline]
            fn from_value(value: Value<'a>) -> Result<Self> {
                value.get().ok_or_else(|| mismatch(<Self as FieldType<'a>>::INFO, &value))
            }

            #[inline(always)]
            fn read_from(source: &mut impl Source<'a>) -> Result<Self> {
                source.element()
            }

            #[inline(always)]
            fn write_to(&self, sink: &mut impl Sink) {
                sink.element(*self);
            }

            #[inline]
            fn slice_bytes(items: &[Self]) -> Option<&[u8]> {
                Some(bytemuck::cast_slice(items))
            }

            #[inline]
            fn from_elements(tensor: Tensor<'a>, _count: usize) -> Result<Vec<Self>> {
                tensor.into_stored_vec()
            }
        }
    };
    ($($type:ty => $dtype:ident),*) => {
        $(element!([] $type, DType::$dtype);)*
    };
}

element! {
    i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32, u64 => U64,
    f16 => F16, bf16 => BF16, f32 => F32, f64 => F64, Complex<f32> => C64, Complex<f64> => C128,
    F8E4M3 => F8E4M3FN, F8E5M2 => F8E5M2
}
element!([] bool, DType::Bool, |buffer: Buffer| bools(buffer.into_vec::<u8>()), |bytes: &[u8]| bools(bytes.iter().copied()));
element!([U: Unit] Datetime<U>, DType::Datetime(U::STEP));
element!([U: Unit] Timedelta<U>, DType::Timedelta(U::STEP));
element!([const P: u8, const S: u8] Decimal<P, S>, DType::Decimal { precision: P, scale: S });

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn bools<I: IntoIterator<Item = u8>>(bytes: I) -> Vec<bool> {
    bytes.into_iter().map(|byte| byte != 0).collect()
}
