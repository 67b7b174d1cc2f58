//! `.npz` files as a row each, or one `.npy` as a row of one field.

use std::path::Path;
use std::sync::OnceLock;

use super::Extent;
use super::chunk::Chunks;
use super::files::{Files, RowFile, RowFormat};
use super::format::{RowSource, column_names, selected};
use super::open::start_of;
use crate::{Error, Field, Kind, Limits, Locate, Result, Schema, SchemaInference, Value, err, npy};

pub(super) struct NumpyFiles {
    files: Files,
    limits: Limits,
    is_npy: bool,
    schema: OnceLock<Result<Schema>>,
}

impl NumpyFiles {
    pub(super) fn new(files: Files, limits: Limits) -> Self {
        let is_npy = |file: &RowFile| {
            let start = file.inspect(
                (),
                |(), mut file| Ok(start_of(&mut file)?),
                |(), mut bytes| Ok(start_of(&mut bytes)?),
            );
            start.is_ok_and(|start| start.starts_with(npy::MAGIC))
        };
        let is_npy = matches!(&files.0[..], [file] if is_npy(file));
        Self { is_npy, files, limits, schema: OnceLock::new() }
    }

    fn infer(&self, mut inference: SchemaInference) -> Result<Schema> {
        let (files, limits) = (&self.files.0, &self.limits);
        if self.is_npy {
            let field = files[0].inspect(
                (),
                |(), file| npy::infer_field_of_file(file, limits),
                |(), bytes| npy::decode_value(bytes, limits).map(|(field, _)| field),
            );
            return Schema::new("Row", [field?]);
        }
        files.iter().try_for_each(|file| self.add(&mut inference, file))?;
        inference.finish().in_file(files[0].path.display())
    }

    fn add(&self, inference: &mut SchemaInference, file: &RowFile) -> Result<()> {
        file.inspect(
            inference,
            |inference, file| inference.add_file(file, &self.limits),
            |inference, bytes| inference.add(bytes, &self.limits),
        )
    }
}

impl RowSource for NumpyFiles {
    fn schema(&self) -> Result<Schema> {
        self.schema.get_or_init(|| self.infer(SchemaInference::default())).clone()
    }

    fn schema_of_readable_files(&self) -> Result<(Schema, Vec<Error>)> {
        let error = match self.schema() {
            Ok(schema) => return Ok((schema, Vec::new())),
            Err(error) => error,
        };
        let (mut readable, mut left_out) = (None::<SchemaInference>, Vec::new());
        for file in &self.files.0 {
            let mut more = readable.clone().unwrap_or_default();
            match self.add(&mut more, file) {
                Ok(()) => readable = Some(more),
                Err(error) => left_out.push(error),
            }
        }
        Ok((readable.ok_or(error)?.finish()?, left_out))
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
        let names =
            column_names(columns, |_| false).chain(columns.iter().map(String::as_str)).map(String::from);
        // A member that cannot be read does not keep the others from being read.
        let schema = self.schema().or_else(|error| {
            if columns.is_empty() { Err(error) } else { self.infer(SchemaInference::only(names.collect())) }
        })?;
        match schema.fields() {
            [array] if self.is_npy && !columns.is_empty() => {
                let Kind::Struct(element) = array.item().kind() else {
                    return Err(err!(
                        Usage,
                        "the option `columns` needs named fields, but this is a plain array of {}",
                        array.ty()
                    ));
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
            (false, _) => crate::decode_value(schema, bytes, &self.limits),
            (true, [array]) => Ok(Value::Struct(vec![crate::decode_field(array, bytes, &self.limits)?])),
            (true, _) => Err(err!(Schema, "an .npy needs a schema of one field")),
        }
    }
}
