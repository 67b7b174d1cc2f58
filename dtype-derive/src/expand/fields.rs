//! The fields of a struct or a variant, taken together.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

use super::Target;
use super::field::{Checks, option};
use crate::generics::{Mentions, detached};
use crate::model::{Field, stored};

/// An array's length cannot depend on a type parameter, so a generic struct that is flattened gets this much room.
const ROOM_FOR_GENERIC_FIELDS: usize = 256;

pub(super) fn has_flattened(fields: &[Field<'_>]) -> bool {
    fields.iter().any(|field| field.attrs.flatten.is_some())
}

impl Target<'_> {
    /// An expression for a `&'static Schema`.
    pub(super) fn schema(&self, name: &str, fields: &[Field<'_>], checks: &mut Checks) -> TokenStream {
        let dtype = self.dtype();
        if !has_flattened(fields) {
            let own = stored(fields).map(|field| self.schema_field(field, checks));
            return quote!(&#dtype::__private::schema(#name, const { &[#(#own),*] }));
        }
        let (parts, counts): (Vec<_>, Vec<_>) = stored(fields)
            .map(|field| match self.flattened_fields(field) {
                Some(inner) if Mentions::of(self.input, field.ty).are_generic() => {
                    (inner, quote!(#ROOM_FOR_GENERIC_FIELDS))
                }
                Some(inner) => (inner.clone(), detached(self.input, quote!(#inner.len()))),
                None => {
                    let own = self.schema_field(field, checks);
                    (quote!(const { &[#own] }), quote!(1))
                }
            })
            .unzip();
        if self.input.generics.params.len() == self.input.generics.lifetimes().count() {
            let ty = detached(self.input, self.ty());
            checks.add(
                quote!(const _: &#dtype::__private::TypeInfo = <#ty as #dtype::FieldType<'static>>::INFO;),
            );
        }
        let all = quote!(#dtype::__private::Flattened::<{ #(#counts)+* }>::new(&[#(#parts),*]));
        quote!(&#dtype::__private::schema(#name, const { &#all }.fields()))
    }

    /// An expression for the `&'static [Field]` of a field that is flattened.
    pub(super) fn flattened_fields(&self, field: &Field<'_>) -> Option<TokenStream> {
        let of_type = self.as_field_type(field);
        field.attrs.flatten.as_ref().map(|_| quote!(#of_type::FIELDS))
    }

    fn schema_field(&self, field: &Field<'_>, checks: &mut Checks) -> TokenStream {
        let (dtype, Field { name, description, ty, attrs, .. }, info) =
            (self.dtype(), field, self.declare(field, checks));
        let default = option(attrs.default.as_ref().map(|_| {
            let (to_value, value) = (self.conversion(field, quote!(to_value)), self.default_value(field));
            quote!(|| {
                let __default: #ty = #value;
                #dtype::Value::into_owned(#to_value(&__default))
            })
        }));
        let named = quote!(#dtype::__private::TypeInfo::named(#info, #name, #description, #default));
        if attrs.aliases.is_empty() {
            return named;
        }
        let aliases = attrs.aliases.iter().map(|alias| &alias.value);
        quote!(#dtype::__private::aliased(#named, const { &#dtype::__private::label_names([#(#aliases),*]) }))
    }

    /// An expression for a `Value::Struct`. `place` gives a reference to a field.
    pub(super) fn struct_value(
        &self,
        fields: &[Field<'_>],
        place: impl Fn(&Field<'_>) -> TokenStream,
    ) -> TokenStream {
        let dtype = self.dtype();
        let value = |field: &Field<'_>| {
            let (to_value, place) = (self.conversion(field, quote!(to_value)), place(field));
            quote!(#to_value(#place))
        };
        if !has_flattened(fields) {
            let values = stored(fields).map(value);
            return quote!(#dtype::Value::Struct(::std::vec![#(#values),*]));
        }
        let steps = stored(fields).map(|field| {
            match (&field.attrs.flatten, self.as_field_type(field), place(field), value(field)) {
                (Some(_), of_type, place, _) => quote!(#of_type::append_to(#place, &mut __values);),
                (None, .., value) => quote!(__values.push(#value);),
            }
        });
        quote!({
            let mut __values = ::std::vec::Vec::new();
            #(#steps)*
            #dtype::Value::Struct(__values)
        })
    }

    /// Statements that read each field from `__source`, and give the `Result` of the struct or variant at `path`.
    ///
    /// Early returns from inside the struct expression would each get a copy of all the drops before them, which is
    /// quadratic. A `match` builds faster than `?`.
    pub(super) fn read_fields(&self, path: TokenStream, fields: &[Field<'_>]) -> TokenStream {
        let mut reads = TokenStream::new();
        let made = self.construct(path, fields, |index, field| {
            let (local, read) = (format_ident!("__field_{index}"), self.read(field));
            reads.extend(quote! {
                let #local = match #read {
                    __Ok(__value) => __value,
                    __Err(__error) => return __Err(__error),
                };
            });
            local.into_token_stream()
        });
        quote! {
            use ::core::result::Result::{Err as __Err, Ok as __Ok};
            #reads
            __Ok(#made)
        }
    }

    /// An expression for the struct or variant at `path`, whose skipped fields get their defaults.
    pub(super) fn construct(
        &self,
        path: TokenStream,
        fields: &[Field<'_>],
        mut stored: impl FnMut(usize, &Field<'_>) -> TokenStream,
    ) -> TokenStream {
        let members = fields.iter().enumerate().map(|(index, field)| {
            let (member, value) = (
                &field.member,
                if field.is_stored() { stored(index, field) } else { self.default_value(field) },
            );
            quote!(#member: #value)
        });
        quote!(#path { #(#members),* })
    }
}
