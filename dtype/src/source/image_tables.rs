//! Tables about the images of a folder, as Hugging Face has them: `metadata.jsonl`, `.csv` and `.parquet`.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::chunk::Chunk;
use super::files::Files;
use super::format::{Columns, Found};
use super::{MOST_LISTED, Options, Source};
use crate::{DType, Error, Field, Result, Schema, Value, err};

/// The column that names each row's image.
pub(super) const FILE_NAME: &str = "file_name";

pub(super) fn is_table(path: &Path) -> bool {
    path.file_name().is_some_and(|name| {
        ["metadata.jsonl", "metadata.csv", "metadata.parquet"]
            .iter()
            .any(|own| name.eq_ignore_ascii_case(own))
    })
}

/// The field of the images that a column names: `image` for `file_name`, and `mask` for `mask_file_name`.
pub(super) fn image_field_of(column: &str) -> Option<&str> {
    if column == FILE_NAME { Some("image") } else { column.strip_suffix("_file_name") }
}

pub(super) struct Tables {
    /// Each table, with the folder that its names start from.
    pub(super) tables: Vec<(PathBuf, Source)>,
    /// The columns of all.
    pub(super) found: Found,
    /// Each image's position among the files.
    positions: HashMap<PathBuf, usize>,
}

impl Tables {
    /// Also gives the errors for the images that no row names.
    pub(super) fn open(paths: &[PathBuf], images: &Files, options: &Options) -> Result<(Self, Vec<Error>)> {
        let (mut tables, mut columns) = (Vec::<(PathBuf, Source)>::new(), Columns::default());
        for path in paths {
            let (folder, source) =
                (path.with_file_name(""), Options { format: None, ..options.clone() }.open(path)?);
            if tables.iter().any(|(known, _)| *known == folder) {
                return Err(err!(Usage, "this folder has two tables called `metadata`; remove one")
                    .in_file(folder.display()));
            }
            let Found { schema, unsupported, .. } = source.rows.found()?;
            if schema.field(FILE_NAME).is_none() {
                return Err(err!(Missing, "expected a column `{FILE_NAME}` that names each row's image")
                    .in_file(path.display()));
            }
            // Names that are all digits are text too.
            let fields = schema.fields().iter().map(|field| match image_field_of(field.name()) {
                Some(_) => field.with_item(Field::scalar("", DType::Str)),
                None => field.clone(),
            });
            columns.add(fields.map(Ok).chain(unsupported.iter().cloned().map(Err)), path);
            tables.push((folder, source));
        }
        let positions =
            images.0.iter().enumerate().map(|(position, image)| (image.path.clone(), position)).collect();
        let mut joined = Self { tables, found: columns.finish(None)?, positions };
        let (rows, is_named) = joined.match_images(images.0.len())?;
        joined.found.rows = Some(rows);
        let unnamed = images.0.iter().zip(is_named).filter(|(_, is_named)| !is_named);
        Ok((
            joined,
            unnamed
                .map(|(image, _)| image.locate(err!(Missing, "this image has no row in the metadata")))
                .collect(),
        ))
    }

    /// The number of rows, and whether some row names each image. Fails on all rows that lack their image.
    fn match_images(&self, images: usize) -> Result<(u64, Vec<bool>)> {
        let names =
            self.found.schema.fields().iter().map(Field::name).filter(|name| image_field_of(name).is_some());
        let (schema, mut rows, mut is_named, mut faults) =
            (self.found.schema.select(names)?, 0, vec![false; images], Vec::new());
        for (folder, source) in &self.tables {
            let look = |chunk: Box<dyn Chunk + '_>| {
                let mut found = Vec::new();
                chunk.visit(&mut |row, origin| {
                    found.push(
                        row.and_then(|row| self.images_of(folder, &schema, &row))
                            .map_err(|error| origin.locate(error)),
                    );
                    Ok(())
                })?;
                Ok(found)
            };
            source.each_chunk(&schema, u64::MAX, look, |found: Result<Vec<_>>| {
                for images in found? {
                    rows += 1;
                    match images {
                        Ok(images) => images.into_iter().flatten().for_each(|image| is_named[image] = true),
                        Err(error) => faults.push(error),
                    }
                }
                Ok(if faults.len() < MOST_LISTED {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                })
            })?;
        }
        Error::all(faults).map(|()| (rows, is_named))
    }

    /// For each field of `row`, the position of the image file that it names, if any. Names start from `folder`.
    pub(super) fn images_of(
        &self,
        folder: &Path,
        schema: &Schema,
        row: &Value<'_>,
    ) -> Result<Vec<Option<usize>>> {
        let Value::Struct(values) = row else { unreachable!("a row is a struct") };
        let image =
            |(field, value): (&Field, &Value<'_>)| match (image_field_of(field.name()), value.as_str()) {
                (Some(_), Some(name)) => {
                    // macOS and its archives spell an accent as a character of its own.
                    let get = |name: &str| self.positions.get(&folder.join(name.replace('\\', "/")));
                    let found = get(name)
                        .or_else(|| get(&String::from_iter(name.nfd())))
                        .or_else(|| get(&String::from_iter(name.nfc())));
                    found.map(|position| Some(*position)).ok_or_else(|| {
                        err!(Missing, "found no image `{name}` for this row").in_field(field.name())
                    })
                }
                _ if field.name() == FILE_NAME => {
                    Err(err!(Null, "this row names no image").in_field(FILE_NAME))
                }
                _ => Ok(None),
            };
        schema.fields().iter().zip(values).map(image).collect()
    }
}
