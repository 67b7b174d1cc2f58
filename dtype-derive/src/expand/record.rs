//! A struct that stores named or several fields: a row, or a nested struct.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Generics, Ident, Type, Visibility};

use super::field::Checks;
use super::fields::has_flattened;
use super::{Methods, Target, data_lifetime, unlinted};
use crate::generics::{Mentions, without_self};
use crate::model::{Field, ident_of, stored};

impl Target<'_> {
    pub(super) fn record(&self, fields: &[Field<'_>]) -> TokenStream {
        let (dtype, mut checks) = (self.dtype(), Checks::default());
        let generics = |reads| self.bounded(fields.iter(), reads);
        let place = |Field { member, .. }: &Field<'_>| quote!(&self.#member);

        let schema = self.schema(&self.input.ident.unraw().to_string(), fields, &mut checks);
        let writes = stored(fields).map(|field| self.write(field, place(field)));
        let unischema =
            self.unischema(&generics(false), schema, self.struct_value(fields, place), quote!(#(#writes;)*));

        let (schema, types) =
            (quote!(<Self as #dtype::Unischema>::SCHEMA), stored(fields).map(|field| self.type_info(field)));
        let de = data_lifetime();
        let methods = Methods {
            info: if has_flattened(fields) {
                quote!(&#dtype::__private::TypeInfo::of(#dtype::__private::Item::Struct(#schema)))
            } else {
                quote!(&#dtype::__private::TypeInfo::record(#schema, &[#(#types),*]))
            },
            to_value: quote!(<Self as #dtype::Unischema>::to_row(self)),
            from_value: quote!(<Self as #dtype::__private::Record<#de>>::read_fields(&mut #dtype::__private::FieldReader::new(#schema, __value)?)),
        };
        let fast_path = [
            quote!(#dtype::__private::Sink::record(__sink, self)),
            quote!(#dtype::__private::Source::record(__source)),
        ];
        let field_type = self.field_type(&generics(true), methods, Some(fast_path));
        let record = self.record_impl(&generics(true), self.read_fields(quote!(Self), fields));
        let column_type = self.column_of(quote!(Self));
        let (mut own, mut flattened) = (0usize, TokenStream::new());
        let mut bounded = self.input.generics.clone();
        for Field { ty, .. } in fields
            .iter()
            .filter(|field| field.attrs.flatten.is_some() && Mentions::of(self.input, field.ty).types)
        {
            bounded
                .make_where_clause()
                .predicates
                .push(syn::parse_quote!(#ty: #dtype::__private::Flatten<'static>));
        }
        let field_refs = self.field_refs(
            &bounded,
            stored(fields).filter_map(|field| {
                if let Some(inner) = self.flattened_fields(field) {
                    flattened.extend(quote!(+ #inner.len()));
                    return None;
                }
                let before = own;
                own += 1;
                Some((field.vis, ident_of(&field.member), field.ty, quote!(#before #flattened)))
            }),
        );
        quote!(#checks #unischema #field_type #record #column_type #field_refs)
    }

    /// `impl Record`, where `body` reads from `__source`.
    pub(crate) fn record_impl(&self, generics: &Generics, body: TokenStream) -> TokenStream {
        let (dtype, ty, de) = (self.dtype(), self.ty(), data_lifetime());
        let (parameters, _, bounds) = generics.split_for_impl();
        quote! {
            #[automatically_derived]
            impl #parameters #dtype::__private::Record<#de> for #ty #bounds {
                #[inline]
                fn read_fields(__source: &mut impl #dtype::__private::Source<#de>) -> #dtype::Result<Self> {
                    #body
                }
            }
        }
    }

    /// `impl Unischema` with this `&Schema`.
    pub(crate) fn unischema(
        &self,
        generics: &Generics,
        schema: TokenStream,
        row: TokenStream,
        writes: TokenStream,
    ) -> TokenStream {
        let (dtype, ty) = (self.dtype(), self.ty());
        let (parameters, _, bounds) = generics.split_for_impl();
        let (marker, family) = self.family();
        quote! {
            #marker

            #[automatically_derived]
            impl #parameters #dtype::Unischema for #ty #bounds {
                const SCHEMA: &'static #dtype::Schema = #schema;

                type Family = #family;

                #[inline]
                fn to_row(&self) -> #dtype::Value<'_> {
                    #row
                }

                #[inline]
                fn write_fields(&self, __sink: &mut impl #dtype::__private::Sink) {
                    #writes
                }
            }
        }
    }

    /// The marker type that `Unischema::Family` needs if the struct has lifetimes, and the type to use as `Family`.
    fn family(&self) -> (TokenStream, TokenStream) {
        let (vis, generics) = (&self.input.vis, &self.input.generics);
        if generics.lifetimes().next().is_none() {
            return (quote!(), quote!(Self));
        }
        let types: Vec<_> = generics.type_params().map(|param| &param.ident).collect();
        let (consts, const_types): (Vec<_>, Vec<_>) =
            generics.const_params().map(|param| (&param.ident, &param.ty)).unzip();
        let marker = quote! {
            #[doc(hidden)]
            #vis struct __Family<#(#types: ?::core::marker::Sized,)* #(const #consts: #const_types),*>(
                #(::core::marker::PhantomData<#types>),*
            );
        };
        (marker, quote!(__Family<#(#types,)* #(#consts),*>))
    }

    /// The constant `FIELDS`, and its type. Each field comes with its position.
    pub(crate) fn field_refs<'f>(
        &self,
        generics: &Generics,
        fields: impl Iterator<Item = (&'f Visibility, Ident, &'f Type, TokenStream)>,
    ) -> TokenStream {
        let (dtype, ty, vis) = (self.dtype(), self.ty(), &self.input.vis);
        let (parameters, arguments, bounds) = generics.split_for_impl();
        let (members, values): (Vec<_>, Vec<_>) = fields
            .map(|(vis, ident, field_ty, index)| {
                let (ident, field_ty) =
                    (unlinted(&ident), without_self(self.input, field_ty.to_token_stream()));
                (
                    quote!(#vis #ident: #dtype::FieldRef<#ty, #field_ty>),
                    quote!(#ident: #dtype::__private::field_ref(#index)),
                )
            })
            .unzip();
        // With only flattened fields, no member would use the parameters.
        let (marker, made) = match members[..] {
            [] => (
                quote!(__marker: ::core::marker::PhantomData<#ty>),
                quote!(__marker: ::core::marker::PhantomData),
            ),
            _ => Default::default(),
        };
        let constant = &self.fields;
        let header = without_self(self.input, quote!(#parameters #bounds));
        quote! {
            #[doc(hidden)]
            #vis struct __Fields #header { #(#members,)* #marker }

            impl #parameters #ty #bounds {
                /// A typed name for each stored field, to pick a column by.
                #vis const #constant: __Fields #arguments = __Fields { #(#values,)* #made };
            }
        }
    }
}
