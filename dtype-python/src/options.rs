//! The package's options as the library's.

use std::time::Duration;

use dtype::{Compression, Limits, Mode, Network, ReadOptions, Rounding, WriteOptions, err, source};
use pyo3::prelude::*;

use crate::error::Result;

#[derive(FromPyObject)]
pub(crate) struct PyLimits {
    max_decoded_bytes: Option<u64>,
    max_image_bytes: Option<u64>,
    max_inflated_page_bytes: Option<u64>,
    max_metadata_bytes: Option<u64>,
}

pub(crate) fn limits(given: Option<PyLimits>) -> Limits {
    let mut limits = Limits::default();
    if let Some(given) = given {
        limits.max_decoded_bytes = given.max_decoded_bytes.unwrap_or(limits.max_decoded_bytes);
        limits.max_image_bytes = given.max_image_bytes.unwrap_or(limits.max_image_bytes);
        limits.max_inflated_page_bytes =
            given.max_inflated_page_bytes.unwrap_or(limits.max_inflated_page_bytes);
        limits.max_metadata_bytes = given.max_metadata_bytes.unwrap_or(limits.max_metadata_bytes);
    }
    limits
}

pub(crate) fn network(retry_for: Option<f64>) -> Result<Network> {
    let Some(seconds) = retry_for else { return Ok(Network::new()) };
    let time =
        Duration::try_from_secs_f64(seconds).map_err(|error| err!(Usage, "invalid `retry_for`: {error}"))?;
    Ok(Network::new().retry_for(time))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Reading {
    limits: Option<PyLimits>,
    allow_gaps: bool,
    retry_for: Option<f64>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct SourceChoices {
    format: Option<String>,
    skip_other_files: bool,
    unstack: bool,
    rounding: String,
    condition: Option<String>,
}

impl Reading {
    pub(crate) fn for_dataset(self) -> Result<ReadOptions> {
        Ok(ReadOptions::new()
            .limits(limits(self.limits))
            .allow_gaps(self.allow_gaps)
            .network(network(self.retry_for)?))
    }

    pub(crate) fn for_source(self, choices: SourceChoices) -> Result<source::Options> {
        let mut options = source::Options::default();
        (options.limits, options.allow_gaps, options.network) =
            (limits(self.limits), self.allow_gaps, network(self.retry_for)?);
        options.format = choices.format.as_deref().map(str::parse).transpose()?;
        (options.skip_other_files, options.unstack) = (choices.skip_other_files, choices.unstack);
        (options.rounding, options.condition) = (rounding(&choices.rounding)?, choices.condition);
        Ok(options)
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Writing {
    mode: String,
    zstd: Option<i32>,
    petastorm: bool,
    durable: bool,
    row_group_bytes: Option<usize>,
    evolve: bool,
    allow_gaps: bool,
    retry_for: Option<f64>,
}

impl Writing {
    pub(crate) fn get(&self) -> Result<(WriteOptions, Mode)> {
        let mode = match &*self.mode {
            "create" => Mode::Create,
            "append" => Mode::Append,
            "replace" => Mode::Replace,
            other => {
                return Err(err!(
                    Usage,
                    "expected the mode `create`, `append` or `replace`, found `{other}`"
                )
                .into());
            }
        };
        let options = WriteOptions::new()
            .compression(self.zstd.map_or(Compression::None, Compression::Zstd))
            .petastorm(self.petastorm)
            .durable(self.durable)
            .evolve(self.evolve)
            .allow_gaps(self.allow_gaps)
            .network(network(self.retry_for)?);
        Ok((self.row_group_bytes.into_iter().fold(options, WriteOptions::row_group_bytes), mode))
    }
}

pub(crate) fn rounding(name: &str) -> Result<Rounding> {
    match name {
        "exact" => Ok(Rounding::Exact),
        "nearest" => Ok(Rounding::Nearest),
        _ => Err(err!(Usage, "expected the rounding `exact` or `nearest`, found `{name}`").into()),
    }
}
