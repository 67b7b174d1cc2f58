//! Plain functions for generated code to call, so that the derive emits little.

use ndarray::Dimension;

use crate::schema::TypeInfo;
use crate::{Error, ErrorKind, Field, FieldType, Result, Schema, Value};

/// The error for a value that a Rust type cannot hold.
#[cold]
pub fn mismatch(info: &TypeInfo, found: &Value<'_>) -> Error {
    let kind = match found.view() {
        None if *found == Value::Null => ErrorKind::Null,
        Some(tensor) if Some(tensor.dtype) == info.dtype() => ErrorKind::Shape,
        _ => ErrorKind::DType,
    };
    crate::rules::unexpected(kind, Field::from_static("", "", *info, None).ty(), found.describe())
}

/// `shape` as an ndarray dimension.
#[inline]
pub fn dimension<D: Dimension>(shape: &[usize]) -> Result<D> {
    match D::NDIM {
        Some(rank) if rank != shape.len() => {
            Err(Error::new(ErrorKind::Shape, format!("expected rank {rank}, found the shape {shape:?}")))
        }
        _ => {
            let mut dim = D::zeros(shape.len());
            dim.slice_mut().copy_from_slice(shape);
            Ok(dim)
        }
    }
}

/// Hands out the fields of a struct value in order.
pub struct FieldReader<'a> {
    values: std::vec::IntoIter<Value<'a>>,
    fields: &'static [Field],
}

impl<'a> FieldReader<'a> {
    /// Fails unless `value` has one value for each field of `schema`.
    #[inline]
    pub fn new(schema: &'static Schema, value: Value<'a>) -> Result<Self> {
        match value {
            Value::Struct(values) if values.len() == schema.fields().len() => {
                Ok(Self { values: values.into_iter(), fields: schema.fields() })
            }
            other => Err(mismatch(&TypeInfo::of(crate::schema::Item::Struct(schema)), &other)),
        }
    }

    /// The next field.
    #[inline]
    pub fn read<T: FieldType<'a>>(&mut self) -> Result<T> {
        T::from_value(self.values.next().unwrap_or_default()).map_err(|error| self.locate(error))
    }

    #[cold]
    fn locate(&self, error: Error) -> Error {
        error.in_field(self.fields[self.fields.len() - self.values.len() - 1].name())
    }
}

/// The index of a label value, which is below the count of `info`'s labels.
#[inline]
pub fn label_index(info: &TypeInfo, value: &Value<'_>) -> Result<usize> {
    match (value, info.item) {
        (Value::Label(index), crate::schema::Item::Label(names)) if *index < names.len() => Ok(*index),
        _ => Err(mismatch(info, value)),
    }
}
