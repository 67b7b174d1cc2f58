//! Rows and batches as Python objects.

use dtype::codec::raw::{Buffer, BufferPart, Data, format_decimal};
use dtype::{Array, ArrayOptions, ArrayValues, DType, Kind, Schema, Tensor, Type, Value};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString};

use crate::allocator::ALIGNMENT;
use crate::arrays::{array, integers, scalar};
use crate::objects::helper;

type Object<'py> = PyResult<Bound<'py, PyAny>>;

/// The keys of a schema's dicts, made once.
pub(crate) struct Keys(Vec<Py<PyString>>);

impl Keys {
    pub(crate) fn new(py: Python<'_>, schema: &Schema) -> Self {
        Self(schema.fields().iter().map(|field| PyString::intern(py, field.name()).unbind()).collect())
    }

    fn dict<'py, T>(
        &self,
        py: Python<'py>,
        schema: &Schema,
        parts: Vec<T>,
        convert: impl Fn(Type<'_>, T) -> Object<'py>,
    ) -> Object<'py> {
        let dict = PyDict::new(py);
        for ((key, field), part) in self.0.iter().zip(schema.fields()).zip(parts) {
            dict.set_item(key, convert(field.ty(), part)?)?;
        }
        Ok(dict.into_any())
    }

    pub(crate) fn row<'py>(&self, py: Python<'py>, schema: &Schema, row: Value<'_>) -> Object<'py> {
        let Value::Struct(values) = row else { unreachable!("a row is a struct") };
        self.dict(py, schema, values, |ty, part| value(py, ty, part))
    }

    pub(crate) fn batch<'py>(&self, py: Python<'py>, schema: &Schema, arrays: Vec<Array>) -> Object<'py> {
        self.dict(py, schema, arrays, |ty, part| column(py, ty, part))
    }
}

pub(crate) fn array_options() -> ArrayOptions {
    ArrayOptions::new().align(ALIGNMENT as u16)
}

pub(crate) fn value<'py>(py: Python<'py>, ty: Type<'_>, own: Value<'_>) -> Object<'py> {
    match (own, ty.kind()) {
        (Value::Null, _) => Ok(py.None().into_bound(py)),
        (Value::Scalar(number), _) => match number.dtype() {
            DType::Decimal { scale, .. } => decimal(py, number.bytes(), scale),
            _ => scalar(py, &number),
        },
        (Value::Text(text), _) => Ok(PyString::new(py, &text).into_any()),
        (Value::Bytes(bytes), _) => Ok(PyBytes::new(py, &bytes).into_any()),
        (Value::Tensor(own), _) => tensor(py, *own),
        (Value::Encoded(image), _) => {
            helper!(py, "_images", "Encoded").call1((PyBytes::new(py, image.bytes()), image.is_upright()))
        }
        (Value::Label(index), Kind::Label(names)) => Ok(PyString::new(py, &names[index]).into_any()),
        (Value::List(items), Kind::List { item, .. }) => {
            let items = items.into_iter().map(|own| value(py, item, own)).collect::<PyResult<Vec<_>>>()?;
            Ok(PyList::new(py, items)?.into_any())
        }
        (row, Kind::Struct(schema)) => Keys::new(py, schema).row(py, schema, row),
        _ => unreachable!("the value was checked"),
    }
}

pub(crate) fn tensor<'py>(py: Python<'py>, tensor: Tensor<'_>) -> Object<'py> {
    let (dtype, shape) = (tensor.dtype(), dtype::codec::raw::Dims::from_slice(tensor.shape()));
    match tensor.into_c_order().into_data() {
        Data::Owned(buffer) => elements(py, dtype, &shape, buffer.into()),
        Data::Borrowed(bytes) => elements(py, dtype, &shape, Buffer::copy_of(dtype, bytes).into()),
        Data::Texts(texts) => {
            objects(py, &shape, texts.iter().map(|text| Ok(PyString::new(py, text).into_any())))
        }
        Data::Blobs(blobs) => {
            objects(py, &shape, blobs.iter().map(|blob| Ok(PyBytes::new(py, blob).into_any())))
        }
    }
}

