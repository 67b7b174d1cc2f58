//! Generated code needs nothing in scope, is misled by nothing in scope, and trips no lint.

#[no_implicit_prelude]
#[forbid(warnings, unused, nonstandard_style, unreachable_patterns, unused_lifetimes, missing_docs)]
#[deny(clippy::pedantic)]
mod bare {
    #[derive(::dtype_derive::Unischema)]
    pub(super) struct Row<'a, T> {
        #[unischema(shape = [N, { 1 + 1 }], codec = npz, default)]
        pub(super) grid: ::std::vec::Vec<[T; 2]>,
        #[unischema(default = Label::B)]
        pub(super) label: Label,
        pub(super) text: &'a str,
        #[unischema(skip)]
        pub(super) _cache: (),
        pub(super) length: Meters,
    }

    #[derive(::dtype_derive::Unischema)]
    pub(super) enum Label {
        A,
        B,
    }

    #[derive(::dtype_derive::Unischema)]
    pub(super) struct Meters(#[unischema(codec = npy)] f64);
}

#[expect(dead_code, non_camel_case_types, reason = "these stand in the way of careless paths")]
mod shadowed {
    use dtype_derive::Unischema;

    struct Result;
    struct Option;
    struct Vec;
    struct Ok;
    struct Err;
    struct Some;
    struct None;
    struct usize;
    struct u8;
    struct i64;
    mod core {}
    mod std {}
    mod dtype_core {}

    #[derive(Unischema)]
    #[expect(non_snake_case, reason = "it is not reported again for `FIELDS`")]
    pub(super) struct Value {
        #[unischema(shape = [N], default)]
        item: ::std::vec::Vec<Field>,
        camelCase: Schema,
    }

    #[derive(Unischema)]
    struct Field(f32);

    #[derive(Unischema)]
    enum Schema {
        Item,
        Elem,
        Dim,
        r#type,
    }
}

#[test]
fn derives_with_no_prelude() {
    let expected = ["grid: int8[N, 2], npz", "label: label (A, B)", "text: str", "length: float64, npy"];
    assert_eq!(crate::fields::<bare::Row<'_, i8>>(), expected);
}

#[test]
fn derives_among_misleading_names() {
    let expected = ["item: float32[N]", "camelCase: label (Item, Elem, Dim, type)"];
    assert_eq!(crate::fields::<shadowed::Value>(), expected);
}

/// A crate that only re-exports dtype.
mod wrapper {
    pub(crate) use ::dtype as inner;
}

#[derive(::dtype::Unischema)]
#[unischema(crate = wrapper::inner, fields = COLUMNS)]
struct OwnFields {
    id: u8,
}

impl OwnFields {
    const FIELDS: usize = 1;
}

#[test]
fn the_crate_and_the_constant_of_fields_can_have_other_names() {
    ::std::assert_eq!((OwnFields::COLUMNS.id.field().name(), OwnFields::FIELDS), ("id", 1));
}
