//! Stub `impl`s for a type that was refused, so that its uses cause no further errors.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DataStruct, Error, Fields};

use crate::expand::{Methods, Target};

pub(crate) fn stubs(target: &Target<'_>, error: Error) -> TokenStream {
    let (dtype, never) = (target.dtype(), quote!(::core::unreachable!()));
    let generics = target.bounded([].into_iter(), true);
    let info = quote!(&#dtype::__private::TypeInfo::INVALID);
    let methods = Methods { info, to_value: never.clone(), from_value: never.clone() };
    let mut stubs = target.field_type(&generics, methods, None);
    stubs.extend(target.record_impl(&generics, never.clone()));
    stubs.extend(target.unischema(&generics, quote!(&#dtype::__private::schema("", &[])), never, quote!()));
    stubs.extend(match &target.input.data {
        Data::Enum(_) => target.column_of(quote!(::core::primitive::i64)),
        Data::Struct(DataStruct { fields: Fields::Unnamed(fields), .. }) if fields.unnamed.len() == 1 => {
            target.column_as(&fields.unnamed[0].ty)
        }
        _ => target.column_of(quote!(Self)),
    });
    if let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = &target.input.data {
        let named = fields
            .named
            .iter()
            .filter_map(|field| Some((&field.vis, field.ident.clone()?, &field.ty, quote!(0))));
        stubs.extend(target.field_refs(&target.input.generics, named));
    }
    let error = error.into_compile_error();
    quote!(#error const _: () = { #stubs };)
}
