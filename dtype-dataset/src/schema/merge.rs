//! One field that holds the values of two, for files that differ.

use dtype_core::{Axis, Codec, DType, Field, Kind, Schema, TimeStep, TimeUnit, Type};

use super::{is_null_type, optional};

/// `None` if no field can hold both.
pub(crate) fn merge(left: &Field, right: &Field) -> Option<Field> {
    if left == right {
        return Some(left.clone());
    }
    Some(merge_types(left.ty(), right.ty())?.with_name(left.name()).with_description(left.description()))
}

fn merge_types(left: Type<'_>, right: Type<'_>) -> Option<Field> {
    let axis =
        |left: &Axis, right: &Axis| if left == right && left.size().is_some() { *left } else { Axis::Any };
    let same_codec = left.field().codec() == right.field().codec()
        && left.field().converts_to_rgb() == right.field().converts_to_rgb();
    let field = match (left.kind(), right.kind()) {
        _ if same_codec && left.field().is_upright() != right.field().is_upright() => return None,
        _ if is_null_type(left) && !is_null_type(right) => merge_types(right, right)?,
        _ if is_null_type(right) && !is_null_type(left) => merge_types(left, left)?,
        (Kind::List { len, item }, Kind::List { len: other_len, item: other }) => {
            merge_types(item, other)?.list(axis(len, other_len))
        }
        (Kind::List { len, item }, Kind::Tensor { dtype, shape })
            if right.field().codec() == Codec::Native =>
        {
            let (other_len, inner) = shape.split_first()?;
            let other =
                Field::tensor("", dtype, inner.iter().copied().collect()).with_zone(right.field().zone());
            merge_types(item, other.ty())?.in_list(axis(len, other_len))
        }
        (Kind::Tensor { .. }, Kind::List { .. }) => return merge_types(right, left),
        (Kind::Tensor { dtype, shape }, Kind::Tensor { dtype: other_dtype, shape: other })
            if same_codec && shape.len() == other.len() =>
        {
            let shape = shape.iter().zip(other.iter()).map(|(left, right)| axis(left, right)).collect();
            // A time without a zone is not an instant, so it cannot merge with one that has a zone.
            let zone = match (left.field().zone(), right.field().zone()) {
                (None, None) => None,
                (Some(zone), Some(other)) => Some(if zone == other { zone } else { "UTC" }),
                _ => return None,
            };
            let field = Field::tensor("", common(dtype, other_dtype)?, shape)
                .with_codec(left.field().codec())
                .with_zone(zone)
                .keep_encoded(left.field().stays_encoded());
            if left.field().converts_to_rgb() { field.convert_to_rgb() } else { field }
        }
        (Kind::Image, Kind::Image) => Field::image(""),
        // A file whose image column holds only paths infers it as a struct.
        (Kind::Image, Kind::Struct(parts)) | (Kind::Struct(parts), Kind::Image)
            if parts.field("bytes").is_some() =>
        {
            Field::image("")
        }
        (Kind::Label(names), Kind::Label(others)) => {
            let mut seen = std::collections::HashSet::new();
            Field::label("", names.iter().chain(others).map(|name| &**name).filter(|name| seen.insert(*name)))
        }
        (Kind::Struct(schema), Kind::Struct(other)) => {
            let shared = schema.fields().iter().map(|field| {
                other.field(field.name()).map_or(Some(optional(field.clone())), |other| merge(field, other))
            });
            let added = other.fields().iter().filter(|field| schema.field(field.name()).is_none());
            let added = added.map(|field| Some(optional(field.clone())));
            Field::structure(
                "",
                Schema::new(schema.name(), shared.chain(added).collect::<Option<Vec<_>>>()?).ok()?,
            )
        }
        _ => return None,
    };
    let field = field.with_upright(left.field().is_upright() || right.field().is_upright());
    Some(if left.is_nullable() || right.is_nullable() { field.nullable() } else { field })
}

/// A dtype for a column that changed between files. Where none holds every value of both, as when
/// pandas turned integers with nulls into floats, a value that does not fit fails at its row.
fn common(left: DType, right: DType) -> Option<DType> {
    use DType::{Bytes, Datetime, Decimal, F64, I16, I32, I64, Str, Timedelta};
    use TimeUnit::{Days, Micros, Millis, Nanos, Seconds};

    let finer = |steps: [TimeStep; 2]| {
        let known = [Nanos, Micros, Millis, Seconds, Days].map(TimeStep::of);
        known.into_iter().find(|step| steps.contains(step) && steps.iter().all(|step| known.contains(step)))
    };
    let is_real = |dtype| is_integer(dtype) || wider(dtype, F64).is_some();
    wider(left, right).or_else(|| match (left, right) {
        (Str, Bytes) | (Bytes, Str) => Some(Bytes),
        (Datetime(left), Datetime(right)) => finer([left, right]).map(Datetime),
        (Timedelta(left), Timedelta(right)) => finer([left, right]).map(Timedelta),
        (Decimal { precision, scale }, Decimal { precision: other_precision, scale: other_scale }) => {
            let whole = precision.saturating_sub(scale).max(other_precision.saturating_sub(other_scale));
            let scale = scale.max(other_scale);
            Some(Decimal { precision: (whole + scale).min(38), scale })
        }
        _ if is_integer(left) && is_integer(right) => {
            let holds_both =
                |dtype: &DType| [left, right].iter().all(|own| wider(*own, *dtype) == Some(*dtype));
            [I16, I32, I64].into_iter().find(holds_both).or(Some(Decimal { precision: 20, scale: 0 }))
        }
        _ => (is_real(left) && is_real(right)).then_some(F64),
    })
}

pub(crate) fn is_integer(dtype: DType) -> bool {
    wider(dtype, DType::I64).or(wider(dtype, DType::U64)).is_some()
}

/// The one of two dtypes that holds every value of the other.
pub(crate) fn wider(left: DType, right: DType) -> Option<DType> {
    use DType::{F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};

    const LADDERS: [&[DType]; 6] = [
        &[I8, I16, I32, I64],
        &[U8, U16, U32, U64],
        &[U8, I16, I32, I64],
        &[U16, I32, I64],
        &[U32, I64],
        &[F16, F32, F64],
    ];
    let on_ladder = |ladder: &[DType]| {
        let rung = |dtype| ladder.iter().position(|known| *known == dtype);
        Some(ladder[rung(left)?.max(rung(right)?)])
    };
    if left == right { Some(left) } else { LADDERS.into_iter().find_map(on_ladder) }
}
