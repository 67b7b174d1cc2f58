//! Changes to a dataset.

use std::path::PathBuf;

use dtype::{Batch, Dynamic, ReadOptions, err};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::Borrowed;
use crate::error::{Failure, Result, detached};
use crate::from_python::Converter;
use crate::options::{self, PyLimits, network, rounding};
use crate::schema::Schema;
use crate::to_python::{Keys, array_options};

#[pyclass(frozen, module = "dtype._native")]
pub(crate) struct Edit {
    dataset: dtype::Dataset,
    network: dtype::Network,
    to: Option<PathBuf>,
    durable: bool,
}

impl Edit {
    fn edit(&self) -> dtype::Edit<'static> {
        let edit = dtype::Edit::new(self.dataset.clone()).network(self.network.clone()).durable(self.durable);
        self.to.iter().fold(edit, dtype::Edit::to)
    }
}

/// Calls Python for a batch of new columns from within the library, and keeps its exception for the caller.
struct Columns<'a> {
    schema: &'a dtype::Schema,
    rounding: dtype::Rounding,
    raised: Option<PyErr>,
}

impl Columns<'_> {
    fn get(
        &mut self,
        call: impl for<'py> FnOnce(Python<'py>) -> PyResult<Bound<'py, PyAny>>,
    ) -> dtype::Result<Batch<Dynamic>> {
        let convert = |py: Python<'_>| -> Result<_> {
            let ((columns, rows), borrowed) =
                (call(py)?.extract::<(Bound<'_, PyDict>, usize)>()?, Borrowed::default());
            let columns = Converter { borrowed: &borrowed, rounding: self.rounding }.columns(
                self.schema,
                &columns,
                rows,
            )?;
            Ok(Batch::from_columns(self.schema, columns)?)
        };
        Python::attach(convert).map_err(|failure| match failure {
            Failure::Ours(error) => error,
            Failure::Python(error) => {
                self.raised = Some(error);
                err!(Usage, "the function raised an exception")
            }
        })
    }

    fn finish(self, result: Result<()>) -> Result<()> {
        self.raised.map_or(result, |error| Err(error.into()))
    }
}

#[pymethods]
impl Edit {
    #[new]
    fn new(
        py: Python<'_>,
        location: PathBuf,
        to: Option<PathBuf>,
        durable: bool,
        retry_for: Option<f64>,
        limits: Option<PyLimits>,
    ) -> Result<Self> {
        let (network, limits) = (network(retry_for)?, options::limits(limits));
        Ok(Self {
            dataset: detached(py, || {
                ReadOptions::new().limits(limits).network(network.clone()).open(location)
            })?,
            network,
            to,
            durable,
        })
    }

    fn evolve(&self, py: Python<'_>, schema: &Schema, dropped: Vec<String>) -> Result<()> {
        detached(py, || self.edit().drop_fields(dropped).evolve_with(&schema.0))
    }

    fn delete(&self, py: Python<'_>, condition: &str, dry_run: bool) -> Result<u64> {
        detached(py, || self.edit().dry_run(dry_run).delete(condition))
    }

    fn compact(&self, py: Python<'_>, file_bytes: Option<u64>, upgrade: bool) -> Result<()> {
        detached(py, || {
            file_bytes.into_iter().fold(self.edit(), dtype::Edit::file_bytes).upgrade(upgrade).compact()
        })
    }

    fn set_note(&self, py: Python<'_>, field: Option<&str>, key: &str, text: Option<&str>) -> Result<()> {
        detached(py, || self.edit().set_note(field, key, text))
    }

    fn add_columns(
        &self,
        py: Python<'_>,
        inputs: &Schema,
        added: &Schema,
        compute: Py<PyAny>,
        batch_size: usize,
        round: &str,
    ) -> Result<()> {
        let (mut columns, keys) = (
            Columns { schema: &added.0, rounding: rounding(round)?, raised: None },
            Keys::new(py, &inputs.0),
        );
        let result = detached(py, || {
            self.edit().batch_size(batch_size).add_columns(&inputs.0, &added.0, |batch| {
                let arrays = batch.into_arrays(&array_options())?;
                columns.get(|py| compute.bind(py).call1((keys.batch(py, &inputs.0, arrays)?,)))
            })
        });
        columns.finish(result)
    }

    fn add_values(
        &self,
        py: Python<'_>,
        added: &Schema,
        len: usize,
        slice: Py<PyAny>,
        round: &str,
    ) -> Result<()> {
        let mut columns = Columns { schema: &added.0, rounding: rounding(round)?, raised: None };
        let result = detached(py, || {
            self.edit().batch_size(1024).add_values(&added.0, len, |rows| {
                columns.get(|py| slice.bind(py).call1((rows.start, rows.end)))
            })
        });
        columns.finish(result)
    }
}
