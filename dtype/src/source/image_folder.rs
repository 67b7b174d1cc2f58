//! A folder of images, with the subfolders as labels, and with the captions or tables beside them.

use std::collections::HashSet;
use std::iter;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dtype_dataset::listing::Location;

use super::chunk::{CHUNK_BYTES, Chunk, Chunks, Origin, Visit, least_row_bytes};
use super::files::{Files, RowFile};
use super::format::{Found, RowSource};
use super::image_labels::{Labels, text_of};
use super::image_tables::{FILE_NAME, Tables, image_field_of, is_table};
use super::{Extent, Options, text};
use crate::{DType, Error, Field, Kind, Limits, Locate, Result, Schema, Value, err, image};

pub(super) struct ImageFolder {
    root: PathBuf,
    files: Files,
    labels: Labels,
    /// The `.txt` files that are named as an image.
    captions: HashSet<PathBuf>,
    tables: Option<Tables>,
    found: Found,
    limits: Limits,
}

/// Where the values of a field come from.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Image,
    Label,
    Path,
    Caption,
    /// The table's column at this position, among those that are read.
    Column(usize),
    /// The image that this column names.
    NamedImage(usize),
    Absent,
}

/// The files of `others` that belong to `images`: the captions, and the tables.
pub(super) fn take_companions(images: &Files, others: &mut Vec<PathBuf>) -> (HashSet<PathBuf>, Vec<PathBuf>) {
    let may_be_caption = others.iter().any(|path| path.extension().is_some_and(|end| end == "txt"));
    let names: HashSet<_> = images.0.iter().filter(|_| may_be_caption).map(caption_of).collect();
    let captions = others.extract_if(.., |path| names.contains(path)).collect();
    (captions, others.extract_if(.., |path| is_table(path)).collect())
}

fn caption_of(image: &RowFile) -> PathBuf {
    image.path.with_extension("txt")
}

impl ImageFolder {
    /// Adds to `lacking` an error for each image without its row, which is left out, or without its caption.
    pub(super) fn new(
        location: &Location,
        files: Files,
        (captions, tables): (HashSet<PathBuf>, Vec<PathBuf>),
        options: &Options,
        lacking: &mut Vec<Error>,
    ) -> Result<Self> {
        let root = if location.root.is_dir() {
            &location.root
        } else {
            location.root.parent().unwrap_or(&location.root)
        };
        let labels = Labels::new(location, root, &files)?;
        let (tables, unnamed) =
            (!tables.is_empty()).then(|| Tables::open(&tables, &files, options)).transpose()?.unzip();
        lacking.extend(unnamed.into_iter().flatten());
        let before = lacking.len();
        let uncaptioned =
            files.0.iter().filter(|image| !captions.is_empty() && !captions.contains(&caption_of(image)));
        lacking.extend(
            uncaptioned
                .map(|image| err!(Missing, "this caption is missing").in_file(caption_of(image).display())),
        );

        let nullable_if = |is_nullable, field: Field| if is_nullable { field.nullable() } else { field };
        let table = tables.as_ref().map(|tables| &tables.found);
        let is_free = |name| table.is_none_or(|table| table.schema.field(name).is_none());
        // Beside a table or captions, a lone subfolder is only where the images lie.
        let has_labels =
            labels.all.len() > usize::from(table.is_some() || !captions.is_empty()) && is_free("label");
        let own = [
            Some(Field::image("image")),
            has_labels.then(|| {
                nullable_if(
                    labels.of_folder.values().any(Option::is_none),
                    Field::label("label", &labels.all),
                )
            }),
            Some(Field::scalar(if is_free("path") { "path" } else { FILE_NAME }, DType::Str)),
            (!captions.is_empty()).then(|| {
                nullable_if(
                    lacking.len() > before,
                    Field::scalar(if is_free("text") { "text" } else { "txt" }, DType::Str),
                )
            }),
        ];
        let given = table
            .into_iter()
            .flat_map(|table| table.schema.fields())
            .filter(|field| field.name() != FILE_NAME);
        let given = given.map(|field| match image_field_of(field.name()) {
            _ if field.name() == "image" => {
                Err(err!(Unsupported, "the images have this name; rename the column").in_field("image"))
            }
            Some(name) => Ok(nullable_if(field.is_nullable(), Field::image(name))),
            None => Ok(field.clone()),
        });
        let unsupported = table.into_iter().flat_map(|table| &table.unsupported).cloned().map(Err);
        let rows = table.map_or(Some(files.0.len() as u64), |table| table.rows);
        let found = Found::new(own.into_iter().flatten().map(Ok).chain(given).chain(unsupported), rows)?;
        Ok(Self { root: root.into(), files, labels, captions, tables, found, limits: options.limits })
    }

    /// The part of each field, and the schema that the tables are read as. Its first field names the image.
    fn parts(&self, schema: &Schema) -> Result<(Vec<Part>, Schema)> {
        let (mut read, columns) = (
            vec![Field::scalar(FILE_NAME, DType::Str)],
            self.tables.as_ref().map(|tables| &tables.found.schema),
        );
        let column = |name: &str| columns.and_then(|columns| columns.field(name));
        let mut part = |field: &Field| {
            let names = column(&format!("{}_file_name", field.name()));
            let (part, wanted): (fn(_) -> _, _) = match field.name() {
                "image" => return Part::Image,
                FILE_NAME if columns.is_some() => return Part::Path,
                _ if let Some(names) = names => (Part::NamedImage, names),
                _ if field.names().any(|name| column(name).is_some()) => (Part::Column, field),
                "label" => return Part::Label,
                "path" => return Part::Path,
                "text" | "txt" if !self.captions.is_empty() => return Part::Caption,
                _ => return Part::Absent,
            };
            read.push(wanted.clone());
            part(read.len() - 1)
        };
        let parts = schema.fields().iter().map(&mut part).collect();
        Ok((parts, Schema::new("", read)?))
    }

