//! The spelling of a schema's default that plain JSON would change, such as a NaN with a payload.
//!
//! A tensor is `{"shape": [0, 5], "bytes": BASE64}`, with its little-endian elements in C order.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::value::{Data, Elements};
use crate::{DType, Error, ErrorKind, Result, Tensor, Value};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Verbatim {
    shape: Vec<usize>,
    bytes: String,
}

/// Appends `value` if it is a tensor that needs this spelling. Returns whether it did.
pub(super) fn write(value: &Value<'_>, out: &mut Vec<u8>) -> bool {
    let spell = |shape: &[usize], bytes: &[u8]| Verbatim {
        shape: shape.into(),
        bytes: BASE64_STANDARD.encode(bytes),
    };
    let verbatim = value.view().and_then(|tensor| {
        tensor.in_c_order(|tensor| match tensor.elements {
            Elements::Raw(bytes) => Some(spell(tensor.shape, bytes)),
            _ => tensor.shape.contains(&0).then(|| spell(tensor.shape, &[])),
        })
    });
    verbatim.is_some_and(|verbatim| serde_json::to_writer(out, &verbatim).is_ok())
}

impl Verbatim {
    pub(super) fn into_value(self, dtype: DType) -> Result<Value<'static>> {
        let bytes =
            BASE64_STANDARD.decode(&self.bytes).map_err(|error| Error::new(ErrorKind::Schema, error))?;
        let data = match dtype {
            DType::Str if bytes.is_empty() => Data::Texts(Vec::new()),
            DType::Bytes if bytes.is_empty() => Data::Blobs(Vec::new()),
            _ => Data::Borrowed(&bytes),
        };
        Ok(Tensor::from_data(dtype, &self.shape, false, data)?.into_owned().into())
    }
}
