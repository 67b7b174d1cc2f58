//! An enum without fields, which is stored as a label.

use proc_macro2::TokenStream;
use quote::quote;

use super::{Methods, Target};
use crate::attr::Attrs;
use crate::model::Named;

impl Target<'_> {
    pub(super) fn labels(&self, labels: &[Named<'_, Attrs>]) -> TokenStream {
        let dtype = self.dtype();
        let names = labels.iter().map(|label| &label.name);
        let variants: Vec<_> = labels.iter().map(|label| label.ident).collect();
        let positions: Vec<_> = (0..labels.len()).collect();
        let methods = Methods {
            info: quote! {
                &#dtype::__private::TypeInfo::of(#dtype::__private::Item::Label(const {
                    &#dtype::__private::label_names([#(#names),*])
                }))
            },
            to_value: quote!(#dtype::Value::Label(match self { #(Self::#variants {} => #positions),* })),
            from_value: quote! {
                let __index = #dtype::__private::label_index(<Self as #dtype::FieldType<'_>>::INFO, &__value)?;
                ::core::result::Result::Ok(match __index {
                    #(#positions => Self::#variants {},)*
                    _ => ::core::unreachable!(),
                })
            },
        };
        let field_type = self.field_type(&self.bounded([].into_iter(), true), methods, None);
        let column_type = self.column_of(quote!(::core::primitive::i64));
        quote!(#field_type #column_type)
    }
}