fn elements<'py>(py: Python<'py>, dtype: DType, shape: &[usize], bytes: BufferPart) -> Object<'py> {
    match dtype {
        DType::Decimal { scale, .. } => {
            objects(py, shape, bytes.chunks(16).map(|number| decimal(py, number, scale)))
        }
        _ => array(py, dtype, shape, bytes),
    }
}

fn decimal<'py>(py: Python<'py>, bytes: &[u8], scale: u8) -> Object<'py> {
    helper!(py, "_given", "Decimal").call1((format_decimal(bytemuck::pod_read_unaligned(bytes), scale),))
}

/// An array of Python objects. NumPy's own strings would drop a NUL at the end.
fn objects<'py>(py: Python<'py>, shape: &[usize], objects: impl Iterator<Item = Object<'py>>) -> Object<'py> {
    let flat = numpy::PyArray1::from_vec(
        py,
        objects.map(|object| object.map(Bound::unbind)).collect::<PyResult<_>>()?,
    );
    if shape.len() == 1 { Ok(flat.into_any()) } else { flat.call_method1("reshape", (shape.to_vec(),)) }
}

/// `own` tells the lists and nulls, and `ty` the item.
pub(crate) fn column<'py>(py: Python<'py>, ty: Type<'_>, own: Array) -> Object<'py> {
    let item = ty.field().item();
    let dtype = ty.field().dtype().unwrap_or(DType::I64);
    let values = |values, shape: &[usize]| match values {
        ArrayValues::Elements(bytes) => elements(py, dtype, shape, bytes),
        ArrayValues::Objects(all) => objects(py, shape, all.into_iter().map(|own| value(py, item, own))),
    };
    let mask = |valid: Option<Vec<bool>>| {
        valid.map(|valid| numpy::PyArray1::from_iter(py, valid.into_iter().map(|is_valid| !is_valid)))
    };
    match own {
        Array::Stacked { values: own, shape, valid: None } => values(own, &shape),
        Array::Stacked { values: own, shape, valid } => {
            helper!(py, "_columns", "masked").call1((values(own, &shape)?, mask(valid)))
        }
        Array::Padded { values, shape, shapes } => {
            let shapes = integers(py, &[shape[0], shape.len() - 1], &shapes)?;
            Ok((elements(py, dtype, &shape, values)?, shapes).into_pyobject(py)?.into_any())
        }
        Array::Ragged { values: own, offsets, shapes, valid } => {
            let (rows, axes) = (offsets.len() - 1, ty.field().shape());
            let least = Vec::from_iter(axes.iter().map(|axis| axis.size().unwrap_or(0)));
            let (own, shapes) = (values(own, &offsets[rows..])?, integers(py, &[rows, axes.len()], &shapes)?);
            helper!(py, "_columns", "Ragged").call1((
                own,
                integers(py, &[rows + 1], &offsets)?,
                shapes,
                mask(valid),
                least,
            ))
        }
        Array::List { items, offsets, valid } => {
            let lens = Vec::from_iter(offsets.windows(2).map(|ends| ends[1] - ends[0]));
            let (offsets, shapes) =
                (integers(py, &[offsets.len()], &offsets)?, integers(py, &[lens.len(), 1], &lens)?);
            helper!(py, "_columns", "Ragged").call1((column(py, ty, *items)?, offsets, shapes, mask(valid)))
        }
        Array::Struct { fields, shape, valid } => {
            let Kind::Struct(schema) = item.kind() else { unreachable!("the array was made for this type") };
            let dict = Keys::new(py, schema).batch(py, schema, fields)?;
            mask(valid).map_or(Ok(dict.clone()), |mask| {
                helper!(py, "_columns", "Struct")
                    .call1((dict, mask.call_method1("reshape", (shape.to_vec(),))?))
            })
        }
    }
}
