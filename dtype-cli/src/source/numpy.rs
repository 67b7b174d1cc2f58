//! `.npz` files as a row each, or one `.npy` as a row of one field.

use std::path::Path;
use std::sync::OnceLock;

use dtype::__private::{Inference, NPY_MAGIC, infer_field_of_file};
use dtype::{Error, ErrorKind, Field, Kind, Limits, Result, Schema, Value};

use super::files::{Files, RowFile, RowFormat};
use super::{Chunks, Extent, Source, column_names, selected};

pub(super) struct NumpyFiles {
    files: Files,
    limits: Limits,
    is_npy: bool,
    schema: OnceLock<Result<Schema>>,
}

impl NumpyFiles {
    pub(super) fn new(files: Files, limits: Limits) -> Self {
        let is_npy = |file: &RowFile| file.glance(|bytes| Ok(bytes.starts_with(NPY_MAGIC))).unwrap_or(false);
        Self {
            is_npy: matches!(&files.0[..], [file] if is_npy(file)),
            files,
            limits,
            schema: OnceLock::new(),
        }
    }

    fn infer(&self, wanted: &dyn Fn(&str) -> bool) -> Result<Schema> {
        let files = &self.files.0;
        if self.is_npy {
            return Schema::new("Row", [files[0].glance(|bytes| infer_field_of_file(bytes, &self.limits))?]);
        }
        let mut inference = Inference::default();
        files
            .iter()
            .try_for_each(|file| file.glance(|bytes| inference.add_only(bytes, &self.limits, wanted)))?;
        inference.finish().map_err(|error| error.in_file(files[0].path.display()))
    }
}

impl Source for NumpyFiles {
    fn schema(&self) -> Result<Schema> {
        self.schema.get_or_init(|| self.infer(&|_| true)).clone()
    }

    fn schema_of_sound_rows(&self) -> Result<(Schema, Vec<Error>)> {
        let error = match self.schema() {
            Ok(schema) => return Ok((schema, Vec::new())),
            Err(error) => error,
        };
        let (mut sound, mut left_out) = (None::<Inference>, Vec::new());
        for file in &self.files.0 {
            let mut more = sound.clone().unwrap_or_default();
            match file.glance(|bytes| more.add(bytes, &self.limits)) {
                Ok(()) => sound = Some(more),
                Err(error) => left_out.push(error),
            }
        }
        Ok((sound.ok_or(error)?.finish()?, left_out))
    }

    fn extent(&self) -> Extent {
        self.files.extent()
    }

    fn chunks<'s>(&'s self, schema: &'s Schema, limit: u64) -> Result<Chunks<'s>> {
        Ok(self.files.chunks(self, schema, limit))
    }

    fn is_lone_array(&self) -> bool {
        self.is_npy
    }

    /// The columns of an `.npy` are the fields of its structured elements.
    fn select(&self, columns: &[String]) -> Result<Schema> {
        let is_named = |name: &str| column_names(columns, |text| text == name).any(|text| text == name);
        // A member that cannot be read does not keep the others from being read.
        let schema = self
            .schema()
            .or_else(|error| if columns.is_empty() { Err(error) } else { self.infer(&is_named) })?;
        match schema.fields() {
            [array] if self.is_npy && !columns.is_empty() => {
                let Kind::Struct(element) = array.item().kind() else {
                    let message =
                        format!("--columns needs named fields, but this is a plain array of {}", array.ty());
                    return Err(Error::new(ErrorKind::Usage, message));
                };
                let element = Field::structure("", selected(element, &[], columns)?);
                Schema::new("Row", [array.clone().with_item(element)])
            }
            _ => selected(&schema, &[], columns),
        }
    }
}

impl RowFormat for NumpyFiles {
    fn row<'a>(&self, schema: &Schema, _: &Path, bytes: &'a [u8]) -> Result<Value<'a>> {
        match (self.is_npy, schema.fields()) {
            (false, _) => dtype::decode_value(schema, bytes, &self.limits),
            (true, [array]) => Ok(Value::Struct(vec![dtype::decode_field(array, bytes, &self.limits)?])),
            (true, _) => Err(Error::new(ErrorKind::Schema, "an .npy needs a schema of one field")),
        }
    }
}
