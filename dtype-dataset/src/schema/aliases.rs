//! Finding a field under an earlier name.

use dtype_core::{Field, Kind, Result, Schema};

/// `wanted`, with each field called as it is in `found`: by its own name if that is there, and else by an alias.
pub(crate) fn as_named_in(found: &Schema, wanted: &Schema) -> Result<Schema> {
    let fields = wanted.fields().iter().map(|field| {
        let Some(stored) = field.names().find_map(|name| found.field(name)) else { return Ok(field.clone()) };
        let field = match (field.item().kind(), stored.item().kind()) {
            (Kind::Struct(inner), Kind::Struct(stored)) => field.with_fields(as_named_in(stored, inner)?),
            _ => field.clone(),
        };
        Ok(field.with_name(stored.name()).with_aliases([""; 0]))
    });
    Schema::new(wanted.name(), fields.collect::<Result<Vec<Field>>>()?)
}
