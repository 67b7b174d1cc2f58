//! The three kinds of type that can be derived.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Fields, Ident, Result, Type, Visibility};

use crate::attr::{self, Attrs};

pub(crate) enum Body<'a> {
    /// A struct with named fields.
    Record(Vec<Named<'a, Field<'a>>>),
    /// A tuple struct of one field.
    Newtype(Box<Field<'a>>),
    /// An enum without fields.
    Labels(Vec<Named<'a, Attrs>>),
}

/// A field or variant, with the name that it is stored under.
pub(crate) struct Named<'a, T> {
    pub(crate) ident: &'a Ident,
    pub(crate) name: String,
    pub(crate) item: T,
}

pub(crate) struct Field<'a> {
    pub(crate) vis: &'a Visibility,
    pub(crate) ty: &'a Type,
    pub(crate) description: TokenStream,
    pub(crate) attrs: Attrs,
}

impl<'a> Body<'a> {
    pub(crate) fn parse(input: &'a DeriveInput) -> Result<Self> {
        match &input.data {
            Data::Struct(data) => match &data.fields {
                Fields::Unnamed(fields) if fields.unnamed.len() == 1 => {
                    Field::parse(&fields.unnamed[0]).map(Box::new).map(Self::Newtype)
                }
                Fields::Unnamed(fields) if fields.unnamed.len() > 1 => Err(Error::new_spanned(
                    fields,
                    "fields are stored by name, so a tuple struct can have only one; give these names",
                )),
                fields => gather(fields.iter().map(record_field)).map(Self::Record),
            },
            Data::Enum(data) => gather(data.variants.iter().map(label)).map(Self::Labels),
            Data::Union(data) => {
                Err(Error::new(data.union_token.span, "a union cannot be stored; use a struct of `Option`s"))
            }
        }
    }
}

impl<'a> Field<'a> {
    fn parse(field: &'a syn::Field) -> Result<Self> {
        let (attrs, description) = (Attrs::parse(&field.attrs)?, attr::description(&field.attrs));
        Ok(Self { vis: &field.vis, ty: &field.ty, description, attrs })
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.attrs.skip.is_none()
    }
}

fn record_field(field: &syn::Field) -> Result<Named<'_, Field<'_>>> {
    let (ident, item) = (field.ident.as_ref().expect("the fields are named"), Field::parse(field)?);
    Ok(Named { ident, name: stored_name(ident, &item.attrs), item })
}

fn label(variant: &syn::Variant) -> Result<Named<'_, Attrs>> {
    if !variant.fields.is_empty() {
        let message =
            "an enum is stored as a label, so its variants cannot hold data; use a struct of `Option`s";
        return Err(Error::new_spanned(&variant.fields, message));
    }
    let attrs = Attrs::parse(&variant.attrs)?;
    Ok(Named { ident: &variant.ident, name: stored_name(&variant.ident, &attrs), item: attrs })
}

fn stored_name(ident: &Ident, attrs: &Attrs) -> String {
    attrs.rename.as_ref().map_or_else(|| ident.unraw().to_string(), |rename| rename.value.clone())
}

/// All of the values, or all of the errors.
pub(crate) fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = Ok(Vec::new());
    for result in results {
        match (&mut all, result) {
            (Ok(values), Ok(value)) => values.push(value),
            (Ok(_), Err(error)) => all = Err(error),
            (Err(errors), Err(error)) => errors.combine(error),
            (Err(_), Ok(_)) => {}
        }
    }
    all
}
