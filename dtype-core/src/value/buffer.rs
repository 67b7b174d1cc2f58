//! Owned bytes that are aligned for their element type.

use bytemuck::Pod;
use multiversion::multiversion;

use super::memory;
use crate::{DType, Element, Result};

/// Growable bytes that can be viewed as elements, and become a `Vec` of them without a copy.
///
/// Lengths are in bytes, and must be multiples of the element type's alignment.
#[derive(Clone, Debug)]
pub struct Buffer(Words);

#[derive(Clone, Debug)]
enum Words {
    One(Vec<u8>),
    Two(Vec<u16>),
    Four(Vec<u32>),
    Eight(Vec<u64>),
    Sixteen(Vec<u128>),
}

macro_rules! each_width {
    ($words:expr, $vec:ident => $body:expr) => {
        match $words {
            Words::One($vec) => $body,
            Words::Two($vec) => $body,
            Words::Four($vec) => $body,
            Words::Eight($vec) => $body,
            Words::Sixteen($vec) => $body,
        }
    };
}

#[inline]
fn words<T>(_: &[T], bytes: usize) -> usize {
    bytes / size_of::<T>()
}

#[inline]
fn first<T: Pod>(bytes: &[u8; 16]) -> T {
    bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()])
}

#[multiversion(targets("x86_64+avx2"))]
fn map_in_place<T: Copy, F: Fn(T) -> T>(words: &mut [T], map: F) {
    for word in words {
        *word = map(*word);
    }
}

#[inline(always)]
fn widen(word: impl Into<u128>) -> u128 {
    word.into()
}

impl Buffer {
    /// An empty buffer for elements of `dtype`.
    #[inline]
    pub fn new(dtype: DType) -> Self {
        Self(match dtype.component().size() {
            Some(2) => Words::Two(Vec::new()),
            Some(4) => Words::Four(Vec::new()),
            Some(8) => Words::Eight(Vec::new()),
            Some(16) => Words::Sixteen(Vec::new()),
            _ => Words::One(Vec::new()),
        })
    }

    /// The elements, without a copy.
    pub(super) fn from_vec<T: Element>(elements: Vec<T>) -> Self {
        let mut buffer = Self::new(T::DTYPE);
        each_width!(&mut buffer.0, vec => match bytemuck::try_cast_vec(elements) {
            Ok(words) => *vec = words,
            Err((_, elements)) => memory::append(vec, bytemuck::cast_slice(&elements)),
        });
        buffer
    }

    /// `len` zero bytes.
    pub fn zeroed(dtype: DType, len: usize) -> Self {
        let mut buffer = Self::new(dtype);
        each_width!(&mut buffer.0, vec => *vec = memory::zeroed(words(vec, len)));
        buffer
    }

    /// [`zeroed`](Self::zeroed) for a size that a file claims.
    pub fn try_zeroed(dtype: DType, len: usize) -> Result<Self> {
        let mut buffer = Self::new(dtype);
        each_width!(&mut buffer.0, vec => *vec = memory::try_zeroed(words(vec, len))?);
        Ok(buffer)
    }

    /// [`reserve`](Self::reserve) for a size that a file claims.
    #[inline]
    pub fn try_reserve(&mut self, additional: usize) -> Result<()> {
        each_width!(&mut self.0, vec => { let count = words(vec, additional); memory::try_reserve(vec, count) })
    }

    /// A copy of `bytes`.
    #[inline]
    pub fn copy_of(dtype: DType, bytes: &[u8]) -> Self {
        let mut buffer = Self::new(dtype);
        buffer.extend(bytes);
        buffer
    }

