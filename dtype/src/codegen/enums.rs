//! The parts of an enum with data.

use crate::{Field, Kind, Name, Schema};

/// The names of the variants, if `field` is an enum that the derive could have made. Any other stays a struct.
pub(super) fn enum_labels(field: &Field) -> Option<&[Name]> {
    let Kind::Struct(schema) = field.item().kind() else { return None };
    let (label, data) = schema.fields().split_first()?;
    let is_usual = label.name() == "kind"
        && !data.is_empty()
        && data.iter().all(|own| !own.name().eq_ignore_ascii_case("kind"));
    if let (Kind::Label(names), true) = (label.ty().kind(), field.is_enum() && is_usual) {
        Some(names)
    } else {
        None
    }
}

/// The fields of the variant `name`, if it has data.
pub(super) fn variant_schema<'s>(variants: &'s Schema, name: &str) -> Option<&'s Schema> {
    if let Kind::Struct(schema) = variants.field(name)?.ty().kind() { Some(schema) } else { None }
}
