//! A reader of single rows or of windows.

use dtype::{Dynamic, Preset, Windowed, err};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::batches::{Batches, Resume, Rows};
use crate::error::{Result, detached};
use crate::loader_options::{ImageSteps, Packing, fill_value};
use crate::options::rounding;
use crate::schema::Schema;
use crate::to_python::{Keys, array_options};

#[pyclass(frozen, module = "dtype._native")]
pub(crate) struct Reader(Lead);

enum Lead {
    Single(dtype::Reader<Dynamic>),
    Windowed(dtype::Reader<Dynamic, Windowed>),
}

impl From<dtype::Reader<Dynamic>> for Reader {
    fn from(reader: dtype::Reader<Dynamic>) -> Self {
        Self(Lead::Single(reader))
    }
}

impl From<dtype::Reader<Dynamic, Windowed>> for Reader {
    fn from(reader: dtype::Reader<Dynamic, Windowed>) -> Self {
        Self(Lead::Windowed(reader))
    }
}

/// `$body` on either kind of reader.
macro_rules! either {
    ($this:expr, $reader:ident => $body:expr) => {
        match &$this.0 {
            Lead::Single($reader) => $body,
            Lead::Windowed($reader) => $body,
        }
    };
}

impl Reader {
    pub(crate) fn single(&self) -> dtype::Result<&dtype::Reader<Dynamic>> {
        if let Lead::Single(reader) = &self.0 {
            Ok(reader)
        } else {
            Err(err!(Usage, "this must come before `windows`"))
        }
    }

    fn own_schema(&self) -> &dtype::Schema {
        either!(self, reader => reader.schema())
    }
}

#[pymethods]
impl Reader {
    fn schema(&self) -> Schema {
        Schema(self.own_schema().clone())
    }

    fn len(&self) -> usize {
        either!(self, reader => reader.len())
    }

    fn select(&self, names: Vec<String>) -> Result<Self> {
        Ok(either!(self, reader => reader.select(names)?.into()))
    }

    fn cast(&self, name: &str, dtype: &str, round: &str) -> Result<Self> {
        Ok(either!(self, reader => reader.cast_field(name, dtype.parse()?, rounding(round)?)?.into()))
    }

    fn cast_for(&self, tool: &str, names: Vec<String>) -> Result<Self> {
        let preset = if tool == "jax" { Preset::Jax } else { Preset::HuggingFace };
        Ok(either!(self, reader => reader.cast(preset, names)?.into()))
    }

    fn keys(&self, names: Vec<String>) -> Result<Self> {
        Ok(either!(self, reader => reader.keys(names)?.into()))
    }

    fn filter(&self, mask: PyReadonlyArray1<'_, u8>, rows: usize) -> Result<Self> {
        let bits = mask.as_array();
        let mask = Vec::from_iter((0..rows).map(|row| bits[row / 8] << (row % 8) >= 0x80));
        Ok(either!(self, reader => reader.filter_mask(&mask)?.into()))
    }

    fn query(&self, py: Python<'_>, condition: &str) -> Result<Self> {
        detached(py, || either!(self, reader => reader.query(condition).map(Self::from)))
    }

    fn statistics(&self, py: Python<'_>) -> Result<String> {
        detached(py, || self.single()?.statistics().map(|all| all.to_json()))
    }

    fn split(&self, py: Python<'_>, key: Vec<String>, fraction: f64, seed: u64) -> Result<(Self, Self)> {
        detached(
            py,
            || either!(self, reader => reader.split(&key[..], fraction, seed).map(|(rest, held)| (rest.into(), held.into()))),
        )
    }

    fn shuffle(&self, seed: u64, window_bytes: Option<usize>) -> Self {
        either!(self, reader => window_bytes.iter().fold(reader.shuffle(seed), |own, bytes| own.shuffle_window(*bytes)).into())
    }

    fn epoch(&self, epoch: u64) -> Self {
        either!(self, reader => reader.epoch(epoch).into())
    }

    fn shard(&self, rank: usize, world: usize) -> Self {
        either!(self, reader => reader.shard(rank, world).into())
    }

    fn drop_remainder(&self) -> Self {
        either!(self, reader => reader.drop_remainder().into())
    }

    fn threads(&self, threads: usize) -> Self {
        either!(self, reader => reader.threads(threads).into())
    }

    fn windows(&self, len: usize, stride: usize) -> Result<Self> {
        Ok(self.single()?.windows(len).stride(stride).into())
    }

    fn within(&self, py: Python<'_>, key: Vec<String>) -> Result<Self> {
        detached(py, || Ok(either!(self, reader => reader.within(&key[..]).into())))
    }

