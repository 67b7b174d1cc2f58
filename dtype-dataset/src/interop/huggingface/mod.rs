//! Hugging Face's features: the JSON that marks columns as images, class labels and arrays.

pub(crate) mod card;
mod yaml;

use arrow_schema::{DataType, Field as ArrowField, Fields, TimeUnit};
use dtype_core::{DType, Field, Kind, Schema};
use serde_json::{Value as Json, json};

use crate::schema::needs_feature;

pub(crate) const KEY: &str = "huggingface";

/// The features by column name from the footer's `huggingface` value, or null if it has none.
pub(crate) fn features(note: Option<&[u8]>) -> Json {
    let info = note.and_then(|note| serde_json::from_slice::<Json>(note).ok());
    info.and_then(|mut info| info.pointer_mut("/info/features").map(Json::take)).unwrap_or_default()
}

/// The feature of a list's items.
pub(crate) fn item(feature: &Json) -> &Json {
    if feature.is_array() { &feature[0] } else { &feature["feature"] }
}

/// The feature of a struct's field. A `Sequence` of a struct is stored as a struct of lists.
pub(crate) fn member(feature: &Json, name: &str) -> Json {
    if feature["_type"] == "Sequence" { json!([feature["feature"][name]]) } else { feature[name].clone() }
}

/// The names of a `ClassLabel` feature, unless there are none or some repeat.
pub(crate) fn class_names(feature: &Json) -> Option<Vec<&str>> {
    let names = feature["names"].as_array().filter(|_| feature["_type"] == "ClassLabel")?;
    let names: Vec<_> = names.iter().map(Json::as_str).collect::<Option<_>>()?;
    let distinct = names.iter().collect::<std::collections::HashSet<_>>().len();
    (distinct == names.len() && distinct > 0).then_some(names)
}

/// The footer's `huggingface` value for these columns; `None` if no column needs a feature.
pub(crate) fn describe(schema: &Schema, columns: &Fields) -> Option<String> {
    let described = schema.fields().iter().zip(columns).filter(|(field, _)| needs_feature(field));
    let features: Vec<_> =
        described.map(|(field, column)| (field.name(), feature(field, column.data_type()))).collect();
    (!features.is_empty()).then(|| format!(r#"{{"info":{{"features":{}}}}}"#, object(features)))
}

/// Builds a JSON object as text, since the order of a struct's fields matters and `Json` would sort them.
fn object(members: Vec<(&str, String)>) -> String {
    let members: Vec<_> =
        members.into_iter().map(|(name, json)| format!("{}:{json}", Json::from(name))).collect();
    format!("{{{}}}", members.join(","))
}

fn feature(field: &Field, data_type: &DataType) -> String {
    // Old releases know only `Sequence`, but a `Sequence` of a struct means a struct of lists.
    let list = |item: &ArrowField, length: i32| {
        let is_struct = matches!(item.data_type(), DataType::Struct(_)) && !field.codec().is_image();
        let name = if is_struct { "List" } else { "Sequence" };
        format!(r#"{{"feature":{},"length":{length},"_type":"{name}"}}"#, feature(field, item.data_type()))
    };
    match (data_type, field.item().kind()) {
        // `[feature]` is the only spelling of a list of structs that both old and new releases read.
        (DataType::List(item), Kind::Struct(_)) if matches!(item.data_type(), DataType::Struct(_)) => {
            format!("[{}]", feature(field, item.data_type()))
        }
        (DataType::List(item), _) => list(item, -1),
        (DataType::FixedSizeList(item, length), _) => list(item, *length),
        (DataType::Struct(columns), Kind::Struct(schema)) => {
            let fields = schema.fields().iter().zip(columns);
            object(fields.map(|(field, column)| (field.name(), feature(field, column.data_type()))).collect())
        }
        (DataType::Struct(_), _) if field.converts_to_rgb() && field.dtype() == Some(DType::U8) => {
            json!({"mode": "RGB", "_type": "Image"}).to_string()
        }
        (DataType::Struct(_), _) => json!({"_type": "Image"}).to_string(),
        (_, Kind::Label(names)) => json!({"names": names, "_type": "ClassLabel"}).to_string(),
        _ => json!({"dtype": value_name(data_type), "_type": "Value"}).to_string(),
    }
}

fn value_name(data_type: &DataType) -> String {
    let unit = |unit: &TimeUnit| match unit {
        TimeUnit::Second => "s",
        TimeUnit::Millisecond => "ms",
        TimeUnit::Microsecond => "us",
        TimeUnit::Nanosecond => "ns",
    };
    match data_type {
        DataType::Timestamp(step, None) => format!("timestamp[{}]", unit(step)),
        DataType::Timestamp(step, Some(zone)) => format!("timestamp[{}, tz={zone}]", unit(step)),
        DataType::Duration(step) => format!("duration[{}]", unit(step)),
        DataType::Decimal128(precision, scale) => format!("decimal128({precision}, {scale})"),
        DataType::Utf8 => "string".into(),
        DataType::Boolean => "bool".into(),
        _ => data_type.to_string().to_lowercase(),
    }
}
