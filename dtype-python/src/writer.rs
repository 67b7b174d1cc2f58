//! A writer of rows, columns and Arrow streams.

use std::path::PathBuf;
use std::sync::Mutex;

use dtype::{Batch, Dynamic, Error, Rounding, err};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::Borrowed;
use crate::arrow::ArrowStream;
use crate::error::{Result, detached};
use crate::from_python::Converter;
use crate::options::{Writing, rounding};
use crate::reader::Reader;
use crate::schema::Schema;

#[pyclass(module = "dtype._native")]
pub(crate) struct Writer {
    // The mutex only makes it `Sync`. The package lets one thread in at a time.
    writer: Mutex<Option<dtype::Writer<Dynamic>>>,
    schema: dtype::Schema,
    rounding: Rounding,
    location: String,
    /// The rows that were given so far, refused ones too.
    offered: u64,
}

fn ended() -> Error {
    err!(Usage, "the writer has ended")
}

impl Writer {
    fn slot(&mut self) -> &mut Option<dtype::Writer<Dynamic>> {
        self.writer.get_mut().expect("it is never locked")
    }

    /// Counts `rows`, of which `write` may refuse one. Its number is made to count from the writer's first row.
    fn offer(&mut self, rows: usize, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let first = self.offered;
        self.offered += rows as u64;
        write(self).map_err(|failure| {
            failure.locate(|error| {
                let row = if rows == 1 && !error.path().is_empty() {
                    Some(0)
                } else {
                    error.row().filter(|_| error.file().is_none())
                };
                row.into_iter().fold(error, |error, row| error.in_row(first + row)).in_file(&self.location)
            })
        })
    }
}

#[pymethods]
impl Writer {
    #[new]
    fn new(
        py: Python<'_>,
        location: PathBuf,
        schema: &Schema,
        options: Writing,
        round: &str,
    ) -> Result<Self> {
        let ((options, mode), schema, rounding) = (options.get()?, schema.0.clone(), rounding(round)?);
        let writer = Mutex::new(Some(detached(py, || options.open_with(&location, mode, &schema))?));
        Ok(Self { writer, schema, rounding, location: location.display().to_string(), offered: 0 })
    }

    fn write(&mut self, py: Python<'_>, row: &Bound<'_, PyAny>) -> Result<()> {
        self.offer(1, |this| {
            let borrowed = Borrowed::default();
            let row = Converter { borrowed: &borrowed, rounding: this.rounding }.row(&this.schema, row)?;
            let writer = this.slot().as_mut().ok_or_else(ended)?;
            detached(py, || writer.write(&row))
        })
    }

    fn write_columns(&mut self, py: Python<'_>, columns: &Bound<'_, PyDict>, rows: usize) -> Result<()> {
        self.offer(rows, |this| {
            let borrowed = Borrowed::default();
            let columns = Converter { borrowed: &borrowed, rounding: this.rounding }.columns(
                &this.schema,
                columns,
                rows,
            )?;
            let writer = this.slot().as_mut().ok_or_else(ended)?;
            detached(py, || writer.write_columns(columns))
        })
    }

    fn write_arrow(&mut self, py: Python<'_>, stream: &ArrowStream) -> Result<()> {
        /// Converting takes several times the memory of the rows.
        const SLICE_BYTES: usize = 2 << 20;
        while let Some(whole) = detached(py, || stream.next())? {
            // A column that is no field would be lost.
            whole
                .schema()
                .fields()
                .iter()
                .try_for_each(|field| self.schema.require(field.name()).map(drop))?;
            let bytes: usize = whole
                .columns()
                .iter()
                .filter_map(|column| column.to_data().get_slice_memory_size().ok())
                .sum();
            let step = whole.num_rows().div_ceil(bytes.div_ceil(SLICE_BYTES).max(1)).max(1);
            for start in (0..whole.num_rows()).step_by(step) {
                let slice = whole.slice(start, step.min(whole.num_rows() - start));
                self.offer(slice.num_rows(), |this| {
                    let writer = this.slot().as_mut().ok_or_else(ended)?;
                    detached(py, || writer.write_batch(&Batch::from_arrow_with(writer.schema(), &slice)?))
                })?;
                py.check_signals()?;
            }
        }
        Ok(())
    }

    fn write_reader(&mut self, py: Python<'_>, reader: &Reader) -> Result<()> {
        let (reader, mut rows) = (reader.single()?, 0);
        let writer = self.slot().as_mut().ok_or_else(ended)?;
        let written = detached(py, || {
            reader.scan(usize::MAX).try_for_each(|batch| {
                batch.and_then(|batch| writer.write_batch(&batch).map(|()| rows += batch.len()))
            })
        });
        self.offered += rows as u64;
        written
    }

    fn commit(&mut self, py: Python<'_>, key: Option<&str>) -> Result<bool> {
        let writer = self.slot().as_mut().ok_or_else(ended)?;
        detached(py, || {
            if let Some(key) = key { writer.commit_once(key) } else { writer.commit().map(|()| true) }
        })
    }

    fn finish(&mut self, py: Python<'_>) -> Result<()> {
        let writer = self.slot().take().ok_or_else(ended)?;
        detached(py, || writer.finish())
    }

    fn abort(&mut self, py: Python<'_>) -> Result<()> {
        let writer = self.slot().take();
        detached(py, || Ok(writer.map(dtype::Writer::abort))).map(drop)
    }
}
