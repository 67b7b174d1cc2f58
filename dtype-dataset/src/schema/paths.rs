//! Nested fields by names such as `meta.robot`.

use dtype_core::{Field, Kind, Result, Schema};

/// The fields that lead to `name`, the outermost first. A field that has a dot in its own name wins.
pub fn find<'s>(schema: &'s Schema, name: &str) -> Option<Vec<&'s Field>> {
    schema.field(name).map(|field| vec![field]).or_else(|| {
        name.match_indices('.').find_map(|(dot, _)| {
            let outer = schema.field(&name[..dot])?;
            let Kind::Struct(inner) = outer.item().kind() else { return None };
            Some([vec![outer], find(inner, &name[dot + 1..])?].concat())
        })
    })
}

/// A schema of only the fields at `paths`, each inside its structs, in the order in which they first come.
///
/// # Errors
/// Fails if the fields make no schema.
pub fn select(name: &str, paths: &[&[&Field]]) -> Result<Schema> {
    let (mut fields, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for outer in paths.iter().filter_map(|path| path.first()).filter(|outer| seen.insert(outer.name())) {
        fields.push(match outer.item().kind() {
            Kind::Struct(inner) => {
                let own = paths.iter().filter(|path| path[0].name() == outer.name());
                let rests = Vec::from_iter(own.map(|path| &path[1..]));
                if rests.iter().any(|rest| rest.is_empty()) {
                    (*outer).clone()
                } else {
                    outer.with_item(Field::structure("", select(inner.name(), &rests)?)).with_default(None)
                }
            }
            _ => (*outer).clone(),
        });
    }
    Schema::new(name, fields)
}
