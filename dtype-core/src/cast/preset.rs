//! Named sets of casts for whole rows.

use super::Rounding;
use crate::walk::{change_row, change_value};
use crate::{DType, Field, Kind, Locate, Result, Schema, Type, Value};

/// A named choice of a cast for every dtype. Images and labels stay as they are.
///
/// ```
/// use dtype::{DType, Field, Preset, Schema};
///
/// let schema = Schema::new("Row", [Field::scalar("id", DType::U8), Field::scalar("x", DType::F64)])?;
/// let row = schema.row([("id", 7u8.into()), ("x", 0.1f64.into())])?;
///
/// let cast_schema = Preset::HuggingFace.cast_schema(&schema)?;
/// let cast_row = Preset::HuggingFace.cast_row(&schema, row)?;
/// assert_eq!(cast_row, cast_schema.row([("id", 7i64.into()), ("x", 0.1f32.into())])?);
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Preset {
    /// What Hugging Face's NumPy format gives: integers as `int64`, and floats rounded to
    /// `float32`. A value that is out of range there is an error here.
    HuggingFace,
    /// What JAX holds by default: 32 bits in place of 64. A value that would change is an error.
    Jax,
}

impl Preset {
    /// What elements of `dtype` become, and how.
    pub fn cast_for(self, dtype: DType) -> (DType, Rounding) {
        use DType::*;
        match (self, dtype) {
            (Self::HuggingFace, I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64) => (I64, Rounding::Exact),
            (Self::HuggingFace, F8E4M3FN | F8E5M2 | F16 | BF16 | F32 | F64) => (F32, Rounding::Nearest),
            (Self::Jax, I64) => (I32, Rounding::Exact),
            (Self::Jax, U64) => (U32, Rounding::Exact),
            (Self::Jax, F64) => (F32, Rounding::Exact),
            (Self::Jax, C128) => (C64, Rounding::Exact),
            _ => (dtype, Rounding::Exact),
        }
    }

    /// The schema of the rows that [`cast_row`](Self::cast_row) gives.
    ///
    /// # Errors
    /// Fails if a field's default is out of range.
    pub fn cast_schema(self, schema: &Schema) -> Result<Schema> {
        let fields = schema.fields().iter().map(|field| self.cast_field(field).in_field(field.name()));
        Schema::new(schema.name(), fields.collect::<Result<Vec<_>>>()?)
    }

    /// A row of `schema` with all its fields cast. A struct's row is
    /// [`to_row`](crate::Unischema::to_row).
    ///
    /// # Errors
    /// Fails if the row does not fit `schema`, and names the first value that is out of range.
    pub fn cast_row<'a>(self, schema: &Schema, mut row: Value<'a>) -> Result<Value<'a>> {
        schema.check(&row)?;
        change_row(schema, &mut row, &|ty, value| self.cast_item(ty, value)).map(|()| row)
    }

    fn cast_field(self, field: &Field) -> Result<Field> {
        let item = match field.item().kind() {
            Kind::Tensor { dtype, shape } if !field.codec().is_image() => {
                Field::tensor("", self.cast_for(dtype).0, shape.clone())
                    .with_codec(field.codec())
                    .with_zone(field.zone())
            }
            Kind::Struct(schema) => Field::structure("", self.cast_schema(schema)?),
            _ => return Ok(field.clone()),
        };
        let mut default = field.default_value();
        default
            .iter_mut()
            .try_for_each(|value| change_value(field.ty(), value, &|ty, value| self.cast_item(ty, value)))?;
        Ok(field.with_item(item).with_default(default))
    }

    fn cast_item(self, ty: Type<'_>, value: &Value<'_>) -> Result<Option<Value<'static>>> {
        let dtype = ty.field().dtype().filter(|_| !ty.field().codec().is_image());
        let cast = dtype.map(|dtype| self.cast_for(dtype)).filter(|(to, _)| Some(*to) != dtype);
        Ok(match (cast, value) {
            (Some((to, rounding)), Value::Scalar(scalar)) => Some(Value::Scalar(scalar.cast(to, rounding)?)),
            (Some((to, rounding)), Value::Tensor(tensor)) => Some(tensor.cast(to, rounding)?.into()),
            _ => None,
        })
    }
}
