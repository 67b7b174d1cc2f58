//! From an Arrow `RecordBatch` to a batch, by way of values, so that the rule book sees each row.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StructArray};
use arrow_schema::{DataType, Field as ArrowField, Fields};
use dtype_codec::__private::decode_cell;
use dtype_core::__private::{Buffer, Data, Dims, unexpected};
use dtype_core::{
    Codec, DType, Error, ErrorKind, Field, Kind, Result, Schema, Tensor, Type, Unischema, Value,
};

use serde_json::Value as Json;

use super::{Batch, BatchBuilder};
use crate::Dynamic;
use crate::format::small_float::cast_exactly;
use crate::layout::times::{NAT, is_time};
use crate::layout::{TensorNote, dtype_of, huggingface};

impl<T: Unischema> Batch<T> {
    /// A copy of an Arrow record batch. Columns are matched by name, and as with another tool's
    /// Parquet, a column may have a wider type or shape if each of its values fits exactly. List views,
    /// `Decimal256` and lists of the null type are refused.
    ///
    /// # Errors
    /// Fails at the first row that does not fit.
    pub fn from_arrow(batch: &RecordBatch) -> Result<Self> {
        convert(T::SCHEMA, batch)
    }
}

impl Batch<Dynamic> {
    /// [`from_arrow`](Self::from_arrow) with a schema from run time.
    ///
    /// # Errors
    /// Fails at the first row that does not fit.
    pub fn from_arrow_with(schema: &Schema, batch: &RecordBatch) -> Result<Self> {
        convert(schema, batch)
    }
}

fn convert<T>(schema: &Schema, batch: &RecordBatch) -> Result<Batch<T>> {
    let found = batch.schema();
    let features = huggingface::features(found.metadata().get(huggingface::KEY).map(|note| note.as_bytes()));
    let members = members(schema, found.fields(), batch.columns(), &features)?;
    let mut builder = BatchBuilder::new(schema);
    for index in 0..batch.num_rows() {
        builder.push_numbered(&row(schema, &members, index).map_err(|error| error.in_row(index as u64))?)?;
    }
    Ok(builder.finish())
}

/// An Arrow array with its type taken apart once.
struct Source {
    array: ArrayRef,
    nulls: Option<arrow_buffer::NullBuffer>,
    parts: Parts,
    /// The names that Hugging Face's numbers stand for.
    classes: Option<Vec<String>>,
}

enum Parts {
    /// The bytes of all elements, if they have a fixed size.
    Elements(DType, arrow_buffer::Buffer),
    List(Box<Source>, Option<TensorNote>),
    Struct(Vec<Option<Source>>),
    Dictionary(Vec<usize>, Box<Source>),
    /// The `bytes` of Hugging Face's `{bytes, path}`.
    Image(Box<Source>),
    Nulls,
}

fn members(
    schema: &Schema,
    fields: &Fields,
    arrays: &[ArrayRef],
    features: &Json,
) -> Result<Vec<Option<Source>>> {
    let member = |field: &Field| match fields.find(field.name()) {
        Some((index, found)) => {
            Source::new(field, found, &arrays[index], &huggingface::member(features, field.name())).map(Some)
        }
        None => field.when_absent().map(|_| None),
    };
    schema.fields().iter().map(|field| member(field).map_err(|error| error.in_field(field.name()))).collect()
}

fn row<'a>(schema: &Schema, members: &'a [Option<Source>], index: usize) -> Result<Value<'a>> {
    let value = |(field, source): (&Field, &'a Option<Source>)| {
        source
            .as_ref()
            .map_or_else(|| field.when_absent(), |source| source.value(field.ty(), index))
            .map_err(|error| error.in_field(field.name()))
    };
    schema.fields().iter().zip(members).map(value).collect::<Result<_>>().map(Value::Struct)
}

