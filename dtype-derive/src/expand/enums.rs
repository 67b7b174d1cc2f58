//! An enum: a label, or with data a struct of the label and a nullable struct for each variant that has any.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;

use super::field::Checks;
use super::{Methods, Target};
use crate::model::{Field, LABEL_FIELD, Variant, ident_of, newtype_field, stored};

impl Target<'_> {
    pub(super) fn enumeration(&self, variants: &[Variant<'_>]) -> TokenStream {
        let (dtype, names, mut checks) =
            (self.dtype(), variants.iter().map(|variant| &variant.name), Checks::default());
        let label = quote! {
            &#dtype::__private::TypeInfo::of(#dtype::__private::Item::Label(const {
                &#dtype::__private::label_names([#(#names),*])
            }))
        };
        let (methods, element) = if variants.iter().any(Variant::has_data) {
            (self.with_data(variants, label, &mut checks), quote!(Self))
        } else {
            (self.labels(variants, label), quote!(::core::primitive::i64))
        };
        let generics = self.bounded(variants.iter().flat_map(|variant| &variant.fields), true);
        let (field_type, column_type) = (self.field_type(&generics, methods, None), self.column_of(element));
        quote!(#checks #field_type #column_type)
    }

    fn without_data(&self, Variant { ident, fields, .. }: &Variant<'_>) -> TokenStream {
        self.construct(quote!(Self::#ident), fields, |_, _| unreachable!("no field is stored"))
    }

    fn labels(&self, variants: &[Variant<'_>], info: TokenStream) -> Methods {
        let (dtype, positions) = (self.dtype(), Vec::from_iter(0..variants.len()));
        let (idents, made) =
            (variants.iter().map(|own| own.ident), variants.iter().map(|own| self.without_data(own)));
        Methods {
            info,
            to_value: quote!(#dtype::Value::Label(match self { #(Self::#idents { .. } => #positions),* })),
            from_value: quote! {
                let __index = #dtype::__private::label_index(<Self as #dtype::FieldType<'_>>::INFO, &__value)?;
                ::core::result::Result::Ok(match __index {
                    #(#positions => #made,)*
                    _ => ::core::unreachable!(),
                })
            },
        }
    }

    fn with_data(&self, variants: &[Variant<'_>], label: TokenStream, checks: &mut Checks) -> Methods {
        let (dtype, none) = (self.dtype(), quote!(::core::option::Option::None));
        let mut fields = vec![quote!(#dtype::__private::TypeInfo::named(#label, #LABEL_FIELD, "", #none))];
        let (mut stores, mut loads) = (Vec::new(), Vec::new());
        for (label, variant @ Variant { ident, name, description, fields: own, .. }) in
            variants.iter().enumerate()
        {
            if !variant.has_data() {
                let made = self.without_data(variant);
                stores.push(quote!(Self::#ident { .. } => (#label, #none)));
                loads.push(quote!(#label => ::core::result::Result::Ok(#made)));
                continue;
            }
            let local = |field: &Field<'_>| {
                format_ident!(
                    "__of{}",
                    ident_of(&field.member).unraw(),
                    span = proc_macro2::Span::call_site()
                )
                .into_token_stream()
            };
            let (position, schema) = (fields.len(), self.schema(&ident.unraw().to_string(), own, checks));
            let (mut is_bare, mut data) = (quote!(false), self.struct_value(own, local));
            // `Moved(Pose)` is stored as the struct `Pose` itself.
            if let Some(only) = newtype_field(own).filter(|only| only.attrs.keys().all(|key| key == "with")) {
                let (info, to_value, place) =
                    (self.type_info(only), self.conversion(only, quote!(to_value)), local(only));
                is_bare = quote!(#info.is_struct());
                data = quote!(if #is_bare { #to_value(#place) } else { #data });
            }
            let info = quote!(&#dtype::__private::TypeInfo::variant(const { #schema }, #is_bare));
            fields.push(quote!(#dtype::__private::TypeInfo::named(#info, #name, #description, #none)));
            let (members, locals) = (stored(own).map(|field| &field.member), stored(own).map(local));
            stores.push(quote!(Self::#ident { #(#members: #locals,)* .. } => (#label, ::core::option::Option::Some((#position, #data)))));
            let read = self.read_fields(quote!(Self::#ident), own);
            loads.push(quote!(#label => __variant.read(#is_bare, |__source| { #read })));
        }
        let (name, info) =
            (self.input.ident.unraw().to_string(), quote!(<Self as #dtype::FieldType<'_>>::INFO));
        Methods {
            info: quote!(&#dtype::__private::TypeInfo::enumeration(const { &#dtype::__private::schema(#name, const { &[#(#fields),*] }) })),
            to_value: quote! {
                let (__label, __data) = match self { #(#stores),* };
                #dtype::__private::Variant::to_value(#info, __label, __data)
            },
            from_value: quote! {
                let __variant = #dtype::__private::Variant::from_value(#info, __value)?;
                match __variant.label {
                    #(#loads,)*
                    _ => ::core::unreachable!(),
                }
            },
        }
    }
}
