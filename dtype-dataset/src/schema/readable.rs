//! Whether a column can be read as a field, unless both are structs, and the forms that its values pass through.

use dtype_core::raw::can_cast;
use dtype_core::{Axis, Codec, DType, Error, ErrorKind, Field, Kind, Result, Schema, err};

use super::{is_integer, is_null_type, stored_axes};
use crate::parquet::ShapedTensor;

/// The `stored` and `decoded` forms of `wanted`, if `found` can be read as it. Values are still checked on reading.
///
/// In files that are not `ours`, an engine may have widened or renamed any type.
pub(super) fn readable_item(wanted: &Field, found: &Field, ours: bool) -> Result<[Field; 2]> {
    let require = |holds: bool, kind| if holds { Ok(()) } else { Err(mismatch(kind, wanted, found)) };
    let same_lists = || require(agree(wanted.lists(), found.lists()), ErrorKind::Shape);
    let is_bytes = |field: &Field| {
        field.dtype() == Some(DType::Bytes) && field.shape().is_empty() && field.codec() == Codec::Native
    };
    let from_bytes = |decoded: Field| {
        same_lists().map(|()| [wanted.with_item(Field::scalar("", DType::Bytes)).with_default(None), decoded])
    };
    let unchanged = |()| [wanted.clone(), wanted.clone()];

    match (wanted.item().kind(), found.item().kind()) {
        // A column of only nulls and empty lists fits any type with at least as many lists or axes.
        _ if is_null_type(found.item()) => {
            let rank =
                if wanted.codec() == Codec::Native { wanted.all_axes().len() } else { wanted.lists().len() };
            require(rank >= found.lists().len(), ErrorKind::Shape).map(unchanged)
        }
        // An image is stored as a struct of `bytes` and `path`, and can be read as one.
        (Kind::Struct(_), _) if found.codec().is_image() => same_lists().map(unchanged),
        (_, Kind::Struct(parts))
            if wanted.codec().is_image() && parts.field("bytes").is_some_and(is_bytes) =>
        {
            from_bytes(wanted.clone())
        }
        // Another tool's struct of a tensor's elements and sizes can be read as either. Binding tells whether it is one.
        (Kind::Struct(parts), Kind::Tensor { .. }) | (Kind::Tensor { .. }, Kind::Struct(parts))
            if !ours && parts.field(ShapedTensor::DATA).is_some() =>
        {
            same_lists().map(unchanged)
        }
        _ if is_bytes(found) && wanted.codec() != Codec::Native => from_bytes(wanted.clone()),
        _ if is_bytes(wanted) && found.codec() != Codec::Native && found.dtype() != Some(DType::Bytes) => {
            same_lists().map(unchanged)
        }
        (Kind::Tensor { .. } | Kind::Image, _) if found.codec() != Codec::Native => {
            from_bytes(with_found_codec(wanted, found).map_err(|kind| mismatch(kind, wanted, found))?)
        }
        _ => {
            require(converts(wanted, found, ours), ErrorKind::DType)?;
            if wanted.zone().is_some()
                && found.zone().is_none()
                && matches!(found.dtype(), Some(DType::Datetime(_)))
            {
                return Err(err!(DType, "expected {}, found times without a zone", wanted.item()));
            }
            let axes = if wanted.dtype() == found.dtype() {
                wanted.all_axes()
            } else {
                [wanted.lists().to_vec(), stored_axes(wanted.item())].concat()
            };
            // Our files record the sizes after an empty axis only within a tensor, so outer lists cannot be read as
            // more axes of a multi-dimensional one.
            let keeps_sizes = !ours || wanted.shape().len() <= found.shape().len().max(1);
            require(agree(&axes, &found.all_axes()) && keeps_sizes, ErrorKind::Shape).map(unchanged)
        }
    }
}

/// Whether elements or labels of `found` may convert exactly to those of `wanted`, depending on their values.
fn converts(wanted: &Field, found: &Field, ours: bool) -> bool {
    match (wanted.item().kind(), found.item().kind()) {
        _ if wanted.stays_encoded() => false,
        (Kind::Label(_), Kind::Label(_)) => true,
        (Kind::Label(_), Kind::Tensor { dtype, .. }) => dtype == DType::Str || is_integer(dtype) && !ours,
        (Kind::Tensor { dtype, .. }, Kind::Label(_)) => dtype == DType::Str || is_integer(dtype),
        (Kind::Tensor { dtype, .. }, Kind::Tensor { dtype: stored, .. }) => {
            let are_strings = dtype.size().is_none() && stored.size().is_none();
            let casts = can_cast(stored, dtype.component()) && dtype != DType::Bool && stored != DType::Bool;
            dtype == stored || !ours && (are_strings || casts)
        }
        _ => false,
    }
}

/// `wanted` with the codec that decodes the cells of `found`.
fn with_found_codec(wanted: &Field, found: &Field) -> Result<Field, ErrorKind> {
    let (is_image, dtypes) = (found.codec().is_image(), wanted.dtype().zip(found.dtype()));
    if dtypes.is_some_and(|(wanted, found)| wanted != found) || wanted.stays_encoded() && !is_image {
        return Err(ErrorKind::DType);
    }
    // A grey or palette image fits with or without a channel axis, and `convert = rgb` takes any number of channels.
    let ignores_channels =
        is_image && (wanted.converts_to_rgb() || wanted.shape().len() != found.shape().len());
    let [axes, found_axes] = [wanted, found]
        .map(|field| field.shape().get(..2).filter(|_| ignores_channels).unwrap_or(field.shape()));
    if dtypes.is_some() && !agree(axes, found_axes) {
        return Err(ErrorKind::Shape);
    }
    let mut decoded = wanted.clone();
    if let Some(dtype) = wanted.dtype().filter(|_| !wanted.stays_encoded()) {
        let codec = if is_image { Codec::Image } else { found.codec() };
        decoded = wanted.with_item(Field::tensor("", dtype, wanted.shape().clone()).with_codec(codec));
        decoded = decoded.with_upright(is_image && (wanted.is_upright() || found.is_upright()));
    }
    if is_image
        && matches!(wanted.shape().axes(), [_, _, Axis::Fixed(3)])
        && (wanted.converts_to_rgb() || found.converts_to_rgb())
    {
        decoded = decoded.convert_to_rgb();
    }
    Schema::new("", [decoded.clone()]).map(|_| decoded).map_err(|_| ErrorKind::DType)
}

pub(super) fn mismatch(kind: ErrorKind, wanted: &Field, found: &Field) -> Error {
    let has_codec = found.codec() != Codec::Native && found.dtype().is_some();
    let codec = if has_codec { format!(" as {}", found.codec().name()) } else { String::new() };
    Error::new(kind, format!("expected {}, found {}{codec}", wanted.ty().kind(), found.ty().kind()))
}

/// Whether some shape satisfies both lists of axes.
pub(super) fn agree(left: &[Axis], right: &[Axis]) -> bool {
    left.len() == right.len()
        && left
            .iter()
            .zip(right)
            .all(|(left, right)| left.size().zip(right.size()).is_none_or(|(left, right)| left == right))
}
