//! Choosing and changing the fields of a reader.

use dtype_codec::Limits;
use dtype_core::{DType, Preset, Result, Rounding};

use super::Reader;
use crate::api::row::Dynamic;
use crate::load::Change;

impl<T, L> Reader<T, L> {
    /// Reads only the named fields, in the order given. The rows and all settings stay.
    ///
    /// # Errors
    /// Fails on a name that is unknown or given twice.
    pub fn select(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Reader<Dynamic, L>> {
        let names = Vec::from_iter(names);
        self.selection.select(&Vec::from_iter(names.iter().map(AsRef::as_ref))).map(Reader::of)
    }

    /// Has the workers cast the tensors in the named fields as `preset` says. A value that does not fit fails
    /// at its row.
    ///
    /// # Errors
    /// Fails if there is no such field, or its default does not fit.
    pub fn cast(
        &self,
        preset: Preset,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Reader<Dynamic, L>> {
        let mut selection = self.selection.clone();
        for name in names {
            let own = selection.schema().select([&name])?;
            if preset.cast_schema(&own)? != own {
                selection = selection.changed(Change::Preset { field: name.as_ref().into(), preset })?;
            }
        }
        Ok(Reader::of(selection))
    }

    /// Has the workers cast one field. A value that does not fit fails at its row.
    ///
    /// # Errors
    /// Fails if there is no such field, or no cast from its type.
    pub fn cast_field(&self, name: &str, dtype: DType, rounding: Rounding) -> Result<Reader<Dynamic, L>> {
        self.changed(Change::Cast { field: name.into(), dtype, rounding })
    }

    /// Has the workers decode the images of [`Field::image`](dtype_core::Field::image) fields. The value of each is
    /// then a tensor of its own dtype and shape.
    pub fn decode_images(&self) -> Reader<Dynamic, L> {
        self.changed(Change::DecodeImages(self.limits())).expect("the schema stays")
    }

    /// Has the workers resize, crop and flip the images of a field, straight into the batch.
    ///
    /// What is random follows the shuffle's seed, the epoch and the row, so it is the same after a resume. All
    /// fields and frames of a row get the same crop and flip, as a photo and its mask need.
    ///
    /// # Errors
    /// Fails if there is no such field, it holds no images of `uint8`, or a setting makes no sense.
    #[cfg(feature = "image")]
    pub fn prepare_images(
        &self,
        name: &str,
        ops: &dtype_codec::image::ImageOps,
    ) -> Result<Reader<Dynamic, L>> {
        self.changed(Change::PrepareImages { field: name.into(), ops: ops.clone(), limits: self.limits() })
    }

    fn limits(&self) -> Limits {
        self.selection.content.sources()[0].scan.catalog.limits
    }

    fn changed(&self, change: Change) -> Result<Reader<Dynamic, L>> {
        self.selection.changed(change).map(Reader::of)
    }
}
