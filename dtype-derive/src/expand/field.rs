//! A field's declared type, and the constants that check it.

use proc_macro2::{Delimiter, Group, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, ExprLit, Lit, RangeLimits};

use super::{Target, unlinted};
use crate::attr::{Attrs, Axis, Given};
use crate::check::constant_as_axis_name;
use crate::generics::{Mentions, detached};
use crate::model::Field;

/// Constants that check the fields. The compiler evaluates them under `cargo check`, even if the type is unused.
#[derive(Default)]
pub(super) struct Checks {
    items: TokenStream,
    /// For the fields without attributes. They share one constant, since each constant costs build time.
    statements: TokenStream,
    count: usize,
}

impl Checks {
    pub(super) fn add(&mut self, item: TokenStream) {
        self.items.extend(item);
    }
}

impl ToTokens for Checks {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { items, statements, .. } = self;
        tokens.extend(quote!(#items const _: () = { #statements };));
    }
}

impl Target<'_> {
    /// `<Type as FieldType>`. Always using the same tokens lets the compiler merge the errors for an unsupported type.
    pub(super) fn as_field_type(&self, field: &Field<'_>) -> TokenStream {
        let (dtype, ty) = (self.dtype(), field.ty);
        if field.attrs.flatten.is_some() {
            quote!(<#ty as #dtype::__private::Flatten<'_>>)
        } else if self.input.generics.type_params().next().is_some() && Mentions::of(self.input, ty).types {
            quote!(<#ty as #dtype::__private::GenericField<'_>>)
        } else {
            quote!(<#ty as #dtype::FieldType<'_>>)
        }
    }

    /// The `Adapted` of a field that has an adapter.
    fn adapted(&self, field: &Field<'_>) -> Option<TokenStream> {
        let (with, ty) = (field.attrs.with.as_ref()?, field.ty);
        let (dtype, adapter) = (self.dtype(), &with.value);
        let constant = format_ident!("ADAPTED", span = with.key.span());
        Some(quote!(#dtype::__private::With::<#adapter, #ty>::#constant))
    }

    /// The `&'static TypeInfo` of the field's type, before its attributes.
    pub(super) fn type_info(&self, field: &Field<'_>) -> TokenStream {
        let of_type = self.as_field_type(field);
        self.adapted(field).map_or_else(|| quote!(#of_type::INFO), |adapted| quote!(#adapted.info))
    }

    /// The function `to_value` or `from_value` of the field's type.
    pub(super) fn conversion(&self, field: &Field<'_>, name: TokenStream) -> TokenStream {
        let of_type = self.as_field_type(field);
        self.adapted(field).map_or_else(|| quote!(#of_type::#name), |adapted| quote!((#adapted.#name)))
    }

    /// Gives the field at `place` to `__sink`.
    pub(super) fn write(&self, field: &Field<'_>, place: TokenStream) -> TokenStream {
        let (dtype, of_type) = (self.dtype(), self.as_field_type(field));
        match self.adapted(field) {
            Some(adapted) => quote!(#dtype::__private::Sink::value(__sink, &(#adapted.to_value)(#place))),
            None => quote!(#of_type::write_to(#place, __sink)),
        }
    }

    /// Takes the field from `__source`.
    pub(super) fn read(&self, field: &Field<'_>) -> TokenStream {
        let (dtype, of_type) = (self.dtype(), self.as_field_type(field));
        match self.adapted(field) {
            Some(adapted) => quote!(#dtype::__private::Source::read_with(__source, #adapted.from_value)),
            None => quote!(#of_type::read_from(__source)),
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

    /// An expression for the field's `&'static TypeInfo`. Adds its checks to `checks`.
    pub(super) fn declare(&self, field: &Field<'_>, checks: &mut Checks) -> TokenStream {
        let (dtype, info) = (self.dtype(), self.type_info(field));
        let Some(declared) = self.declared(&info, &field.attrs) else {
            let check = |info| self.call_at(&field.ty.to_token_stream(), &["assert_type"], info);
            if Mentions::of(self.input, &info).are_generic() {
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
        checks.count += 1;
        let (name, declared) = (format_ident!("__FIELD_{}", checks.count), detached(self.input, declared));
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
        let upright = attrs.upright.as_ref().map(|_| quote!(.upright()));
        let zone = attrs.zone.as_ref().map(|zone| &zone.value).map(|zone| quote!(.zone(#zone)));
        let value = attrs.default.as_ref().and_then(|default| default.value.as_ref());
        let default = value.map(|_| quote!(.default_value()));
        let finite = attrs.finite.as_ref().map(|_| quote!(.finite()));
        let range = attrs.range.as_ref().map(|Given { value: range, .. }| {
            let is_closed = matches!(range.limits, RangeLimits::Closed(_));
            let (start, end) =
                (self.bound(range.start.as_deref(), true), self.bound(range.end.as_deref(), is_closed));
            quote!(.range(#start, #end))
        });
        let settings = quote!(#codec #convert #upright #zone #default #finite #range);
        (axes.is_some() || !settings.is_empty())
            .then(|| quote!(&#dtype::__private::Declared::<#rank>::new(#info, #shape) #settings))
    }

    fn bound(&self, number: Option<&Expr>, is_included: bool) -> TokenStream {
        let Some(number) = number else { return quote!(::core::ops::Bound::Unbounded) };
        let (dtype, kind) = (self.dtype(), if is_included { quote!(Included) } else { quote!(Excluded) });
        let whole = quote!((#number) as ::core::primitive::i128);
        let unsigned = if let Expr::Unary(negated) = number { &*negated.expr } else { number };
        let is_integer = matches!(unsigned, Expr::Lit(ExprLit { lit: Lit::Int(literal), .. }) if !literal.suffix().starts_with('f'));
        // Cast straight to a float, an integer literal would be an `i32` first.
        let own = if is_integer { whole.clone() } else { quote!((#number)) };
        quote!(::core::ops::Bound::#kind(#dtype::__private::Number(#own as ::core::primitive::f64, #whole, #is_integer)))
    }

    /// Statements that check each aspect of `__declared`, with errors pointing at that attribute or type.
    fn asserts(&self, field: &Field<'_>) -> TokenStream {
        let (dtype, attrs, ty) = (self.dtype(), &field.attrs, field.ty.to_token_stream());
        let aspects = [
            (quote!(Type), Some(&ty)),
            (quote!(Shape), attrs.shape.as_ref().map(|given| &given.tokens)),
            (quote!(Codec), attrs.codec.as_ref().map(|given| &given.tokens)),
            (quote!(Convert), attrs.convert.as_ref().map(|given| &given.tokens)),
            (quote!(Upright), attrs.upright.as_ref().map(|given| &given.tokens)),
            (quote!(Zone), attrs.zone.as_ref().map(|given| &given.tokens)),
            (quote!(Finite), attrs.finite.as_ref().map(|given| &given.tokens)),
            (quote!(Range), attrs.range.as_ref().map(|given| &given.tokens)),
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
