//! A tuple struct of one field, which is stored as that field.

use proc_macro2::TokenStream;
use quote::quote;

use super::field::Checks;
use super::{Methods, Target, data_lifetime};
use crate::model::Field;

impl Target<'_> {
    pub(super) fn newtype(&self, field: &Field<'_>) -> TokenStream {
        let (dtype, de, inner) = (self.dtype(), data_lifetime(), self.as_field_type(field));
        let mut checks = Checks::default();
        let methods = Methods {
            // A bare type is checked where it is used, since that field may still add a shape.
            info: match field.attrs.keys().next() {
                Some(_) => self.declare(field, 0, &mut checks),
                None => quote!(#inner::INFO),
            },
            to_value: quote!(#inner::to_value(&self.0)),
            from_value: quote!(#inner::from_value(__value).map(Self)),
        };
        let hooks = quote! {
            #[inline]
            fn read_field(__fields: &mut impl #dtype::__private::FieldSource<#de>) -> #dtype::Result<Self> {
                #inner::read_field(__fields).map(Self)
            }

            #[inline]
            fn write_field(&self, __fields: &mut impl #dtype::__private::FieldSink) {
                #inner::write_field(&self.0, __fields)
            }

            #[inline]
            fn write_elements(&self, __bytes: &mut [::core::primitive::u8]) {
                #inner::write_elements(&self.0, __bytes)
            }

            #[inline]
            fn read_elements(__bytes: &[::core::primitive::u8]) -> Self {
                Self(#inner::read_elements(__bytes))
            }

            #[inline]
            fn from_elements(
                __tensor: #dtype::Tensor<#de>,
                __count: ::core::primitive::usize,
            ) -> #dtype::Result<::std::vec::Vec<Self>> {
                #dtype::__private::wrap_all(#inner::from_elements(__tensor, __count), Self)
            }

            fn items(&self) -> ::core::option::Option<#dtype::__private::Items<'_>> {
                #inner::items(&self.0)
            }

            fn from_items(
                __shape: &[::core::primitive::usize],
                __items: &mut dyn ::core::iter::Iterator<Item = #dtype::Result<#dtype::Value<#de>>>,
            ) -> #dtype::Result<Self> {
                #inner::from_items(__shape, __items).map(Self)
            }
        };
        let field_type = self.field_type(&self.bounded([field].into_iter(), true), methods, hooks);
        let column_type = self.column_as(field.ty);
        quote!(#checks #field_type #column_type)
    }

    /// `impl ColumnType` for a type that appears as `inner` does.
    pub(crate) fn column_as(&self, inner: &syn::Type) -> TokenStream {
        let (dtype, ty) = (self.dtype(), self.ty());
        let mut generics = self.input.generics.clone();
        // The binder defers the bound, so that an unsupported type is not reported a second time.
        generics
            .make_where_clause()
            .predicates
            .push(syn::parse_quote!(for<'__any> #inner: #dtype::ColumnType));
        let (parameters, _, bounds) = generics.split_for_impl();
        quote! {
            #[automatically_derived]
            impl #parameters #dtype::ColumnType for #ty #bounds {
                type Elem = <#inner as #dtype::ColumnType>::Elem;
                type Dim = <#inner as #dtype::ColumnType>::Dim;
                type Item = <#inner as #dtype::ColumnType>::Item;
            }
        }
    }
}
