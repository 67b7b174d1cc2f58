//! Parses `#[unischema(…)]` and doc comments, keeping the tokens that errors point at.

use proc_macro2::{Delimiter, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{
    Attribute, Error, Expr, ExprLit, ExprRange, Ident, Lit, LitInt, LitStr, Meta, MetaNameValue, Result,
    Token, Type, token,
};

/// Must equal `AxisName::MAX_LEN` in `dtype-core`.
const LONGEST_AXIS_NAME: usize = 46;
/// The same as in Petastorm.
const USUAL_JPEG_QUALITY: u8 = 80;

#[derive(Default)]
pub(crate) struct Attrs {
    pub(crate) shape: Option<Given<Vec<Axis>>>,
    /// The variant of `dtype::Codec`.
    pub(crate) codec: Option<Given<TokenStream>>,
    pub(crate) convert: Option<Given<()>>,
    pub(crate) upright: Option<Given<()>>,
    pub(crate) zone: Option<Given<String>>,
    pub(crate) rename: Option<Given<String>>,
    pub(crate) default: Option<Given<Option<Expr>>>,
    pub(crate) skip: Option<Given<()>>,
    pub(crate) with: Option<Given<Type>>,
    pub(crate) flatten: Option<Given<()>>,
    pub(crate) aliases: Vec<Given<String>>,
    pub(crate) finite: Option<Given<()>>,
    pub(crate) range: Option<Given<ExprRange>>,
}

/// One attribute, as in `key = tokens`.
pub(crate) struct Given<T> {
    pub(crate) key: Ident,
    pub(crate) tokens: TokenStream,
    pub(crate) value: T,
}

pub(crate) enum Axis {
    Fixed(usize),
    Const(TokenStream),
    Any,
    Named(Ident),
}

impl Attrs {
    pub(crate) fn parse(attributes: &[Attribute]) -> Result<Self> {
        let mut attrs = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("unischema")) {
            let Meta::List(list) = &attribute.meta else {
                let message = "expected attributes in parentheses, such as `#[unischema(shape = [_, 3])]`";
                return Err(Error::new_spanned(&attribute.meta, message));
            };
            list.parse_args_with(|input: ParseStream<'_>| separated(input, |input| attrs.parse_one(input)))?;
        }
        Ok(attrs)
    }

    /// The names of the attributes that are given.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &Ident> {
        fn key<T>(given: &Option<Given<T>>) -> Option<&Ident> {
            given.as_ref().map(|given| &given.key)
        }
        let Self {
            shape,
            codec,
            convert,
            upright,
            zone,
            rename,
            default,
            skip,
            with,
            flatten,
            aliases,
            finite,
            range,
        } = self;
        let keys = [
            key(shape),
            key(codec),
            key(convert),
            key(upright),
            key(zone),
            key(rename),
            key(default),
            key(skip),
            key(with),
            key(flatten),
            key(finite),
            key(range),
        ];
        keys.into_iter().flatten().chain(aliases.iter().map(|alias| &alias.key))
    }

    fn parse_one(&mut self, input: ParseStream<'_>) -> Result<()> {
        const EXPECTED: &str = "expected `shape`, `codec`, `convert`, `upright`, `zone`, `finite`, `range`, `with`, `rename`, `alias`, `default`, `flatten` or `skip`";
        let key = Ident::parse_any(input).map_err(|error| Error::new(error.span(), EXPECTED))?;
        let refuse = |message: &str| Err(Error::new(key.span(), message));
        if key != "alias" && self.keys().any(|given| *given == key) {
            return refuse(&format!("`{key}` is given twice; remove one"));
        }
        let has_value = input.peek(Token![=]);
        match key.to_string().as_str() {
            "shape" => self.shape = Some(value(input, key, "[_, 3]", shape)?),
            "codec" => self.codec = Some(value(input, key, "png", codec)?),
            "convert" => self.convert = Some(value(input, key, "rgb", conversion)?),
            "zone" => self.zone = Some(value(input, key, "\"UTC\"", zone)?),
            "rename" => self.rename = Some(value(input, key, "\"name\"", name)?),
            "default" if has_value => {
                self.default = Some(value(input, key, "0", |input| input.parse().map(Some))?);
            }
            "default" => self.default = Some(Given { tokens: key.to_token_stream(), key, value: None }),
            "alias" => self.aliases.push(value(input, key, "\"name\"", name)?),
            "with" => self.with = Some(value(input, key, "AsText", adapter)?),
            "range" => self.range = Some(value(input, key, "-1.0..=1.0", range)?),
            "skip" | "flatten" | "finite" | "upright" if has_value => {
                return refuse(&format!("`{key}` takes no value; write `#[unischema({key})]`"));
            }
            "skip" => self.skip = Some(flag(key)),
            "flatten" => self.flatten = Some(flag(key)),
            "upright" => self.upright = Some(flag(key)),
            "finite" => self.finite = Some(flag(key)),
            "dtype" => return refuse("the field's Rust type gives its dtype; remove `dtype`"),
            "nullable" => return refuse("a field is nullable if its type is an `Option`; remove `nullable`"),
            _ => return refuse(&format!("unknown attribute `{key}`; {EXPECTED}")),
        }
        Ok(())
    }
}

