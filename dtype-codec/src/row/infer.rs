//! The schema of an archive that comes without one.

use std::collections::HashMap;

use dtype_core::rules::{MAX_LIST_DEPTH, MAX_STRUCT_DEPTH};
use dtype_core::{Axis, Codec, DType, Error, Field, ImageFormat, Kind, Locate, Result, Schema, Type, err};

use super::names::{Format, LIST, unescape};
use super::read::{array_header, for_each_item, read_mask};
use super::tree::{self, Entry, File, Folder};
use crate::budget::Budget;
use crate::bytes::malformed;
use crate::npy::ARRAY_START;
use crate::{Limits, image, zip};

/// [`infer_schema`](super::infer_schema) for several archives. Sizes that differ become wildcards,
/// and a member that some lack becomes optional.
#[derive(Clone, Default)]
pub struct SchemaInference {
    fields: Fields,
    archives: usize,
    /// The only fields that are looked at, unless it is empty.
    names: Vec<String>,
    left_out: Vec<String>,
}

impl SchemaInference {
    /// Looks only at the fields with these names, so that others may be unreadable.
    pub fn only(names: Vec<String>) -> Self {
        Self { names, ..Self::default() }
    }

    /// Does not look at the field with this name.
    pub fn leave_out(&mut self, name: &str) {
        self.left_out.push(name.into());
    }

    /// Adds one more archive. After an error, some of its members may have been added.
    pub fn add(&mut self, bytes: &[u8], limits: &Limits) -> Result<()> {
        self.add_members(zip::members(bytes)?, &mut Budget::new(limits, bytes.len() as u64))
    }

    /// [`add`](Self::add) for a file. Only the start of each large array is read.
    pub fn add_file(&mut self, file: &std::fs::File, limits: &Limits) -> Result<()> {
        let (len, pieces) = (file.metadata()?.len(), typed_arena::Arena::new());
        let read = |offset, count| zip::read_piece(file, offset, count, &pieces);
        let most = |name: &[u8]| match Format::split(name) {
            Some((path, Format::Npy)) if !path.ends_with(LIST.as_bytes()) => ARRAY_START,
            Some((_, Format::Npy | Format::Image(_))) => u64::MAX,
            Some((_, Format::Bytes)) | None => 0,
        };
        let members =
            if len <= ARRAY_START { zip::members(read(0, len)?) } else { zip::read_members(len, read, most) };
        self.add_members(members?, &mut Budget::new(limits, len))
    }

    fn add_members(&mut self, members: Vec<zip::Member<'_>>, budget: &mut Budget<'_>) -> Result<()> {
        self.archives += 1;
        let (files, depth) = (tree::files(members)?, Depth::default());
        let mut entries = entries(Folder::root(&files), depth)?;
        entries.retain(|(name, _)| {
            (self.names.is_empty() || self.names.contains(name)) && !self.left_out.contains(name)
        });
        self.fields.add(entries, depth, budget)
    }

    /// The schema that reads them all.
    pub fn finish(self) -> Result<Schema> {
        self.fields.into_schema("Row", self.archives)
    }
}

#[derive(Clone, Copy, Default)]
struct Depth {
    structs: usize,
    lists: usize,
}

/// What the values at one path of the schema have in common. A list's items all share one place.
#[derive(Clone, Default)]
struct Place {
    /// How many values were present.
    count: usize,
    ty: Option<Found>,
}

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "most places are files")]
enum Found {
    File(Field),
    List { len: Axis, item_count: usize, item: Box<Place> },
    Struct(Fields),
}

#[derive(Clone, Default)]
struct Fields {
    places: Vec<(String, Place)>,
    index: HashMap<String, usize>,
}

impl Fields {
    fn add(
        &mut self,
        entries: Vec<(String, Entry<'_, '_>)>,
        depth: Depth,
        budget: &mut Budget<'_>,
    ) -> Result<()> {
        for (name, entry) in entries {
            let index = *self.index.entry(name.clone()).or_insert_with(|| {
                self.places.push((name.clone(), Place::default()));
                self.places.len() - 1
            });
            self.places[index].1.add(entry, depth, budget).in_field(&name)?;
        }
        Ok(())
    }

