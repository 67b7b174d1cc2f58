//! A folder of images, with the subfolders as labels.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use dtype::{DType, Error, ErrorKind, Field, Kind, Result, Schema, Value, image};

use super::files::{Files, RowFormat};
use super::{Chunks, Extent, Source};

pub(super) struct ImageFolder {
    root: PathBuf,
    files: Files,
}

impl ImageFolder {
    pub(super) fn new(root: &Path, files: Files) -> Self {
        let folder = if root.is_dir() { root } else { root.parent().unwrap_or(root) };
        Self { root: folder.into(), files }
    }

    /// The file's path below the root, and its folder there unless that is the root.
    fn path_and_label<'p>(&self, file: &'p Path) -> Result<(&'p str, Option<&'p str>)> {
        let path = file.strip_prefix(&self.root).unwrap_or(file).to_str().ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, "the name is not UTF-8; rename it").in_file(file.display())
        })?;
        Ok((path, path.rsplit_once('/').map(|(folder, _)| folder)))
    }
}

impl Source for ImageFolder {
    fn schema(&self) -> Result<Schema> {
        let labels = self.files.0.iter().map(|file| Ok(self.path_and_label(&file.path)?.1));
        let mut labels = labels.collect::<Result<BTreeSet<_>>>()?;
        let some_lack_one = labels.remove(&None);
        let label = (!labels.is_empty()).then(|| Field::label("label", labels.into_iter().flatten()));
        let label = label.map(|label| if some_lack_one { label.nullable() } else { label });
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
        let (path, label) = self.path_and_label(path)?;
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
