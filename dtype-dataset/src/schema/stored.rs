//! The Arrow and Parquet types in which we store each field.

use std::sync::Arc;

use arrow_schema::{DataType, Field as ArrowField, Schema as ArrowSchema, TimeUnit as ArrowUnit};
use dtype_core::walk::any_field;
use dtype_core::{
    Axis, Codec, DType, Error, ErrorKind, Field, Kind, Locate, Result, Schema, TimeStep, TimeUnit, Type, err,
};
use parquet::arrow::ArrowSchemaConverter;
use parquet::schema::types::SchemaDescPtr;

use super::{is_time, stored_time};
use crate::parquet::{MAX_DEPTH, Node, PRIMITIVES};

/// The Arrow type closest to `dtype` that holds all its values. For a complex type, that of each part.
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
    pub(crate) arrow: ArrowSchema,
    pub(crate) descriptor: SchemaDescPtr,
    pub(crate) nodes: Vec<Node>,
}

impl FileSchema {
    pub(crate) fn new(schema: &Schema, version: u32) -> Result<Self> {
        let fields = columns(schema, None, version)?;
        let arrow = ArrowSchema::new(fields);
        let descriptor = ArrowSchemaConverter::new()
            .schema_root("schema")
            .convert(&arrow)
            .map_err(|error| Error::new(ErrorKind::Schema, error))?;
        let nodes = Node::of_ours(&descriptor, schema, version);
        if descriptor.columns().iter().any(|column| column.path().parts().len() >= MAX_DEPTH) {
            return Err(err!(Limit, "the schema nests too deeply for a Parquet file"));
        }
        Ok(Self { arrow, descriptor: Arc::new(descriptor), nodes })
    }
}

#[derive(Clone, Copy)]
struct Surroundings {
    /// Hugging Face ignores a feature unless every level of the column is nullable, as in its own files.
    all_nullable: bool,
    /// pyarrow 10 cannot read a fixed-size list that is null or lies in a null struct.
    may_be_null: bool,
    version: u32,
}

fn columns(schema: &Schema, around: Option<Surroundings>, version: u32) -> Result<Vec<ArrowField>> {
    if schema.fields().is_empty() {
        return Err(err!(Schema, "Parquet cannot store a struct with no fields"));
    }
    let column = |field: &dtype_core::Field| {
        let around = around.unwrap_or(Surroundings {
            all_nullable: needs_feature(field),
            may_be_null: false,
            version,
        });
        arrow_field(field.name(), field.ty(), around).in_field(field.name())
    };
    schema.fields().iter().map(column).collect()
}

fn arrow_field(name: &str, ty: Type<'_>, around: Surroundings) -> Result<ArrowField> {
    let around = Surroundings { may_be_null: around.may_be_null || ty.is_nullable(), ..around };
    let list = |item: ArrowField, len: &Axis, may_be_null: bool| match len
        .size()
        .and_then(|len| i32::try_from(len).ok())
    {
        // Readers refuse a fixed-size list of length 0.
        Some(len @ 1..) if !may_be_null => DataType::FixedSizeList(item.into(), len),
        _ => DataType::List(item.into()),
    };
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
        (Kind::Tensor { dtype, .. }, Codec::Native) => {
            let axes = stored_axes(ty);
            let element = stored_type(dtype, ty.field().zone(), around.version);
            axes.iter().enumerate().rev().fold(element, |inner, (axis, len)| {
                let is_nullable = around.all_nullable || has_nat && axis + 1 == axes.len();
                list(ArrowField::new("element", inner, is_nullable), len, axis == 0 && around.may_be_null)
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

/// Whether Hugging Face needs a feature to make sense of this column.
pub(crate) fn needs_feature(field: &Field) -> bool {
    any_field(std::slice::from_ref(field), &|field| {
        field.codec().is_image() || matches!(field.item().kind(), Kind::Label(_))
    })
}

/// An axis for each list that stores a value of `ty`; a complex number is a list of two.
pub(crate) fn stored_axes(ty: Type<'_>) -> Vec<Axis> {
    match ty.kind() {
        Kind::Tensor { dtype, shape } if !ty.field().stays_encoded() => {
            shape.iter().copied().chain((dtype.component() != dtype).then_some(Axis::Fixed(2))).collect()
        }
        _ => Vec::new(),
    }
}
