//! A folder of images, with the subfolders as labels.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use dtype::__private::{Location, several_splits, split_words};
use dtype::{DType, Error, ErrorKind, Field, Kind, Result, Schema, Value, image};

use super::files::{Files, RowFormat};
use super::{Chunks, Extent, Format, Source, location};

pub(super) struct ImageFolder {
    root: PathBuf,
    files: Files,
    /// The label of each folder that holds some of `files`.
    labels: BTreeMap<PathBuf, Option<String>>,
    /// The labels of this split and of those beside it, so that all number them alike.
    all_labels: BTreeSet<String>,
}

impl ImageFolder {
    pub(super) fn new(location: &Location, files: Files) -> Result<Self> {
        let root = if location.root.is_dir() {
            &location.root
        } else {
            location.root.parent().unwrap_or(&location.root)
        };
        let folders = BTreeSet::from_iter(files.0.iter().filter_map(|file| file.path.parent()));
        let (mut labels, mut all_labels) = (BTreeMap::new(), BTreeSet::new());
        let (mut globs, mut splits) = (BTreeMap::new(), BTreeMap::new());
        for folder in folders {
            let inner = text_of(folder.strip_prefix(root).unwrap_or(folder), folder)?;
            let mut split_of = |folder: &Path| {
                !splits.entry(folder.to_owned()).or_insert_with(|| splits_beside(folder)).is_empty()
            };
            let split = folder
                .ancestors()
                .take_while(|folder| folder.starts_with(root) && location.root.is_dir())
                .find(|folder| split_of(folder));
            let label = split.map_or(inner.to_owned(), |split| {
                label_within(root, split, folder.strip_prefix(split).unwrap_or(folder))
            });
            if let Some(split) = split {
                let glob = split.strip_prefix(root).unwrap_or(split).join("*");
                globs.insert(
                    split.file_name().unwrap_or_default().to_string_lossy(),
                    glob.display().to_string(),
                );
            }
            all_labels.extend(Some(label.clone()).filter(|label| !label.is_empty()));
            labels.insert(folder.to_owned(), Some(label).filter(|label| !label.is_empty()));
        }
        if globs.len() > 1 && globs.keys().any(|split| !location.pattern().unwrap_or("").contains(&**split)) {
            return Err(several_splits(globs.into_values()).in_file(root.display()));
        }
        for (split, siblings) in splits.iter().filter(|_| !all_labels.is_empty()).collect::<Vec<_>>() {
            for sibling in siblings {
                let entries = location::entries(&Location::literal(sibling))?;
                let images =
                    entries.iter().filter(|entry| Format::of_name(entry.path()) == Some(Format::Images));
                let folders = images.filter_map(|image| image.path().strip_prefix(sibling).ok()?.parent());
                all_labels.extend(
                    folders.map(|folder| label_within(root, split, folder)).filter(|label| !label.is_empty()),
                );
            }
        }
        Ok(Self { root: root.into(), files, labels, all_labels })
    }
}

fn text_of<'p>(part: &'p Path, whole: &Path) -> Result<&'p str> {
    part.to_str().ok_or_else(|| {
        Error::new(ErrorKind::Unsupported, "the name is not UTF-8; rename it").in_file(whole.display())
    })
}

/// The label of the folder `inner` in `split`: its path below `root`, less the split's own name.
fn label_within(root: &Path, split: &Path, inner: &Path) -> String {
    let above = split.strip_prefix(root).ok().and_then(Path::parent).into_iter().flatten();
    Vec::from_iter(above.chain(inner).map(|part| part.to_string_lossy())).join("/")
}

/// The folders beside `folder`, itself included, whose names differ from its own only in a word such as
/// `train`. None unless there are several, since a class may be called `train` too.
fn splits_beside(folder: &Path) -> Vec<PathBuf> {
    let pattern = |path: &Path| {
        let name = path.file_name()?.to_str()?;
        split_words(name)
            .last()
            .map(|(start, word)| (name[..start].to_owned(), name[start + word.len()..].to_owned()))
    };
    let Some((folder, own)) =
        std::path::absolute(folder).ok().and_then(|folder| pattern(&folder).map(|own| (folder, own)))
    else {
        return Vec::new();
    };
    let beside =
        folder.with_file_name("").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let splits = Vec::from_iter(beside.filter(|path| pattern(path).as_ref() == Some(&own) && path.is_dir()));
    if splits.len() > 1 { splits } else { Vec::new() }
}

impl Source for ImageFolder {
    fn schema(&self) -> Result<Schema> {
        let label = (!self.all_labels.is_empty()).then(|| Field::label("label", &self.all_labels));
        let label = label
            .map(|label| if self.labels.values().any(Option::is_none) { label.nullable() } else { label });
        let fields = [Some(Field::image("image")), label, Some(Field::scalar("path", DType::Str))];
        Schema::new("Row", fields.into_iter().flatten())
    }

    fn extent(&self) -> Extent {
        self.files.extent()
    }

    fn chunks<'s>(&'s self, schema: &'s Schema, limit: u64) -> Result<Chunks<'s>> {
        Ok(self.files.chunks(self, schema, limit))
    }
}

impl RowFormat for ImageFolder {
    fn row<'a>(&self, schema: &Schema, path: &Path, bytes: &'a [u8]) -> Result<Value<'a>> {
        let label = path.parent().and_then(|folder| self.labels.get(folder)?.as_deref());
        let path = text_of(path.strip_prefix(&self.root).unwrap_or(path), path)?;
        let value = |field: &Field| match (field.name(), label, field.ty().kind()) {
            ("image", ..) => image::open(bytes).map(Value::from),
            ("path", ..) => Ok(path.to_owned().into()),
            ("label", Some(label), Kind::Label(_)) => field.ty().label(label),
            ("label", Some(label), _) => Ok(label.to_owned().into()),
            _ => field.when_absent(),
        };
        let values =
            schema.fields().iter().map(|field| value(field).map_err(|error| error.in_field(field.name())));
        let row = Value::Struct(values.collect::<Result<_>>()?);
        schema.check(&row).map(|()| row)
    }
}
