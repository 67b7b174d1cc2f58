//! The changes of a schema under which every stored value stays what it is.

use std::collections::HashMap;

use dtype_core::{Error, Field, Kind, Result, Schema, Value, err};

use super::Remap;
use super::compare::is_stored_alike;

/// How a row of `old` becomes one of `new`, without the fields at the paths `dropped`. Fails with every change that
/// would lose or invent a value. Constraints are left to the rows.
pub(crate) fn remap(old: &Schema, new: &Schema, dropped: &[String]) -> Result<Remap> {
    let (mut fields, mut errors, mut is_kept) = (Vec::new(), Vec::new(), vec![false; old.fields().len()]);
    for field in new.fields() {
        let step = match predecessor(old, field) {
            Some(index) => {
                is_kept[index] = true;
                let inside = Vec::from_iter(field.names().flat_map(|name| paths_inside(dropped, name)));
                remap_field(&old.fields()[index], field, &inside).map(|remap| Ok((index, remap)))
            }
            None => field.when_absent().map(Err).map_err(|_| {
                err!(
                    Schema,
                    "the older rows have no such field, and it is neither optional nor has it a default"
                )
            }),
        };
        match step {
            Ok(step) => fields.push(step),
            Err(error) => errors.push(error.in_field(field.name())),
        }
    }
    let lost = old
        .fields()
        .iter()
        .zip(is_kept)
        .filter(|(field, is_kept)| !is_kept && !dropped.iter().any(|path| path == field.name()));
    errors.extend(lost.map(|(field, _)| {
        err!(
            Schema,
            "the new schema lacks this field; give its new name an alias, or name it in the option `drop`"
        )
        .in_field(field.name())
    }));
    Error::all(errors).map(|()| Remap::Evolved(fields))
}

/// The position in `old` of the field whose values `field` takes.
pub(crate) fn predecessor(old: &Schema, field: &Field) -> Option<usize> {
    field.names().find_map(|name| old.index_of(name))
}

fn paths_inside(paths: &[String], outer: &str) -> Vec<String> {
    paths.iter().filter_map(|path| Some(path.strip_prefix(outer)?.strip_prefix('.')?.to_owned())).collect()
}

fn remap_field(old: &Field, new: &Field, dropped: &[String]) -> Result<Remap> {
    let widened = if new.is_nullable() { old.clone().nullable() } else { old.clone() };
    if !is_stored_alike(widened.ty(), new.ty()) {
        let unnamed = |field: &Field| field.clone().with_name("").to_string().split_off(2);
        return Err(err!(
            Schema,
            "{} cannot become {}; `convert` writes a copy with other types",
            unnamed(old),
            unnamed(new)
        ));
    }
    match (old.item().kind(), new.item().kind()) {
        (Kind::Struct(old), Kind::Struct(new)) => remap(old, new, dropped),
        (Kind::Label(names), _) => {
            let position = |name: &dtype_core::Name| match new.item().label(name) {
                Ok(Value::Label(position)) => Ok(position),
                _ => Err(err!(Schema, "the label {name:?} would be lost")),
            };
            names.iter().map(position).collect::<Result<_>>().map(Remap::Labels)
        }
        _ => Ok(Remap::Nothing),
    }
}

/// `new` as a dataset that was `old` stores it. For writers that still have `old`, it keeps the defaults of added
/// fields, and with `keeps_aliases` all earlier names.
pub(crate) fn stored(old: &Schema, new: &Schema, keeps_aliases: bool) -> Result<Schema> {
    let fields = new.fields().iter().map(|field| {
        let own =
            field.clone().with_aliases([""; 0]).keep_encoded(matches!(field.item().kind(), Kind::Image));
        let before = predecessor(old, field).map(|index| &old.fields()[index]);
        let own = match (before.map(|before| before.item().kind()), field.item().kind()) {
            (Some(Kind::Struct(old)), Kind::Struct(new)) => own.with_fields(stored(old, new, keeps_aliases)?),
            (None, Kind::Struct(new)) => own.with_fields(stored(new, new, false)?),
            _ => own,
        };
        let Some(before) = before else { return Ok(own) };
        // An earlier default no longer fits a struct or labels that have changed.
        let default = before.default_value().filter(|_| !own.is_nullable()).and_then(|mut value| {
            remap_field(before, &own, &[]).ok()?.apply(&mut value);
            own.check(&value).is_ok().then_some(value)
        });
        let default = default.or_else(|| before.default_value().and(field.default_value()));
        let earlier_names = before.names().filter(|name| keeps_aliases && new.field(name).is_none());
        Ok(own.with_default(default).with_aliases(earlier_names))
    });
    Schema::new(new.name(), fields.collect::<Result<Vec<_>>>()?)
}

/// Refuses a field that takes the earlier name of another, by which older writers and readers still know that one.
pub(crate) fn check_names(old: &Schema, new: &Schema) -> Result<()> {
    let holders: HashMap<_, _> = old
        .fields()
        .iter()
        .enumerate()
        .flat_map(|(index, field)| field.names().map(move |name| (name, index)))
        .collect();
    new.fields().iter().try_for_each(|field| {
        let before = predecessor(old, field);
        match (
            holders.get(field.name()).filter(|index| before != Some(**index)),
            before.map(|index| old.fields()[index].item().kind()),
            field.item().kind(),
        ) {
            (Some(index), ..) => Err(err!(
                Schema,
                "this is an earlier name of `{}`; choose another",
                old.fields()[*index].name()
            )),
            (_, Some(Kind::Struct(old)), Kind::Struct(new)) => check_names(old, new),
            _ => Ok(()),
        }
        .map_err(|error| error.in_field(field.name()))
    })
}

/// The path in `new` of the field that is at `path` in `old`, unless it is gone.
pub(crate) fn moved_path(old: &Schema, new: &Schema, path: &[&Field]) -> Option<String> {
    let (first, rest) = path.split_first()?;
    let own = new.fields().iter().find(|field| predecessor(old, field) == old.index_of(first.name()))?;
    match (first.item().kind(), own.item().kind()) {
        (Kind::Struct(old), Kind::Struct(new)) if !rest.is_empty() => {
            Some(format!("{}.{}", own.name(), moved_path(old, new, rest)?))
        }
        _ => Some(own.name().into()),
    }
}
