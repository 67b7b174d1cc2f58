//! NumPy's arrays and scalars, with dtypes that are known only at run time.

#![expect(
    unsafe_code,
    reason = "the numpy crate has safe forms only for dtypes that are known at compile time"
)]

use std::ptr;

use dtype::codec::raw::{Buffer, BufferPart, Data, Dims};
use dtype::{DType, Scalar, Tensor};
use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes, npy_intp};
use numpy::{PY_ARRAY_API, PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::error::Result;
use crate::objects::helper;

/// The base of an array, which owns its memory.
#[pyclass(frozen, module = "dtype._native")]
struct Memory(#[expect(dead_code, reason = "NumPy reads and writes it")] BufferPart);

fn descr(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyArrayDescr>> {
    static NUMERIC: [PyOnceLock<Py<PyArrayDescr>>; DType::NUMERIC.len()] =
        [const { PyOnceLock::new() }; DType::NUMERIC.len()];
    let make =
        || Ok::<_, PyErr>(helper!(py, "_dtypes", "numpy_dtype").call1((dtype.to_string(),))?.cast_into()?);
    match DType::NUMERIC.iter().position(|known| *known == dtype) {
        Some(index) => Ok(NUMERIC[index].get_or_try_init(py, || make().map(Bound::unbind))?.bind(py).clone()),
        None => make(),
    }
}

/// A writable array of `bytes`, which are exactly the elements of `dtype` and `shape` in C order.
pub(crate) fn array<'py>(
    py: Python<'py>,
    dtype: DType,
    shape: &[usize],
    mut bytes: BufferPart,
) -> PyResult<Bound<'py, PyAny>> {
    let descr = descr(py, dtype)?;
    let count = shape.iter().copied().fold(descr.itemsize(), usize::saturating_mul);
    assert_eq!(count, bytes.len(), "the elements fill the shape");
    let (mut sizes, data) = (Dims::from_slice(shape), bytes.as_mut_ptr());
    let base = Bound::new(py, Memory(bytes))?;
    // SAFETY: `data` has the array's size, and `base` keeps it alive and never touches it. NumPy checks the sizes, and
    // takes over the references to `descr` and `base`.
    unsafe {
        let (class, rank) = (npyffi::get_type_object(py, NpyTypes::PyArray_Type), sizes.len() as i32);
        let (descr, sizes) = (descr.into_dtype_ptr(), sizes.as_mut_ptr().cast::<npy_intp>());
        let (strides, flags) = (ptr::null_mut(), NPY_ARRAY_WRITEABLE);
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            class,
            descr,
            rank,
            sizes,
            strides,
            data.cast(),
            flags,
            ptr::null_mut(),
        );
        let array = Bound::from_owned_ptr_or_err(py, array)?;
        PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_ptr().cast(), base.into_ptr());
        Ok(array)
    }
}

/// A copy of `numbers` as `int64`.
pub(crate) fn integers<'py>(
    py: Python<'py>,
    shape: &[usize],
    numbers: &[usize],
) -> PyResult<Bound<'py, PyAny>> {
    array(py, DType::I64, shape, Buffer::copy_of(DType::I64, bytemuck::cast_slice(numbers)).into())
}

pub(crate) fn scalar<'py>(py: Python<'py>, scalar: &Scalar) -> PyResult<Bound<'py, PyAny>> {
    let (descr, mut bytes) = (descr(py, scalar.dtype())?, u128::from_ne_bytes(*scalar.padded_bytes()));
    if matches!(scalar.dtype(), DType::BF16 | DType::F8E4M3FN | DType::F8E5M2) {
        // The scalars of ml_dtypes can be made only from an array.
        return array(py, scalar.dtype(), &[], Buffer::copy_of(scalar.dtype(), scalar.bytes()).into())?
            .get_item(());
    }
    // SAFETY: `bytes` is aligned and starts with one element of `descr`, which NumPy copies.
    unsafe {
        let scalar =
            PY_ARRAY_API.PyArray_Scalar(py, (&raw mut bytes).cast(), descr.as_dtype_ptr(), ptr::null_mut());
        Bound::from_owned_ptr_or_err(py, scalar)
    }
}

