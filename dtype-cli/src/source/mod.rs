//! Rows of one schema, whatever format they are stored in.

mod chunk;
mod contents;
mod files;
mod image_folder;
mod input;
mod json_lines;
mod location;
mod numpy;
mod parquet;

use dtype::{Error, ErrorKind, Result, Schema};

pub(crate) use chunk::{Chunk, Chunks, Origin};
pub(crate) use input::{Format, Input, SchemaArgs};
pub(crate) use location::refuse_overlap;
pub(crate) use parquet::Parquet;

/// How much a source holds.
pub(crate) struct Extent {
    /// `None` if only reading tells.
    pub(crate) rows: Option<u64>,
    pub(crate) files: u64,
    pub(crate) bytes: u64,
}

pub(crate) trait Source {
    /// A schema that holds all rows. It lacks the [`unsupported`](Self::unsupported) columns.
    fn schema(&self) -> Result<Schema>;

    /// [`schema`](Self::schema) without the files that keep it from being found, and why each does.
    fn schema_of_sound_rows(&self) -> Result<(Schema, Vec<Error>)> {
        Ok((self.schema()?, Vec::new()))
    }

    fn extent(&self) -> Extent;

    /// The rows as `schema`, which may be narrower than the source's own. It may stop after `limit`.
    fn chunks<'s>(&'s self, schema: &'s Schema, limit: u64) -> Result<Chunks<'s>>;

    /// Why each column that no field can hold is left out.
    fn unsupported(&self) -> &[Error] {
        &[]
    }

    /// Whether only the user can tell the schema.
    fn needs_schema(&self) -> bool {
        false
    }

    /// Whether the source is one nameless array, which its schema wraps in a field.
    fn is_lone_array(&self) -> bool {
        false
    }

    /// Enough of [`schema`](Self::schema) to tell which of the fields of `wanted` are image files.
    fn stored_form(&self, wanted: &Schema) -> Result<Schema> {
        Ok(wanted.clone())
    }

    fn as_parquet(&self) -> Option<&Parquet> {
        None
    }

    /// The fields that `--columns` names, or all of them if it names none.
    fn select(&self, columns: &[String]) -> Result<Schema> {
        selected(&self.schema()?, self.unsupported(), columns)
    }
}

/// An argument of `--columns` is one field's name, or else names between commas.
fn column_names(
    columns: &[String],
    is_column: impl Fn(&str) -> bool + Copy,
) -> impl Iterator<Item = &str> + Clone {
    columns
        .iter()
        .flat_map(move |text| text.splitn(if is_column(text) { 1 } else { usize::MAX }, ','))
        .map(move |name| if is_column(name) { name } else { name.trim() })
}

fn selected(schema: &Schema, unsupported: &[Error], columns: &[String]) -> Result<Schema> {
    if columns.is_empty() {
        let hint = Error::new(ErrorKind::Unsupported, "to read the other columns, name them with --columns");
        let errors = unsupported.iter().cloned().chain(unsupported.first().map(|_| hint));
        return Error::all(errors).map(|()| schema.clone());
    }
    let refusal = |name: &str| unsupported.iter().find(|error| error.path().fields().next() == Some(name));
    let names = column_names(columns, |name| schema.field(name).is_some() || refusal(name).is_some());
    Error::all(names.clone().filter_map(refusal).cloned())?;
    schema.select(names).map_err(|error| {
        let cause = if error.kind() == ErrorKind::Missing { error.message() } else { "it is named twice" };
        Error::new(ErrorKind::Usage, format!("--columns `{}`: {cause}", error.path()))
    })
}
