//! XLA's `ShapeProto`, and the shape of a field.

use std::fmt::{self, Display};

use dtype_core::{DType, Error, Field, Kind, Locate, Result, Schema, Type, XlaType, err};
use prost::Message;

/// The `PrimitiveType` of a tuple.
pub(super) const TUPLE: i32 = 13;
/// The size of a dynamic axis with no bound.
const UNBOUNDED: i64 = i64::MIN;

#[derive(Clone, PartialEq, Message)]
pub(super) struct ShapeProto {
    #[prost(int32, tag = "2")]
    pub(super) element_type: i32,
    #[prost(int64, repeated, tag = "3")]
    pub(super) dimensions: Vec<i64>,
    #[prost(message, repeated, tag = "4")]
    pub(super) tuple_shapes: Vec<ShapeProto>,
    #[prost(message, optional, tag = "5")]
    pub(super) layout: Option<LayoutProto>,
    #[prost(bool, repeated, tag = "6")]
    pub(super) is_dynamic_dimension: Vec<bool>,
}

/// The fields that bear on where an element is.
#[derive(Clone, PartialEq, Message)]
pub(super) struct LayoutProto {
    #[prost(int64, repeated, tag = "1")]
    pub(super) minor_to_major: Vec<i64>,
    #[prost(bytes = "vec", repeated, tag = "6")]
    pub(super) tiles: Vec<Vec<u8>>,
    #[prost(int64, tag = "7")]
    pub(super) element_size_in_bits: i64,
    #[prost(int32, repeated, tag = "9")]
    pub(super) dim_level_types: Vec<i32>,
}

impl ShapeProto {
    pub(super) fn array(
        xla: XlaType,
        dimensions: Vec<i64>,
        minor_to_major: impl Iterator<Item = usize>,
    ) -> Self {
        let minor_to_major = minor_to_major.map(|axis| axis as i64).collect();
        Self {
            element_type: xla.number,
            is_dynamic_dimension: dimensions.iter().map(|&size| size == UNBOUNDED).collect(),
            dimensions,
            tuple_shapes: Vec::new(),
            layout: Some(LayoutProto { minor_to_major, ..LayoutProto::default() }),
        }
    }

    pub(super) fn tuple(tuple_shapes: Vec<Self>) -> Self {
        Self { element_type: TUPLE, tuple_shapes, ..Self::default() }
    }
}

impl Display for ShapeProto {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.element_type == TUPLE {
            let elements: Vec<_> = self.tuple_shapes.iter().map(Self::to_string).collect();
            return write!(f, "({})", elements.join(", "));
        }
        match DType::from_xla_number(self.element_type).and_then(DType::xla) {
            Some(xla) => f.write_str(&xla.name.to_ascii_lowercase())?,
            None => write!(f, "type number {}", self.element_type)?,
        }
        let size = |&size: &i64| if size == UNBOUNDED { "?".into() } else { size.to_string() };
        write!(f, "[{}]", self.dimensions.iter().map(size).collect::<Vec<_>>().join(","))
    }
}

/// Whether `axes` holds each number below `rank` once.
pub(super) fn is_permutation(axes: &[usize], rank: usize) -> bool {
    axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis))
}

pub(super) fn no_xla_type(what: impl Display) -> Error {
    err!(Unsupported, "XLA has no type for {what}")
}

/// The XLA shape of a field or a row. It prints as XLA's text, with `?` for a wildcard axis.
///
/// ```
/// use dtype::xla::XlaShape;
/// use dtype::{DType, Field};
///
/// let points = Field::tensor("points", DType::F32, "[n, 3]".parse()?);
/// assert_eq!(XlaShape::of_field(&points)?.to_string(), "f32[?,3]");
/// assert!(XlaShape::of_field(&points.nullable()).is_err());
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct XlaShape(ShapeProto);

impl XlaShape {
    /// The shape of a field: an array, or a tuple for a struct.
    ///
    /// # Errors
    /// Fails on text, times, decimals, labels, lists, options and images that stay encoded.
    pub fn of_field(field: &Field) -> Result<Self> {
        Self::of_type(field.ty()).in_field(field.name())
    }

    /// The tuple of a schema's fields.
    ///
    /// # Errors
    /// Names the first field that has no XLA type.
    pub fn of_row(schema: &Schema) -> Result<Self> {
        let shapes = schema.fields().iter().map(|field| Ok(Self::of_field(field)?.0));
        Ok(Self(ShapeProto::tuple(shapes.collect::<Result<_>>()?)))
    }

    /// The serialized `ShapeProto`, in C order. A wildcard is a dynamic axis with no bound.
    pub fn to_proto(&self) -> Vec<u8> {
        self.0.encode_to_vec()
    }

    pub(super) fn of_type(ty: Type<'_>) -> Result<Self> {
        match ty.kind() {
            _ if ty.is_nullable() => Err(no_xla_type(ty)),
            _ if ty.field().stays_encoded() => Err(no_xla_type("an image that stays encoded")),
            Kind::Struct(schema) => Self::of_row(schema),
            Kind::Tensor { dtype, shape } => {
                let sizes =
                    shape.iter().map(|axis| axis.size().map_or(Some(UNBOUNDED), |size| size.try_into().ok()));
                let (xla, sizes) = dtype.xla().zip(sizes.collect()).ok_or_else(|| no_xla_type(ty))?;
                Ok(Self(ShapeProto::array(xla, sizes, (0..shape.len()).rev())))
            }
            _ => Err(no_xla_type(ty)),
        }
    }
}

impl Display for XlaShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
