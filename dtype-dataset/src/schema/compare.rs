//! Whether values of a found schema fit a wanted one. Fields are matched by name.

use dtype_core::{DType, Error, ErrorKind, Field, Kind, Name, Result, Schema, Type, Value, err};

use super::is_null_type;
use super::readable::{agree, mismatch, readable_item};

/// How closely two schemas must agree.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Need {
    /// They differ only in the order of fields and labels, as an append demands.
    Same,
    /// No field is dropped, cast or re-encoded. Sizes and nulls are checked later, row by row.
    Uncast {
        /// The rows come from files such as `.npz`, which hold labels and decimals as text and leave out nulls.
        from_row_files: bool,
    },
    /// The found columns may be readable as the wanted fields, with casts that lose nothing.
    Readable {
        /// dtype wrote the files, so no engine has widened their types.
        ours: bool,
    },
}

/// Whether rows of `found` go into `wanted`.
///
/// # Errors
/// Lists every mismatch.
pub fn check(found: &Schema, wanted: &Schema, need: Need) -> Result<()> {
    compare(found, wanted, need).map(drop)
}

/// How values get from the found schema into the wanted one.
pub(crate) struct Fit {
    /// The wanted schema as pages hold it, with `bytes` in place of each encoded cell.
    pub(crate) stored: Schema,
    /// The wanted schema with the codecs that the found cells were written with.
    pub(crate) decoded: Schema,
    pub(crate) remap: Remap,
}

pub(crate) fn compare(found: &Schema, wanted: &Schema, need: Need) -> Result<Fit> {
    let (mut forms, mut moves, mut errors) = ([Vec::new(), Vec::new()], Vec::new(), Vec::new());
    for field in wanted.fields() {
        let index = found.index_of(field.name());
        let fit =
            index.map_or_else(|| absent(field, need), |index| present(&found.fields()[index], field, need));
        match fit {
            Ok((own, remap)) => {
                forms.iter_mut().zip(own).for_each(|(fields, field)| fields.push(field));
                moves.extend(index.map(|index| (index, remap)));
            }
            Err(error) => errors.push(error.in_field(field.name())),
        }
    }
    let dropped = found
        .fields()
        .iter()
        .filter(|field| !matches!(need, Need::Readable { .. }) && wanted.field(field.name()).is_none());
    errors.extend(dropped.map(|field| err!(Schema, "the dataset has no such column").in_field(field.name())));
    Error::all(errors)?;
    let stays = moves
        .iter()
        .enumerate()
        .all(|(position, (index, remap))| position == *index && *remap == Remap::Nothing);
    let [stored, decoded] = forms.map(|fields| Schema::new(wanted.name(), fields));
    Ok(Fit {
        stored: stored?,
        decoded: decoded?,
        remap: if stays { Remap::Nothing } else { Remap::Fields(moves) },
    })
}

/// One field's `stored` and `decoded` forms, as in [`Fit`], and its remap.
type FieldFit = ([Field; 2], Remap);

fn absent(wanted: &Field, need: Need) -> Result<FieldFit> {
    match need {
        Need::Readable { .. } => _ = wanted.when_absent()?,
        Need::Uncast { from_row_files: true } if wanted.is_nullable() => {}
        _ => {
            return Err(err!(Schema, "the dataset has {}, but the rows have no such field", wanted.ty()));
        }
    }
    Ok(([wanted.clone(), wanted.clone()], Remap::Nothing))
}

