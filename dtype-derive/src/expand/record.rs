//! A struct with named fields: a row, or a nested struct.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Generics, Ident, Type, Visibility};

use super::field::{Checks, option};
use super::{Methods, Target, data_lifetime, unlinted};
use crate::generics::without_self;
use crate::model::{Field, Named};

impl Target<'_> {
    pub(super) fn record(&self, fields: &[Named<'_, Field<'_>>]) -> TokenStream {
        let dtype = self.dtype();
        let stored = || fields.iter().filter(|field| field.item.is_stored());
        let generics = |reads| self.bounded(fields.iter().map(|field| &field.item), reads);

        let mut checks = Checks::default();
        let declarations =
            stored().enumerate().map(|(index, field)| self.schema_field(field, index, &mut checks));
        let values = stored().map(|Named { ident, item, .. }| {
            let of_type = self.as_field_type(item);
            quote!(#of_type::to_value(&self.#ident))
        });
        let row = quote!(#dtype::Value::Struct(::std::vec![#(#values),*]));
        let writes = stored().map(|Named { ident, item, .. }| {
            let of_type = self.as_field_type(item);
            quote!(#of_type::write_to(&self.#ident, __fields);)
        });
        let unischema =
            self.unischema(&generics(false), quote!(#(#declarations),*), row, quote!(#(#writes)*));

        let schema = quote!(<Self as #dtype::Unischema>::SCHEMA);
        let types = stored().map(|field| self.as_field_type(&field.item));
        let de = data_lifetime();
        let methods = Methods {
            info: quote!(&#dtype::__private::TypeInfo::record(#schema, &[#(#types::INFO),*])),
            to_value: quote!(<Self as #dtype::Unischema>::to_row(self)),
            from_value: quote!(<Self as #dtype::__private::Record<#de>>::read_fields(&mut #dtype::__private::FieldReader::new(#schema, __value)?)),
        };
        let fast_path = [
            quote!(#dtype::__private::Sink::record(__sink, self)),
            quote!(#dtype::__private::Source::record(__source)),
        ];
        let field_type = self.field_type(&generics(true), methods, Some(fast_path));
        let record = self.record_impl(&generics(true), self.read_fields(fields));
        let column_type = self.column_of(quote!(Self));
        let field_refs = self.field_refs(stored().map(|field| (field.item.vis, field.ident, field.item.ty)));
        quote!(#checks #unischema #field_type #record #column_type #field_refs)
    }

    /// `impl Record`, where `body` reads from `__fields`.
    pub(crate) fn record_impl(&self, generics: &Generics, body: TokenStream) -> TokenStream {
        let (dtype, ty, de) = (self.dtype(), self.ty(), data_lifetime());
        let (parameters, _, bounds) = generics.split_for_impl();
        quote! {
            #[automatically_derived]
            impl #parameters #dtype::__private::Record<#de> for #ty #bounds {
                #[inline]
                fn read_fields(__fields: &mut impl #dtype::__private::Source<#de>) -> #dtype::Result<Self> {
                    #body
                }
            }
        }
    }

    fn schema_field(&self, field: &Named<'_, Field<'_>>, index: usize, checks: &mut Checks) -> TokenStream {
        let (dtype, Named { name, item: field, .. }) = (self.dtype(), field);
        let (description, info) = (&field.description, self.declare(field, index, checks));
        let default = option(field.attrs.default.as_ref().map(|_| {
            let (ty, of_type, value) = (field.ty, self.as_field_type(field), self.default_value(field));
            quote!(|| {
                let __default: #ty = #value;
                #dtype::Value::into_owned(#of_type::to_value(&__default))
            })
        }));
        quote!(#dtype::__private::TypeInfo::named(#info, #name, #description, #default))
    }

    /// Reads each field in a statement of its own. Early returns from inside the struct expression would
    /// each get a copy of all the drops before them, which is quadratic. A `match` builds faster than `?`.
    fn read_fields(&self, fields: &[Named<'_, Field<'_>>]) -> TokenStream {
        let (mut reads, mut members) = (TokenStream::new(), TokenStream::new());
        for (index, Named { ident, item: field, .. }) in fields.iter().enumerate() {
            let value = if field.is_stored() {
                let (local, of_type) = (format_ident!("__field_{index}"), self.as_field_type(field));
                reads.extend(quote! {
                    let #local = match #of_type::read_from(__fields) {
                        __Ok(__value) => __value,
                        __Err(__error) => return __Err(__error),
                    };
                });
                local.into_token_stream()
            } else {
                self.default_value(field)
            };
            members.extend(quote!(#ident: #value,));
        }
        quote! {
            use ::core::result::Result::{Err as __Err, Ok as __Ok};
            #reads
            __Ok(Self { #members })
        }
    }

    /// `impl Unischema` for the `Field`s in `fields`.
    pub(crate) fn unischema(
        &self,
        generics: &Generics,
        fields: TokenStream,
        row: TokenStream,
        writes: TokenStream,
    ) -> TokenStream {
        let (dtype, ty, name) = (self.dtype(), self.ty(), self.input.ident.unraw().to_string());
        let (parameters, _, bounds) = generics.split_for_impl();
        let (marker, family) = self.family();
        quote! {
            #marker

            #[automatically_derived]
            impl #parameters #dtype::Unischema for #ty #bounds {
                const SCHEMA: &'static #dtype::Schema = &#dtype::__private::schema(#name, const { &[#fields] });

                type Family = #family;

                #[inline]
                fn to_row(&self) -> #dtype::Value<'_> {
                    #row
                }

                #[inline]
                fn write_fields(&self, __fields: &mut impl #dtype::__private::Sink) {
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

    /// The constant `FIELDS`, and its type.
    pub(crate) fn field_refs<'f>(
        &self,
        fields: impl Iterator<Item = (&'f Visibility, &'f Ident, &'f Type)>,
    ) -> TokenStream {
        let (dtype, ty, vis) = (self.dtype(), self.ty(), &self.input.vis);
        let (parameters, arguments, bounds) = self.input.generics.split_for_impl();
        let (members, values): (Vec<_>, Vec<_>) = fields
            .enumerate()
            .map(|(index, (vis, ident, field_ty))| {
                let (ident, field_ty) =
                    (unlinted(ident), without_self(self.input, field_ty.to_token_stream()));
                (
                    quote!(#vis #ident: #dtype::FieldRef<#ty, #field_ty>),
                    quote!(#ident: #dtype::__private::field_ref(#index)),
                )
            })
            .unzip();
        let constant = &self.fields;
        let header = without_self(self.input, quote!(#parameters #bounds));
        quote! {
            #[doc(hidden)]
            #vis struct __Fields #header { #(#members),* }

            impl #parameters #ty #bounds {
                /// A typed name for each stored field, to pick a column by.
                #vis const #constant: __Fields #arguments = __Fields { #(#values),* };
            }
        }
    }
}
