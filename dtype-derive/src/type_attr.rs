//! The attributes on the type itself.

use heck::{
    ToKebabCase, ToLowerCamelCase, ToShoutyKebabCase, ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase,
};
use syn::parse::ParseStream;
use syn::{Attribute, Error, Ident, LitStr, Path, Result};

pub(crate) type Case = fn(&str) -> String;

/// They are spelled as in serde.
const CASES: [(&str, Case); 8] = [
    ("lowercase", str::to_lowercase),
    ("UPPERCASE", str::to_uppercase),
    ("PascalCase", str::to_upper_camel_case),
    ("camelCase", str::to_lower_camel_case),
    ("snake_case", str::to_snake_case),
    ("SCREAMING_SNAKE_CASE", str::to_shouty_snake_case),
    ("kebab-case", str::to_kebab_case),
    ("SCREAMING-KEBAB-CASE", str::to_shouty_kebab_case),
];

#[derive(Default)]
pub(crate) struct TypeAttrs {
    /// `crate = path`
    pub(crate) krate: Option<Path>,
    /// `fields = NAME`
    pub(crate) fields: Option<Ident>,
    pub(crate) rename_all: Option<Case>,
}

impl TypeAttrs {
    pub(crate) fn parse(&mut self, attributes: &[Attribute]) -> Result<()> {
        let mut ours = attributes.iter().filter(|attribute| attribute.path().is_ident("unischema"));
        ours.try_for_each(|attribute| {
            attribute.parse_nested_meta(|meta| {
                if meta.path.is_ident("crate") {
                    self.krate = Some(path(meta.value()?)?);
                } else if meta.path.is_ident("fields") {
                    self.fields = Some(meta.value()?.parse()?);
                } else if meta.path.is_ident("rename_all") {
                    self.rename_all = Some(case(meta.value()?)?);
                } else {
                    return Err(meta.error("a type takes only `rename_all`, `crate` and `fields`; put this on a field or a variant"));
                }
                Ok(())
            })
        })
    }
}

fn path(input: ParseStream<'_>) -> Result<Path> {
    if input.peek(LitStr) {
        return Err(input.error("a path has no quotes, as in `crate = my_crate::dtype`"));
    }
    input.call(Path::parse_mod_style)
}

fn case(input: ParseStream<'_>) -> Result<Case> {
    let (span, given) = (input.span(), input.parse::<LitStr>().map(|text| text.value()).unwrap_or_default());
    CASES.iter().find(|(name, _)| *name == given).map(|(_, case)| *case).ok_or_else(|| {
        Error::new(span, format!("expected one of {}", CASES.map(|(name, _)| format!("{name:?}")).join(", ")))
    })
}
