//! The iterators of an epoch.

use std::sync::Mutex;

use dtype::{Array, Dynamic, Position};
use pyo3::prelude::*;

use crate::error::{Result, detached, exception, from_json, to_json};
use crate::to_python::Keys;

/// Where an iterator starts and ends.
#[derive(FromPyObject)]
pub(crate) struct Resume(
    /// A position as JSON.
    Option<String>,
    /// Which of how many runs of the remaining items to give.
    (usize, usize),
    /// How many items of that run have been taken.
    usize,
);

macro_rules! iterator {
    ($name:ident, $inner:ty, $convert:ident) => {
        #[pyclass(module = "dtype._native")]
        pub(crate) struct $name {
            // The mutex only makes it `Sync`. PyO3 refuses a second caller.
            items: Mutex<$inner>,
            schema: dtype::Schema,
            keys: Keys,
        }

        impl $name {
            pub(crate) fn new(
                py: Python<'_>,
                schema: &dtype::Schema,
                items: $inner,
                resume: Resume,
            ) -> Result<Self> {
                let Resume(position, (part, parts), taken) = resume;
                let position: Option<Position> = position.as_deref().map(from_json).transpose()?;
                let items = detached(py, || {
                    items.check_settings()?;
                    let rest = if let Some(position) = position { items.resume(&position)? } else { items };
                    Ok(rest.part(part, parts).after(taken))
                })?;
                Ok(Self { items: Mutex::new(items), schema: schema.clone(), keys: Keys::new(py, schema) })
            }

            fn items(&mut self) -> &mut $inner {
                self.items.get_mut().expect("it is never locked")
            }
        }

        #[pymethods]
        impl $name {
            fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
                this
            }

            fn __next__<'py>(&mut self, py: Python<'py>) -> Result<Option<Bound<'py, PyAny>>> {
                // Getting the GIL back from a busy thread takes milliseconds, so it is kept where nothing waits.
                let items = self.items();
                let item = if items.is_ready() {
                    items.next().transpose()?
                } else {
                    detached(py, || items.next().transpose())?
                };
                Ok(item.map(|item| self.keys.$convert(py, &self.schema, item)).transpose()?)
            }

            fn __length_hint__(&mut self) -> usize {
                self.items().len()
            }

            fn position(&mut self) -> String {
                to_json(&<$inner>::position(self.items()))
            }

            fn bad_rows<'py>(&mut self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
                <$inner>::bad_rows(self.items()).iter().map(|error| exception(py, error)).collect()
            }

            fn seeds(&mut self, maps: u64) -> Vec<u64> {
                let position = <$inner>::position(self.items());
                (0..maps).map(|map| position.seed(map)).collect()
            }
        }
    };
}

iterator!(Batches, dtype::Batches<Vec<Array>>, batch);
iterator!(Rows, dtype::Rows<Dynamic>, row);

#[pyfunction]
pub(crate) fn epoch_of(position: &str) -> Result<u64> {
    from_json(position).map(|position: Position| position.epoch())
}
