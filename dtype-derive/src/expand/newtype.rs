//! A tuple struct of one field, which is stored as that field.

use proc_macro2::TokenStream;
use quote::quote;

use super::field::Checks;
use super::{Methods, Target};
use crate::model::Field;

impl Target<'_> {
    pub(super) fn newtype(&self, field: &Field<'_>) -> TokenStream {
        let inner = self.as_field_type(field);
        let mut checks = Checks::default();
        let methods = Methods {
            // Without attributes, the type is checked in the field that uses it, which may still add a shape.
            info: match field.attrs.keys().next() {
                Some(_) => self.declare(field, 0, &mut checks),
                None => quote!(#inner::INFO),
            },
            to_value: quote!(#inner::to_value(&self.0)),
            from_value: quote!(#inner::from_value(__value).map(Self)),
        };
        let fast_path =
            [quote!(#inner::write_to(&self.0, __sink)), quote!(#inner::read_from(__source).map(Self))];
        let field_type = self.field_type(&self.bounded([field].into_iter(), true), methods, Some(fast_path));
        let column_type = self.column_as(field.ty);
        quote!(#checks #field_type #column_type)
    }

    /// `impl ColumnType` for a type whose column is that of `inner`.
    pub(crate) fn column_as(&self, inner: &syn::Type) -> TokenStream {
        let (dtype, ty) = (self.dtype(), self.ty());
        let mut generics = self.input.generics.clone();
        // `for<'__any>` defers checking the bound, so that an unsupported type is not reported a second time.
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