    fn offsets(&self, fields: Vec<(String, Vec<i64>)>) -> Result<Self> {
        Ok(self.single()?.offsets(fields)?.into())
    }

    #[staticmethod]
    fn mix(py: Python<'_>, sources: Vec<(Py<Self>, f64)>, rows: Option<usize>) -> Result<Self> {
        let (mut singles, mut windowed) = (Vec::new(), Vec::new());
        for (source, weight) in &sources {
            match &source.get().0 {
                Lead::Single(reader) => singles.push((reader, *weight)),
                Lead::Windowed(reader) => windowed.push((reader, *weight)),
            }
        }
        detached(py, || match (singles.is_empty(), windowed.is_empty()) {
            (_, true) => dtype::mix(singles, rows).map(Self::from),
            (true, _) => dtype::mix(windowed, rows).map(Self::from),
            _ => Err(err!(Usage, "only some sources of the mix have `windows`")),
        })
    }

    fn weights(&self, py: Python<'_>, name: &str) -> Result<Self> {
        detached(py, || Ok(either!(self, reader => reader.weights(name)?.into())))
    }

    fn weights_given(&self, weights: PyReadonlyArray1<'_, f64>) -> Result<Self> {
        Ok(either!(self, reader => reader.weights_given(&weights.as_array().to_vec())?.into()))
    }

    fn balance(&self, py: Python<'_>, key: Vec<String>) -> Result<Self> {
        detached(py, || Ok(either!(self, reader => reader.balance(&key[..])?.into())))
    }

    fn draws(&self, rows: usize) -> Self {
        either!(self, reader => reader.draws(rows).into())
    }

    fn pack(&self, py: Python<'_>, name: &str, len: usize, packing: Packing<'_>) -> Result<Self> {
        let options = packing.options(self.own_schema())?;
        detached(py, || Ok(self.single()?.pack_with(name, len, &options)?.into()))
    }

    fn group_by_length(&self, py: Python<'_>, name: &str) -> Result<Self> {
        detached(py, || Ok(either!(self, reader => reader.group_by_length(name)?.into())))
    }

    fn skip_bad_rows(&self, limit: usize) -> Self {
        either!(self, reader => reader.skip_bad_rows(limit).into())
    }

    fn prepare_images(&self, name: &str, steps: ImageSteps) -> Result<Self> {
        Ok(either!(self, reader => reader.prepare_images(name, &steps.ops())?.into()))
    }

    fn check(&self) -> Result<()> {
        Ok(either!(self, reader => reader.check_settings())?)
    }

    fn batches(
        &self,
        py: Python<'_>,
        size: usize,
        fills: Vec<(String, Bound<'_, PyAny>)>,
        resume: Resume,
    ) -> Result<Batches> {
        let (schema, mut options) = (self.own_schema(), array_options());
        for (name, fill) in fills {
            options = options.pad(&name, fill_value(schema, &name, &fill)?);
        }
        let batches = detached(py, || either!(self, reader => reader.batches(size).into_arrays(&options)))?;
        Batches::new(py, schema, batches, resume)
    }

    fn singles(&self, py: Python<'_>, resume: Resume) -> Result<Batches> {
        let batches =
            detached(py, || either!(self, reader => reader.singles().into_arrays(&array_options())))?;
        Batches::new(py, self.own_schema(), batches, resume)
    }

    fn rows(&self, py: Python<'_>, resume: Resume) -> Result<Rows> {
        Rows::new(py, self.own_schema(), self.single()?.rows(), resume)
    }

    fn take<'py>(&self, py: Python<'py>, indices: Vec<usize>) -> Result<Vec<Bound<'py, PyAny>>> {
        let (rows, keys) = (detached(py, || self.single()?.take(indices))?, Keys::new(py, self.own_schema()));
        Ok(rows.into_iter().map(|row| keys.row(py, self.own_schema(), row)).collect::<PyResult<_>>()?)
    }

    /// Without `indices`, of all rows.
    fn take_batch<'py>(
        &self,
        py: Python<'py>,
        indices: Option<PyReadonlyArray1<'_, u64>>,
    ) -> Result<Bound<'py, PyAny>> {
        let indices =
            indices.map(|indices| Vec::from_iter(indices.as_array().iter().map(|index| *index as usize)));
        let arrays = detached(py, || {
            let reader = self.single()?;
            indices
                .map_or_else(|| reader.to_batch(), |indices| reader.take_batch(indices))?
                .into_arrays(&array_options())
        })?;
        Ok(Keys::new(py, self.own_schema()).batch(py, self.own_schema(), arrays)?)
    }

    fn arrow_stream<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyCapsule>> {
        crate::arrow::export(py, self.single()?)
    }
}