/// The dtype, if it is one of fixed size in this machine's byte order.
fn dtype_of(descr: &Bound<'_, PyArrayDescr>) -> PyResult<Option<DType>> {
    let py = descr.py();
    const FIRST_USER_TYPE: i32 = 256;
    Ok(match (descr.kind(), descr.itemsize()) {
        _ if descr.is_native_byteorder() == Some(false) => None,
        _ if descr.num() >= FIRST_USER_TYPE => descr.typeobj().name()?.to_str()?.parse().ok(),
        (b'M' | b'm', _) => DType::from_typestr(descr.getattr(intern!(py, "str"))?.extract()?),
        (_, 16) if descr.kind() == b'c' => Some(DType::C128),
        (kind, size @ 1..=8) => {
            DType::with_typestr(&[if size == 1 { b'|' } else { b'<' }, kind, b'0' + size as u8])
        }
        _ => None,
    }
    .filter(|dtype| dtype.size().is_some()))
}

/// The value of a NumPy scalar of fixed size; `None` for any other object.
pub(crate) fn as_scalar(object: &Bound<'_, PyAny>) -> PyResult<Option<Scalar>> {
    let py = object.py();
    // SAFETY: the object is checked to be a NumPy scalar, and one of NumPy's own dtypes of fixed size takes up to 16 bytes.
    unsafe {
        if pyo3::ffi::PyObject_TypeCheck(
            object.as_ptr(),
            npyffi::get_type_object(py, NpyTypes::PyGenericArrType_Type),
        ) == 0
        {
            return Ok(None);
        }
        let descr = Bound::from_owned_ptr_or_err(
            py,
            PY_ARRAY_API.PyArray_DescrFromScalar(py, object.as_ptr()).cast(),
        )?;
        let dtype = dtype_of(descr.cast_unchecked())?;
        Ok(dtype.filter(|dtype| !matches!(dtype, DType::BF16 | DType::F8E4M3FN | DType::F8E5M2)).map(
            |dtype| {
                let mut bytes = 0u128;
                PY_ARRAY_API.PyArray_ScalarAsCtype(py, object.as_ptr(), (&raw mut bytes).cast());
                Scalar::from_bytes(dtype, &bytes.to_ne_bytes()[..dtype.size().unwrap_or(0)])
            },
        ))
    }
}

/// `object` if it is NumPy's array and of no subclass, such as a masked array.
pub(crate) fn plain_array<'a, 'py>(object: &'a Bound<'py, PyAny>) -> Option<&'a Bound<'py, PyUntypedArray>> {
    object.cast_exact().ok().filter(|_| object.get_type().is(object.py().get_type::<PyUntypedArray>()))
}

/// Keeps arrays alive while tensors borrow from them.
#[derive(Default)]
pub(crate) struct Borrowed(std::cell::RefCell<Vec<Py<PyAny>>>);

impl Borrowed {
    /// The elements of `array`; `None` unless they are of fixed size, in this machine's byte order and contiguous.
    pub(crate) fn tensor(&self, array: &Bound<'_, PyUntypedArray>) -> Result<Option<Tensor<'_>>> {
        let descr = array.dtype();
        let Some(dtype) = dtype_of(&descr)?.filter(|_| array.is_contiguous()) else { return Ok(None) };
        self.0.borrow_mut().push(array.clone().into_any().unbind());
        let bytes = match array.len() * descr.itemsize() {
            0 => &[],
            // SAFETY: a contiguous array has this many bytes, and NumPy neither frees nor moves them while we hold a
            // reference. As with NumPy's own functions, no other thread may write to an array that is being read.
            len => unsafe {
                std::slice::from_raw_parts(
                    (*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast::<u8>(),
                    len,
                )
            },
        };
        Ok(Some(Tensor::from_data(dtype, array.shape(), !array.is_c_contiguous(), Data::Borrowed(bytes))?))
    }
}
