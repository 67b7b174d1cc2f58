//! The Arrow and Parquet types in which we store each field.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field as ArrowField, Schema as ArrowSchema, TimeUnit as ArrowUnit};
use dtype_core::{Axis, Codec, DType, Error, ErrorKind, Kind, Result, Schema, TimeStep, TimeUnit, Type};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowSchemaConverter, encode_arrow_schema};
use parquet::file::metadata::KeyValue;
use parquet::schema::types::SchemaDescPtr;

use super::times::{is_known_zone, is_time, stored_time};
use super::{Node, huggingface};

/// The dtypes that Arrow has as they are.
pub(crate) static PRIMITIVES: [(DType, DataType); 12] = [
    (DType::Bool, DataType::Boolean),
    (DType::I8, DataType::Int8),
    (DType::I16, DataType::Int16),
    (DType::I32, DataType::Int32),
    (DType::I64, DataType::Int64),
    (DType::U8, DataType::UInt8),
    (DType::U16, DataType::UInt16),
    (DType::U32, DataType::UInt32),
    (DType::U64, DataType::UInt64),
    (DType::F16, DataType::Float16),
    (DType::F32, DataType::Float32),
    (DType::F64, DataType::Float64),
];

/// The Arrow type closest to `dtype` that holds all its values; for a complex type, each half.
pub(crate) fn arrow_type(dtype: DType, zone: Option<&str>) -> DataType {
    let unit = |step: TimeStep| match (step.unit, step.count) {
        (TimeUnit::Seconds, 1) => Some(ArrowUnit::Second),
        (TimeUnit::Millis, 1) => Some(ArrowUnit::Millisecond),
        (TimeUnit::Micros, 1) => Some(ArrowUnit::Microsecond),
        (TimeUnit::Nanos, 1) => Some(ArrowUnit::Nanosecond),
        _ => None,
    };
    match dtype.component() {
        DType::Datetime(step) if step == TimeStep::of(TimeUnit::Days) => DataType::Date32,
        DType::Datetime(step) => {
            unit(step).map_or(DataType::Int64, |unit| DataType::Timestamp(unit, zone.map(Into::into)))
        }
        DType::Timedelta(step) => unit(step).map_or(DataType::Int64, DataType::Duration),
        DType::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
        DType::Str => DataType::Utf8,
        DType::Bytes => DataType::Binary,
        dtype => PRIMITIVES
            .iter()
            .find(|(known, _)| *known == dtype)
            .map_or(DataType::Float32, |(_, data_type)| data_type.clone()),
    }
}

/// The type of the elements in a file of this format version.
fn stored_type(dtype: DType, zone: Option<&str>, version: u32) -> DataType {
    match arrow_type(if version > 1 { stored_time(dtype).0 } else { dtype }, zone) {
        // Spark refuses Parquet's half floats.
        DataType::Float16 => DataType::Float32,
        DataType::Timestamp(unit, _) if version == 1 && unit != ArrowUnit::Microsecond => DataType::Int64,
        DataType::Date32 | DataType::Duration(ArrowUnit::Second) if version == 1 => DataType::Int64,
        data_type => data_type,
    }
}

/// How a schema is laid out in a file that we write.
pub(crate) struct FileSchema {
    arrow: ArrowSchema,
    pub(crate) descriptor: SchemaDescPtr,
    pub(crate) nodes: Vec<Node>,
}

impl FileSchema {
    pub(crate) fn new(schema: &Schema, version: u32) -> Result<Self> {
        let fields = columns(schema, None, version)?;
        let features = huggingface::describe(schema, &fields);
        let arrow = ArrowSchema::new(fields).with_metadata(
            features.map(|json| (huggingface::KEY.to_owned(), json)).into_iter().collect::<HashMap<_, _>>(),
        );
        let descriptor = ArrowSchemaConverter::new()
            .schema_root("schema")
            .convert(&arrow)
            .map_err(|error| Error::new(ErrorKind::Schema, error))?;
        let nodes = Node::of_ours(&descriptor, schema, version);
        if descriptor
            .columns()
            .iter()
            .any(|column| column.path().parts().len() >= crate::format::schema::MAX_DEPTH)
        {
            return Err(Error::new(ErrorKind::Limit, "the schema nests too deeply for a Parquet file"));
        }
        Ok(Self { arrow, descriptor: Arc::new(descriptor), nodes })
    }

