//! Arrow's view of a file's columns, with the types that the key `ARROW:schema` hints at.

use arrow_schema::{DataType, FieldRef, Schema, TimeUnit as ArrowUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use dtype_core::{DType, TimeStep, TimeUnit};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, Repetition};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::KeyValue;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

/// The footer's `ARROW:schema`, verified so that it is safe to hand to the `parquet` crate.
pub(crate) struct Hints {
    pub(crate) schema: Schema,
    note: Vec<KeyValue>,
}

impl Hints {
    /// `None` if the value is absent or damaged. The file can still be read without it.
    pub(crate) fn parse(note: Option<&Vec<u8>>) -> Option<Self> {
        let text = str::from_utf8(note?).ok()?;
        let bytes = BASE64_STANDARD.decode(text).ok()?;
        let message = if bytes.starts_with(&[0xff; 4]) { bytes.get(8..)? } else { &bytes };
        let schema = arrow_ipc::root_as_message_with_opts(&verifier_options(message), message)
            .ok()?
            .header_as_schema()?;
        Some(Self { schema: arrow_ipc::convert::try_fb_to_schema(schema).ok()?, note: note_of(text.into()) })
    }
}

/// Many flatbuffer fields can share one long name or subtree, and parsing copies it for each. This bounds the total.
pub(crate) fn verifier_options(message: &[u8]) -> flatbuffers::VerifierOptions {
    flatbuffers::VerifierOptions { max_apparent_size: 16 * message.len() + (1 << 20), ..Default::default() }
}

fn note_of(text: String) -> Vec<KeyValue> {
    vec![KeyValue::new(ARROW_SCHEMA_META_KEY.into(), text)]
}

/// The Arrow field of each top-level column; `None` for a struct with no fields. The `parquet` crate converts them,
/// since it knows the legacy list layouts.
pub(crate) fn fields(descriptor: &SchemaDescriptor, hints: Option<&Hints>) -> Vec<Result<Option<FieldRef>>> {
    let roots = descriptor.root_schema().get_fields();
    if let Ok(whole) = to_arrow(roots, hints.map(|hints| &hints.note))
        && whole.fields().len() == roots.len()
    {
        return whole.fields().iter().map(|field| Ok(Some(field.clone()))).collect();
    }
    // Convert column by column, so that one unsupported column or bad hint does not block the others.
    let hinted = hints.map(|hints| hints.schema.fields()).filter(|fields| fields.len() == roots.len());
    let field = |(index, root)| match hinted {
        Some(hinted) => alone(root, Some(&hinted[index])).or_else(|_| alone(root, None)),
        None => alone(root, None),
    };
    roots.iter().enumerate().map(field).collect()
}

/// The field that `column` would be in a file of its own.
pub(crate) fn alone(column: &TypePtr, hint: Option<&FieldRef>) -> Result<Option<FieldRef>> {
    let note = hint.map(|hint| note_of(encode_arrow_schema(&Schema::new(vec![hint.clone()]))));
    Ok(to_arrow(std::slice::from_ref(column), note.as_ref())?.fields().first().cloned())
}

/// Converts with the `parquet` crate, avoiding its panics on a map whose entries are not groups, and on a root
/// annotated as a list or map.
fn to_arrow(columns: &[TypePtr], note: Option<&Vec<KeyValue>>) -> Result<Schema> {
    fn has_bare_map(ty: &TypePtr) -> bool {
        let is_map =
            matches!(ty.get_basic_info().converted_type(), ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE);
        ty.is_group()
            && (matches!(ty.get_fields(), [only] if is_map && only.is_primitive() && only.get_basic_info().repetition() == Repetition::REPEATED)
                || ty.get_fields().iter().any(has_bare_map))
    }
    if columns.iter().any(has_bare_map) {
        return Err(ParquetError::General("a map of values that are no pairs".into()));
    }
    let root = Type::group_type_builder("").with_fields(columns.to_vec()).build()?;
    parquet_to_arrow_schema(&SchemaDescriptor::new(root.into()), note)
}

/// The dtypes that have an identical Arrow type.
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

/// The dtype that holds the values of an Arrow type.
pub(crate) fn dtype_of(data_type: &DataType) -> Option<DType> {
    let step = |unit: &ArrowUnit| {
        TimeStep::of(match unit {
            ArrowUnit::Second => TimeUnit::Seconds,
            ArrowUnit::Millisecond => TimeUnit::Millis,
            ArrowUnit::Microsecond => TimeUnit::Micros,
            ArrowUnit::Nanosecond => TimeUnit::Nanos,
        })
    };
    Some(match data_type {
        DataType::Timestamp(unit, _) => DType::Datetime(step(unit)),
        DataType::Date32 => DType::Datetime(TimeStep::of(TimeUnit::Days)),
        DataType::Date64 => DType::Datetime(TimeStep::of(TimeUnit::Millis)),
        DataType::Duration(unit) | DataType::Time32(unit) | DataType::Time64(unit) => {
            DType::Timedelta(step(unit))
        }
        DataType::Decimal32(precision, scale)
        | DataType::Decimal64(precision, scale)
        | DataType::Decimal128(precision, scale)
        | DataType::Decimal256(precision @ ..=38, scale) => {
            DType::Decimal { precision: *precision, scale: (*scale).try_into().ok()? }
        }
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => DType::Str,
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => {
            DType::Bytes
        }
        _ => PRIMITIVES.iter().find(|(_, known)| known == data_type)?.0,
    })
}
