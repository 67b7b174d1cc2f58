//! Writing checked values as the members of an archive.

use dtype_core::raw::{Elements, TensorView};
use dtype_core::{Codec, DType, Kind, Locate, Result, Schema, Type, Value};

use super::names::{Format, LIST, STRUCT, escape};
use crate::bytes::append;
use crate::{cell, image, npy, zip};

pub(super) struct Writer<'o> {
    zip: zip::Writer<'o>,
    /// The path of the value being written, or of its folder with a final `/`.
    path: String,
}

impl<'o> Writer<'o> {
    pub(super) fn new(out: &'o mut Vec<u8>) -> Self {
        Self { zip: zip::Writer::new(out), path: String::with_capacity(64) }
    }

    pub(super) fn finish(self) -> Result<()> {
        self.zip.finish()
    }

    pub(super) fn fields(&mut self, schema: &Schema, row: &Value<'_>) -> Result<()> {
        let Value::Struct(values) = row else { unreachable!("the row was checked") };
        schema.fields().iter().zip(values).try_for_each(|(field, value)| {
            self.entry(&escape(field.name()), field.ty(), value).in_field(field.name())
        })
    }

    /// Writes `value` under `name` in the current folder.
    pub(super) fn entry(&mut self, name: &str, ty: Type<'_>, value: &Value<'_>) -> Result<()> {
        let folder_len = self.path.len();
        self.path += name;
        self.value(ty, value)?;
        self.path.truncate(folder_len);
        Ok(())
    }

    fn value(&mut self, ty: Type<'_>, value: &Value<'_>) -> Result<()> {
        let codec = ty.field().codec();
        match (value, ty.kind()) {
            (Value::Null, _) => Ok(()),
            (_, Kind::Struct(schema)) => {
                self.path.push('/');
                let members_before = self.zip.count();
                self.fields(schema, value)?;
                if self.zip.count() == members_before { self.marker(STRUCT, &[], &[1]) } else { Ok(()) }
            }
            (Value::List(items), Kind::List { item, .. }) if !is_one_array(item, items) => {
                self.path.push('/');
                let mask: Vec<u8> = items.iter().map(|item| u8::from(!matches!(item, Value::Null))).collect();
                self.marker(LIST, &[mask.len()], &mask)?;
                items.iter().enumerate().try_for_each(|(index, value)| {
                    self.entry(itoa::Buffer::new().format(index), item, value).at_index(index)
                })
            }
            (Value::Encoded(file), _) => {
                self.member(Format::Image(file.header().format), false, |out| append(out, file.bytes()))
            }
            _ => match (codec, value.view()) {
                (Codec::Native, Some(TensorView { shape: [], elements: Elements::Blobs([blob]), .. })) => {
                    self.member(Format::Bytes, false, |out| append(out, blob))
                }
                (Codec::Native | Codec::Npy | Codec::Npz, _) => {
                    self.member(Format::Npy, codec == Codec::Npz, |out| npy::write(ty, value, out))
                }
                (Codec::Png | Codec::Jpeg { .. } | Codec::Image, _) => {
                    let format =
                        image::checked::written_format(codec, ty.field().dtype().unwrap_or(DType::U8))?;
                    self.member(Format::Image(format), false, |out| cell::encode(ty, value, out))
                }
            },
        }
    }

    fn marker(&mut self, name: &str, shape: &[usize], bools: &[u8]) -> Result<()> {
        let folder_len = self.path.len();
        self.path += name;
        let tensor = TensorView { dtype: DType::Bool, shape, fortran: false, elements: Elements::Raw(bools) };
        self.member(Format::Npy, false, |out| npy::write_tensor(tensor, out))?;
        self.path.truncate(folder_len);
        Ok(())
    }

    fn member(
        &mut self,
        format: Format,
        deflate: bool,
        write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        self.path += format.extension();
        self.zip.add(&self.path, deflate, write)
    }
}

/// Whether a list is written as one array of strings, as a NumPy user expects.
fn is_one_array(item: Type<'_>, items: &[Value<'_>]) -> bool {
    const FREE_PADDING: usize = 1 << 20;
    const MEMBER_OVERHEAD: usize = 64;
    match item.kind() {
        _ if item.is_nullable() => false,
        Kind::Label(_) => true,
        Kind::Tensor { dtype: DType::Str, shape } if shape.is_empty() => {
            // An array pads every string to the longest, so one long string could make its size quadratic.
            let lens = items.iter().map(|text| text.as_str().map_or(0, str::len));
            let (longest, apart) =
                lens.fold((0, 0), |(longest, sum), len| (len.max(longest), sum + len + MEMBER_OVERHEAD));
            longest.saturating_mul(items.len()) <= FREE_PADDING.max(apart.saturating_mul(4))
        }
        _ => false,
    }
}
