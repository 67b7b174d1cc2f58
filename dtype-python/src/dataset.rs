//! An opened dataset.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::error::{Result, detached, exception, from_json, to_json};
use crate::options::Reading;
use crate::reader::Reader;
use crate::schema::Schema;

#[pyclass(frozen, module = "dtype._native")]
pub(crate) struct Dataset(pub(crate) dtype::Dataset);

#[pymethods]
impl Dataset {
    #[new]
    fn new(py: Python<'_>, location: PathBuf, options: Reading, snapshot: Option<&str>) -> Result<Self> {
        let (options, snapshot) = (options.for_dataset()?, snapshot.map(from_json).transpose()?);
        let dataset = detached(py, || options.open(location))?;
        Ok(Self(snapshot.map_or(Ok(dataset.clone()), |snapshot| dataset.at(&snapshot))?))
    }

    /// Without `names`, all columns, which must all be readable.
    fn select(&self, names: Option<Vec<String>>) -> Result<Schema> {
        let hint = dtype::err!(Unsupported, "to read the other columns, name them with the option `columns`");
        let unsupported = if names.is_none() { self.0.unsupported() } else { &[] };
        dtype::Error::all(unsupported.iter().cloned().chain(unsupported.first().map(|_| hint)))?;
        Ok(Schema(names.map_or_else(|| Ok(self.0.schema().clone()), |names| self.0.select(names))?))
    }

    fn snapshot(&self) -> String {
        to_json(&self.0.snapshot())
    }

    fn notes(&self) -> String {
        to_json(&self.0.notes())
    }

    fn diff(&self, py: Python<'_>, new: &Self) -> Result<Vec<String>> {
        Ok(detached(py, || dtype::diff::datasets(&self.0, &new.0, |_| ()))?
            .iter()
            .map(ToString::to_string)
            .collect())
    }

    fn files(&self) -> Vec<(String, u64)> {
        self.0.files().collect()
    }

    fn unsupported<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.0.unsupported().iter().map(|error| exception(py, error)).collect()
    }

    /// With `decodes`, images of a declared shape come as pixels, even where the files say that they stay encoded.
    fn read(&self, schema: &Schema, decodes: bool) -> Result<Reader> {
        if !decodes {
            return Ok(self.0.read_with(&schema.0)?.into());
        }
        let decoded = |field: &dtype::Field| {
            field.clone().keep_encoded(field.stays_encoded() && field.dtype().is_none())
        };
        Ok(self.0.read_with(&dtype::codec::walk::map_fields(&schema.0, &decoded)?)?.decode_images().into())
    }
}

#[pyfunction]
pub(crate) fn diff_schemas(old: &Schema, new: &Schema) -> Vec<String> {
    dtype::diff::schemas(&old.0, &new.0).iter().map(ToString::to_string).collect()
}
