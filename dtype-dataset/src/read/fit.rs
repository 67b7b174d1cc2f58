//! Whether a wanted schema can read a dataset's, as far as the footers tell.

use dtype_core::__private::{can_cast, with_item};
use dtype_core::{Axis, Codec, DType, Error, ErrorKind, Field, Kind, Result, Schema};

use crate::catalog::Columns;
use crate::layout::{is_integer, is_vacant};

/// The wanted schema in the two forms that reading goes through.
pub(super) struct Fit {
    /// What the pages hold: `bytes` in place of each codec cell.
    pub(super) stored: Schema,
    /// The wanted schema with the codecs that the cells really have.
    pub(super) decoded: Schema,
}

/// Fails with every mismatch.
pub(super) fn fit(wanted: &Schema, columns: &Columns) -> Result<Fit> {
    fit_struct(wanted, |field| match (columns.refusal(field.name()), columns.found.field(field.name())) {
        (Some(error), _) => Err(error.clone()),
        (_, Some(found)) if columns.untyped.contains(field.name()) && found.codec() == Codec::Native => {
            Ok([field.clone(), field.clone()])
        }
        (_, found) => fit_field(field, found, columns.ours),
    })
}

fn fit_struct(wanted: &Schema, fit_one: impl Fn(&Field) -> Result<[Field; 2]>) -> Result<Fit> {
    let (mut stored, mut decoded, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for field in wanted.fields() {
        match fit_one(field) {
            Ok([as_stored, as_decoded]) => {
                stored.push(as_stored);
                decoded.push(as_decoded);
            }
            Err(error) => errors.push(error),
        }
    }
    Error::all(errors)?;
    Ok(Fit { stored: Schema::new(wanted.name(), stored)?, decoded: Schema::new(wanted.name(), decoded)? })
}

fn fit_field(wanted: &Field, found: Option<&Field>, ours: bool) -> Result<[Field; 2]> {
    match found {
        None => wanted.when_absent().map(|_| [wanted.clone(), wanted.clone()]),
        Some(found) => fit_present(wanted, found, ours),
    }
    .map_err(|error| error.in_field(wanted.name()))
}

fn fit_present(wanted: &Field, found: &Field, ours: bool) -> Result<[Field; 2]> {
    let mismatch = |kind| {
        let codec = if found.codec() == Codec::Native || found.dtype().is_none() {
            String::new()
        } else {
            format!(" as {}", found.codec().name())
        };
        Error::new(kind, format!("expected {}, found {}{codec}", wanted.ty().kind(), found.ty().kind()))
    };
    let require = |holds: bool, kind| if holds { Ok(()) } else { Err(mismatch(kind)) };
    let same_lists = || require(agree(&lists(wanted), &lists(found)), ErrorKind::Shape);
    let is_bytes = |field: &Field| {
        field.dtype() == Some(DType::Bytes) && field.shape().is_empty() && field.codec() == Codec::Native
    };
    let cell =
        |decoded: Field| same_lists().map(|()| [with_item(wanted, Field::scalar("", DType::Bytes)), decoded]);
    let unchanged = || [wanted.clone(), wanted.clone()];

    match (wanted.item().kind(), found.item().kind()) {
        // Nulls and empty lists, which may stand for anything.
        _ if is_vacant(found.item()) && !ours => {
            let axes = if wanted.codec() == Codec::Native { all_axes(wanted) } else { lists(wanted) };
            require(axes.len() >= lists(found).len(), ErrorKind::Shape).map(|()| unchanged())
        }
        (Kind::Struct(schema), Kind::Struct(other)) => {
            same_lists()?;
            let Fit { stored, decoded } =
                fit_struct(schema, |field| fit_field(field, other.field(field.name()), ours))?;
            let default = wanted.default_value().filter(|_| stored == decoded);
            Ok([stored, decoded]
                .map(|schema| with_item(wanted, Field::structure("", schema)).with_default(default.clone())))
        }
        // Hugging Face's `{bytes, path}`, as it is.
        (Kind::Struct(_), _) if found.codec().is_image() => same_lists().map(|()| unchanged()),
        (_, Kind::Struct(other))
            if wanted.codec().is_image() && other.field("bytes").is_some_and(is_bytes) =>
        {
            cell(wanted.clone())
        }
        _ if is_bytes(found) && wanted.codec() != Codec::Native => cell(wanted.clone()),
        _ if is_bytes(wanted) && found.codec() != Codec::Native && found.dtype() != Some(DType::Bytes) => {
            same_lists().map(|()| unchanged())
        }

        (Kind::Tensor { .. } | Kind::Image, _) if found.codec() != Codec::Native => {
            require(
                wanted.dtype().zip(found.dtype()).is_none_or(|(wanted, found)| wanted == found),
                ErrorKind::DType,
            )?;
            require(found.codec().is_image() || !wanted.stays_encoded(), ErrorKind::DType)?;
            // A grey image fits with or without a channel axis, and `convert = rgb` takes any.
            let axes = if found.codec().is_image()
                && (wanted.converts_to_rgb() || wanted.shape().len() != found.shape().len())
            {
                2
            } else {
                usize::MAX
            };
            let leading = |field: &Field| field.shape().iter().take(axes).copied().collect::<Vec<_>>();
            require(
                wanted.dtype().is_none()
                    || found.dtype().is_none()
                    || agree(&leading(wanted), &leading(found)),
                ErrorKind::Shape,
            )?;
            let mut decoded = match wanted.dtype() {
                Some(dtype) if !wanted.stays_encoded() => {
                    let codec = if found.codec().is_image() { Codec::Image } else { found.codec() };
                    with_item(wanted, Field::tensor("", dtype, wanted.shape().clone()).with_codec(codec))
                }
                _ => wanted.clone(),
            };
            let holds_rgb =
                matches!(wanted.shape().axes(), [_, _, Axis::Fixed(3)]) && found.codec().is_image();
            if holds_rgb && (wanted.converts_to_rgb() || found.converts_to_rgb()) {
                decoded = decoded.convert_to_rgb();
            }
            require(Schema::new("", [decoded.clone()]).is_ok(), ErrorKind::DType)?;
            cell(decoded)
        }

        (wanted_item, found_item) => {
            let mut axes = all_axes(wanted);
            let readable = match (wanted_item, found_item) {
                _ if wanted.stays_encoded() => false,
                (Kind::Label(_), Kind::Label(_)) => true,
                (Kind::Label(_), Kind::Tensor { dtype, .. }) => {
                    dtype == DType::Str || is_integer(dtype) && !ours
                }
                (Kind::Tensor { dtype, .. }, Kind::Label(_)) => dtype == DType::Str || is_integer(dtype),
                (Kind::Tensor { dtype, .. }, Kind::Tensor { dtype: stored, .. }) if dtype == stored => true,
                // Engines widen and rename types, so each value gets the chance to be exact.
                (Kind::Tensor { dtype, .. }, Kind::Tensor { dtype: stored, .. }) if !ours => {
                    axes.extend((dtype.component() != dtype).then_some(Axis::Fixed(2)));
                    let strings = dtype.size().is_none() && stored.size().is_none();
                    strings
                        || can_cast(stored, dtype.component())
                            && dtype != DType::Bool
                            && stored != DType::Bool
                }
                _ => false,
            };
            require(readable, ErrorKind::DType)?;
            if wanted.zone().is_some()
                && found.zone().is_none()
                && matches!(found.dtype(), Some(DType::Datetime(_)))
            {
                let message = format!("expected {}, found times without a zone", wanted.item());
                return Err(Error::new(ErrorKind::DType, message));
            }
            require(agree(&axes, &all_axes(found)), ErrorKind::Shape)?;
            // The sizes behind an empty axis are kept for whole tensors only.
            let (rank, stored_rank) = (wanted.shape().len(), found.shape().len());
            require(!ours || rank <= stored_rank.max(1), ErrorKind::Shape)?;
            Ok(unchanged())
        }
    }
}

fn lists(field: &Field) -> Vec<Axis> {
    let mut lens = Vec::new();
    let mut ty = field.ty();
    while let Kind::List { len, item } = ty.kind() {
        lens.push(*len);
        ty = item;
    }
    lens
}

/// The lengths of a field's lists, and then the axes of its tensors.
pub fn all_axes(field: &Field) -> Vec<Axis> {
    lists(field).into_iter().chain(field.shape().iter().copied()).collect()
}

/// Whether some shape fits both.
fn agree(left: &[Axis], right: &[Axis]) -> bool {
    left.len() == right.len()
        && left
            .iter()
            .zip(right)
            .all(|(left, right)| left.size().zip(right.size()).is_none_or(|(left, right)| left == right))
}
