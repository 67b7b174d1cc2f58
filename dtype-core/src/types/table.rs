//! The one table of element types: Rust ↔ NumPy ↔ XLA.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::TimeStep;
use crate::{Error, Result, err};

/// The type of a tensor's elements. It prints and parses as its NumPy name.
///
/// ```
/// use dtype::{DType, Element};
///
/// assert_eq!(u16::DTYPE, "uint16".parse()?);
/// assert_eq!(DType::U16.typestr().as_deref(), Some("<u2"));
/// assert_eq!(DType::U16.xla().map(|xla| xla.field_name), Some("u16s"));
/// assert_eq!(DType::from_xla_number(7), Some(DType::U16));
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// `bool`
    Bool,
    /// `int8`
    I8,
    /// `int16`
    I16,
    /// `int32`
    I32,
    /// `int64`
    I64,
    /// `uint8`
    U8,
    /// `uint16`
    U16,
    /// `uint32`
    U32,
    /// `uint64`
    U64,
    /// `float16`
    F16,
    /// `bfloat16`, from ml_dtypes
    BF16,
    /// `float32`
    F32,
    /// `float64`
    F64,
    /// `complex64`: two `float32`
    C64,
    /// `complex128`: two `float64`
    C128,
    /// `float8_e4m3fn`, from ml_dtypes
    F8E4M3FN,
    /// `float8_e5m2`, from ml_dtypes
    F8E5M2,
    /// `datetime64[step]`: steps since 1970
    Datetime(TimeStep),
    /// `timedelta64[step]`
    Timedelta(TimeStep),
    /// `decimal(precision, scale)`: an `i128` count of `10^-scale`
    Decimal {
        /// The most digits, from 1 to 38.
        precision: u8,
        /// How many of them stand after the point.
        scale: u8,
    },
    /// `str`: Unicode text of any length
    Str,
    /// `bytes`: a byte string of any length
    Bytes,
}

/// How XLA names and stores an element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct XlaType {
    /// The `PrimitiveType`, such as `F32`.
    pub name: &'static str,
    /// The number of the `PrimitiveType`.
    pub number: i32,
    /// The `LiteralProto` field that holds the data, such as `f32s`.
    pub field_name: &'static str,
    /// The number of that field.
    pub field_number: u32,
}

struct Entry {
    dtype: DType,
    size: usize,
    rust: &'static str,
    numpy: &'static str,
    typestr: &'static str,
    xla: XlaType,
}

macro_rules! table {
    ($($dtype:ident $size:literal $rust:literal $numpy:literal $typestr:literal
       $xla:literal $number:literal $field:literal $field_number:literal;)*) => {
        const TABLE: &[Entry] = &[$(Entry {
            dtype: DType::$dtype, size: $size, rust: $rust, numpy: $numpy, typestr: $typestr,
            xla: XlaType {
                name: $xla, number: $number, field_name: $field, field_number: $field_number,
            },
        }),*];

        impl DType {
            /// The 17 types that are numbers or `bool`. These are the ones that XLA has.
            pub const NUMERIC: &'static [DType] = &[$(DType::$dtype),*];

            /// The numeric type whose [`typestr`](Self::typestr) is exactly this.
            #[inline]
            pub fn with_typestr(typestr: &[u8]) -> Option<Self> {
                $(if typestr == $typestr.as_bytes() { return Some(DType::$dtype); })*
                None
            }

            #[inline]
            const fn entry(self) -> Option<&'static Entry> {
                enum Position { $($dtype),* }
                match self {
                    $(DType::$dtype => Some(&TABLE[Position::$dtype as usize]),)*
                    _ => None,
                }
            }
        }
    };
}

// The ml_dtypes types go by name: their own typestrs (`<V2`, `<V1`, `<f1`) do not load as them.
table! {
    Bool      1 "bool"         "bool"          "|b1"           "PRED"      1 "preds"      2;
    I8        1 "i8"           "int8"          "|i1"           "S8"        2 "s8s"       15;
    I16       2 "i16"          "int16"         "<i2"           "S16"       3 "s16s"      17;
    I32       4 "i32"          "int32"         "<i4"           "S32"       4 "s32s"       4;
    I64       8 "i64"          "int64"         "<i8"           "S64"       5 "s64s"       5;
    U8        1 "u8"           "uint8"         "|u1"           "U8"        6 "u8s"        3;
    U16       2 "u16"          "uint16"        "<u2"           "U16"       7 "u16s"      16;
    U32       4 "u32"          "uint32"        "<u4"           "U32"       8 "u32s"       6;
    U64       8 "u64"          "uint64"        "<u8"           "U64"       9 "u64s"       7;
    F16       2 "f16"          "float16"       "<f2"           "F16"      10 "f16s"      11;
    BF16      2 "bf16"         "bfloat16"      "bfloat16"      "BF16"     16 "bf16s"     13;
    F32       4 "f32"          "float32"       "<f4"           "F32"      11 "f32s"       8;
    F64       8 "f64"          "float64"       "<f8"           "F64"      12 "f64s"       9;
    C64       8 "Complex<f32>" "complex64"     "<c8"           "C64"      15 "c64s"      12;
    C128     16 "Complex<f64>" "complex128"    "<c16"          "C128"     18 "c128s"     18;
    F8E4M3FN  1 "F8E4M3"       "float8_e4m3fn" "float8_e4m3fn" "F8E4M3FN" 20 "f8e4m3fns" 20;
    F8E5M2    1 "F8E5M2"       "float8_e5m2"   "float8_e5m2"   "F8E5M2"   19 "f8e5m2s"   19;
}

