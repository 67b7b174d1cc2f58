//! The kinds of type that can be derived.

use proc_macro2::{Span, TokenStream};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Fields, Ident, Index, Member, Result, Type, Visibility};

use crate::attr::{self, Attrs};
use crate::type_attr::Case;

/// The field of an enum with data that holds its label.
pub(crate) const LABEL_FIELD: &str = "kind";

pub(crate) enum Body<'a> {
    /// A struct with named fields, or a tuple struct that stores several.
    Record(Vec<Field<'a>>),
    /// A tuple struct that stores one of its fields.
    Newtype(Vec<Field<'a>>),
    Enum(Vec<Variant<'a>>),
}

pub(crate) struct Field<'a> {
    pub(crate) member: Member,
    /// The name that it is stored under.
    pub(crate) name: String,
    pub(crate) vis: &'a Visibility,
    pub(crate) ty: &'a Type,
    pub(crate) description: TokenStream,
    pub(crate) attrs: Attrs,
}

pub(crate) struct Variant<'a> {
    pub(crate) ident: &'a Ident,
    pub(crate) name: String,
    pub(crate) description: TokenStream,
    pub(crate) attrs: Attrs,
    pub(crate) fields: Vec<Field<'a>>,
}

impl<'a> Body<'a> {
    pub(crate) fn parse(input: &'a DeriveInput, case: Option<Case>) -> Result<Self> {
        match &input.data {
            Data::Struct(data) => {
                let own = fields(&data.fields, case)?;
                Ok(if newtype_field(&own).is_some() { Self::Newtype(own) } else { Self::Record(own) })
            }
            Data::Enum(data) => {
                gather(data.variants.iter().map(|variant| Variant::parse(variant, case))).map(Self::Enum)
            }
            Data::Union(data) => {
                Err(Error::new(data.union_token.span, "a union cannot be stored; use an enum"))
            }
        }
    }

    /// Those of all variants too.
    pub(crate) fn fields(&self) -> impl Iterator<Item = &Field<'a>> {
        let (own, variants) = match self {
            Self::Record(fields) | Self::Newtype(fields) => (&fields[..], &[][..]),
            Self::Enum(variants) => (&[][..], &variants[..]),
        };
        own.iter().chain(variants.iter().flat_map(|variant| &variant.fields))
    }
}

impl Field<'_> {
    pub(crate) fn is_stored(&self) -> bool {
        let is_marker =
            |ty: &syn::TypePath| ty.path.segments.last().is_some_and(|last| last.ident == "PhantomData");
        let mut ty = self.ty;
        while let Type::Group(group) = ty {
            ty = &group.elem;
        }
        self.attrs.skip.is_none() && !matches!(ty, Type::Path(ty) if is_marker(ty))
    }
}

impl<'a> Variant<'a> {
    fn parse(variant: &'a syn::Variant, case: Option<Case>) -> Result<Self> {
        let (ident, attrs, description) =
            (&variant.ident, Attrs::parse(&variant.attrs)?, attr::description(&variant.attrs));
        Ok(Self {
            ident,
            name: stored_name(ident, &attrs, case),
            description,
            attrs,
            fields: fields(&variant.fields, None)?,
        })
    }

    pub(crate) fn has_data(&self) -> bool {
        self.fields.iter().any(Field::is_stored)
    }
}

pub(crate) fn stored<'f, 'a>(fields: &'f [Field<'a>]) -> impl Iterator<Item = &'f Field<'a>> + Clone {
    fields.iter().filter(|field| field.is_stored())
}

/// The one stored field, if it has no name.
pub(crate) fn newtype_field<'f, 'a>(fields: &'f [Field<'a>]) -> Option<&'f Field<'a>> {
    stored(fields)
        .next()
        .filter(|first| matches!(first.member, Member::Unnamed(_)) && stored(fields).count() == 1)
}

fn fields(fields: &Fields, case: Option<Case>) -> Result<Vec<Field<'_>>> {
    gather(fields.iter().zip(0..).map(|(field, index)| {
        let (attrs, description) = (Attrs::parse(&field.attrs)?, attr::description(&field.attrs));
        let (member, name) = match &field.ident {
            Some(ident) => (Member::Named(ident.clone()), stored_name(ident, &attrs, case)),
            None => {
                let member = Member::Unnamed(Index { index, span: Span::call_site() });
                let name = stored_name(&ident_of(&member), &attrs, None);
                (member, name)
            }
        };
        Ok(Field { member, name, vis: &field.vis, ty: &field.ty, description, attrs })
    }))
}

/// A field without a name is called `_0`, `_1` and so on.
pub(crate) fn ident_of(member: &Member) -> Ident {
    match member {
        Member::Named(ident) => ident.clone(),
        Member::Unnamed(Index { index, span }) => Ident::new(&format!("_{index}"), *span),
    }
}

fn stored_name(ident: &Ident, attrs: &Attrs, case: Option<Case>) -> String {
    attrs.rename.as_ref().map_or_else(
        || case.unwrap_or(str::to_owned)(&ident.unraw().to_string()),
        |rename| rename.value.clone(),
    )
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
