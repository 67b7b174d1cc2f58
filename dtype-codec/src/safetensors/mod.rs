//! A struct as a safetensors file, such as a model's weights.
//!
//! Each tensor is named by its path, as in PyTorch's `state_dict`: `encoder.layers.0.weight`. A `None` is left out.
//! A `String` or a label goes into the file's metadata under its path.
//!
//! ```
//! use dtype::ndarray::{Array2, array};
//! use dtype::safetensors;
//!
//! #[derive(dtype::Unischema, Debug, PartialEq)]
//! struct Linear {
//!     #[unischema(shape = [n, _])]
//!     weight: Array2<f32>,
//!     #[unischema(shape = [n])]
//!     bias: Vec<f32>,
//! }
//!
//! let (layer, mut bytes) = (Linear { weight: array![[0.5, 2.0]], bias: vec![1.0] }, Vec::new());
//! safetensors::encode(&layer, &mut bytes)?;
//! assert_eq!(safetensors::decode::<Linear>(&bytes)?, layer);
//! # Ok::<(), dtype::Error>(())
//! ```

mod format;

use std::collections::{BTreeSet, HashMap};

use dtype_core::rules::unexpected;
use dtype_core::{
    DType, ErrorKind, FieldType, Kind, Locate, Result, Schema, Tensor, Type, Unischema, Value, err,
};
use safetensors::SafeTensors;
use safetensors::tensor::TensorView;

pub(crate) use self::format::stored_dtype;
use self::format::{damaged, dtype_of};
#[cfg(feature = "arrays")]
pub(crate) use self::format::{header, tensors_in};
use crate::bytes::append;

/// Checks a derived struct, and appends its file.
///
/// # Errors
/// Fails, and appends nothing, if a value does not fit its field, or the format cannot hold it.
pub fn encode<'a, T: Unischema + FieldType<'a>>(row: &T, out: &mut Vec<u8>) -> Result<()> {
    encode_row(T::SCHEMA, &row.to_value(), out)
}

/// Reads a file as a derived struct. Views borrow from `bytes`, and other tensors are ignored.
///
/// # Errors
/// Fails if the file is damaged or does not fit `T`. Nothing is cast.
pub fn decode<'a, T: Unischema + FieldType<'a>>(bytes: &'a [u8]) -> Result<T> {
    T::from_value(decode_row(T::SCHEMA, bytes)?)
}

/// [`encode`] with a schema from run time.
///
/// # Errors
/// As [`encode`].
pub fn encode_row(schema: &Schema, row: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    schema.check(row)?;
    let mut parts = Parts::default();
    parts.add_fields("", schema, row)?;
    let views = parts.tensors.iter().map(|(name, tensor)| {
        let view = TensorView::new(
            stored_dtype(tensor.dtype())?,
            tensor.shape().into(),
            tensor.bytes().unwrap_or_default(),
        );
        Ok((name, view.map_err(damaged)?))
    });
    let texts = Some(parts.texts).filter(|texts| !texts.is_empty());
    append(
        out,
        &safetensors::serialize(views.collect::<Result<Vec<_>>>()?, texts)
            .map_err(|cause| err!(Limit, "{cause}"))?,
    )
}

/// [`decode`] with a schema from run time.
///
/// # Errors
/// As [`decode`].
pub fn decode_row<'a>(schema: &Schema, bytes: &'a [u8]) -> Result<Value<'a>> {
    let tensors = SafeTensors::deserialize(bytes).map_err(damaged)?;
    let texts = SafeTensors::read_metadata(bytes).map_err(damaged)?.1.metadata().clone().unwrap_or_default();
    let names = tensors.names().into_iter().map(String::from).chain(texts.keys().cloned()).collect();
    let row = Stored { tensors, texts, names }.fields("", schema)?;
    schema.check(&row).map(|()| row)
}

#[derive(Default)]
struct Parts<'v> {
    tensors: Vec<(String, Tensor<'v>)>,
    texts: HashMap<String, String>,
    names: BTreeSet<String>,
}

impl<'v> Parts<'v> {
    fn add_fields(&mut self, prefix: &str, schema: &Schema, row: &'v Value<'_>) -> Result<()> {
        let Value::Struct(values) = row else { unreachable!("the row has been checked") };
        schema.fields().iter().zip(values).try_for_each(|(field, value)| {
            self.add(format!("{prefix}{}", field.name()), field.ty(), value).in_field(field.name())
        })
    }

