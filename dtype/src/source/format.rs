//! What each format of rows implements.

use dtype_core::{Error, ErrorKind, Result, Schema};
use dtype_dataset::Dataset;

use super::Extent;
use super::chunk::Chunks;
use crate::err;

pub(crate) trait RowSource: Sync {
    /// A schema that holds all rows. It lacks the [`unsupported`](Self::unsupported) columns.
    fn schema(&self) -> Result<Schema>;

    /// [`schema`](Self::schema) without the files that keep it from being found, and why each does.
    fn schema_of_readable_files(&self) -> Result<(Schema, Vec<Error>)> {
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

    fn dataset(&self) -> Option<&Dataset> {
        None
    }

    /// See [`Source::select`](super::Source::select).
    fn select(&self, columns: &[String]) -> Result<Schema> {
        selected(&self.schema()?, self.unsupported(), columns)
    }
}

/// Each of `columns` is one field's name, or else names between commas.
pub(super) fn column_names(
    columns: &[String],
    is_column: impl Fn(&str) -> bool + Copy,
) -> impl Iterator<Item = &str> + Clone {
    columns
        .iter()
        .flat_map(move |text| text.splitn(if is_column(text) { 1 } else { usize::MAX }, ','))
        .map(move |name| if is_column(name) { name } else { name.trim() })
}

pub(super) fn selected(schema: &Schema, unsupported: &[Error], columns: &[String]) -> Result<Schema> {
    if columns.is_empty() {
        let hint = err!(Unsupported, "to read the other columns, name them with the option `columns`");
        let errors = unsupported.iter().cloned().chain(unsupported.first().map(|_| hint));
        return Error::all(errors).map(|()| schema.clone());
    }
    let refusal = |name: &str| unsupported.iter().find(|error| error.path().fields().next() == Some(name));
    let names = column_names(columns, |name| schema.field(name).is_some() || refusal(name).is_some());
    Error::all(names.clone().filter_map(refusal).cloned())?;
    schema.select(names).map_err(|error| {
        let cause = if error.kind() == ErrorKind::Missing { error.message() } else { "it is named twice" };
        err!(Usage, "the option `columns` `{}`: {cause}", error.path())
    })
}
