//! The element type of an `.npy` file, as its header describes it.

use std::fmt::{self, Display};

use dtype_core::raw::{Dims, element_count};
use dtype_core::rules::MAX_LIST_DEPTH;
use dtype_core::{Axis, DType, Error, ErrorKind, Field, Locate, Result, Schema, err};

use crate::bytes::malformed;

/// What one element is.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Descr {
    Plain(Plain),
    Record { members: Vec<Member>, size: usize },
}

/// An element with no fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Plain {
    /// `None` for NumPy's opaque `V`.
    pub(super) dtype: Option<DType>,
    pub(super) size: usize,
    pub(super) big_endian: bool,
}

/// A field of a structured element.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Member {
    pub(super) name: String,
    pub(super) descr: Descr,
    pub(super) shape: Dims,
    pub(super) bytes: std::ops::Range<usize>,
}

impl Plain {
    #[inline]
    pub(super) fn parse(typestr: &str) -> Result<Self> {
        let dtype = DType::from_typestr(typestr);
        match dtype.and_then(DType::size) {
            Some(size) => Ok(Self { dtype, size, big_endian: size > 1 && typestr.starts_with('>') }),
            None => Self::parse_rare(dtype, typestr),
        }
    }

    fn parse_rare(dtype: Option<DType>, typestr: &str) -> Result<Self> {
        let code = typestr.trim_start_matches(['<', '>', '|', '=']);
        let width = code.get(1..).and_then(|width| width.parse::<usize>().ok());
        let unsupported = |message: String| Err(Error::new(ErrorKind::Unsupported, message));
        let (dtype, size) = match (dtype, code) {
            (Some(DType::Str), _) => (dtype, width.and_then(|width| width.checked_mul(4))),
            (Some(_), _) => (dtype, width),
            // `np.save` writes `f1` for ml_dtypes' `float8_e5m2`.
            (_, "f1") => (Some(DType::F8E5M2), width),
            (_, "O" | "O4" | "O8") => {
                return unsupported(
                    "expected an array of numbers or strings, found Python objects, which are a pickle; \
                     convert them with `astype` before saving"
                        .into(),
                );
            }
            (_, "f12" | "f16" | "c24" | "c32") => {
                return unsupported(format!(
                    "found the dtype {typestr:?}, a long double, whose format depends on the platform"
                ));
            }
            _ if code.starts_with('V') => (None, width),
            _ => match code.parse() {
                Ok(DType::Decimal { .. }) | Err(_) => (None, None),
                Ok(dtype) => (Some(dtype), dtype.size()),
            },
        };
        match size {
            Some(size) => Ok(Self { dtype, size, big_endian: typestr.starts_with('>') }),
            None => unsupported(format!("expected a NumPy dtype such as \"<f4\", found {typestr:?}")),
        }
    }

    /// The type that these elements have in a field of type `wanted`.
    #[inline]
    pub(super) fn read_as(self, wanted: Option<DType>) -> Option<DType> {
        match (self.dtype, wanted, self.size) {
            (Some(DType::Str), Some(DType::Decimal { .. }), _) => wanted,
            (Some(_), ..) => self.dtype,
            (None, Some(DType::BF16), 2) | (None, Some(DType::F8E4M3FN | DType::F8E5M2), 1) => wanted,
            // NumPy saves bfloat16 and the float8 types as `V2` and `V1`, so only a field can say which type this is.
            (None, _, 1 | 2) => None,
            (None, ..) => Some(DType::Bytes),
        }
    }
}

impl Descr {
    #[inline]
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Plain(Plain { size, .. }) | Self::Record { size, .. } => *size,
        }
    }

    /// The bytes of an array of these elements.
    #[inline]
    pub(super) fn bytes_of(&self, shape: &[usize]) -> Result<usize> {
        let bytes = element_count(shape)?.checked_mul(self.size());
        bytes
            .filter(|&bytes| isize::try_from(bytes).is_ok())
            .ok_or_else(|| err!(Limit, "{self}{shape:?} is too large for any array"))
    }

    /// The field that holds an array of these elements: a tensor, or a list for each axis.
    pub(crate) fn field(&self, name: &str, axes: &[Axis]) -> Result<Field> {
        match self {
            Self::Plain(plain) => match plain.read_as(None) {
                Some(dtype) => Ok(Field::tensor(name, dtype, axes.iter().copied().collect())),
                None => Err(err!(
                    Unsupported,
                    "found the opaque type {self}, as NumPy saves bfloat16 and float8; \
                         read it into a field of the type that it holds"
                )),
            },
            Self::Record { .. } if axes.len() > MAX_LIST_DEPTH => Err(err!(
                Limit,
                "expected a structured array of at most {MAX_LIST_DEPTH} axes, found {}",
                axes.len()
            )),
            Self::Record { members, .. } => {
                let fields = members.iter().map(|member| {
                    let axes: Vec<_> = member.shape.iter().map(|&size| Axis::Fixed(size)).collect();
                    member.descr.field(&member.name, &axes).in_field(&member.name)
                });
                let schema = Schema::new("Element", fields.collect::<Result<Vec<_>>>()?)?;
                Ok(axes.iter().rfold(Field::structure(name, schema), |field, &len| field.list(len)))
            }
        }
    }

    /// Lays named parts end to end. An unnamed opaque part is padding.
    pub(super) fn record(parts: Vec<(String, Self, Dims)>) -> Result<Self> {
        let (mut members, mut size) = (Vec::new(), 0usize);
        for (name, descr, shape) in parts {
            let start = size;
            size = size
                .checked_add(descr.bytes_of(&shape)?)
                .ok_or_else(|| err!(Limit, "the structured element is too large for any array"))?;
            if !(name.is_empty() && matches!(descr, Self::Plain(Plain { dtype: None, .. }))) {
                members.push(Member { name, descr, shape, bytes: start..size });
            }
        }
        let mut names = std::collections::HashSet::new();
        match members.iter().find(|member| !names.insert(&member.name)) {
            Some(twice) => Err(malformed("two fields have this name").in_field(&twice.name)),
            None => Ok(Self::Record { members, size }),
        }
    }
}

impl Display for Descr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(Plain { dtype: Some(dtype), .. }) => dtype.fmt(f),
            Self::Plain(Plain { size, .. }) => write!(f, "V{size}"),
            Self::Record { .. } => f.write_str("struct"),
        }
    }
}
