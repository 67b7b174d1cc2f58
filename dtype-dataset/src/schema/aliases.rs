//! Finding a field under an earlier name.

use dtype_core::{Field, Kind, Result, Schema};

/// `wanted`, with each field called as it is in `found`: by its own name if that is there, and else by an alias.
pub(crate) fn as_named_in(found: &Schema, wanted: &Schema) -> Result<Schema> {
    let fields = wanted.fields().iter().map(|field| {
        let is_free =
            |stored: &&Field| stored.name() == field.name() || wanted.field(stored.name()).is_none();
        let Some(stored) = counterpart(found, field).map(|index| &found.fields()[index]).filter(is_free)
        else {
            return Ok(field.clone());
        };
        let field = match (field.item().kind(), stored.item().kind()) {
            (Kind::Struct(inner), Kind::Struct(stored)) => field.with_fields(as_named_in(stored, inner)?),
            _ => field.clone(),
        };
        Ok(field.with_name(stored.name()).with_aliases([""; 0]))
    });
    Schema::new(wanted.name(), fields.collect::<Result<Vec<Field>>>()?)
}

/// The position in `found` of the field that has one of the names of `wanted`, or had it before it was renamed.
fn counterpart(found: &Schema, wanted: &Field) -> Option<usize> {
    let was_renamed = |own: &Field| own.names().skip(1).any(|alias| alias == wanted.name());
    wanted
        .names()
        .find_map(|name| found.index_of(name))
        .or_else(|| found.fields().iter().position(was_renamed))
}
