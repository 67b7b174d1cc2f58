//! Opens a path as rows of one schema, whatever its format.

mod contents;
mod numpy;

use std::path::Path;

use dtype::{Error, ErrorKind, Result, Schema, Value};

use numpy::NumpyFile;

/// How much a source holds.
pub(crate) struct Extent {
    pub(crate) rows: u64,
    pub(crate) files: u64,
    pub(crate) bytes: u64,
}

pub(crate) enum Source {
    Numpy(NumpyFile),
}

impl Source {
    /// Reads no more than it takes to know the schema.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        NumpyFile::open(path).map(Self::Numpy).map_err(|error| error.in_file(path.display()))
    }

    /// The schema of [`rows`](Self::rows).
    pub(crate) fn schema(&self) -> &Schema {
        match self {
            Self::Numpy(file) => file.schema(),
        }
    }

    /// Whether the source is one nameless array, which its schema wraps in a field.
    pub(crate) fn is_lone_array(&self) -> bool {
        matches!(self, Self::Numpy(file) if file.is_npy())
    }

    pub(crate) fn extent(&self) -> Extent {
        match self {
            Self::Numpy(file) => Extent { rows: 1, files: 1, bytes: file.size() },
        }
    }

    /// Narrows the schema and the rows to the fields that `--columns` names.
    pub(crate) fn select(&mut self, columns: &[String]) -> Result<()> {
        match self {
            Self::Numpy(file) => file.select(columns),
        }
    }

    /// The rows, each read when it is asked for. Errors name their file.
    pub(crate) fn rows(&self) -> Box<dyn Iterator<Item = Result<Value<'_>>> + '_> {
        match self {
            Self::Numpy(file) => Box::new(std::iter::once_with(|| file.row())),
        }
    }
}

/// The fields that `--columns` names. An argument is one field's name, or else names between commas.
fn selected(schema: &Schema, columns: &[String]) -> Result<Schema> {
    let is_field = |name: &str| schema.field(name).is_some();
    let names = columns
        .iter()
        .flat_map(|text| text.splitn(if is_field(text) { 1 } else { usize::MAX }, ','))
        .map(|name| if is_field(name) { name } else { name.trim() });
    schema.select(names).map_err(|error| {
        let cause = if error.kind() == ErrorKind::Missing { error.message() } else { "it is named twice" };
        Error::new(ErrorKind::Usage, format!("--columns `{}`: {cause}", error.path()))
    })
}
