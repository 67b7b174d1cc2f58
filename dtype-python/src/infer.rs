//! The schema of rows and columns that come without one.

use dtype::codec::rules::{MAX_STRUCT_DEPTH, NamedAxes, check_tensor};
use dtype::{Axis, DType, Field, Rounding, Value, err, infer};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Borrowed, plain_array};
use crate::error::Result;
use crate::from_python::{Converter, Object, key_name};
use crate::objects::helper;
use crate::schema::Schema;

/// What the rows so far have in common.
#[pyclass(module = "dtype._native")]
#[derive(Default)]
pub(crate) struct Inference {
    row: Option<Field>,
    rows: u64,
}

#[pymethods]
impl Inference {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn add_row(&mut self, row: &Bound<'_, PyAny>) -> Result<()> {
        let number = self.rows;
        self.rows += 1;
        field_of(row, 0)
            .and_then(|row| self.add(row))
            .map_err(|failure| failure.locate(|error| error.in_row(number)))
    }

    fn add_columns(&mut self, columns: &Bound<'_, PyDict>) -> Result<()> {
        self.add(structure(columns, column_field)?)
    }

    fn schema(&self) -> Result<Schema> {
        let none = || err!(Usage, "there are no rows to tell the fields; give the option `schema`");
        Ok(Schema(infer::schema(self.row.as_ref().ok_or_else(none)?)?))
    }
}

impl Inference {
    pub(crate) fn add(&mut self, row: Field) -> Result<()> {
        self.row = Some(self.row.as_ref().map_or(Ok(row.clone()), |known| infer::common(known, &row))?);
        Ok(())
    }
}

fn structure(fields: &Bound<'_, PyDict>, of: impl Fn(&Bound<'_, PyAny>) -> Result<Field>) -> Result<Field> {
    let field = |(key, object)| {
        let name = key_name(&key)?;
        Ok(of(&object).map_err(|failure| failure.locate(|error| error.in_field(name)))?.with_name(name))
    };
    Ok(Field::structure(
        "",
        dtype::Schema::new("Struct", fields.iter().map(field).collect::<Result<Vec<_>>>()?)?,
    ))
}

fn column_field(column: &Bound<'_, PyAny>) -> Result<Field> {
    let declared = helper!(column.py(), "_given", "schema_or_rows").call1((column,))?;
    if let Ok(schema) = declared.cast::<Schema>() {
        return Ok(schema.get().0.fields()[0].clone());
    }
    let mut all: Option<Field> = None;
    for (object, row) in declared.try_iter()?.zip(0..) {
        let object = object?;
        if all.as_ref().is_some_and(|all| holds_array(all, &object)) {
            continue;
        }
        let own = field_of(&object, 0)
            .and_then(|own| Ok(all.as_ref().map_or(Ok(own.clone()), |all| infer::common(all, &own))?));
        all = Some(own.map_err(|failure| failure.locate(|error| error.in_row(row)))?);
    }
    let all = all.unwrap_or_else(infer::null);
    // A list of arrays is ragged, even if these are all as long.
    Ok(match all.dtype().zip(all.shape().split_first()).filter(|_| all.lists().is_empty()) {
        Some((dtype, (_, inner))) => {
            all.with_item(Field::tensor("", dtype, [Axis::Any].iter().chain(inner).copied().collect()))
        }
        None => all,
    })
}

/// Whether `object` is an array that `field` takes as it is. That is much quicker to find than the array's own field.
fn holds_array(field: &Field, object: &Bound<'_, PyAny>) -> bool {
    let borrowed = Borrowed::default();
    let tensor = plain_array(object).and_then(|array| borrowed.tensor(array).ok().flatten());
    tensor.is_some_and(|tensor| {
        check_tensor(field.ty(), tensor.dtype(), tensor.shape(), &mut NamedAxes::default()).is_ok()
    })
}

fn field_of(object: &Bound<'_, PyAny>, depth: usize) -> Result<Field> {
    if depth > MAX_STRUCT_DEPTH {
        return Err(err!(Limit, "lists and dicts nest more than {MAX_STRUCT_DEPTH} deep").into());
    }
    let scalar = |dtype| Field::scalar("", dtype);
    let all = |objects: &[Bound<'_, PyAny>]| {
        objects.iter().map(|object| field_of(object, depth + 1)).collect::<Result<Vec<_>>>()
    };
    let borrowed = Borrowed::default();
    Ok(match (Converter { borrowed: &borrowed, rounding: Rounding::Exact }).classify(object)? {
        Object::Null => infer::null(),
        Object::Integer(number) => scalar(if number.gt(i64::MAX)? { DType::U64 } else { DType::I64 }),
        Object::Float(_) => scalar(DType::F64),
        Object::Complex(_) => scalar(DType::C128),
        Object::Decimal(text) => scalar(DType::Decimal {
            precision: 38,
            scale: text.split_once('.').map_or(0, |(_, places)| places.len().min(38) as u8),
        }),
        Object::Instant(time) => scalar(time.dtype()).with_zone("UTC"),
        Object::Typed(Value::Encoded(_)) => Field::image(""),
        Object::Typed(value) => {
            let tensor = value.view().expect("it is a tensor");
            Field::tensor("", tensor.dtype, tensor.shape.iter().copied().collect())
        }
        Object::Objects(objects, shape) if shape.len() > 1 => {
            let item = infer::list(all(&objects)?.into_iter().map(Ok))?;
            let no_tensor =
                || err!(DType, "expected an array of numbers or strings, found one of {}", item.item());
            Field::tensor("", item.dtype().ok_or_else(no_tensor)?, shape.into_iter().collect())
        }
        Object::Items(objects) | Object::Objects(objects, _) => {
            infer::list(all(&objects)?.into_iter().map(Ok))?
        }
        Object::Fields(fields) => structure(&fields, |object| field_of(object, depth + 1))?,
        Object::Other(what) => return Err(err!(DType, "no field can hold {what}").into()),
    })
}
