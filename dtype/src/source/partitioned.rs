//! Adds the columns that exist only as folders called `name=value`, as Spark and DuckDB write CSV and JSON Lines.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dtype_dataset::listing::Partitions;

use super::Extent;
use super::chunk::{Chunk, Chunks, Origin, Visit};
use super::files::{Files, RowFile};
use super::format::{Found, Inference, RowSource};
use crate::{Field, Locate, Result, Schema, Value, err};

struct Partitioned<S> {
    inner: S,
    of_file: HashMap<PathBuf, Partitions>,
    /// The columns that the files do not have themselves.
    fields: Vec<Field>,
    inference: Inference,
}

/// The source that `open` makes of `files`, with the columns of their folders below `root`.
pub(super) fn with_partitions<S: RowSource + 'static>(
    root: &Path,
    files: Files,
    open: impl Fn(Files) -> S,
) -> Result<Box<dyn RowSource>> {
    let (mut of_file, mut names, mut seen) = (HashMap::new(), Vec::new(), HashSet::new());
    for file in &files.0 {
        let name = file
            .path
            .strip_prefix(root)
            .unwrap_or(Path::new(""))
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/");
        let own = Partitions::of(&name, None).map_err(|error| file.locate(error))?;
        names.extend(own.names().map(String::from).filter(|name| seen.insert(name.clone())));
        of_file.insert(file.path.clone(), own);
    }
    let columns_of = |file: &RowFile| {
        Some(open(Files(vec![RowFile::on_disk(&file.path, file.size())])).found().ok()?.schema.clone())
    };
    if !names.is_empty()
        && let Some(own) = files.0.iter().find_map(columns_of)
    {
        for name in names.extract_if(.., |name| own.field(name).is_some()) {
            if let Some(file) =
                files.0.iter().find(|file| columns_of(file).is_some_and(|own| own.field(&name).is_none()))
            {
                let cause =
                    "other files have this column, and this one has it only as a folder; convert them apart";
                return Err(file.locate(err!(Schema, "{cause}").in_field(&name)));
            }
        }
    }
    if names.is_empty() {
        return Ok(Box::new(open(files)));
    }
    let fields = names.iter().map(|name| Partitions::infer(name, of_file.values())).collect();
    Ok(Box::new(Partitioned { inner: open(files), of_file, fields, inference: Inference::default() }))
}

impl<S> Partitioned<S> {
    /// The name of the folders that give `field`, if any do.
    fn folders_of<'f>(&self, field: &'f Field) -> Option<&'f str> {
        field.names().find(|name| self.fields.iter().any(|own| own.name() == *name))
    }
}

impl<S: RowSource> RowSource for Partitioned<S> {
    fn found(&self) -> Result<&Found> {
        self.inference.get(|| {
            let Found { schema, unsupported, rows } = self.inner.found()?;
            let fields = schema.fields().iter().chain(&self.fields).cloned().map(Ok);
            Found::new(fields.chain(unsupported.iter().cloned().map(Err)), *rows)
        })
    }

    fn extent(&self) -> Extent {
        self.inner.extent()
    }

    fn chunks(&self, schema: Arc<Schema>, limit: u64) -> Result<Chunks<'_>> {
        let is_read =
            |own: &&Field| schema.fields().iter().any(|field| self.folders_of(field) == Some(own.name()));
        if let Some(lost) = self.fields.iter().find(|own| !is_read(own))
            && self.is_untyped()
            && !self.inference.is_narrowed_by(&schema)
        {
            return Err(err!(Schema, "the folders give this column, but the schema has no such field")
                .in_field(lost.name()));
        }
        let stored = Schema::new(
            schema.name(),
            schema.fields().iter().filter(|field| self.folders_of(field).is_none()).cloned(),
        )?;
        let chunks = self.inner.chunks(Arc::new(stored), limit)?;
        Ok(Box::new(chunks.map(move |inner| {
            Ok(Box::new(Rows { inner: inner?, source: self, schema: schema.clone() }) as _)
        })))
    }

    fn is_untyped(&self) -> bool {
        self.inner.is_untyped()
    }

    fn image_file_fields(&self, wanted: &Schema) -> Result<Schema> {
        self.inner.image_file_fields(wanted)
    }

    fn has_column(&self, alone: &Schema) -> bool {
        self.inner.has_column(alone)
    }
}

struct Rows<'s, S> {
    inner: Box<dyn Chunk + 's>,
    source: &'s Partitioned<S>,
    schema: Arc<Schema>,
}

impl<S: RowSource> Chunk for Rows<'_, S> {
    fn bytes(&self) -> usize {
        self.inner.bytes()
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        let mut added = None;
        self.inner.visit(&mut |row, origin| {
            let (mut values, path) = match (row, origin) {
                (Ok(Value::Struct(values)), Origin::Line(path, _) | Origin::RowOfFile(path, _)) => {
                    (values, path)
                }
                (other, _) => return visit(other, origin),
            };
            // All rows of a chunk are from one file.
            let added = added.get_or_insert_with(|| {
                let value = |(position, field): (usize, &Field)| {
                    let as_folder = field.clone().with_name(self.source.folders_of(field)?);
                    Some(
                        self.source.of_file[path]
                            .value(&as_folder)
                            .in_field(field.name())
                            .map(|value| (position, value)),
                    )
                };
                self.schema.fields().iter().enumerate().filter_map(value).collect::<Result<Vec<_>>>()
            });
            let added = added.as_ref().map_err(Clone::clone);
            let row = added.map(|added| {
                added.iter().for_each(|(position, value)| values.insert(*position, value.clone()));
                Value::Struct(values)
            });
            visit(row, origin)
        })
    }
}
