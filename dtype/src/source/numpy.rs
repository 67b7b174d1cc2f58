//! `.npz` files as a row each, or one `.npy` as a row of one field.

use std::sync::Arc;

use super::Extent;
use super::chunk::{CHUNK_BYTES, Chunk, Chunks, Origin, Visit, least_row_bytes};
use super::detect::start_of;
use super::files::{Files, RowFile};
use super::format::{Found, Inference, RowSource, column_names, selected};
use crate::{
    Error, ErrorKind, Field, Kind, Limits, Locate, Result, Schema, SchemaInference, Value, err, npy,
};

pub(super) struct NumpyFiles {
    files: Files,
    limits: Limits,
    is_npy: bool,
    inference: Inference,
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
        Self { is_npy, files, limits, inference: Inference::default() }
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

    /// A member that no field can hold, such as a pickle, blocks only itself.
    fn infer_readable(&self) -> Result<Found> {
        let (mut inference, mut unsupported) = (SchemaInference::default(), Vec::<Error>::new());
        loop {
            let error = match self.infer(inference.clone()) {
                Ok(schema) => return Ok(Found { schema, unsupported, rows: None }),
                Err(error) => error,
            };
            let is_new =
                |name: &&str| unsupported.iter().all(|known| known.path().fields().next() != Some(*name));
            match error.path().fields().next().filter(is_new) {
                Some(name) if error.kind() == ErrorKind::Unsupported && !self.is_npy => {
                    inference.leave_out(name)
                }
                _ => return Err(error.clone()),
            }
            unsupported.push(error);
        }
    }

    fn row<'a>(&self, schema: &Schema, bytes: &'a [u8]) -> Result<Value<'a>> {
        match (self.is_npy, schema.fields()) {
            (false, _) => crate::decode_value(schema, bytes, &self.limits),
            (true, [array]) => Ok(Value::Struct(vec![crate::decode_field(array, bytes, &self.limits)?])),
            (true, _) => Err(err!(Schema, "an .npy needs a schema of one field")),
        }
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
    fn found(&self) -> Result<&Found> {
        self.inference.get(|| self.infer_readable())
    }

    fn schema_of_readable_files(&self) -> Result<(Schema, Vec<Error>)> {
        let error = match self.found() {
            Ok(found) => return Ok((found.schema.clone(), Vec::new())),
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
        self.files.extent(Some(self.files.0.len() as u64))
    }

    fn chunks(&self, schema: Arc<Schema>, limit: u64) -> Result<Chunks<'_>> {
        // A small file may inflate to much more.
        let least = least_row_bytes(&schema).max(CHUNK_BYTES / 16);
        let mut rest = &self.files.0[..self.files.0.len().min(limit as usize)];
        Ok(Box::new(std::iter::from_fn(move || {
            let (mut count, mut bytes) = (0, 0);
            while count < rest.len() && bytes < CHUNK_BYTES {
                (count, bytes) = (count + 1, bytes + least.max(rest[count].size() as usize));
            }
            let files = rest.split_off(..count).filter(|files| !files.is_empty())?;
            Some(Ok(Box::new(FileChunk { files, bytes, source: self, schema: schema.clone() }) as _))
        })))
    }

    fn is_lone_array(&self) -> bool {
        self.is_npy
    }

    /// The columns of an `.npy` are the fields of its structured elements.
    fn select(&self, columns: &[String]) -> Result<Schema> {
        let names =
            column_names(columns, |_| false).chain(columns.iter().map(String::as_str)).map(String::from);
        // A member on which the files disagree does not keep the others from being read.
        let (schema, unsupported) = match self.found() {
            Ok(found) => (found.schema.clone(), &found.unsupported[..]),
            Err(error) if columns.is_empty() => return Err(error),
            Err(_) => (self.infer(SchemaInference::only(names.collect()))?, &[][..]),
        };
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
            _ => selected(&schema, unsupported, columns),
        }
    }
}

struct FileChunk<'s> {
    files: &'s [RowFile],
    bytes: usize,
    source: &'s NumpyFiles,
    schema: Arc<Schema>,
}

impl Chunk for FileChunk<'_> {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        self.files.iter().try_for_each(|file| match file.bytes() {
            Ok(bytes) => visit(self.source.row(&self.schema, &bytes), Origin::File(&file.path)),
            Err(error) => visit(Err(error), Origin::File(&file.path)),
        })
    }
}
