//! Finds and replaces the generic parameters and `Self` in a field's tokens.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::{DeriveInput, Lifetime};

/// The generic parameters that some tokens mention.
#[derive(Default)]
pub(crate) struct Mentions {
    pub(crate) types: bool,
    pub(crate) consts: bool,
    /// Includes `'static`.
    pub(crate) lifetimes: Vec<Lifetime>,
}

impl Mentions {
    pub(crate) fn of(input: &DeriveInput, tokens: &impl ToTokens) -> Self {
        let mut mentions = Self::default();
        mentions.scan(input, tokens.to_token_stream());
        mentions
    }

    /// Whether the tokens depend on a type or const parameter, and so cannot go in a free constant.
    pub(crate) fn are_generic(&self) -> bool {
        self.types || self.consts
    }

    fn scan(&mut self, input: &DeriveInput, tokens: TokenStream) {
        let generics = &input.generics;
        let mut after_apostrophe = false;
        let tokens = Vec::from_iter(tokens);
        for (index, token) in tokens.iter().enumerate() {
            match token {
                // `Cow<'static, [T]>` is always read as owned, so the data need not outlive it.
                TokenTree::Ident(ident)
                    if let [.., TokenTree::Ident(cow), _, _] = &tokens[..index]
                        && let [_, _, TokenTree::Group(_), ..] = &tokens[index..]
                        && cow == "Cow"
                        && ident == "static" => {}
                TokenTree::Group(group) => self.scan(input, group.stream()),
                TokenTree::Ident(ident)
                    if after_apostrophe && (ident == "static" || is_lifetime_param(input, ident)) =>
                {
                    self.lifetimes.push(Lifetime { apostrophe: ident.span(), ident: ident.clone() });
                }
                TokenTree::Ident(ident) if !after_apostrophe => {
                    self.types |=
                        generics.type_params().any(|param| param.ident == *ident || ident == "Self");
                    self.consts |=
                        generics.const_params().any(|param| param.ident == *ident || ident == "Self");
                }
                _ => {}
            }
            after_apostrophe = is_punct(token, '\'');
        }
    }
}

/// `tokens` for use outside the type's `impl`s, with `Self` spelled out.
pub(crate) fn without_self(input: &DeriveInput, tokens: TokenStream) -> TokenStream {
    replace_idents(tokens, &|ident, _| {
        (ident == "Self").then(|| {
            let mut name = input.ident.clone();
            name.set_span(ident.span());
            let arguments = input.generics.split_for_impl().1;
            let arguments = arguments.as_turbofish();
            quote_spanned!(ident.span()=> #name #arguments)
        })
    })
}

/// `tokens` for use in a free constant, where lifetimes are `'static`.
pub(crate) fn detached(input: &DeriveInput, tokens: TokenStream) -> TokenStream {
    replace_idents(without_self(input, tokens), &|ident, after_apostrophe| {
        (after_apostrophe && is_lifetime_param(input, ident)).then(|| quote_spanned!(ident.span()=> static))
    })
}

fn replace_idents(tokens: TokenStream, replace: &dyn Fn(&Ident, bool) -> Option<TokenStream>) -> TokenStream {
    let mut replaced = Vec::new();
    for token in tokens {
        let after_apostrophe = replaced.last().is_some_and(|last| is_punct(last, '\''));
        match &token {
            TokenTree::Group(old) => {
                let mut group = Group::new(old.delimiter(), replace_idents(old.stream(), replace));
                group.set_span(old.span());
                replaced.push(group.into());
            }
            TokenTree::Ident(ident) if let Some(new) = replace(ident, after_apostrophe) => {
                replaced.extend(new)
            }
            _ => replaced.push(token),
        }
    }
    replaced.into_iter().collect()
}

fn is_lifetime_param(input: &DeriveInput, ident: &Ident) -> bool {
    input.generics.lifetimes().any(|param| param.lifetime.ident == *ident)
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}