/// Where the items of `slot` start, in an array of lists.
fn item_offset(lists: &ArrayRef, slot: usize) -> usize {
    match lists.data_type() {
        DataType::List(_) => lists.as_list::<i32>().value_offsets()[slot] as usize,
        DataType::LargeList(_) => lists.as_list::<i64>().value_offsets()[slot] as usize,
        DataType::Map(..) => lists.as_map().value_offsets()[slot] as usize,
        _ => slot * lists.as_fixed_size_list().value_length() as usize,
    }
}

impl Source {
    fn new(field: &Field, found: &ArrowField, array: &ArrayRef, feature: &Json) -> Result<Self> {
        let list = |item: &ArrowField, items: &ArrayRef| {
            // A slice of lists keeps the items of all.
            let own = item_offset(array, 0)..item_offset(array, array.len());
            Ok::<_, Error>(Parts::List(
                Box::new(Self::new(
                    field,
                    item,
                    &items.slice(own.start, own.len()),
                    huggingface::item(feature),
                )?),
                TensorNote::of(found),
            ))
        };
        let mut nulls = array.nulls().cloned();
        let parts = match (array.data_type(), field.item().kind()) {
            (DataType::List(item), _) => list(item, array.as_list::<i32>().values())?,
            (DataType::LargeList(item), _) => list(item, array.as_list::<i64>().values())?,
            (DataType::FixedSizeList(item, _), _) => list(item, array.as_fixed_size_list().values())?,
            (DataType::Map(item, _), _) => {
                // Arrow leaves the names of the two parts open.
                let (parts, arrays, nulls) = array.as_map().entries().clone().into_parts();
                let parts = parts
                    .iter()
                    .zip(["key", "value"])
                    .map(|(part, name)| ArrowField::clone(part).with_name(name));
                list(
                    item,
                    &(std::sync::Arc::new(StructArray::new(parts.collect(), arrays, nulls)) as ArrayRef),
                )?
            }
            (DataType::Struct(fields), Kind::Struct(schema)) => {
                Parts::Struct(members(schema, fields, array.as_struct().columns(), feature)?)
            }
            (DataType::Struct(fields), _)
                if field.codec().is_image()
                    && let Some((index, bytes)) = fields.find("bytes") =>
            {
                Parts::Image(Box::new(Self::new(field, bytes, array.as_struct().column(index), &Json::Null)?))
            }
            (DataType::Null, _) => Parts::Nulls,
            (DataType::Dictionary(..), _) => {
                let dictionary = array.as_any_dictionary();
                let keys =
                    if dictionary.values().is_empty() { Vec::new() } else { dictionary.normalized_keys() };
                Parts::Dictionary(keys, Box::new(Self::new(field, found, dictionary.values(), feature)?))
            }
            (data_type, _) => {
                let refusal = || unexpected(ErrorKind::DType, field.ty(), data_type);
                let dtype = dtype_of(data_type).ok_or_else(refusal)?;
                if field.zone().is_some()
                    && matches!(data_type, DataType::Timestamp(_, None) | DataType::Date32 | DataType::Date64)
                {
                    return Err(Error::new(
                        ErrorKind::DType,
                        format!("expected {}, found times without a zone", field.item()),
                    ));
                }
                let data = array.to_data();
                let bytes = match (dtype, data_type.primitive_width()) {
                    (DType::Bool, _) => array.as_boolean().values().iter().map(u8::from).collect(),
                    (_, Some(width)) if Some(width) == dtype.size() => {
                        data.buffers()[0].slice(data.offset() * width)
                    }
                    (DType::Decimal { .. }, Some(4)) => {
                        data.buffer::<i32>(0).iter().map(|number| i128::from(*number)).collect()
                    }
                    (DType::Decimal { .. }, Some(8)) => {
                        data.buffer::<i64>(0).iter().map(|number| i128::from(*number)).collect()
                    }
                    (_, Some(4)) => data
                        .buffer::<i32>(0)
                        .iter()
                        .map(|&ticks| if ticks == i32::MIN { NAT } else { ticks.into() })
                        .collect(),
                    (_, Some(_)) => return Err(refusal()),
                    (_, None) => arrow_buffer::Buffer::default(),
                };
                // Where the field has no null to give, a null over the least integer is the `NaT` that it was.
                if let Some(valid) = &mut nulls
                    && is_time(dtype)
                    && !(field.item().is_nullable() && field.shape().is_empty())
                {
                    *valid = valid
                        .iter()
                        .zip(bytes.typed_data::<i64>())
                        .map(|(is_valid, ticks)| is_valid || *ticks == NAT)
                        .collect();
                }
                Parts::Elements(dtype, bytes)
            }
        };
        let classes =
            huggingface::class_names(feature).map(|names| names.into_iter().map(String::from).collect());
        Ok(Self { array: array.clone(), nulls, parts, classes })
    }