    /// The bytes.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        each_width!(&self.0, vec => bytemuck::cast_slice(vec))
    }

    /// The bytes.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        each_width!(&mut self.0, vec => bytemuck::cast_slice_mut(vec))
    }

    /// The bytes that fit without growing.
    pub fn capacity(&self) -> usize {
        fn bytes<T>(vec: &Vec<T>) -> usize {
            vec.capacity() * size_of::<T>()
        }
        each_width!(&self.0, vec => bytes(vec))
    }

    /// Appends `bytes`.
    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) {
        each_width!(&mut self.0, vec => memory::append(vec, bytes));
    }

    /// Appends what `write` puts into the reserved room, which is not zeroed first. False if it fails.
    #[inline]
    pub(crate) fn extend_with(&mut self, write: impl FnOnce(&mut memory::Spare) -> Option<&[u8]>) -> bool {
        each_width!(&mut self.0, vec => memory::append_with(vec, write))
    }

    /// Appends one scalar, with a store of known size in place of a call to `memcpy`.
    #[inline]
    pub fn push(&mut self, scalar: &super::Scalar) {
        match scalar.dtype() {
            DType::C64 | DType::C128 => self.extend(scalar.bytes()),
            _ => each_width!(&mut self.0, vec => vec.push(first(scalar.padded_bytes()))),
        }
    }

    /// Appends one element. Its size is a constant, so this is a single store.
    #[inline(always)]
    pub fn push_element<T: Element>(&mut self, element: T) {
        let bytes = bytemuck::bytes_of(&element);
        match (&mut self.0, size_of::<T>()) {
            (Words::One(vec), 1) => vec.push(bytes[0]),
            (Words::Two(vec), 2) => vec.push(bytemuck::pod_read_unaligned(bytes)),
            (Words::Four(vec), 4) => vec.push(bytemuck::pod_read_unaligned(bytes)),
            (Words::Eight(vec), 8) => vec.push(bytemuck::pod_read_unaligned(bytes)),
            _ => self.extend(bytes),
        }
    }

    /// The element at `index`.
    #[inline(always)]
    pub fn element<T: Element>(&self, index: usize) -> T {
        bytemuck::checked::pod_read_unaligned(match (&self.0, size_of::<T>()) {
            (Words::One(vec), 1) => bytemuck::bytes_of(&vec[index]),
            (Words::Two(vec), 2) => bytemuck::bytes_of(&vec[index]),
            (Words::Four(vec), 4) => bytemuck::bytes_of(&vec[index]),
            (Words::Eight(vec), 8) => bytemuck::bytes_of(&vec[index]),
            (_, size) => &self.bytes()[index * size..][..size],
        })
    }

    /// The words, if they are `W`s: the unsigned integer of the element type's alignment.
    #[inline]
    pub fn words_mut<W: 'static>(&mut self) -> Option<&mut Vec<W>> {
        each_width!(&mut self.0, vec => (vec as &mut dyn std::any::Any).downcast_mut())
    }

    /// The scalar at `index`.
    #[inline(always)]
    pub fn scalar(&self, dtype: DType, index: usize) -> super::Scalar {
        // One number in registers, since bytes that are stored singly and loaded together stall.
        let bits = match (&self.0, dtype) {
            (_, DType::C64) => bytemuck::pod_read_unaligned::<u64>(&self.bytes()[index * 8..][..8]).into(),
            (_, DType::C128) => bytemuck::pod_read_unaligned(&self.bytes()[index * 16..][..16]),
            (words, _) => each_width!(words, vec => widen(vec[index])),
        };
        super::Scalar::from_bytes(dtype, &bits.to_le_bytes())
    }

    /// Makes room for `additional` bytes.
    pub fn reserve(&mut self, additional: usize) {
        each_width!(&mut self.0, vec => { let count = words(vec, additional); memory::reserve(vec, count) });
    }

    /// Cuts the buffer to `len` bytes, or fills it up with zeros.
    #[inline]
    pub fn resize(&mut self, len: usize) {
        each_width!(&mut self.0, vec => {
            let count = words(vec, len);
            memory::reserve(vec, count.saturating_sub(vec.len()));
            vec.resize(count, 0);
        });
    }

    /// Appends copies of `fill` until there are `len` bytes.
    #[inline]
    pub(super) fn fill_to(&mut self, len: usize, fill: &super::Scalar) {
        match fill.dtype() {
            DType::C64 | DType::C128 => {
                (self.bytes().len()..len).step_by(fill.bytes().len()).for_each(|_| self.push(fill))
            }
            _ => each_width!(&mut self.0, vec => vec.resize(words(vec, len), first(fill.padded_bytes()))),
        }
    }

    /// Reverses the bytes of each number from the byte `start` on.
    pub fn swap_bytes(&mut self, start: usize) {
        each_width!(&mut self.0, vec => {
            let start = words(vec, start);
            map_in_place(&mut vec[start..], |word| word.swap_bytes());
        });
    }

    /// The elements, without a copy if the buffer was made for them.
    pub fn into_vec<T: Pod>(self) -> Vec<T> {
        each_width!(self.0, vec => bytemuck::try_cast_vec(vec).unwrap_or_else(|(_, vec)| {
            let mut copy = Vec::new();
            memory::append(&mut copy, bytemuck::cast_slice(&vec));
            copy
        }))
    }
}

impl From<Vec<u8>> for Buffer {
    /// For elements of one byte.
    fn from(bytes: Vec<u8>) -> Self {
        Self(Words::One(bytes))
    }
}
