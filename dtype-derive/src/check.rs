//! The rules that can be checked from tokens alone. Those that need a field's type are in `dtype-core`.

use std::collections::HashMap;

use syn::{DeriveInput, Error, GenericArgument, Ident, PathArguments, Result, Type};

use crate::attr::{Attrs, Axis};
use crate::model::{Body, Field, Named, gather};

pub(crate) fn body<'a>(input: &DeriveInput, body: Body<'a>) -> Result<Body<'a>> {
    let mut results = Vec::new();
    match &body {
        Body::Record(fields) => {
            let stored = || fields.iter().filter(|field| field.item.is_stored());
            results.push(not_empty(input, stored().count(), "a row needs a field to store; add one"));
            results.extend(unique_names(stored(), |field| &field.attrs));
            results.extend(fields.iter().map(|field| {
                if field.item.is_stored() {
                    stored_field(input, &field.item)
                } else {
                    only(&field.item.attrs, &["skip", "default"], "on a skipped field; remove it or `skip`")
                }
            }));
        }
        Body::Newtype(field) => {
            let place = "inside a tuple struct; put it on the field that has this type";
            results.extend([
                only(&field.attrs, &["shape", "codec", "convert", "zone"], place),
                stored_field(input, field),
            ]);
        }
        Body::Labels(labels) => {
            results.push(not_empty(input, labels.len(), "a label needs a name to store; add a variant"));
            results.extend(unique_names(labels.iter(), |attrs| attrs));
            let place = "on a variant, which takes only `rename`; remove it";
            results.extend(labels.iter().map(|label| only(&label.item, &["rename"], place)));
        }
    }
    gather(results).map(|_| body)
}

fn not_empty(input: &DeriveInput, count: usize, message: &str) -> Result<()> {
    if count == 0 { Err(Error::new(input.ident.span(), message)) } else { Ok(()) }
}

fn only(attrs: &Attrs, allowed: &[&str], place: &str) -> Result<()> {
    match attrs.keys().find(|key| allowed.iter().all(|allowed| *key != allowed)) {
        Some(key) => Err(Error::new(key.span(), format!("`{key}` has no effect {place}"))),
        None => Ok(()),
    }
}

fn unique_names<'n, T: 'n>(
    all: impl Iterator<Item = &'n Named<'n, T>>,
    attrs: fn(&T) -> &Attrs,
) -> impl Iterator<Item = Result<()>> {
    let mut seen = HashMap::new();
    all.filter_map(move |second| {
        let first = seen.insert(&second.name, second)?;
        // With no `rename` the compiler reports the duplicate itself.
        let rename = attrs(&second.item).rename.as_ref().or(attrs(&first.item).rename.as_ref())?;
        let (name, first, second) = (&second.name, first.ident, second.ident);
        let message = format!("`{first}` and `{second}` are both stored as {name:?}; rename one of them");
        Some(Err(Error::new_spanned(&rename.tokens, message)))
    })
}

fn stored_field(input: &DeriveInput, field: &Field<'_>) -> Result<()> {
    not_recursive(&input.ident, field.ty)?;
    for axis in field.attrs.shape.iter().flat_map(|shape| &shape.value) {
        if let Axis::Named(name) = axis
            && input.generics.const_params().any(|param| param.ident == *name)
        {
            return Err(Error::new(name.span(), constant_as_axis_name(name)));
        }
    }
    Ok(())
}

pub(crate) fn constant_as_axis_name(name: &Ident) -> String {
    format!(
        "`{name}` is a constant, but here it would name an axis of any size; write `{{{name}}}` for its value"
    )
}

/// Refuses a recursive type with a clearer message than the compiler's cycle error. It looks only inside standard
/// containers, since another type's argument may be a mere marker, as in `Id<Self>`.
fn not_recursive(name: &Ident, ty: &Type) -> Result<()> {
    let path = match ty {
        Type::Array(ty) => return not_recursive(name, &ty.elem),
        Type::Group(ty) => return not_recursive(name, &ty.elem),
        Type::Path(ty) if ty.qself.is_none() => &ty.path,
        _ => return Ok(()),
    };
    let Some(last) = path.segments.last() else { return Ok(()) };
    if path.leading_colon.is_none()
        && path.segments.len() == 1
        && (last.ident == *name || last.ident == "Self")
    {
        let message = format!(
            "`{name}` cannot contain itself, since a schema has a fixed depth; store a flat `Vec` of nodes \
             that refer to each other by index"
        );
        return Err(Error::new_spanned(ty, message));
    }
    if let PathArguments::AngleBracketed(arguments) = &last.arguments
        && let Some(GenericArgument::Type(item)) = arguments.args.first()
        && ["Vec", "Option", "Box", "Rc", "Arc"].iter().any(|container| last.ident == container)
    {
        return not_recursive(name, item);
    }
    Ok(())
}