    /// The items of the lists in `slots`, if this is a list.
    fn items(&self, slots: Range<usize>) -> Range<usize> {
        let first = item_offset(&self.array, 0);
        item_offset(&self.array, slots.start) - first..item_offset(&self.array, slots.end) - first
    }

    fn string(&self, index: usize) -> &[u8] {
        match self.array.data_type() {
            DataType::Utf8 => self.array.as_string::<i32>().value(index).as_bytes(),
            DataType::LargeUtf8 => self.array.as_string::<i64>().value(index).as_bytes(),
            DataType::Utf8View => self.array.as_string_view().value(index).as_bytes(),
            DataType::Binary => self.array.as_binary::<i32>().value(index),
            DataType::LargeBinary => self.array.as_binary::<i64>().value(index),
            DataType::BinaryView => self.array.as_binary_view().value(index),
            _ => self.array.as_fixed_size_binary().value(index),
        }
    }

    fn value(&self, ty: Type<'_>, index: usize) -> Result<Value<'_>> {
        let codec = ty.field().codec();
        match (&self.parts, ty.kind()) {
            _ if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(index)) => Ok(Value::Null),
            (Parts::Nulls, _) => Ok(Value::Null),
            (Parts::Dictionary(keys, entries), _) => entries.value(ty, keys[index]),
            (Parts::Image(bytes), _) if bytes.array.is_null(index) => Err(crate::read::only_a_path()),
            (Parts::Image(bytes), _) => bytes.value(ty, index),
            (Parts::Struct(members), Kind::Struct(schema)) => row(schema, members, index),
            (Parts::List(items, _), Kind::List { item, .. }) => {
                let values = self.items(index..index + 1).enumerate().map(|(position, index)| {
                    items.value(item, index).map_err(|error| error.at_index(position))
                });
                values.collect::<Result<_>>().map(Value::List)
            }
            (Parts::Elements(DType::Str, _), Kind::Label(_)) => {
                ty.label(&String::from_utf8_lossy(self.string(index)))
            }
            (Parts::Elements(..), Kind::Label(_)) => match self.class(ty, index)? {
                Some((_, Some(name))) => ty.label(name),
                class => Ok(class.map_or(Value::Null, |(position, _)| Value::Label(position))),
            },
            (Parts::Elements(..), Kind::Tensor { dtype: DType::Str, .. }) if self.classes.is_some() => {
                Ok(self.class(ty, index)?.and_then(|(_, name)| name).map_or(Value::Null, Value::from))
            }
            (Parts::Elements(DType::Bytes, _), Kind::Image | Kind::Tensor { .. }) if codec.is_image() => {
                Ok(dtype_codec::image::open(self.string(index))?.into())
            }
            (Parts::Elements(DType::Bytes, _), Kind::Tensor { dtype, shape })
                if codec != Codec::Native && (dtype != DType::Bytes || !shape.is_empty()) =>
            {
                decode_cell(ty, self.string(index), &mut Default::default(), &Default::default())
            }
            (_, Kind::Tensor { dtype, .. }) => self.tensor(ty, dtype, index).map(Value::from),
            _ => Err(unexpected(ErrorKind::DType, ty, self.array.data_type())),
        }
    }