    /// The footer notes that tell Arrow readers the fixed sizes, and Hugging Face the features.
    pub(crate) fn notes(&self) -> Vec<KeyValue> {
        // Arrow readers refuse a schema that nests 64 deep, but do well without one.
        let shallow = self
            .descriptor
            .columns()
            .iter()
            .all(|column| column.path().parts().len() - (column.max_rep_level() as usize) < 60);
        let arrow =
            shallow.then(|| KeyValue::new(ARROW_SCHEMA_META_KEY.into(), encode_arrow_schema(&self.arrow)));
        self.arrow
            .metadata()
            .iter()
            .map(|(key, value)| KeyValue::new(key.clone(), value.clone()))
            .chain(arrow)
            .collect()
    }
}

#[derive(Clone, Copy)]
struct Surroundings {
    /// Hugging Face drops a feature unless the whole column is nullable, as its own would be.
    all_nullable: bool,
    /// pyarrow 10 cannot read a fixed-size list that is null or lies in a null struct.
    may_be_null: bool,
    version: u32,
}

fn columns(schema: &Schema, around: Option<Surroundings>, version: u32) -> Result<Vec<ArrowField>> {
    if schema.fields().is_empty() {
        return Err(Error::new(ErrorKind::Schema, "Parquet cannot store a struct with no fields"));
    }
    let column = |field: &dtype_core::Field| {
        let around = around.unwrap_or(Surroundings {
            all_nullable: huggingface::has_feature(field),
            may_be_null: false,
            version,
        });
        arrow_field(field.name(), field.ty(), around).map_err(|error| error.in_field(field.name()))
    };
    schema.fields().iter().map(column).collect()
}

fn arrow_field(name: &str, ty: Type<'_>, around: Surroundings) -> Result<ArrowField> {
    let around = Surroundings { may_be_null: around.may_be_null || ty.is_nullable(), ..around };
    let list = |item: ArrowField, len: &Axis, may_be_null: bool| match len
        .size()
        .and_then(|len| i32::try_from(len).ok())
    {
        // No reader takes a fixed size of 0.
        Some(len @ 1..) if !may_be_null => DataType::FixedSizeList(item.into(), len),
        _ => DataType::List(item.into()),
    };
    if let Some(zone) = ty.field().zone().filter(|zone| !is_known_zone(zone)) {
        let message = format!("expected a time zone such as `America/New_York` or `+05:30`, found `{zone}`");
        return Err(Error::new(ErrorKind::Schema, message));
    }
    let has_nat = around.version > 1
        && ty.field().codec() == Codec::Native
        && matches!(ty.kind(), Kind::Tensor { dtype, .. } if is_time(dtype));
    let data_type = match (ty.kind(), ty.field().codec()) {
        (Kind::List { len, item }, _) => {
            // Older releases of Hugging Face have no feature for a list of structs with a fixed length.
            let is_open = around.version > 1 && around.all_nullable && matches!(item.kind(), Kind::Struct(_));
            let item = arrow_field("element", item, Surroundings { may_be_null: false, ..around })?;
            list(item, len, around.may_be_null || is_open)
        }
        (Kind::Struct(schema), _) => DataType::Struct(columns(schema, Some(around), around.version)?.into()),
        (Kind::Label(_), _) => DataType::Int64,
        (Kind::Tensor { dtype, shape }, Codec::Native) => {
            let halves = (dtype.component() != dtype).then_some(Axis::Fixed(2));
            let axes: Vec<_> = shape.iter().copied().chain(halves).collect();
            let element = stored_type(dtype, ty.field().zone(), around.version);
            axes.iter().enumerate().rev().fold(element, |inner, (axis, len)| {
                list(
                    ArrowField::new(
                        "element",
                        inner,
                        around.all_nullable || has_nat && axis + 1 == axes.len(),
                    ),
                    len,
                    axis == 0 && around.may_be_null,
                )
            })
        }
        (_, codec) if codec.is_image() => DataType::Struct(
            vec![
                ArrowField::new("bytes", DataType::Binary, true),
                ArrowField::new("path", DataType::Utf8, true),
            ]
            .into(),
        ),
        _ => DataType::Binary,
    };
    Ok(ArrowField::new(
        name,
        data_type,
        ty.is_nullable() || around.all_nullable || has_nat && ty.field().shape().is_empty(),
    ))
}
