//! Arrow's view of a file's columns, with the types that the note `ARROW:schema` hints at.

use arrow_schema::{FieldRef, Schema};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, Repetition};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::KeyValue;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

/// A schema as Arrow stores it, checked so that it is safe to hand to the `parquet` crate.
pub(crate) struct Hints {
    pub(super) schema: Schema,
    note: Vec<KeyValue>,
}

impl Hints {
    /// `None` if the note is absent or damaged, which is no reason to refuse a file.
    pub(super) fn parse(note: Option<&Vec<u8>>) -> Option<Self> {
        let text = str::from_utf8(note?).ok()?;
        let bytes = BASE64_STANDARD.decode(text).ok()?;
        let message = if bytes.starts_with(&[0xff; 4]) { bytes.get(8..)? } else { &bytes };
        // Any number of fields can point at one long name or subtree, and each would get a copy.
        let options = flatbuffers::VerifierOptions {
            max_apparent_size: 16 * message.len() + (1 << 20),
            ..Default::default()
        };
        let schema = arrow_ipc::root_as_message_with_opts(&options, message).ok()?.header_as_schema()?;
        Some(Self { schema: arrow_ipc::convert::try_fb_to_schema(schema).ok()?, note: note_of(text.into()) })
    }
}

fn note_of(text: String) -> Vec<KeyValue> {
    vec![KeyValue::new(ARROW_SCHEMA_META_KEY.into(), text)]
}

/// The field of each top-level column; `None` for a struct with no fields. The crate knows all the
/// old list layouts.
pub(super) fn fields(descriptor: &SchemaDescriptor, hints: Option<&Hints>) -> Vec<Result<Option<FieldRef>>> {
    let roots = descriptor.root_schema().get_fields();
    if let Ok(whole) = to_arrow(roots, hints.map(|hints| &hints.note))
        && whole.fields().len() == roots.len()
    {
        return whole.fields().iter().map(|field| Ok(Some(field.clone()))).collect();
    }
    // One odd column or hint must not block the others.
    let hinted = hints.map(|hints| hints.schema.fields()).filter(|fields| fields.len() == roots.len());
    let field = |(index, root)| match hinted {
        Some(hinted) => alone(root, Some(&hinted[index])).or_else(|_| alone(root, None)),
        None => alone(root, None),
    };
    roots.iter().enumerate().map(field).collect()
}

/// The field that `column` would be in a file of its own.
pub(super) fn alone(column: &TypePtr, hint: Option<&FieldRef>) -> Result<Option<FieldRef>> {
    let note = hint.map(|hint| note_of(encode_arrow_schema(&Schema::new(vec![hint.clone()]))));
    Ok(to_arrow(std::slice::from_ref(column), note.as_ref())?.fields().first().cloned())
}

/// The crate panics on a map of bare values, and on a root that calls itself a list or a map.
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
