//! Python objects as the values of a field. The rule book checks them afterwards.

use dtype::codec::raw::{Buffer, Data, Dims, Elements};
use dtype::codec::rules::{converts, describe, unexpected};
use dtype::codec::spelling::{fit_float, fit_integer, fit_number};
use dtype::{
    ColumnValues, Complex, DType, Error, ErrorKind, Kind, Rounding, Scalar, Schema, Tensor, Type, Value, err,
};
use numpy::{PyReadonlyArray2, PyUntypedArray};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyComplex, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::arrays::{Borrowed, as_scalar, plain_array};
use crate::error::Result;
use crate::objects::helper;

/// What a Python object is, whatever its field.
pub(crate) enum Object<'a, 'py> {
    Null,
    /// Python's own numbers have no dtype.
    Integer(Bound<'py, PyInt>),
    Float(f64),
    Complex(Complex<f64>),
    /// As its text.
    Decimal(String),
    /// A scalar, a string, a tensor or an image file.
    Typed(Value<'a>),
    /// A time with a zone, in UTC.
    Instant(Scalar),
    Items(Vec<Bound<'py, PyAny>>),
    /// Strings or other objects in C order, with their shape.
    Objects(Vec<Bound<'py, PyAny>>, Vec<usize>),
    Fields(Bound<'py, PyDict>),
    /// One that fits no field, with the name of its class.
    Other(String),
}

pub(crate) struct Converter<'a> {
    pub(crate) borrowed: &'a Borrowed,
    pub(crate) rounding: Rounding,
}

impl<'a> Converter<'a> {
    pub(crate) fn classify<'py>(&self, object: &Bound<'py, PyAny>) -> Result<Object<'a, 'py>> {
        if let Some(known) = self.classify_plain(object)? {
            return Ok(known);
        }
        let simplified = helper!(object.py(), "_given", "simplified").call1((object,))?;
        let (kind, plain): (String, Bound<'py, PyAny>) = simplified.extract()?;
        Ok(match &*kind {
            "decimal" => Object::Decimal(plain.extract()?),
            "instant" if let Some(time) = as_scalar(&plain)? => Object::Instant(time),
            "image" => Object::Typed(
                dtype::image::open(plain.extract::<&[u8]>().map_err(PyErr::from)?.to_vec())?.into(),
            ),
            "objects" => plain.extract().map(|(items, shape)| Object::Objects(items, shape))?,
            "plain" if let Some(known) = self.classify_plain(&plain)? => known,
            _ => Object::Other(
                plain
                    .extract::<String>()
                    .or_else(|_| object.get_type().name().map(|name| name.to_string()))?,
            ),
        })
    }

    /// `None` unless the type is exactly one that Rust reads. The package's Python code converts others, such as masked arrays.
    fn classify_plain<'py>(&self, object: &Bound<'py, PyAny>) -> Result<Option<Object<'a, 'py>>> {
        Ok(Some(if let Ok(number) = object.cast_exact::<PyInt>() {
            Object::Integer(number.clone())
        } else if let Ok(number) = object.cast_exact::<PyFloat>() {
            Object::Float(number.value())
        } else if let Ok(text) = object.cast_exact::<PyString>() {
            let text =
                text.to_str().map_err(|_| err!(Value, "expected Unicode text, found a lone surrogate"))?;
            Object::Typed(text.to_owned().into())
        } else if let Some(array) = plain_array(object) {
            return Ok(self.borrowed.tensor(array)?.map(|tensor| Object::Typed(tensor.into())));
        } else if object.is_none() {
            Object::Null
        } else if let Ok(flag) = object.cast_exact::<PyBool>() {
            Object::Typed(flag.is_true().into())
        } else if let Ok(fields) = object.cast_exact::<PyDict>() {
            Object::Fields(fields.clone())
        } else if let Ok(items) = object.cast_exact::<PyList>() {
            Object::Items(items.iter().collect())
        } else if let Ok(items) = object.cast_exact::<PyTuple>() {
            Object::Items(items.iter().collect())
        } else if let Ok(bytes) = object.cast_exact::<PyBytes>() {
            Object::Typed(Value::Bytes(bytes.as_bytes().to_vec().into()))
        } else if let Ok(number) = object.cast_exact::<PyComplex>() {
            Object::Complex(Complex::new(number.real(), number.imag()))
        } else if let Some(scalar) = as_scalar(object)? {
            Object::Typed(Value::Scalar(scalar))
        } else if let Some(class) = object.getattr_opt(intern!(object.py(), "__unischema__"))? {
            Object::Fields(
                class
                    .call_method1(intern!(object.py(), "store"), (object,))?
                    .cast_into()
                    .map_err(PyErr::from)?,
            )
        } else {
            return Ok(None);
        }))
    }

    pub(crate) fn row(&self, schema: &Schema, row: &Bound<'_, PyAny>) -> Result<Value<'a>> {
        match self.classify(row)? {
            Object::Fields(fields) => self.fields(schema, &fields),
            _ => Err(err!(
                DType,
                "expected a dict or an object of a class with a schema, found {}",
                row.get_type().name()?
            )
            .into()),
        }
    }

    fn fields(&self, schema: &Schema, given: &Bound<'_, PyDict>) -> Result<Value<'a>> {
        let values = by_name(schema, given)?.into_iter().zip(schema.fields()).map(|(object, field)| {
            let value =
                object.map_or_else(|| Ok(field.when_absent()?), |object| self.value(field.ty(), &object));
            value.map_err(|failure| failure.locate(|error| error.in_field(field.name())))
        });
        values.collect::<Result<_>>().map(Value::Struct)
    }

    pub(crate) fn value(&self, ty: Type<'_>, object: &Bound<'_, PyAny>) -> Result<Value<'a>> {
        let items = |item, objects: &[Bound<'_, PyAny>]| {
            let convert = |(index, object)| {
                self.value(item, object).map_err(|failure| failure.locate(|error| error.at_index(index)))
            };
            objects.iter().enumerate().map(convert).collect::<Result<_>>().map(Value::List)
        };
        if let Kind::List { item, .. } = ty.kind()
            && !object.is_exact_instance_of::<PyList>()
            && let Some(objects) = helper!(object.py(), "_given", "stacked_items")
                .call1((object,))?
                .extract::<Option<Vec<_>>>()?
        {
            return items(item, &objects);
        }
        Ok(match (self.classify(object)?, ty.kind()) {
            (Object::Null, _) => Value::Null,
            (Object::Fields(fields), Kind::Struct(schema)) => self.fields(schema, &fields)?,
            (Object::Items(objects), Kind::List { item, .. }) => items(item, &objects)?,
            (Object::Objects(..) | Object::Typed(Value::Tensor(_)), Kind::List { item, .. }) => {
                items(item, &object.try_iter()?.collect::<PyResult<Vec<_>>>()?)?
            }
            (Object::Typed(Value::Text(name)), Kind::Label(_)) => ty.label(&name)?,
            (own @ (Object::Integer(_) | Object::Typed(Value::Scalar(_))), Kind::Label(_)) => {
                let position = self.element(ty, DType::U64, own)?.get::<u64>();
                Value::Label(position.expect("it was cast") as usize)
            }
            (Object::Typed(Value::Bytes(file)), _) if ty.field().codec().is_image() => {
                dtype::image::open(file)?.into()
            }
            (Object::Typed(file @ Value::Encoded(_)), _) => file,
            (Object::Typed(Value::Tensor(pixels)), Kind::Image) => {
                dtype::image::from_pixels(&pixels, ty.field().codec())?.into()
            }
            (own @ (Object::Items(_) | Object::Objects(..)), Kind::Tensor { dtype, shape })
                if !shape.is_empty() =>
            {
                self.nested(ty, dtype, own)?
            }
            (own, Kind::Tensor { dtype, .. }) => self.element(ty, dtype, own)?,
            (own, _) => return Err(mismatch(ty, &own).into()),
        })
    }

    /// A scalar, a string or a whole array as `dtype`.
    pub(crate) fn element(&self, ty: Type<'_>, dtype: DType, own: Object<'a, '_>) -> Result<Value<'a>> {
        let is_number = converts(DType::F64, dtype) || matches!(dtype, DType::Decimal { .. });
        Ok(match own {
            Object::Integer(number) if is_number => Value::Scalar(match number.extract() {
                Ok(number) => fit_integer(number, dtype, self.rounding)?,
                Err(_) => fit_number(
                    number.str().map_err(|_| err!(Value, "the integer is too large"))?.to_str()?,
                    dtype,
                    self.rounding,
                )?,
            }),
            Object::Float(number) if is_number => Value::Scalar(fit_float(number, dtype, self.rounding)?),
            Object::Decimal(text) if is_number => Value::Scalar(fit_number(&text, dtype, self.rounding)?),
            Object::Complex(Complex { re, im }) if dtype != dtype.component() => {
                let [re, im] = [
                    fit_float(re, dtype.component(), self.rounding)?,
                    fit_float(im, dtype.component(), self.rounding)?,
                ];
                Value::Scalar(Scalar::from_bytes(dtype, &[re.bytes(), im.bytes()].concat()))
            }
            Object::Instant(time) if ty.field().zone().is_some() => {
                Value::Scalar(time.cast(dtype, self.rounding)?)
            }
            Object::Typed(value) => match value {
                _ if value.view().is_some_and(|own| own.dtype == dtype) => value,
                Value::Scalar(own) if converts(own.dtype(), dtype) => {
                    Value::Scalar(own.cast(dtype, self.rounding)?)
                }
                Value::Tensor(own) if converts(own.dtype(), dtype) => own.cast(dtype, self.rounding)?.into(),
                _ => return Err(mismatch(ty, &Object::Typed(value)).into()),
            },
            _ => return Err(mismatch(ty, &own).into()),
        })
    }

    /// Lists inside lists as one tensor.
    fn nested(&self, ty: Type<'_>, dtype: DType, own: Object<'a, '_>) -> Result<Value<'a>> {
        let axes = ty.field().shape();
        let data = match dtype {
            DType::Str => Data::Texts(Vec::new()),
            DType::Bytes => Data::Blobs(Vec::new()),
            _ => Data::Owned(Buffer::new(dtype)),
        };
        let mut tensor = Nested { ty, dtype, sizes: vec![None; axes.len()], data };
        self.append(&mut tensor, 0, own)?;
        let shape = Dims::from_iter(
            tensor.sizes.iter().zip(axes.iter()).map(|(size, axis)| size.or(axis.size()).unwrap_or(0)),
        );
        Ok(Tensor::from_data(dtype, &shape, false, tensor.data)?.into())
    }

    fn append(&self, tensor: &mut Nested<'a, '_>, axis: usize, own: Object<'a, '_>) -> Result<()> {
        let (objects, shape) = match own {
            Object::Items(objects) => {
                let len = objects.len();
                (objects, vec![len])
            }
            Object::Objects(objects, shape) => (objects, shape),
            _ => return Ok(tensor.push(axis, self.element(tensor.ty, tensor.dtype, own)?)?),
        };
        tensor.take_sizes(axis, &shape)?;
        objects.iter().enumerate().try_for_each(|(index, object)| {
            let appended = self.classify(object).and_then(|own| self.append(tensor, axis + shape.len(), own));
            appended.map_err(|failure| failure.locate(|error| error.at_index(index)))
        })
    }

    /// The columns of a dict, in the order of `schema`. Each is an array, or can be iterated.
    pub(crate) fn columns(
        &self,
        schema: &Schema,
        given: &Bound<'_, PyDict>,
        rows: usize,
    ) -> Result<Vec<ColumnValues<'a>>> {
        let columns = by_name(schema, given)?.into_iter().zip(schema.fields()).map(|(object, field)| {
            let absent = || Ok(ColumnValues::Rows(vec![field.when_absent()?; rows]));
            let column = object.map_or_else(absent, |object| self.column(field.ty(), &object));
            column.map_err(|failure| failure.locate(|error| error.in_field(field.name())))
        });
        columns.collect()
    }

    fn column(&self, ty: Type<'_>, object: &Bound<'_, PyAny>) -> Result<ColumnValues<'a>> {
        let py = object.py();
        if let Kind::Tensor { .. } | Kind::Label(_) = ty.kind() {
            if object.is_instance_of::<PyUntypedArray>()
                && let Some(tensor) = self.rounded(ty, object)?
            {
                return Ok(ColumnValues::Stacked(tensor));
            }
            if object.is_instance(helper!(py, "_columns", "Ragged"))?
                && let Some(values) = self.rounded(ty, &object.getattr("values")?)?
            {
                let shapes: PyReadonlyArray2<'_, i64> = object.getattr("shapes")?.extract()?;
                return Ok(ColumnValues::Ragged {
                    values,
                    shapes: shapes.as_array().mapv(|size| size as usize),
                });
            }
        }
        let rows = object.try_iter()?.zip(0..).map(|(object, row)| {
            object
                .map_err(Into::into)
                .and_then(|object| self.value(ty, &object))
                .map_err(|failure| failure.locate(|error| error.in_row(row)))
        });
        rows.collect::<Result<_>>().map(ColumnValues::Rows)
    }

    /// The elements of an array, rounded to the field's dtype if that was asked for.
    fn rounded(&self, ty: Type<'_>, array: &Bound<'_, PyAny>) -> Result<Option<Tensor<'a>>> {
        let Object::Typed(Value::Tensor(tensor)) = self.classify(array)? else { return Ok(None) };
        let dtype = ty
            .field()
            .dtype()
            .filter(|dtype| self.rounding == Rounding::Nearest && converts(tensor.dtype(), *dtype));
        // If rounding fails too, the exact cast names the row.
        Ok(Some(dtype.and_then(|dtype| tensor.cast(dtype, self.rounding).ok()).unwrap_or(*tensor)))
    }

    /// What pads a column of `dtype`. A plain 0 stands for the zero of any dtype.
    pub(crate) fn fill(&self, dtype: DType, fill: &Bound<'_, PyAny>) -> Result<Scalar> {
        let field = dtype::Field::scalar("", dtype);
        match (self.classify(fill)?, dtype.size()) {
            (Object::Integer(number), Some(size)) if number == 0 => {
                Ok(Scalar::from_bytes(dtype, &[0; 16][..size]))
            }
            (own, _) => match self.element(field.ty(), dtype, own)? {
                Value::Scalar(fill) => Ok(fill),
                other => Err(err!(DType, "expected a number to pad with, found {}", other.describe()).into()),
            },
        }
    }
}

/// A tensor that is being put together.
struct Nested<'a, 't> {
    ty: Type<'t>,
    dtype: DType,
    /// `None` for an axis that no list has reached.
    sizes: Vec<Option<usize>>,
    data: Data<'a>,
}

impl<'a> Nested<'a, '_> {
    /// Notes the sizes from `axis` on, which must be those of the parts before.
    fn take_sizes(&mut self, axis: usize, shape: &[usize]) -> dtype::Result<()> {
        let Some(sizes) = self.sizes.get_mut(axis..axis + shape.len()) else {
            return Err(unexpected(ErrorKind::Shape, self.ty, "more axes"));
        };
        if sizes.iter_mut().zip(shape).all(|(known, size)| known.get_or_insert(*size) == size) {
            return Ok(());
        }
        Err(unexpected(ErrorKind::Shape, self.ty, "lists of unequal length"))
    }

    #[inline]
    fn push(&mut self, axis: usize, part: Value<'a>) -> dtype::Result<()> {
        if let (Value::Scalar(scalar), Data::Owned(buffer), true) =
            (&part, &mut self.data, axis == self.sizes.len())
        {
            buffer.push(scalar);
            return Ok(());
        }
        let part = part.view().expect("an element is a tensor");
        if axis + part.shape.len() < self.sizes.len() {
            return Err(unexpected(ErrorKind::Shape, self.ty, "fewer axes"));
        }
        self.take_sizes(axis, part.shape)?;
        part.in_c_order(|part| match (&mut self.data, part.elements) {
            (Data::Owned(buffer), Elements::Raw(bytes)) => buffer.extend(bytes),
            (Data::Texts(all), Elements::Texts(texts)) => {
                all.extend(texts.iter().map(|text| text.to_string().into()))
            }
            (Data::Blobs(all), Elements::Blobs(blobs)) => {
                all.extend(blobs.iter().map(|blob| blob.to_vec().into()))
            }
            _ => unreachable!("the part has the tensor's dtype"),
        });
        Ok(())
    }
}

/// The entry of `given` for each field. An entry that is no field would be lost, so it is an error.
fn by_name<'py>(schema: &Schema, given: &Bound<'py, PyDict>) -> Result<Vec<Option<Bound<'py, PyAny>>>> {
    let mut objects = vec![None; schema.fields().len()];
    for (position, (key, object)) in given.iter().enumerate() {
        let name = key_name(&key)?;
        let is_in_place = schema.fields().get(position).is_some_and(|field| field.name() == name);
        if objects[if is_in_place { position } else { schema.require_any(name)? }].replace(object).is_some() {
            return Err(err!(Usage, "given twice, by its name and by an alias").in_field(name).into());
        }
    }
    Ok(objects)
}