fn flag(key: Ident) -> Given<()> {
    Given { tokens: key.to_token_stream(), key, value: () }
}

/// Parses items with commas between them, to the end of `input`.
fn separated<T>(
    input: ParseStream<'_>,
    mut item: impl FnMut(ParseStream<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    while !input.is_empty() {
        items.push(item(input)?);
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(items)
}

/// Parses the `= value` after `key`.
fn value<T>(
    input: ParseStream<'_>,
    key: Ident,
    example: &str,
    parse: fn(ParseStream<'_>) -> Result<T>,
) -> Result<Given<T>> {
    if input.parse::<Option<Token![=]>>()?.is_none() || input.is_empty() || input.peek(Token![,]) {
        return Err(Error::new(key.span(), format!("`{key}` needs a value, such as `{key} = {example}`")));
    }
    let mut cursor = input.cursor();
    let value = parse(input)?;
    let mut tokens = TokenStream::new();
    while cursor < input.cursor()
        && let Some((token, rest)) = cursor.token_tree()
    {
        tokens.extend([token]);
        cursor = rest;
    }
    Ok(Given { key, tokens, value })
}

fn shape(input: ParseStream<'_>) -> Result<Vec<Axis>> {
    if !input.peek(token::Bracket) {
        return Err(input.error("a shape goes in square brackets, such as `shape = [_, 3]`"));
    }
    let axes;
    syn::bracketed!(axes in input);
    separated(&axes, Axis::parse)
}

impl Parse for Axis {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        const EXPECTED: &str =
            "expected an axis: a size, `_` for any size, a name, or a constant in braces such as `{2 * N}`";
        let span = input.span();
        let axis = if input.parse::<Option<Token![_]>>()?.is_some() {
            Self::Any
        } else if input.peek(Token![-]) {
            return Err(input.error("a size cannot be negative; write `_` for any size"));
        } else if input.peek(LitInt) {
            Self::Fixed(input.parse::<LitInt>()?.base10_parse()?)
        } else if input.peek(token::Brace) {
            input.step(|cursor| match cursor.group(Delimiter::Brace) {
                Some((inside, _, rest)) if !inside.eof() => Ok((Self::Const(inside.token_stream()), rest)),
                _ => Err(cursor.error(EXPECTED)),
            })?
        } else {
            Self::Named(Ident::parse_any(input).map_err(|_| Error::new(span, EXPECTED))?)
        };
        match &axis {
            Self::Fixed(_) | Self::Named(_) if input.peek(LitInt) => Err(input.error("expected `,`")),
            Self::Fixed(_) | Self::Named(_) if !input.is_empty() && !input.peek(Token![,]) => {
                Err(Error::new(span, EXPECTED))
            }
            Self::Named(name) if name == "None" => {
                Err(Error::new(span, "write `_` for any size, not `None`"))
            }
            Self::Named(name) if name.unraw().to_string().len() > LONGEST_AXIS_NAME => Err(Error::new(
                span,
                format!("an axis name has at most {LONGEST_AXIS_NAME} bytes; shorten it"),
            )),
            _ => Ok(axis),
        }
    }
}

fn codec(input: ParseStream<'_>) -> Result<TokenStream> {
    const EXPECTED: &str = "expected `npy`, `npz`, `png`, `jpeg`, `jpeg(quality = 90)` or `image`";
    if input.peek(LitStr) {
        return Err(input.error(format!("a codec has no quotes; {EXPECTED}")));
    }
    let name = Ident::parse_any(input).map_err(|error| Error::new(error.span(), EXPECTED))?;
    let has_settings = input.peek(token::Paren);
    let codec = match name.to_string().as_str() {
        "npy" => quote!(Npy),
        "npz" => quote!(Npz),
        "png" => quote!(Png),
        "image" => quote!(Image),
        "jpeg" if has_settings => {
            return jpeg_quality(input).map(|quality| quote!(Jpeg { quality: #quality }));
        }
        "jpeg" => quote!(Jpeg { quality: #USUAL_JPEG_QUALITY }),
        _ => return Err(Error::new(name.span(), format!("unknown codec `{name}`; {EXPECTED}"))),
    };
    if has_settings {
        return Err(input.error(format!("the `{name}` codec has no settings; write `codec = {name}`")));
    }
    Ok(codec)
}

fn jpeg_quality(input: ParseStream<'_>) -> Result<u8> {
    let settings;
    syn::parenthesized!(settings in input);
    let unexpected = |span| Error::new(span, "expected a quality from 1 to 100, as in `jpeg(quality = 90)`");
    let span = settings.span();
    if !settings.parse::<Ident>().is_ok_and(|key| key == "quality") || settings.parse::<Token![=]>().is_err()
    {
        return Err(unexpected(span));
    }
    let number: LitInt = settings.parse().map_err(|error| unexpected(error.span()))?;
    settings.parse::<Option<Token![,]>>()?;
    match number.base10_parse() {
        Ok(quality @ 1..=100) => Ok(quality),
        _ => Err(Error::new(number.span(), format!("JPEG quality must be from 1 to 100, found {number}"))),
    }
}

fn adapter(input: ParseStream<'_>) -> Result<Type> {
    if input.peek(LitStr) {
        return Err(input.error("an adapter is a type, with no quotes, as in `with = AsText`"));
    }
    input.parse()
}

fn range(input: ParseStream<'_>) -> Result<ExprRange> {
    let span = input.span();
    match input.parse() {
        Ok(Expr::Range(range)) if range.start.is_some() || range.end.is_some() => Ok(range),
        _ => Err(Error::new(span, "expected a range such as `-1.0..=1.0`, `0..10` or `0..`")),
    }
}

fn conversion(input: ParseStream<'_>) -> Result<()> {
    let span = input.span();
    match input.parse::<Ident>() {
        Ok(name) if name == "rgb" => Ok(()),
        _ => Err(Error::new(span, "the only conversion is `convert = rgb`")),
    }
}

fn zone(input: ParseStream<'_>) -> Result<String> {
    let unquoted = |error: Error| Error::new(error.span(), "a zone goes in quotes, such as `zone = \"UTC\"`");
    input.parse::<LitStr>().map(|zone| zone.value()).map_err(unquoted)
}

fn name(input: ParseStream<'_>) -> Result<String> {
    let unquoted =
        |error: Error| Error::new(error.span(), "a name goes in quotes, such as `rename = \"name\"`");
    input.parse::<LitStr>().map(|name| name.value()).map_err(unquoted)
}

/// An expression for the text of the doc comments among `attributes`.
pub(crate) fn description(attributes: &[Attribute]) -> TokenStream {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(MetaNameValue { path, value, .. }) if path.is_ident("doc") => Some(value),
        _ => None,
    });
    let (mut parts, mut text) = (Vec::new(), String::new());
    for line in lines {
        if !(parts.is_empty() && text.is_empty()) {
            text.push('\n');
        }
        match line {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => {
                let line = line.value();
                text.push_str(line.strip_prefix(' ').unwrap_or(&line).trim_end());
            }
            // Such as `include_str!(…)`, whose text only the compiler knows.
            call => parts.extend([std::mem::take(&mut text).into_token_stream(), call.to_token_stream()]),
        }
    }
    let text = text.trim_end();
    if parts.is_empty() {
        text.trim_start().to_token_stream()
    } else {
        quote!(::core::concat!(#(#parts,)* #text))
    }
}
