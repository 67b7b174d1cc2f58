//! The type in which each field is stored, and whether the values of one schema fit another.

mod annotate;
pub(crate) mod compare;
pub(crate) mod merge;
mod readable;
mod stored;
mod times;

pub(crate) use compare::{Fit, Need, Remap, compare};
use dtype_core::{Field, Kind, Type};
pub(crate) use merge::{in_list, is_integer, merge, wider};
pub(crate) use stored::{FileSchema, arrow_type, needs_feature, stored_axes};
pub(crate) use times::{check_zones, is_known_zone, is_time, stored_time};

/// The field of Arrow's null type: a label with no names, which no value fits either.
pub(crate) fn null_type(name: &str) -> Field {
    Field::label(name, [""; 0])
}

/// Whether nothing but nulls has shown what this item is.
pub(crate) fn is_null_type(ty: Type<'_>) -> bool {
    matches!(ty.kind(), Kind::Label([]))
}

/// `field` for files of which some lack it. Their rows are null, whatever default the others declare.
pub(crate) fn optional(field: Field) -> Field {
    field.with_default(None).nullable()
}