fn find(matches: impl Fn(&Entry) -> bool) -> Option<DType> {
    TABLE.iter().find(|entry| matches(entry)).map(|entry| entry.dtype)
}

impl DType {
    /// The bytes that one element takes in memory; `None` for text and byte strings.
    #[inline]
    pub const fn size(self) -> Option<usize> {
        match (self.entry(), self) {
            (Some(entry), _) => Some(entry.size),
            (_, Self::Datetime(_) | Self::Timedelta(_)) => Some(8),
            (_, Self::Decimal { .. }) => Some(16),
            _ => None,
        }
    }

    /// Whether this is one of [`NUMERIC`](Self::NUMERIC).
    pub const fn is_numeric(self) -> bool {
        self.entry().is_some()
    }

    /// The type of each half of a complex number; any other type itself.
    pub const fn component(self) -> Self {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            other => other,
        }
    }

    /// The name without its unit or precision, for messages that are built at compile time.
    pub(crate) const fn base_name(self) -> &'static str {
        match (self.entry(), self) {
            (Some(entry), _) => entry.numpy,
            (_, Self::Datetime(_)) => "datetime64",
            (_, Self::Timedelta(_)) => "timedelta64",
            (_, Self::Decimal { .. }) => "decimal",
            (_, Self::Str) => "str",
            _ => "bytes",
        }
    }

    /// The Rust type, as written with `use dtype::*`.
    pub fn rust_name(self) -> String {
        match (self.entry(), self) {
            (Some(entry), _) => entry.rust.into(),
            (_, Self::Datetime(step)) => format!("Datetime<{}>", step.marker()),
            (_, Self::Timedelta(step)) => format!("Timedelta<{}>", step.marker()),
            (_, Self::Decimal { precision, scale }) => format!("Decimal<{precision}, {scale}>"),
            (_, Self::Str) => "String".into(),
            _ => "Bytes".into(),
        }
    }

    /// The numeric type with this Rust name, such as `f32`. For a type itself, see
    /// [`Element::DTYPE`](crate::Element::DTYPE).
    pub fn from_rust_name(name: &str) -> Option<Self> {
        find(|entry| entry.rust == name)
    }

    /// The little-endian `descr` of an `.npy` header; `None` for text, byte strings and
    /// decimals, whose width depends on the values.
    #[inline]
    pub fn typestr(self) -> Option<std::borrow::Cow<'static, str>> {
        Some(match self {
            Self::Datetime(step) => format!("<M8{step}").into(),
            Self::Timedelta(step) => format!("<m8{step}").into(),
            _ => self.entry()?.typestr.into(),
        })
    }

    /// The type of a NumPy typestr such as `<f4`, `>M8[ns]` or `U5`, whatever its byte order and
    /// text width. Opaque types such as `V2` give `None`: they are never guessed.
    pub fn from_typestr(typestr: &str) -> Option<Self> {
        const ORDERS: [char; 4] = ['<', '>', '|', '='];
        let code = typestr.strip_prefix(ORDERS).unwrap_or(typestr);
        let has_width =
            |kind| code.strip_prefix(kind).is_some_and(|width| width.bytes().all(|c| c.is_ascii_digit()));
        find(|entry| entry.typestr.trim_start_matches(ORDERS) == code)
            .or_else(|| TimeStep::parse(code.strip_prefix("M8")?).map(Self::Datetime))
            .or_else(|| TimeStep::parse(code.strip_prefix("m8")?).map(Self::Timedelta))
            .or_else(|| has_width('U').then_some(Self::Str))
            .or_else(|| has_width('S').then_some(Self::Bytes))
    }

    /// The XLA type, if there is one.
    pub const fn xla(self) -> Option<XlaType> {
        match self.entry() {
            Some(entry) => Some(entry.xla),
            None => None,
        }
    }

    /// The type of an XLA `PrimitiveType` name in either case, such as `S32` or `s32`.
    pub fn from_xla_name(name: &str) -> Option<Self> {
        find(|entry| entry.xla.name.eq_ignore_ascii_case(name))
    }

    /// The type of an XLA `PrimitiveType` number.
    pub fn from_xla_number(number: i32) -> Option<Self> {
        find(|entry| entry.xla.number == number)
    }

    /// The type whose data is in the `LiteralProto` field of this name.
    pub fn from_xla_field_name(name: &str) -> Option<Self> {
        find(|entry| entry.xla.field_name == name)
    }

    /// The type whose data is in the `LiteralProto` field of this number.
    pub fn from_xla_field_number(number: u32) -> Option<Self> {
        find(|entry| entry.xla.field_number == number)
    }
}

impl Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.base_name())?;
        match self {
            Self::Datetime(step) | Self::Timedelta(step) => step.fmt(f),
            Self::Decimal { precision, scale } => write!(f, "({precision}, {scale})"),
            _ => Ok(()),
        }
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let decimal = || {
            let (precision, scale) = name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
            let (precision, scale) = (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
            Some(Self::Decimal { precision, scale })
        };
        find(|entry| entry.numpy == name)
            .or_else(|| [Self::Str, Self::Bytes].into_iter().find(|text| text.base_name() == name))
            .or_else(|| TimeStep::parse(name.strip_prefix("datetime64")?).map(Self::Datetime))
            .or_else(|| TimeStep::parse(name.strip_prefix("timedelta64")?).map(Self::Timedelta))
            .or_else(decimal)
            .ok_or_else(|| {
                let known: Vec<_> = TABLE.iter().map(|entry| entry.numpy).collect();
                err!(
                    Schema,
                    "unknown dtype `{name}`; expected one of {}, str, bytes, datetime64[unit], \
                     timedelta64[unit] or decimal(precision, scale)",
                    known.join(", ")
                )
            })
    }
}
