//! A field's declared type, and the constants that check it.

use proc_macro2::{Delimiter, Group, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

use super::{Target, unlinted};
use crate::attr::{Attrs, Axis};
use crate::check::constant_as_axis_name;
use crate::generics::{Mentions, detached};
use crate::model::Field;

/// Constants that check the fields. The compiler evaluates them under `cargo check`, even if the type is unused.
#[derive(Default)]
pub(super) struct Checks {
    items: TokenStream,
    /// For the fields without attributes. They share one constant, since each constant costs build time.
    statements: TokenStream,
}

impl ToTokens for Checks {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { items, statements } = self;
        tokens.extend(quote!(#items const _: () = { #statements };));
    }
}

impl Target<'_> {
    /// `<Type as FieldType>`. Always using the same tokens lets the compiler merge the errors for an unsupported type.
    pub(super) fn as_field_type(&self, field: &Field<'_>) -> TokenStream {
        let (dtype, ty) = (self.dtype(), field.ty);
        if self.input.generics.type_params().next().is_some() && Mentions::of(self.input, ty).types {
            quote!(<#ty as #dtype::__private::GenericField<'_>>)
        } else {
            quote!(<#ty as #dtype::FieldType<'_>>)
        }
    }

    /// The value of a field that is skipped, or that the data lacks.
    pub(super) fn default_value(&self, field: &Field<'_>) -> TokenStream {
        let (dtype, ty) = (self.dtype(), field.ty);
        match field.attrs.default.as_ref().and_then(|default| default.value.as_ref()) {
            Some(value) => value.to_token_stream(),
            None => quote!(<#ty as #dtype::__private::HasDefault>::default_value()),
        }
    }

    /// An expression for the field's `&'static TypeInfo`. Adds its checks to `checks`, in constants named by `index`.
    pub(super) fn declare(&self, field: &Field<'_>, index: usize, checks: &mut Checks) -> TokenStream {
        let (dtype, of_type) = (self.dtype(), self.as_field_type(field));
        let info = quote!(#of_type::INFO);
        let Some(declared) = self.declared(&info, &field.attrs) else {
            let check = |info| self.call_at(&field.ty.to_token_stream(), &["assert_type"], info);
            if Mentions::of(self.input, field.ty).are_generic() {
                let check = check(info.clone());
                return quote!({ #check #info });
            }
            checks.statements.extend(check(detached(self.input, info.clone())));
            return info;
        };
        checks.items.extend(constants_as_axis_names(&field.attrs));
        let asserts = self.asserts(field);
        if Mentions::of(self.input, &declared).are_generic() {
            return quote!(const { &{ let __declared = const { #declared }; #asserts __declared.info() } });
        }
        let (name, declared) = (format_ident!("__FIELD_{index}"), detached(self.input, declared));
        let rank = field.attrs.shape.as_ref().map_or(0, |shape| shape.value.len());
        checks.items.extend(quote! {
            const #name: &#dtype::__private::Declared<#rank> = #declared;
            const _: () = { let __declared = #name; #asserts };
        });
        quote!(&#name.info())
    }

    /// An expression for the `&Declared` of a type with attributes; `None` if no attribute affects the type.
    fn declared(&self, info: &TokenStream, attrs: &Attrs) -> Option<TokenStream> {
        let dtype = self.dtype();
        let axes = attrs.shape.as_ref().map(|shape| &shape.value);
        let rank = axes.map_or(0, Vec::len);
        let shape = option(axes.map(|axes| {
            let axes = axes.iter().map(|axis| match axis {
                Axis::Fixed(size) => quote!(Fixed(#size)),
                Axis::Const(size) => quote!(Fixed({ #size })),
                Axis::Any => quote!(Any),
                Axis::Named(name) => {
                    let name = name.unraw().to_string();
                    quote!(named(#name))
                }
            });
            quote!([#(#dtype::Axis::#axes),*])
        }));
        let codec =
            attrs.codec.as_ref().map(|codec| &codec.value).map(|codec| quote!(.codec(#dtype::Codec::#codec)));
        let convert = attrs.convert.as_ref().map(|_| quote!(.convert()));
        let zone = attrs.zone.as_ref().map(|zone| &zone.value).map(|zone| quote!(.zone(#zone)));
        let value = attrs.default.as_ref().and_then(|default| default.value.as_ref());
        let default = value.map(|_| quote!(.default_value()));
        let settings = quote!(#codec #convert #zone #default);
        (axes.is_some() || !settings.is_empty())
            .then(|| quote!(&#dtype::__private::Declared::<#rank>::new(#info, #shape) #settings))
    }

    /// Statements that check each aspect of `__declared`, with errors pointing at that attribute or type.
    fn asserts(&self, field: &Field<'_>) -> TokenStream {
        let (dtype, attrs, ty) = (self.dtype(), &field.attrs, field.ty.to_token_stream());
        let aspects = [
            (quote!(Type), Some(&ty)),
            (quote!(Shape), attrs.shape.as_ref().map(|given| &given.tokens)),
            (quote!(Codec), attrs.codec.as_ref().map(|given| &given.tokens)),
            (quote!(Convert), attrs.convert.as_ref().map(|given| &given.tokens)),
            (quote!(Zone), attrs.zone.as_ref().map(|given| &given.tokens)),
            (quote!(Default), attrs.default.as_ref().map(|given| &given.tokens)),
        ];
        let asserts = aspects.into_iter().filter_map(|(aspect, tokens)| {
            Some(self.call_at(
                tokens?,
                &["Declared", "assert"],
                quote!(__declared, #dtype::__private::Aspect::#aspect),
            ))
        });
        asserts.collect()
    }

    /// A call that spans `tokens`, so that its panic underlines them.
    fn call_at(&self, tokens: &TokenStream, path: &[&str], arguments: TokenStream) -> TokenStream {
        let mut spans = tokens.clone().into_iter().map(|token| token.span());
        let first = spans.next().unwrap_or_else(Span::call_site);
        let mut arguments = Group::new(Delimiter::Parenthesis, arguments);
        arguments.set_span(spans.last().unwrap_or(first));
        let (dtype, path) =
            (self.dtype_at(first), path.iter().map(|part| format_ident!("{part}", span = first)));
        quote_spanned!(first=> #dtype::__private #(::#path)* #arguments;)
    }
}

/// Refuses `shape = [WIDTH]` where `{WIDTH}` was meant, which would otherwise admit any size. The name is used as a
/// pattern: if it is a constant it fails to match `usize::MAX`, and otherwise it matches anything.
fn constants_as_axis_names(attrs: &Attrs) -> impl Iterator<Item = TokenStream> {
    attrs.shape.iter().flat_map(|shape| &shape.value).filter_map(|axis| match axis {
        Axis::Named(name) if !name.to_string().contains(char::is_lowercase) => {
            let (pattern, message) = (unlinted(name), constant_as_axis_name(name));
            let refuse = quote_spanned!(name.span()=> ::core::panic!("{}", #message));
            Some(quote!(const _: () = if !::core::matches!(::core::primitive::usize::MAX, #pattern) { #refuse };))
        }
        _ => None,
    })
}

pub(super) fn option(value: Option<TokenStream>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}
