//! The functions that need no dataset to be open.

use std::ffi::OsString;
use std::path::PathBuf;

use dtype::codec::raw;
use dtype::source::Event;
use dtype::{Rounding, Value, err};
use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::{Borrowed, array};
use crate::error::{Result, detached, exception};
use crate::from_python::{Converter, Object};
use crate::options::{self, PyLimits, Reading, SourceChoices, Writing, rounding};
use crate::schema::Schema;
use crate::to_python::{self, Keys};

#[pyfunction]
pub(crate) fn encode<'py>(
    schema: &Schema,
    row: &Bound<'py, PyAny>,
    round: &str,
) -> Result<Bound<'py, PyBytes>> {
    let (py, borrowed, mut bytes) = (row.py(), Borrowed::default(), Vec::new());
    let row = Converter { borrowed: &borrowed, rounding: rounding(round)? }.row(&schema.0, row)?;
    py.detach(|| dtype::encode_value(&schema.0, &row, &mut bytes))?;
    Ok(PyBytes::new(py, &bytes))
}

#[pyfunction]
pub(crate) fn decode<'py>(
    py: Python<'py>,
    schema: Option<&Schema>,
    bytes: &[u8],
    limits: Option<PyLimits>,
) -> Result<Bound<'py, PyAny>> {
    let limits = options::limits(limits);
    let schema = schema.map_or_else(|| dtype::infer_schema(bytes, &limits), |schema| Ok(schema.0.clone()))?;
    let row = py.detach(|| dtype::decode_value(&schema, bytes, &limits))?;
    Ok(Keys::new(py, &schema).row(py, &schema, row)?)
}

#[pyfunction]
pub(crate) fn encode_field<'py>(
    schema: &Schema,
    index: usize,
    value: &Bound<'py, PyAny>,
) -> Result<Bound<'py, PyBytes>> {
    let (py, field, borrowed, mut bytes) =
        (value.py(), &schema.0.fields()[index], Borrowed::default(), Vec::new());
    let value = Converter { borrowed: &borrowed, rounding: Rounding::Exact }.value(field.ty(), value);
    let value = value.map_err(|failure| failure.locate(|error| error.in_field(field.name())))?;
    py.detach(|| dtype::encode_field(field, &value, &mut bytes))?;
    Ok(PyBytes::new(py, &bytes))
}

#[pyfunction]
pub(crate) fn decode_field<'py>(
    py: Python<'py>,
    schema: &Schema,
    index: usize,
    bytes: &[u8],
    limits: Option<PyLimits>,
) -> Result<Bound<'py, PyAny>> {
    let (field, limits) = (&schema.0.fields()[index], options::limits(limits));
    Ok(to_python::value(py, field.ty(), py.detach(|| dtype::decode_field(field, bytes, &limits))?)?)
}

#[pyfunction]
pub(crate) fn decode_image<'py>(
    py: Python<'py>,
    bytes: &[u8],
    upright: bool,
    limits: Option<PyLimits>,
) -> Result<Bound<'py, PyAny>> {
    let limits = options::limits(limits);
    let pixels =
        py.detach(|| dtype::image::pixels(&dtype::image::open(bytes)?.with_upright(upright), &limits))?;
    Ok(to_python::tensor(py, pixels)?)
}

#[pyfunction]
pub(crate) fn pad<'py>(
    values: &Bound<'py, PyAny>,
    shapes: PyReadonlyArray2<'_, i64>,
    least: Vec<usize>,
    fill: &Bound<'_, PyAny>,
) -> Result<Bound<'py, PyAny>> {
    let (py, borrowed) = (values.py(), Borrowed::default());
    let converter = Converter { borrowed: &borrowed, rounding: Rounding::Exact };
    let Object::Typed(Value::Tensor(values)) = converter.classify(values)? else {
        return Err(err!(DType, "expected an array of numbers to pad").into());
    };
    let (values, sizes) =
        (values.into_c_order(), Vec::from_iter(shapes.as_array().iter().map(|size| *size as usize)));
    let fill = converter.fill(values.dtype(), fill)?;
    let (padded, shape) =
        raw::pad(values.bytes().unwrap_or_default(), shapes.shape()[0], &sizes, &least, fill)?;
    Ok(array(py, values.dtype(), &shape, padded.into())?)
}

/// Runs `work` without the GIL, and warns of each file that it left out.
fn warning_of_skipped<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&mut dyn FnMut(Event<'_>)) -> dtype::Result<T> + Send,
) -> Result<T> {
    let mut skipped = Vec::new();
    let mut note = |event: Event<'_>| {
        skipped.extend(if let Event::Skipped(file) = event { Some(file.to_string()) } else { None })
    };
    let done = detached(py, || work(&mut note))?;
    for file in skipped {
        py.import("warnings")?.call_method1("warn", (format!("{file}, and is left out"), py.None(), 2))?;
    }
    Ok(done)
}

/// The rows, or `None` if the key was there.
#[pyfunction]
pub(crate) fn convert(
    py: Python<'_>,
    paths: (PathBuf, PathBuf),
    fields: (Option<PyRef<'_, Schema>>, Vec<String>),
    key: Option<String>,
    source: (Reading, SourceChoices),
    write: Writing,
) -> Result<Option<u64>> {
    let mut options = dtype::convert::Options::default();
    options.source = source.0.for_source(source.1)?;
    (options.schema, options.columns, options.key) = (fields.0.map(|schema| schema.0.clone()), fields.1, key);
    (options.write, options.mode) = write.get()?;
    warning_of_skipped(py, |note| dtype::convert(paths.0, paths.1, &options, note))
}

#[pyfunction]
pub(crate) fn export(
    py: Python<'_>,
    paths: (PathBuf, PathBuf),
    columns: Vec<String>,
    replace: bool,
    source: (Reading, SourceChoices),
) -> Result<u64> {
    let mut options = dtype::export::Options::default();
    (options.source, options.columns, options.replace) = (source.0.for_source(source.1)?, columns, replace);
    warning_of_skipped(py, |note| dtype::export(paths.0, paths.1, &options, note))
}

/// The rows, the number of faults, and the first few of each field and file.
#[pyfunction]
pub(crate) fn check<'py>(
    py: Python<'py>,
    path: PathBuf,
    schema: Option<&Schema>,
    source: (Reading, SourceChoices),
) -> Result<(u64, u64, Vec<Bound<'py, PyAny>>)> {
    let options = source.0.for_source(source.1)?;
    let report =
        warning_of_skipped(py, |note| dtype::check(path, schema.map(|schema| &schema.0), &options, note))?;
    let findings = || report.violations.values().chain(report.damage.values());
    let errors = findings().flat_map(|found| &found.first).map(|error| exception(py, error));
    Ok((report.rows, findings().map(|found| found.count).sum(), errors.collect::<PyResult<_>>()?))
}

#[pyfunction]
pub(crate) fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| dtype_cli::main(arguments))
}
