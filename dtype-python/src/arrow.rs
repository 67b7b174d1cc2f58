//! Arrow's C stream interface, both ways.

#![expect(unsafe_code, reason = "a capsule holds a raw pointer")]

use std::collections::VecDeque;
use std::ffi::CStr;
use std::sync::Mutex;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::ArrowError;
use dtype::{Batch, Dynamic, Error, ErrorKind, Field, Value};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::{Result, detached};
use crate::infer::Inference;

const NAME: &CStr = c"arrow_array_stream";

pub(crate) fn export<'py>(py: Python<'py>, reader: &dtype::Reader<Dynamic>) -> Result<Bound<'py, PyCapsule>> {
    let schema = Batch::from_values(reader.schema(), [] as [Value<'_>; 0])?.to_arrow()?.schema();
    let batches = reader.scan(usize::MAX).map(|batch| {
        batch.and_then(|batch| batch.to_arrow()).map_err(|error| ArrowError::ExternalError(error.into()))
    });
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches, schema)));
    Ok(PyCapsule::new_with_value(py, stream, NAME)?)
}

/// Another tool's stream.
#[pyclass(frozen, module = "dtype._native")]
pub(crate) struct ArrowStream(Mutex<State>);

struct State {
    reader: RecordBatchStreamReader,
    /// Those that inference has looked at.
    seen: VecDeque<RecordBatch>,
}

fn failed(error: ArrowError) -> Error {
    Error::new(ErrorKind::Callback, format!("the Arrow stream failed: {error}"))
}

#[pymethods]
impl ArrowStream {
    #[new]
    fn new(capsule: &Bound<'_, PyCapsule>) -> Result<Self> {
        let pointer = capsule.pointer_checked(Some(NAME))?;
        // SAFETY: a capsule of this name holds such a stream. It is moved out, and left marked as released.
        let reader = unsafe { RecordBatchStreamReader::from_raw(pointer.as_ptr().cast()) }.map_err(failed)?;
        Ok(Self(Mutex::new(State { reader, seen: VecDeque::new() })))
    }

    /// Shows `inference` the batches from the start, until they have `most_bytes`.
    fn sample(&self, py: Python<'_>, inference: &mut Inference, most_bytes: usize) -> Result<()> {
        let schemas = detached(py, || {
            let (State { reader, seen }, mut bytes) = (&mut *self.0.lock().expect("no holder panics"), 0);
            while bytes < most_bytes
                && let Some(batch) = reader.next().transpose().map_err(failed)?
            {
                bytes += batch.get_array_memory_size();
                seen.push_back(batch);
            }
            seen.extend(seen.is_empty().then(|| RecordBatch::new_empty(reader.schema())));
            seen.iter().map(Batch::arrow_schema).collect::<dtype::Result<Vec<_>>>()
        })?;
        schemas.into_iter().try_for_each(|schema| inference.add(Field::structure("", schema)))
    }
}

impl ArrowStream {
    pub(crate) fn next(&self) -> dtype::Result<Option<RecordBatch>> {
        let State { reader, seen } = &mut *self.0.lock().expect("no holder panics");
        seen.pop_front().map(Ok).or_else(|| reader.next()).transpose().map_err(failed)
    }
}