    /// A label's number, and its name if there are names. `None` for Hugging Face's unlabelled rows.
    fn class(&self, ty: Type<'_>, index: usize) -> Result<Option<(usize, Option<&str>)>> {
        match (Value::from(self.elements(ty, DType::I64, &[], index..index + 1)?).get::<i64>(), &self.classes)
        {
            (Some(-1), _) => Ok(None),
            (Some(position @ 0..), None) => Ok(Some((position as usize, None))),
            (Some(position @ 0..), Some(names)) => match names.get(position as usize) {
                Some(name) => Ok(Some((position as usize, Some(name)))),
                None => Err(unexpected(ErrorKind::Value, ty, format_args!("label number {position}"))),
            },
            _ => Err(unexpected(ErrorKind::Value, ty, "a negative label number")),
        }
    }

    fn tensor(&self, ty: Type<'_>, dtype: DType, index: usize) -> Result<Tensor<'_>> {
        let axes = ty.field().shape();
        let (mut source, mut slots, mut shape) = (self, index..index + 1, Dims::new());
        while let Parts::List(items, _) = &source.parts {
            let mut lens = slots.clone().map(|slot| source.items(slot..slot + 1).len());
            let hidden = || match (source.array.as_fixed_size_list_opt(), &self.parts) {
                (Some(lists), _) => lists.value_length() as usize,
                (_, Parts::List(_, Some(TensorNote::Nested(sizes))))
                    if let Some(&Some(size)) = sizes.get(shape.len()) =>
                {
                    size
                }
                _ => axes.get(shape.len()).map_or(Some(2), dtype_core::Axis::size).unwrap_or(0),
            };
            let len = lens.next().unwrap_or_else(hidden);
            shape.push(len);
            if lens.any(|len| Some(&len) != shape.last()) {
                return Err(unexpected(ErrorKind::Shape, ty, "lists of unequal length"));
            }
            (slots, source) = (source.items(slots), items);
            if source
                .nulls
                .as_ref()
                .is_some_and(|nulls| nulls.slice(slots.start, slots.len()).null_count() > 0)
            {
                return Err(unexpected(ErrorKind::Null, ty, "a null among its elements"));
            }
        }
        if dtype.component() != dtype && shape.pop() != Some(2) {
            return Err(unexpected(ErrorKind::Shape, ty, "no last axis of two floats"));
        }
        let Parts::List(_, Some(TensorNote::Flat(flat))) = &self.parts else {
            return source.elements(ty, dtype, &shape, slots);
        };
        let tensor = source.elements(ty, dtype, &flat.stored, slots)?;
        if !flat.is_permuted() {
            return Ok(tensor);
        }
        let ordered = flat.to_c_order(dtype, tensor.bytes().unwrap_or_default())?;
        Tensor::from_data(dtype, &flat.shape(), false, Data::Owned(ordered))
    }

    fn elements(
        &self,
        ty: Type<'_>,
        dtype: DType,
        shape: &[usize],
        slots: Range<usize>,
    ) -> Result<Tensor<'_>> {
        let Parts::Elements(found, bytes) = &self.parts else {
            return Err(unexpected(ErrorKind::DType, ty, self.array.data_type()));
        };
        let data = match (found.size(), dtype) {
            (None, DType::Bytes) => Data::Blobs(slots.map(|index| self.string(index).into()).collect()),
            (None, DType::Str) if *found == DType::Str => {
                Data::Texts(slots.map(|index| String::from_utf8_lossy(self.string(index))).collect())
            }
            (Some(size), _) if *found == dtype.component() => {
                Data::Borrowed(&bytes[slots.start * size..slots.end * size])
            }
            (Some(size), _) if dtype != DType::Bool && *found != DType::Bool => {
                let mut cast = Buffer::new(dtype);
                cast_exactly(
                    *found,
                    dtype.component(),
                    &bytes[slots.start * size..slots.end * size],
                    &mut cast,
                )
                .map_err(|(_, error)| error)?;
                Data::Owned(cast)
            }
            _ => return Err(unexpected(ErrorKind::DType, ty, found)),
        };
        Tensor::from_data(dtype, shape, false, data)
    }
}