    fn add(&mut self, path: String, ty: Type<'_>, value: &'v Value<'_>) -> Result<()> {
        let before = self.names.len();
        match (ty.kind(), value) {
            (_, Value::Null) => return Ok(()),
            (Kind::Struct(schema), _) => self.add_fields(&format!("{path}."), schema, value)?,
            (Kind::List { item, .. }, Value::List(items)) => {
                for (index, value) in items.iter().enumerate() {
                    let before = self.names.len();
                    self.add(format!("{path}.{index}"), item, value).at_index(index)?;
                    if self.names.len() == before {
                        return Err(err!(
                            Unsupported,
                            "safetensors has no name for an item that is null or empty"
                        )
                        .at_index(index));
                    }
                }
            }
            _ if path == "__metadata__" || !self.names.insert(path.clone()) => {
                return Err(err!(Schema, "the name `{path}` is taken"));
            }
            (Kind::Label(names), Value::Label(position)) => {
                _ = self.texts.insert(path, names[*position].to_string())
            }
            _ if let Some(text) = value.as_str() => _ = self.texts.insert(path, text.into()),
            _ if let Some(tensor) = value.view() => {
                stored_dtype(tensor.dtype)?;
                self.tensors.push((path, tensor.to_tensor().into_c_order()))
            }
            _ => return Err(err!(Unsupported, "safetensors cannot hold {}", value.describe())),
        }
        if ty.is_nullable() && self.names.len() == before {
            return Err(err!(Unsupported, "an empty value in an optional field would be read as null"));
        }
        Ok(())
    }
}

struct Stored<'a> {
    tensors: SafeTensors<'a>,
    texts: HashMap<String, String>,
    names: BTreeSet<String>,
}

impl<'a> Stored<'a> {
    /// The names below `path`, without it.
    fn below(&self, path: &str) -> impl Iterator<Item = &str> {
        let prefix = format!("{path}.");
        self.names.range(prefix.clone()..).map_while(move |name| name.strip_prefix(&prefix))
    }

    fn has(&self, path: &str, ty: Type<'_>) -> bool {
        match ty.kind() {
            Kind::Struct(_) | Kind::List { .. } => self.below(path).next().is_some(),
            _ => self.names.contains(path),
        }
    }

    fn fields(&self, prefix: &str, schema: &Schema) -> Result<Value<'a>> {
        let values = schema.fields().iter().map(|field| {
            let mut paths = field.names().map(|name| format!("{prefix}{name}"));
            let may_be_empty =
                !field.is_nullable() && matches!(field.ty().kind(), Kind::Struct(_) | Kind::List { .. });
            match paths.find(|path| self.has(path, field.ty())) {
                Some(path) => self.value(&path, field.ty()),
                None if may_be_empty && field.default_value().is_none() => {
                    self.value(&format!("{prefix}{}", field.name()), field.ty())
                }
                None => field.when_absent(),
            }
            .in_field(field.name())
        });
        values.collect::<Result<_>>().map(Value::Struct)
    }

    fn value(&self, path: &str, ty: Type<'_>) -> Result<Value<'a>> {
        match (ty.kind(), self.texts.get(path)) {
            (Kind::Struct(schema), _) => self.fields(&format!("{path}."), schema),
            (Kind::List { item, .. }, _) => {
                let indices =
                    self.below(path).filter_map(|rest| rest.split('.').next()?.parse::<usize>().ok());
                let items = (0..indices.max().map_or(0, |last| last.saturating_add(1))).map(|index| {
                    match format!("{path}.{index}") {
                        path if self.has(&path, item) => self.value(&path, item).at_index(index),
                        // As in PyTorch, where a layer without weights has no entry.
                        _ if item.is_nullable() && index < self.names.len() + 1024 => Ok(Value::Null),
                        path => Err(err!(Missing, "the file has later items, but no `{path}`")),
                    }
                });
                items.collect::<Result<_>>().map(Value::List)
            }
            (Kind::Label(_), Some(name)) => ty.label(name),
            (Kind::Tensor { dtype: DType::Str, .. }, Some(text)) => Ok(text.clone().into()),
            _ => {
                let tensor = self
                    .tensors
                    .tensor(path)
                    .map_err(|_| unexpected(ErrorKind::DType, ty, "text in the metadata"))?;
                Ok(Tensor::from_bytes(dtype_of(tensor.dtype())?, tensor.shape(), tensor.data())?.into())
            }
        }
    }
}
