//! Writing rows of one schema into a dataset whose stored schema is the same but for order.

use dtype_core::{Codec, Error, ErrorKind, Field, Kind, Name, Result, Schema, Type, Value};

/// What must change in a value for it to be one of the dataset's schema.
#[derive(PartialEq)]
pub(super) enum Remap {
    Nothing,
    /// The dataset's index for each of ours.
    Labels(Vec<usize>),
    /// For each of the dataset's fields, which of ours it is.
    Fields(Vec<(usize, Remap)>),
}

impl Remap {
    /// Fails with every difference that another reader would stumble over.
    pub(super) fn new(ours: &Schema, theirs: &Schema) -> Result<Self> {
        let refusal =
            |field: &Field, message: String| Error::new(ErrorKind::Schema, message).in_field(field.name());
        let (mut fields, mut errors) = (Vec::new(), Vec::new());
        for field in theirs.fields() {
            match ours
                .index_of(field.name())
                .map(|index| (index, Self::of_field(&ours.fields()[index], field)))
            {
                Some((index, Ok(remap))) => fields.push((index, remap)),
                Some((_, Err(error))) => errors.push(error.in_field(field.name())),
                None => errors.push(refusal(
                    field,
                    format!("the dataset has {}, but the rows have no such field", field.ty()),
                )),
            }
        }
        let added = ours.fields().iter().filter(|field| theirs.field(field.name()).is_none());
        Error::all(
            errors
                .into_iter()
                .chain(added.map(|field| refusal(field, "the dataset has no such column".into()))),
        )?;
        let is_same = fields
            .iter()
            .enumerate()
            .all(|(position, (index, remap))| position == *index && *remap == Self::Nothing);
        Ok(if is_same { Self::Nothing } else { Self::Fields(fields) })
    }

    fn of_field(ours: &Field, theirs: &Field) -> Result<Self> {
        let same_codec = matches!((ours.codec(), theirs.codec()), (Codec::Jpeg { .. }, Codec::Jpeg { .. }))
            || ours.codec() == theirs.codec();
        let remap = (same_codec
            && ours.converts_to_rgb() == theirs.converts_to_rgb()
            && ours.zone().is_some() == theirs.zone().is_some())
        .then(|| Self::of_type(ours.ty(), theirs.ty()));
        remap.flatten().unwrap_or_else(|| {
            let unnamed = |field: &Field| field.clone().with_name("").to_string().split_off(2);
            Err(Error::new(
                ErrorKind::Schema,
                format!("expected {}, as in the dataset, found {}", unnamed(theirs), unnamed(ours)),
            ))
        })
    }

    fn of_type(ours: Type<'_>, theirs: Type<'_>) -> Option<Result<Self>> {
        match (ours.kind(), theirs.kind()) {
            _ if ours.is_nullable() != theirs.is_nullable() => None,
            (Kind::List { len, item }, Kind::List { len: other_len, item: other }) if len == other_len => {
                Self::of_type(item, other)
            }
            (Kind::Tensor { dtype, shape }, Kind::Tensor { dtype: other, shape: other_shape })
                if (dtype, shape) == (other, other_shape) =>
            {
                Some(Ok(Self::Nothing))
            }
            (Kind::Image, Kind::Image) => Some(Ok(Self::Nothing)),
            (Kind::Struct(ours), Kind::Struct(theirs)) => Some(Self::new(ours, theirs)),
            (Kind::Label(names), Kind::Label(others)) if others.starts_with(names) => Some(Ok(Self::Nothing)),
            (Kind::Label(names), Kind::Label(_)) => {
                let position = |name: &Name| match theirs.label(name) {
                    Ok(Value::Label(position)) => Ok(position),
                    _ => Err(Error::new(
                        ErrorKind::Schema,
                        format!(
                            "the dataset has no label {name:?}; an append cannot add one, since Hugging Face takes all names from the first file"
                        ),
                    )),
                };
                Some(names.iter().map(position).collect::<Result<_>>().map(Self::Labels))
            }
            _ => None,
        }
    }

    /// `value` has passed our schema's check.
    pub(super) fn apply(&self, value: &mut Value<'_>) {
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
            _ => {}
        }
    }
}
