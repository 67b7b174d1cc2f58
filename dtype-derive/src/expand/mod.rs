//! Writes the `impl`s. They are thin, use absolute paths, and leave the work to `dtype-core`.

mod enums;
mod field;
mod fields;
mod newtype;
mod record;

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{DeriveInput, Error, Generics, Lifetime, Path, Result, parse_quote};

use crate::generics::Mentions;
use crate::model::{Body, Field};
use crate::type_attr::TypeAttrs;

/// The type being derived for, and the path by which its crate refers to dtype.
pub(crate) struct Target<'a> {
    pub(crate) input: &'a DeriveInput,
    krate: Path,
    /// The name of the constant that lists the fields.
    fields: Ident,
}

/// The lifetime of the data that a value is made from.
fn data_lifetime() -> Lifetime {
    Lifetime::new("'__de", Span::call_site())
}

/// `ident`, marked as macro-generated so that lints on the user's name do not fire a second time.
pub(crate) fn unlinted(ident: &Ident) -> Ident {
    let mut ident = ident.clone();
    ident.set_span(ident.span().resolved_at(Span::call_site()));
    ident
}

/// The name under which the deriving crate depends on `dtype`, or else on `dtype-core`.
fn find_crate() -> Result<Path> {
    let find = |package: &str| {
        crate_name(package).map(|found| match found {
            FoundCrate::Name(name) => name,
            FoundCrate::Itself => package.replace('-', "_"),
        })
    };
    let name = match find("dtype").or_else(|_| find("dtype-core")) {
        Ok(name) => name,
        Err(proc_macro_crate::Error::CrateNotFound { .. }) => {
            let message = "this derive needs `dtype`; add it to Cargo.toml, or name it with `#[unischema(crate = path)]`";
            return Err(Error::new(Span::call_site(), message));
        }
        // A build without Cargo has no manifest, and so no renamed crates.
        Err(_) => "dtype".into(),
    };
    let name = Ident::new_raw(&name, Span::call_site());
    Ok(parse_quote!(::#name))
}

impl<'a> Target<'a> {
    pub(crate) fn new(input: &'a DeriveInput, attrs: TypeAttrs) -> Result<Self> {
        let fields = attrs.fields.unwrap_or_else(|| Ident::new("FIELDS", Span::call_site()));
        Ok(Self { input, krate: attrs.krate.map_or_else(find_crate, Ok)?, fields })
    }

    pub(crate) fn expand(&self, body: &Body<'_>) -> TokenStream {
        let items = match body {
            Body::Record(fields) => self.record(fields),
            Body::Newtype(fields) => self.newtype(fields),
            Body::Enum(variants) => self.enumeration(variants),
        };
        let dtype = self.dtype();
        let import = body
            .fields()
            .any(|field| field.attrs.with.is_some())
            .then(|| quote!(#[allow(unused_imports)] use #dtype::__private::AdaptsInside as _;));
        quote!(const _: () = { #import #items };)
    }

    pub(crate) fn dtype(&self) -> TokenStream {
        self.dtype_at(Span::call_site())
    }

    fn dtype_at(&self, span: Span) -> TokenStream {
        let respanned = |mut token: TokenTree| {
            // `$crate` resolves only with its original span.
            if token.to_string() != "$crate" {
                token.set_span(span);
            }
            token
        };
        self.krate.to_token_stream().into_iter().map(respanned).collect()
    }

    /// The type with its arguments.
    pub(crate) fn ty(&self) -> TokenStream {
        let (name, arguments) = (&self.input.ident, self.input.generics.split_for_impl().1);
        quote!(#name #arguments)
    }

    /// The type's generics plus the data's lifetime, with the bounds that generic `fields` need.
    pub(crate) fn bounded<'f>(&self, fields: impl Iterator<Item = &'f Field<'f>>, reads: bool) -> Generics {
        let (dtype, de) = (self.dtype(), data_lifetime());
        let mut generics = self.input.generics.clone();
        let many_lifetimes = generics.lifetimes().count() > 1;
        generics.params.insert(0, parse_quote!(#de));
        let bounds = &mut generics.make_where_clause().predicates;
        for field in fields {
            let (ty, mentions) = (field.ty, Mentions::of(self.input, field.ty));
            if field.is_stored() && reads {
                let outlives = |lifetime| -> syn::WherePredicate { parse_quote!(#de: #lifetime) };
                bounds.extend(mentions.lifetimes.iter().map(outlives));
            }
            // The compiler cannot choose between bounds that differ only in a lifetime.
            if field.is_stored()
                && field.attrs.with.is_none()
                && mentions.types
                && (mentions.lifetimes.is_empty() || !many_lifetimes)
            {
                bounds.push(match field.attrs.flatten {
                    Some(_) => parse_quote!(#ty: #dtype::__private::Flatten<#de>),
                    None => parse_quote!(#ty: #dtype::__private::GenericField<#de>),
                });
            }
            let needs_default = match &field.attrs.default {
                Some(default) => default.value.is_none(),
                None => !field.is_stored(),
            };
            if needs_default && mentions.are_generic() && (reads || field.is_stored()) {
                bounds.push(parse_quote!(#ty: ::core::default::Default));
            }
        }
        generics
    }

    /// `impl FieldType`. `fast_path` is the bodies of `write_to` and `read_from`, which take `__sink` and `__source`.
    pub(crate) fn field_type(
        &self,
        generics: &Generics,
        methods: Methods,
        fast_path: Option<[TokenStream; 2]>,
    ) -> TokenStream {
        let (dtype, ty, de) = (self.dtype(), self.ty(), data_lifetime());
        let (parameters, _, bounds) = generics.split_for_impl();
        let Methods { info, to_value, from_value } = methods;
        let fast_path = fast_path.map(|[write_to, read_from]| {
            quote! {
                #[inline]
                fn write_to(&self, __sink: &mut impl #dtype::__private::Sink) {
                    #write_to
                }

                #[inline]
                fn read_from(__source: &mut impl #dtype::__private::Source<#de>) -> #dtype::Result<Self> {
                    #read_from
                }
            }
        });
        quote! {
            #[automatically_derived]
            impl #parameters #dtype::FieldType<#de> for #ty #bounds {
                const INFO: &'static #dtype::__private::TypeInfo = #info;

                #[inline]
                fn to_value(&self) -> #dtype::Value<'_> {
                    #to_value
                }

                #[inline]
                fn from_value(__value: #dtype::Value<#de>) -> #dtype::Result<Self> {
                    #from_value
                }

                #fast_path
            }
        }
    }

    /// `impl ColumnType` for a scalar column whose elements have the type `element`.
    pub(crate) fn column_of(&self, element: TokenStream) -> TokenStream {
        let (dtype, ty) = (self.dtype(), self.ty());
        let (parameters, _, bounds) = self.input.generics.split_for_impl();
        quote! {
            #[automatically_derived]
            impl #parameters #dtype::ColumnType for #ty #bounds {
                type Elem = #element;
                type Dim = #dtype::ndarray::Ix0;
                type Item = Self;
            }
        }
    }
}

/// The bodies of `FieldType`'s required items. `from_value` takes `__value`.
pub(crate) struct Methods {
    pub(crate) info: TokenStream,
    pub(crate) to_value: TokenStream,
    pub(crate) from_value: TokenStream,
}
