use super::{Elements, Tensor};
use crate::{DType, Element, Rounding};

/// One element of fixed size, with its type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C, align(8))]
pub struct Scalar {
    dtype: Padded,
    words: [u64; 2],
}

// Whole words, since a wide load after a narrow store stalls.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(align(8))]
struct Padded(DType);

impl Scalar {
    /// The scalar of a Rust value.
    #[inline]
    pub fn new<T: Element>(element: T) -> Self {
        Self::from_bytes(T::DTYPE, bytemuck::bytes_of(&element))
    }

    /// The scalar with these little-endian bytes, which must be a valid element of `dtype`.
    #[inline]
    pub fn from_bytes(dtype: DType, element: &[u8]) -> Self {
        let mut bytes = [0; 16];
        bytes[..element.len()].copy_from_slice(element);
        Self { dtype: Padded(dtype), words: bytemuck::cast(bytes) }
    }

    pub(super) fn from_tensor(tensor: &Tensor<'_>) -> Option<Self> {
        match (tensor.shape(), tensor.as_view().elements) {
            ([], Elements::Raw(bytes)) => Some(Self::from_bytes(tensor.dtype(), bytes)),
            _ => None,
        }
    }

    /// The element type.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype.0
    }

    /// The element, if it is a `T`.
    #[inline]
    pub fn get<T: Element>(&self) -> Option<T> {
        if self.dtype() != T::DTYPE {
            return None;
        }
        bytemuck::checked::try_pod_read_unaligned(&self.padded_bytes()[..size_of::<T>()]).ok()
    }

    /// The little-endian bytes.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.padded_bytes()[..self.dtype().size().unwrap_or(0)]
    }

    /// The value as a message gives it.
    pub(crate) fn show(&self) -> String {
        let (dtype, bytes) = (self.dtype(), self.bytes());
        let widened = |dtype| self.cast(dtype, Rounding::Exact).ok();
        match dtype {
            DType::C64 | DType::C128 => {
                let (re, im) = bytes.split_at(bytes.len() / 2);
                let [re, im] = [re, im].map(|part| Self::from_bytes(dtype.component(), part).show());
                format!("{re}{}{im}j", if im.starts_with('-') { "" } else { "+" })
            }
            DType::F64 => format!("{:?}", bytemuck::pod_read_unaligned::<f64>(bytes)),
            DType::F32 | DType::F16 | DType::BF16 | DType::F8E4M3FN | DType::F8E5M2 => {
                format!("{:?}", widened(DType::F32).and_then(|wide| wide.get()).unwrap_or(f32::NAN))
            }
            DType::Decimal { scale, .. } => {
                crate::types::format_decimal(bytemuck::pod_read_unaligned(bytes), scale)
            }
            _ => crate::cast::read_count(dtype, bytes).to_string(),
        }
    }

    /// The bytes, filled up with zeros.
    #[inline]
    pub fn padded_bytes(&self) -> &[u8; 16] {
        bytemuck::cast_ref(&self.words)
    }
}

impl<T: Element> From<T> for Scalar {
    fn from(element: T) -> Self {
        Self::new(element)
    }
}

/// The number alone, or a time's count of ticks.
impl std::fmt::Display for Scalar {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.show())
    }
}

impl std::fmt::Debug for Scalar {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}({})", self.dtype(), self.show())
    }
}