pub(crate) fn key_name<'k>(key: &'k Bound<'_, PyAny>) -> Result<&'k str> {
    let name = key.cast::<PyString>().ok().and_then(|name| name.to_str().ok());
    Ok(name.ok_or_else(|| err!(DType, "expected the name of a field, found the key {key:?}"))?)
}

fn mismatch(ty: Type<'_>, found: &Object<'_, '_>) -> Error {
    let (kind, found) = match found {
        Object::Null => (ErrorKind::Null, "a null among its elements".into()),
        Object::Integer(_) => (ErrorKind::DType, "an int".into()),
        Object::Float(_) => (ErrorKind::DType, "a float".into()),
        Object::Complex(_) => (ErrorKind::DType, "a complex number".into()),
        Object::Decimal(_) => (ErrorKind::DType, "a Decimal".into()),
        Object::Typed(value) => (ErrorKind::DType, value.describe()),
        Object::Instant(_) => (ErrorKind::DType, "a time with a zone; give the field one".into()),
        Object::Items(items) => (ErrorKind::Shape, format!("a list of {}", items.len())),
        Object::Objects(_, shape) => (ErrorKind::Shape, describe("object", shape)),
        Object::Fields(_) => (ErrorKind::DType, "a dict".into()),
        Object::Other(what) => (ErrorKind::DType, what.clone()),
    };
    unexpected(kind, ty, found)
}