    /// The rows of all tables, with their images.
    fn joined<'s>(
        &'s self,
        tables: &'s Tables,
        schema: Schema,
    ) -> impl Iterator<Item = Result<Entry>> + Send + 's {
        let schema = Arc::new(schema);
        tables.tables.iter().flat_map(move |(folder, source)| {
            let schema = schema.clone();
            let chunks = source
                .rows
                .chunks(schema.clone(), u64::MAX)
                .unwrap_or_else(|error| Box::new(iter::once(Err(error))));
            chunks.flat_map(move |chunk| {
                let mut entries = Vec::new();
                let mut join = |row: Result<Value<'_>>, origin: Origin<'_>| {
                    let entry = row.and_then(|row| {
                        Ok(Entry { images: tables.images_of(folder, &schema, &row)?, row: row.into_owned() })
                    });
                    entries.push(entry.map_err(|error| origin.locate(error)));
                    Ok(())
                };
                let failure = chunk.and_then(|chunk| chunk.visit(&mut join)).err();
                entries.into_iter().chain(failure.map(Err))
            })
        })
    }

    fn image(&self, position: usize) -> Result<Value<'static>> {
        let file = &self.files.0[position];
        self.limits.check_decoded("the file", file.size())?;
        file.bytes()
            .and_then(|bytes| image::open(bytes.into_owned()))
            .map(Value::from)
            .map_err(|error| file.locate(error))
    }

    fn caption(&self, path: &Path) -> Result<String> {
        self.limits.check_decoded("the caption", path.metadata()?.len())?;
        let bytes = std::fs::read(path)?;
        Ok(text::utf8(&bytes)?.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into())
    }

    fn value<'e>(&'e self, field: &Field, part: Part, entry: &'e Entry) -> Result<Value<'e>> {
        let file = &self.files.0[entry.image()];
        let label = || file.path.parent().and_then(|folder| self.labels.of_folder.get(folder)?.as_deref());
        match (part, &entry.row) {
            (Part::Image, _) => self.image(entry.image()),
            (Part::NamedImage(column), _) if let Some(position) = entry.images[column] => {
                self.image(position)
            }
            (Part::Column(column), Value::Struct(values)) => Ok(values[column].borrowed()),
            (Part::Path, _) => {
                text_of(file.path.strip_prefix(&self.root).unwrap_or(&file.path), &file.path).map(Value::from)
            }
            (Part::Label, _) if let Some(label) = label() => {
                if let Kind::Label(_) = field.ty().kind() {
                    field.ty().label(label)
                } else {
                    Ok(label.into())
                }
            }
            (Part::Caption, _) if let Some(path) = self.captions.get(&caption_of(file)) => {
                self.caption(path).map(Value::from).in_file(path.display())
            }
            _ => field.when_absent(),
        }
    }
}

/// What one row is made from.
struct Entry {
    /// For each value of `row`, the position of the image that it names. The first is the row's own.
    images: Vec<Option<usize>>,
    /// The row of the table, if there is one.
    row: Value<'static>,
}

impl Entry {
    fn image(&self) -> usize {
        self.images[0].expect("each row names an image")
    }
}

impl RowSource for ImageFolder {
    fn found(&self) -> Result<&Found> {
        Ok(&self.found)
    }

    fn extent(&self) -> Extent {
        self.files.extent(self.found.rows)
    }

    fn chunks(&self, schema: Arc<Schema>, limit: u64) -> Result<Chunks<'_>> {
        let ((parts, read), least) = (self.parts(&schema)?, least_row_bytes(&schema).max(CHUNK_BYTES / 16));
        let entries: Box<dyn Iterator<Item = _> + Send> = match &self.tables {
            Some(tables) => Box::new(self.joined(tables, read)),
            None => Box::new(
                (0..self.files.0.len())
                    .map(|image| Ok(Entry { images: vec![Some(image)], row: Value::Null })),
            ),
        };
        let (mut entries, parts) =
            (entries.take(limit.try_into().unwrap_or(usize::MAX)), Arc::<[Part]>::from(parts));
        Ok(Box::new(iter::from_fn(move || {
            let mut rows = Rows {
                folder: self,
                entries: Vec::new(),
                bytes: 0,
                parts: parts.clone(),
                schema: schema.clone(),
            };
            while rows.bytes < CHUNK_BYTES
                && let Some(entry) = entries.next()
            {
                let images = entry.iter().flat_map(|entry: &Entry| &entry.images).flatten();
                rows.bytes += least.max(images.map(|image| self.files.0[*image].size() as usize).sum());
                rows.entries.push(entry);
            }
            (!rows.entries.is_empty()).then(|| Ok(Box::new(rows) as _))
        })))
    }

    fn image_file_fields(&self, _: &Schema) -> Result<Schema> {
        Ok(self.found.schema.clone())
    }
}

struct Rows<'s> {
    folder: &'s ImageFolder,
    entries: Vec<Result<Entry>>,
    bytes: usize,
    parts: Arc<[Part]>,
    schema: Arc<Schema>,
}

impl Chunk for Rows<'_> {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        self.entries.iter().try_for_each(|entry| {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => return visit(Err(error.clone()), Origin::File(&self.folder.root)),
            };
            let fields = self.schema.fields().iter().zip(&*self.parts);
            let values =
                fields.map(|(field, part)| self.folder.value(field, *part, entry).in_field(field.name()));
            let row = values.collect::<Result<_>>().map(Value::Struct);
            visit(
                row.and_then(|row| self.schema.check(&row).map(|()| row)),
                Origin::File(&self.folder.files.0[entry.image()].path),
            )
        })
    }
}
