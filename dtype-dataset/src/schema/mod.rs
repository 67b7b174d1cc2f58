//! The type in which each field is stored, and whether the values of one schema fit another.

mod aliases;
mod annotate;
pub(crate) mod compare;
pub(crate) mod evolution;
pub(crate) mod infer;
pub(crate) mod merge;
pub(crate) mod paths;
mod readable;
mod stored;
mod times;

pub(crate) use aliases::as_named_in;
pub(crate) use compare::{Fit, Need, Remap, compare};
use dtype_core::{Field, Kind, Type};
pub(crate) use merge::{is_integer, merge, wider};
pub(crate) use stored::{FileSchema, arrow_type, needs_feature, stored_axes};
pub(crate) use times::{check_zones, is_known_zone, is_time, stored_time};

/// A field of Arrow's null type, represented as a label with no names, since only null fits that.
pub(crate) fn null_type(name: &str) -> Field {
    Field::label(name, [""; 0])
}

/// Whether `ty` is that of [`null_type`]: only nulls were seen, so the real type is unknown.
pub(crate) fn is_null_type(ty: Type<'_>) -> bool {
    matches!(ty.kind(), Kind::Label([]))
}

/// `field`, for when some files lack it: nullable and without a default, so that those files' rows read as null.
pub(crate) fn optional(field: Field) -> Field {
    field.with_default(None).nullable()
}
