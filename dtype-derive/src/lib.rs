//! The `Unischema` derive of [dtype](https://docs.rs/dtype). Most programs use it through that crate.

#![forbid(unsafe_code)]

mod attr;
mod check;
mod expand;
mod fallback;
mod generics;
mod model;
mod type_attr;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

#[doc = include_str!("reference.md")]
#[proc_macro_derive(Unischema, attributes(unischema))]
pub fn derive_unischema(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    let mut attrs = type_attr::TypeAttrs::default();
    let parsed = attrs.parse(&input.attrs);
    let case = attrs.rename_all;
    let target = match expand::Target::new(&input, attrs) {
        Ok(target) => target,
        Err(error) => return error.into_compile_error().into(),
    };
    match parsed.and_then(|()| model::Body::parse(&input, case)).and_then(|body| check::body(&input, body)) {
        Ok(body) => target.expand(&body),
        // Without stubs, one typo would also fail every use of the type.
        Err(error) => fallback::stubs(&target, error),
    }
    .into()
}
