//! What each format of rows implements.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use dtype_core::{Error, ErrorKind, Field, Locate, Result, Schema};
use dtype_dataset::{Dataset, infer};

use super::Extent;
use super::chunk::Chunks;
use crate::err;

/// The columns of a source.
pub(crate) struct Found {
    /// Holds all rows, and lacks the `unsupported` columns.
    pub(crate) schema: Schema,
    /// Why each column that no field can hold is left out.
    pub(crate) unsupported: Vec<Error>,
    /// How many rows were seen on the way, if all were.
    pub(super) rows: Option<u64>,
}

impl Found {
    pub(super) fn new(columns: impl IntoIterator<Item = Result<Field>>, rows: Option<u64>) -> Result<Self> {
        let (mut fields, mut unsupported) = (Vec::new(), Vec::new());
        columns.into_iter().for_each(|column| {
            column.map_or_else(|error| unsupported.push(error), |field| fields.push(field))
        });
        Ok(Self { schema: Schema::new("Row", fields)?, unsupported, rows })
    }
}

/// Joins the columns of several files or samples. One that some lack becomes nullable.
#[derive(Default)]
pub(super) struct Columns {
    /// Each column, and how many have it.
    columns: Vec<(Result<Field>, u64)>,
    positions: HashMap<String, usize>,
    count: u64,
}

impl Columns {
    /// Adds those of one more file. An error stands for the column that its path names.
    pub(super) fn add(&mut self, columns: impl IntoIterator<Item = Result<Field>>, file: &Path) {
        self.count += 1;
        for column in columns {
            let name = column
                .as_ref()
                .map_or_else(|error| error.path().fields().next().unwrap_or(""), Field::name)
                .to_owned();
            let position = *self.positions.entry(name.clone()).or_insert(self.columns.len());
            match self.columns.get_mut(position) {
                None => self.columns.push((column.in_file(file.display()), 1)),
                Some((known, count)) => {
                    *count += 1;
                    if let Ok(field) = known {
                        *known = column
                            .and_then(|new| infer::common(field, &new).in_field(&name))
                            .in_file(file.display());
                    }
                }
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.columns.len()
    }

    pub(super) fn finish(self, rows: Option<u64>) -> Result<Found> {
        let fields = self.columns.into_iter().map(|(column, count)| {
            column.map(|field| if count < self.count { field.nullable() } else { field })
        });
        Found::new(fields, rows)
    }
}

/// What a source has [`Found`], once it has looked.
#[derive(Default)]
pub(super) struct Inference(OnceLock<Result<Found>>);

impl Inference {
    pub(super) fn get(&self, infer: impl FnOnce() -> Result<Found>) -> Result<&Found> {
        self.0.get_or_init(infer).as_ref().map_err(Clone::clone)
    }

    fn so_far(&self) -> Option<&Found> {
        self.0.get()?.as_ref().ok()
    }

    pub(super) fn rows(&self) -> Option<u64> {
        self.so_far()?.rows
    }

    /// Whether the caller has seen all columns, and `schema` leaves some out. In text that is read with a schema from
    /// elsewhere, a column without a field is an error, since it may be a misspelling.
    pub(super) fn is_narrowed_by(&self, schema: &Schema) -> bool {
        self.so_far().is_some_and(|found| {
            !found.unsupported.is_empty()
                || found.schema.fields().iter().any(|field| schema.field(field.name()).is_none())
        })
    }
}

pub(crate) trait RowSource: Sync {
    fn found(&self) -> Result<&Found>;

    /// The schema without the files that keep it from being found, and why each does.
    fn schema_of_readable_files(&self) -> Result<(Schema, Vec<Error>)> {
        Ok((self.found()?.schema.clone(), Vec::new()))
    }

    fn extent(&self) -> Extent;

    /// The rows as `schema`, which may be narrower than the source's own. It may stop after `limit`.
    fn chunks(&self, schema: Arc<Schema>, limit: u64) -> Result<Chunks<'_>>;

    /// Whether its values are text, which any schema that they fit gives types.
    fn is_untyped(&self) -> bool {
        false
    }

    /// Whether the source is one nameless array, which its schema wraps in a field.
    fn is_lone_array(&self) -> bool {
        false
    }

    /// Enough of its schema to tell which fields of `wanted` it holds as image files. Text holds images as pixels.
    fn image_file_fields(&self, wanted: &Schema) -> Result<Schema> {
        if self.is_untyped() { Schema::new("", []) } else { Ok(wanted.clone()) }
    }

    /// Whether it has the column that `alone` holds, and in a form that can be read as that. False if only rows tell.
    fn has_column(&self, _alone: &Schema) -> bool {
        false
    }

    fn dataset(&self) -> Option<&Dataset> {
        None
    }

    /// See [`Source::select`](super::Source::select).
    fn select(&self, columns: &[String]) -> Result<Schema> {
        self.found().and_then(|found| selected(&found.schema, &found.unsupported, columns))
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