    fn into_schema(self, name: &str, count: usize) -> Result<Schema> {
        let fields = self.places.into_iter().map(|(name, place)| match place.into_field(count) {
            Ok(field) => Ok(field.with_name(name)),
            Err(error) => Err(error.in_field(&name)),
        });
        Schema::new(name, fields.collect::<Result<Vec<_>>>()?)
    }
}

/// A folder's entries by field name, in the archive's order. Every file is in exactly one.
fn entries<'t, 'a>(folder: Folder<'t, 'a>, depth: Depth) -> Result<Vec<(String, Entry<'t, 'a>)>> {
    let mut entries = Vec::new();
    let mut rest = folder.files;
    while let Some(file) = rest.first() {
        let path = str::from_utf8(folder.path_of(file)).map_err(|_| {
            malformed(format_args!(
                "expected a member name in UTF-8, found \"{}\"",
                file.member.name.escape_ascii()
            ))
        })?;
        let (name, entry, files) = match path.split_once('/') {
            None => (unescape(path), Entry::File(file), &rest[..1]),
            Some((first, _)) => match folder.entry(first) {
                Some(entry @ Entry::Folder(inner))
                    if depth.structs < MAX_STRUCT_DEPTH || inner.list_mask().is_some() =>
                {
                    (unescape(first), entry, inner.files)
                }
                // NumPy allows `a/b` beside `a`. Then the slash is part of the name.
                _ => (path.to_owned(), Entry::File(file), &rest[..1]),
            },
        };
        entries.push((files.iter().map(|file| file.member.offset).min(), name, entry));
        rest = &rest[files.len()..];
    }
    entries.sort_unstable_by(|left, right| left.1.cmp(&right.1));
    if let Some(pair) = entries.windows(2).find(|pair| pair[0].1 == pair[1].1) {
        return Err(malformed("two members stand for this name").in_field(&pair[0].1));
    }
    entries.sort_unstable_by_key(|(offset, ..)| *offset);
    Ok(entries.into_iter().map(|(_, name, entry)| (name, entry)).collect())
}

impl Place {
    fn add(&mut self, entry: Entry<'_, '_>, depth: Depth, budget: &mut Budget<'_>) -> Result<()> {
        self.count += 1;
        let folder = match entry {
            Entry::File(file) => return self.add_file(file_field(file, budget)?),
            Entry::Folder(folder) => folder,
        };
        let Some(mask) = folder.list_mask() else {
            return match self.ty.get_or_insert_with(|| Found::Struct(Fields::default())) {
                Found::Struct(fields) => {
                    let depth = Depth { structs: depth.structs + 1, lists: 0 };
                    fields.add(entries(folder.fields(), depth)?, depth, budget)
                }
                known => Err(known.mismatch("a struct")),
            };
        };
        if depth.lists == MAX_LIST_DEPTH {
            return Err(err!(Limit, "lists nest more than {MAX_LIST_DEPTH} deep"));
        }
        let mask = read_mask(mask, budget)?;
        let found_len = Axis::Fixed(mask.len());
        let list = |len| Found::List { len, item_count: 0, item: Box::default() };
        let known = self.ty.get_or_insert_with(|| list(found_len));
        if let Some(len) = known.string_count() {
            *known = list(len);
        }
        let Found::List { len, item_count, item } = known else { return Err(known.mismatch("a list")) };
        (*len, *item_count) = (common_axis(*len, found_len), *item_count + mask.len());
        let depth = Depth { lists: depth.lists + 1, ..depth };
        for_each_item(folder, &mask, |entry| entry.map_or(Ok(()), |entry| item.add(entry, depth, budget)))
    }

    fn add_file(&mut self, field: Field) -> Result<()> {
        match &mut self.ty {
            None => self.ty = Some(Found::File(field)),
            Some(Found::File(known)) if let Some(common) = common_field(known, &field) => *known = common,
            Some(Found::List { len, .. }) if let Some(count) = string_count(&field) => {
                *len = common_axis(*len, count)
            }
            Some(known) => return Err(known.mismatch(field.ty())),
        }
        Ok(())
    }

