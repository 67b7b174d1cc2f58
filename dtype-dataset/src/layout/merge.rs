//! One field that holds the values of two, for files that differ.

use dtype_core::{Axis, Codec, DType, Field, Kind, Schema, Type};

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
        (Kind::List { len, item }, Kind::List { len: other_len, item: other }) => {
            merge_types(item, other)?.list(axis(len, other_len))
        }
        (Kind::List { len, item }, Kind::Tensor { dtype, shape })
            if right.field().codec() == Codec::Native =>
        {
            let (other_len, inner) = shape.split_first()?;
            merge_types(item, Field::tensor("", dtype, inner.iter().copied().collect()).ty())?
                .list(axis(len, other_len))
        }
        (Kind::Tensor { .. }, Kind::List { .. }) => return merge_types(right, left),
        (Kind::Tensor { dtype, shape }, Kind::Tensor { dtype: other_dtype, shape: other })
            if same_codec && shape.len() == other.len() =>
        {
            let shape = shape.iter().zip(other.iter()).map(|(left, right)| axis(left, right)).collect();
            let field = Field::tensor("", wider(dtype, other_dtype)?, shape).with_codec(left.field().codec());
            if left.field().converts_to_rgb() { field.convert_to_rgb() } else { field }
        }
        (Kind::Image, Kind::Image) => Field::image(""),
        (Kind::Label(names), Kind::Label(others)) => Field::label(
            "",
            names.iter().chain(others.iter().filter(|name| !names.contains(name))).map(|name| &**name),
        ),
        (Kind::Struct(schema), Kind::Struct(other)) => {
            let optional = |field: &Field| field.clone().with_default(None).nullable();
            let shared = schema.fields().iter().map(|field| {
                other.field(field.name()).map_or(Some(optional(field)), |other| merge(field, other))
            });
            let added = other
                .fields()
                .iter()
                .filter(|field| schema.field(field.name()).is_none())
                .map(|field| Some(optional(field)));
            Field::structure(
                "",
                Schema::new(schema.name(), shared.chain(added).collect::<Option<Vec<_>>>()?).ok()?,
            )
        }
        _ => return None,
    };
    Some(if left.is_nullable() || right.is_nullable() { field.nullable() } else { field })
}

/// The one of two dtypes that holds every value of the other.
pub(super) fn wider(left: DType, right: DType) -> Option<DType> {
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
