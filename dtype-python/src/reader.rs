//! A reader of single rows or of windows.

use dtype::{DType, Dynamic, Kind, Preset, Rounding, Windowed, err};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::arrays::Borrowed;
use crate::batches::{Batches, Resume, Rows};
use crate::error::{Result, detached};
use crate::from_python::Converter;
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
        let Lead::Windowed(reader) = &self.0 else {
            return Err(err!(Usage, "`within` follows `windows`").into());
        };
        detached(py, || Ok(reader.within(&key[..]).into()))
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
        let (schema, borrowed, mut options) = (self.own_schema(), Borrowed::default(), array_options());
        for (name, fill) in fills {
            let field = &schema.fields()[schema.require(&name)?];
            let dtype =
                if let Kind::Label(_) = field.item().kind() { Some(DType::I64) } else { field.dtype() };
            let dtype = dtype.ok_or_else(|| err!(DType, "cannot pad {}", field.ty()).in_field(&name))?;
            let fill = Converter { borrowed: &borrowed, rounding: Rounding::Exact }.fill(dtype, &fill);
            options =
                options.pad(&name, fill.map_err(|failure| failure.locate(|error| error.in_field(&name)))?);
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
