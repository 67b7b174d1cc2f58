//! An `.npy` or `.npz` file as one row.

use std::path::{Path, PathBuf};

use dtype::{Error, ErrorKind, Field, Kind, Limits, Result, Schema, Value, npy};

use super::contents::Contents;
use super::selected;

const NPY_MAGIC: &[u8] = b"\x93NUMPY";
const ZIP_MAGIC: &[u8] = b"PK";

pub(crate) struct NumpyFile {
    path: PathBuf,
    contents: Contents,
    schema: Schema,
}

impl NumpyFile {
    /// The first bytes tell the format, whatever the file is called.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let contents =
            Contents::of(path, |start| start.starts_with(NPY_MAGIC) || start.starts_with(ZIP_MAGIC))?;
        let (bytes, limits) = (contents.bytes(), &Limits::default());
        let schema = if bytes.starts_with(NPY_MAGIC) {
            Schema::new("Row", [npy::infer_field_of_file(bytes, limits)?])?
        } else if bytes.starts_with(ZIP_MAGIC) {
            dtype::infer_schema(bytes, limits)?
        } else {
            let found = match &bytes[..bytes.len().min(24)] {
                [] => "an empty file".into(),
                start => format!("one that starts with \"{}\"", start.escape_ascii()),
            };
            return Err(Error::new(
                ErrorKind::Format,
                format!("expected an .npy or .npz file, found {found}"),
            ));
        };
        Ok(Self { path: path.into(), contents, schema })
    }

    pub(super) fn schema(&self) -> &Schema {
        &self.schema
    }

    pub(super) fn is_npy(&self) -> bool {
        self.contents.bytes().starts_with(NPY_MAGIC)
    }

    pub(super) fn size(&self) -> u64 {
        self.contents.bytes().len() as u64
    }

    /// The columns of an `.npy` are the fields of its structured elements.
    pub(super) fn select(&mut self, columns: &[String]) -> Result<()> {
        self.schema = match self.schema.fields() {
            [array] if self.is_npy() => {
                let Kind::Struct(element) = array.item().kind() else {
                    let message =
                        format!("--columns needs named fields, but this is a plain array of {}", array.ty());
                    return Err(Error::new(ErrorKind::Usage, message).in_file(self.path.display()));
                };
                let element = Field::structure("", selected(element, columns)?);
                Schema::new("Row", [array.clone().with_item(element)])?
            }
            _ => selected(&self.schema, columns)?,
        };
        Ok(())
    }

    pub(super) fn row(&self) -> Result<Value<'_>> {
        let (bytes, limits) = (self.contents.bytes(), &Limits::default());
        match self.schema.fields() {
            [array] if self.is_npy() => {
                dtype::decode_field(array, bytes, limits).map(|value| Value::Struct(vec![value]))
            }
            _ => dtype::decode_value(&self.schema, bytes, limits),
        }
        .map_err(|error| error.in_file(self.path.display()))
    }
}
