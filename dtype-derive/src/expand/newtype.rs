//! A tuple struct that stores one field, and is stored as that field.

use proc_macro2::TokenStream;
use quote::quote;

use super::field::Checks;
use super::{Methods, Target};
use crate::model::{Field, newtype_field};

impl Target<'_> {
    pub(super) fn newtype(&self, fields: &[Field<'_>]) -> TokenStream {
        let (field @ Field { member, .. }, mut checks) =
            (newtype_field(fields).expect("it stores one field"), Checks::default());
        let [to_value, from_value] =
            [quote!(to_value), quote!(from_value)].map(|name| self.conversion(field, name));
        let (read, made) = (self.read(field), self.construct(quote!(Self), fields, |_, _| quote!(__inner)));
        let methods = Methods {
            // Without attributes, the type is checked in the field that uses it, which may still add a shape.
            info: match field.attrs.keys().next() {
                Some(_) => self.declare(field, &mut checks),
                None => self.type_info(field),
            },
            to_value: quote!(#to_value(&self.#member)),
            from_value: quote!(#from_value(__value).map(|__inner| #made)),
        };
        let fast_path = [self.write(field, quote!(&self.#member)), quote!(#read.map(|__inner| #made))];
        let field_type = self.field_type(&self.bounded(fields.iter(), true), methods, Some(fast_path));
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