    /// The field for this place. It is nullable if fewer than `expected` values were present.
    fn into_field(self, expected: usize) -> Result<Field> {
        let field = match self.ty {
            // No list had an item to show the type, so use `float64`, as NumPy does for `[]`.
            None => Field::scalar("", DType::F64),
            Some(Found::File(field)) => field,
            Some(Found::List { len, item_count, item }) => item.into_field(item_count)?.list(len),
            Some(Found::Struct(fields)) => Field::structure("", fields.into_schema("Struct", self.count)?),
        };
        Ok(if self.count < expected { field.nullable() } else { field })
    }
}

impl Found {
    fn mismatch(&self, found: impl std::fmt::Display) -> Error {
        let expected = match self {
            Self::File(field) => field.ty().to_string(),
            Self::List { .. } => "a list".into(),
            Self::Struct(_) => "a struct".into(),
        };
        err!(DType, "expected {expected}, as before, found {found}")
    }

    fn string_count(&self) -> Option<Axis> {
        if let Self::File(field) = self { string_count(field) } else { None }
    }
}

/// The length of `field` if it is a 1-D array of strings, which is also how a list of strings may be stored.
fn string_count(field: &Field) -> Option<Axis> {
    match (field.dtype(), field.shape().axes()) {
        (Some(DType::Str), &[len]) => Some(len),
        _ => None,
    }
}

fn file_field(file: &File<'_>, budget: &mut Budget<'_>) -> Result<Field> {
    match file.format {
        Format::Npy => {
            let header = array_header(&file.member, budget)?;
            let field = header.descr.field("", &header.axes())?;
            Ok(if field.dtype().is_some() && file.member.is_deflated()? {
                field.with_codec(Codec::Npz)
            } else {
                field
            })
        }
        Format::Image(_) => {
            let is_deflated = file.member.is_deflated()?;
            // Only the header is wanted, so a stored file is not verified.
            let header = image::header(&if is_deflated {
                file.member.content(budget)
            } else {
                file.member.start(usize::MAX)
            }?)?;
            let shape = header.shape().into_iter().collect();
            // A JPEG file does not tell the quality that a `jpeg` codec needs.
            let codec = if header.format == ImageFormat::Png { Codec::Png } else { Codec::Image };
            let field = Field::tensor("", header.dtype, shape).with_codec(codec);
            Ok(if field.check_declaration().is_ok() { field } else { Field::image("") })
        }
        Format::Bytes => Ok(Field::scalar("", DType::Bytes)),
    }
}

/// A field that holds the values of both, if they differ only in sizes and codec, or are both images.
fn common_field(known: &Field, new: &Field) -> Option<Field> {
    let codec = match (known.codec(), new.codec()) {
        (known, new) if known == new => known,
        (known, new) if known.is_image() && new.is_image() => Codec::Image,
        (known, new) if known.is_image() || new.is_image() => return None,
        _ => Codec::Native,
    };
    match (known.ty().kind(), new.ty().kind()) {
        _ if known == new => Some(new.clone()),
        (Kind::Tensor { dtype, shape }, Kind::Tensor { dtype: new_dtype, shape: new_shape })
            if (dtype, shape.len()) == (new_dtype, new_shape.len()) =>
        {
            let shape = shape.iter().zip(new_shape.iter()).map(|(&known, &new)| common_axis(known, new));
            Some(Field::tensor("", dtype, shape.collect()).with_codec(codec))
        }
        (Kind::List { .. }, Kind::List { .. }) => common_lists(known.ty(), new.ty()),
        _ => codec.is_image().then(|| Field::image("")),
    }
}

/// [`common_field`] for structured arrays, whose axes are lists.
fn common_lists(known: Type<'_>, new: Type<'_>) -> Option<Field> {
    match (known.kind(), new.kind()) {
        (Kind::List { len, item }, Kind::List { len: new_len, item: new_item }) => {
            Some(common_lists(item, new_item)?.list(common_axis(*len, *new_len)))
        }
        (Kind::Struct(known), Kind::Struct(new)) if known == new => Some(Field::structure("", new.clone())),
        _ => None,
    }
}

fn common_axis(known: Axis, new: Axis) -> Axis {
    if known == new { known } else { Axis::Any }
}
