//! The spelling of a schema's default that plain JSON would change, such as a NaN with a payload.
//!
//! A tensor is `{"shape": [0, 5], "bytes": BASE64}`, with its little-endian elements in C order. An
//! image file has `"format"` and `"dtype"` too.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::value::{Data, Elements};
use crate::{DType, EncodedImage, Error, ErrorKind, ImageFormat, ImageHeader, Result, Tensor, Type, Value};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Verbatim {
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<Format>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dtype: Option<DType>,
    shape: Vec<usize>,
    bytes: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Png,
    Jpeg,
}

/// Appends `value` if it is a tensor or an image that needs this spelling, and says so.
pub(super) fn write(value: &Value<'_>, out: &mut Vec<u8>) -> bool {
    let spell = |shape: &[usize], bytes: &[u8]| Verbatim {
        format: None,
        dtype: None,
        shape: shape.into(),
        bytes: BASE64_STANDARD.encode(bytes),
    };
    let verbatim = match value {
        Value::Encoded(image) => {
            let ImageHeader { format, dtype, height, width, channels } = *image.header();
            let format = match format {
                ImageFormat::Png => Format::Png,
                ImageFormat::Jpeg => Format::Jpeg,
            };
            Some(Verbatim {
                format: Some(format),
                dtype: Some(dtype),
                ..spell(&[height, width, channels], image.bytes())
            })
        }
        _ => value.view().and_then(|tensor| {
            tensor.in_c_order(|tensor| match tensor.elements {
                Elements::Raw(bytes) => Some(spell(tensor.shape, bytes)),
                _ => tensor.shape.contains(&0).then(|| spell(tensor.shape, &[])),
            })
        }),
    };
    verbatim.is_some_and(|verbatim| serde_json::to_writer(out, &verbatim).is_ok())
}

impl Verbatim {
    pub(super) fn into_value(self, ty: Type<'_>) -> Result<Value<'static>> {
        let refuse = |message: &dyn std::fmt::Display| Error::new(ErrorKind::Schema, message);
        let bytes = BASE64_STANDARD.decode(&self.bytes).map_err(|error| refuse(&error))?;
        match (self.format, self.dtype, &*self.shape, ty.field().dtype()) {
            (Some(format), Some(dtype @ (DType::U8 | DType::U16)), &[height, width, channels], _) => {
                let format = match format {
                    Format::Png => ImageFormat::Png,
                    Format::Jpeg => ImageFormat::Jpeg,
                };
                let header = ImageHeader { format, dtype, height, width, channels };
                Ok(EncodedImage::from_parts(header, bytes.into()).into())
            }
            (None, None, shape, Some(dtype)) => {
                let data = match dtype {
                    DType::Str if bytes.is_empty() => Data::Texts(Vec::new()),
                    DType::Bytes if bytes.is_empty() => Data::Blobs(Vec::new()),
                    _ => Data::Borrowed(&bytes),
                };
                Ok(Tensor::from_data(dtype, shape, false, data)?.into_owned().into())
            }
            _ => Err(refuse(&format_args!("this object spells no value of {ty}"))),
        }
    }
}