fn present(found: &Field, wanted: &Field, need: Need) -> Result<FieldFit> {
    let remap = match (need, found.item().kind(), wanted.item().kind()) {
        (Need::Same, ..) if !is_stored_alike(found.ty(), wanted.ty()) => {
            let unnamed = |field: &Field| field.clone().with_name("").to_string().split_off(2);
            let (wanted, found) = (unnamed(wanted), unnamed(found));
            return Err(err!(Schema, "expected {wanted}, as in the dataset, found {found}"));
        }
        (_, Kind::Struct(_), Kind::Struct(_)) if !agree(wanted.lists(), found.lists()) => {
            return Err(mismatch(ErrorKind::Shape, wanted, found));
        }
        (_, Kind::Struct(inner), Kind::Struct(wanted_inner)) => {
            let Fit { stored, decoded, remap } = compare(inner, wanted_inner, need)?;
            // A default holds decoded values, so drop it where the stored form has encoded cells.
            let default = wanted.default_value().filter(|_| stored == decoded);
            let wrap = |schema| wanted.with_item(Field::structure("", schema)).with_default(default.clone());
            return Ok(([stored, decoded].map(wrap), remap));
        }
        (Need::Readable { ours }, ..) => return Ok((readable_item(wanted, found, ours)?, Remap::Nothing)),
        (Need::Uncast { from_row_files }, ..) if !is_uncast(found, wanted, from_row_files) => {
            return Err(mismatch(ErrorKind::DType, wanted, found));
        }
        (Need::Same, Kind::Label(names), Kind::Label(all)) if !all.starts_with(names) => {
            let position = |name: &Name| match wanted.item().label(name) {
                Ok(Value::Label(position)) => Ok(position),
                _ => Err(err!(
                    Schema,
                    "the dataset has no label {name:?}; an append cannot add one, since Hugging Face takes all names from the first file"
                )),
            };
            Remap::Labels(names.iter().map(position).collect::<Result<_>>()?)
        }
        _ => Remap::Nothing,
    };
    Ok(([wanted.clone(), wanted.clone()], remap))
}

/// Whether two types agree in all but their label names and the fields of their structs.
pub(super) fn is_stored_alike(left: Type<'_>, right: Type<'_>) -> bool {
    let storage = |ty: Type<'_>| {
        let field = ty.field();
        (
            ty.is_nullable(),
            field.codec().name(),
            field.converts_to_rgb(),
            field.is_upright(),
            field.zone().is_some(),
        )
    };
    storage(left) == storage(right)
        && match (left.kind(), right.kind()) {
            (Kind::List { len, item }, Kind::List { len: other_len, item: other }) => {
                len == other_len && is_stored_alike(item, other)
            }
            (Kind::Tensor { dtype, shape }, Kind::Tensor { dtype: other, shape: other_shape }) => {
                (dtype, shape) == (other, other_shape)
            }
            (left, right) => std::mem::discriminant(&left) == std::mem::discriminant(&right),
        }
}

fn is_uncast(found: &Field, wanted: &Field, from_row_files: bool) -> bool {
    match (found.dtype(), wanted.item().kind()) {
        _ if is_null_type(found.item()) => true,
        _ if found.codec().is_image() || wanted.codec().is_image() => {
            found.codec().is_image() == wanted.codec().is_image()
        }
        (Some(DType::Str), Kind::Label(_) | Kind::Tensor { dtype: DType::Decimal { .. }, .. }) => {
            from_row_files
        }
        (dtype, _) => dtype == wanted.dtype() && found.zone().is_some() == wanted.zone().is_some(),
    }
}

/// How to reorder fields and renumber labels between two schemas that are the [same](Need::Same) but for order.
#[derive(PartialEq)]
pub(crate) enum Remap {
    Nothing,
    /// The wanted label index for each found one.
    Labels(Vec<usize>),
    /// For each wanted field, the position of the found one.
    Fields(Vec<(usize, Remap)>),
    /// The same where the wanted schema has evolved: for a field that is new, the value that stands for it.
    Evolved(Vec<Result<(usize, Remap), Value<'static>>>),
}

impl Remap {
    pub(crate) fn new(found: &Schema, wanted: &Schema) -> Result<Self> {
        compare(found, wanted, Need::Same).map(|fit| fit.remap)
    }

    /// Remaps `value`, which must already have been checked against the found schema.
    pub(crate) fn apply(&self, value: &mut Value<'_>) {
        match (self, value) {
            (Self::Nothing, _) => {}
            (_, Value::List(items)) => items.iter_mut().for_each(|item| self.apply(item)),
            (Self::Labels(indices), Value::Label(index)) => *index = indices[*index],
            (Self::Fields(fields), Value::Struct(values)) => {
                let moved = fields.iter().map(|(index, remap)| {
                    remap.apply(&mut values[*index]);
                    std::mem::take(&mut values[*index])
                });
                *values = moved.collect();
            }
            (Self::Evolved(fields), Value::Struct(values)) => {
                let moved = fields.iter().map(|field| match field {
                    Ok((index, remap)) => {
                        remap.apply(&mut values[*index]);
                        std::mem::take(&mut values[*index])
                    }
                    Err(filler) => filler.clone(),
                });
                *values = moved.collect();
            }
            _ => {}
        }
    }
}
