//! The rules that can be checked from tokens alone. Those that need a field's type are in `dtype-core`.

use std::collections::HashMap;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{DeriveInput, Error, GenericArgument, Ident, PathArguments, Result, Type};

use crate::attr::{Attrs, Axis};
use crate::model::{Body, Field, LABEL_FIELD, Variant, gather, ident_of, stored};

pub(crate) fn body<'a>(input: &DeriveInput, body: Body<'a>) -> Result<Body<'a>> {
    let mut results = Vec::new();
    match &body {
        Body::Record(own) => {
            results.push(not_empty(input, stored(own).count(), "a row needs a field to store; add one"));
            results.extend(fields(input, own));
        }
        Body::Newtype(own) => {
            let place = "inside a tuple struct of one field; put it on the field that has this type";
            let allowed = ["shape", "codec", "convert", "upright", "zone", "finite", "range", "with"];
            results.extend(stored(own).map(|field| only(&field.attrs, &allowed, place)));
            results.extend(fields(input, own));
        }
        Body::Enum(variants) => {
            results.push(not_empty(input, variants.len(), "a label needs a name to store; add a variant"));
            results
                .extend(unique_names(variants.iter().map(|own| (own.ident.clone(), &*own.name, &own.attrs))));
            for variant in variants {
                results.push(only(
                    &variant.attrs,
                    &["rename"],
                    "on a variant, which takes only `rename`; remove it",
                ));
                results.push(not_named_as_label(variant));
                results.extend(fields(input, &variant.fields));
            }
        }
    }
    gather(results).map(|_| body)
}

fn fields(input: &DeriveInput, fields: &[Field<'_>]) -> Vec<Result<()>> {
    let each = fields.iter().map(|field| match field.attrs.flatten {
        _ if !field.is_stored() => {
            only(&field.attrs, &["skip", "default"], "on a skipped field; remove it or `skip`")
        }
        Some(_) => only(&field.attrs, &["flatten"], "on a flattened field; put it on a field of that struct")
            .and_then(|()| stored_field(input, field)),
        None => stored_field(input, field),
    });
    let named = stored(fields).filter(|field| field.attrs.flatten.is_none());
    unique_names(named.map(|field| (ident_of(&field.member), &*field.name, &field.attrs)))
        .into_iter()
        .chain(each)
        .collect()
}

/// SQL engines ignore the case of names.
fn not_named_as_label(variant: &Variant<'_>) -> Result<()> {
    if variant.has_data() && variant.name.eq_ignore_ascii_case(LABEL_FIELD) {
        let message = format!(
            "the label is stored as {LABEL_FIELD:?}, so a variant with data needs another name; add `rename`"
        );
        return Err(Error::new(variant.ident.span(), message));
    }
    Ok(())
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

/// `all` has each field or variant with its stored name.
fn unique_names<'n>(all: impl Iterator<Item = (Ident, &'n str, &'n Attrs)>) -> Vec<Result<()>> {
    let (mut seen, mut results) = (HashMap::<&str, (Ident, Option<TokenStream>)>::new(), Vec::new());
    for (second, name, attrs) in all {
        let aliases = attrs.aliases.iter().map(|alias| (&*alias.value, Some(alias.tokens.clone())));
        for (name, given) in
            [(name, attrs.rename.as_ref().map(|rename| rename.tokens.clone()))].into_iter().chain(aliases)
        {
            let Some((first, earlier)) = seen.insert(name, (second.clone(), given.clone())) else { continue };
            let message = match given.or(earlier) {
                // The compiler reports that duplicate itself.
                None if first == second => continue,
                Some(tokens) if first == second => {
                    (tokens, format!("`{first}` has the name {name:?} twice; remove one"))
                }
                tokens => (
                    tokens.unwrap_or_else(|| second.to_token_stream()),
                    format!("`{first}` and `{second}` are both stored as {name:?}; rename one of them"),
                ),
            };
            results.push(Err(Error::new_spanned(message.0, message.1)));
        }
    }
    results
}

fn stored_field(input: &DeriveInput, field: &Field<'_>) -> Result<()> {
    if field.attrs.with.is_none() {
        not_recursive(&input.ident, field.ty)?;
    }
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
        Type::Slice(ty) => return not_recursive(name, &ty.elem),
        Type::Tuple(ty) => return ty.elems.iter().try_for_each(|item| not_recursive(name, item)),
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
        && let Some(GenericArgument::Type(item)) = arguments.args.iter().take(2).last()
        && ["Vec", "Option", "Box", "Rc", "Arc", "VecDeque", "HashMap", "BTreeMap"]
            .iter()
            .any(|container| last.ident == container)
    {
        return not_recursive(name, item);
    }
    Ok(())
}
