//! Declared shapes, and the declarations that a run-time schema refuses.

use dtype_core::{Axis, Codec, DType, ErrorKind, Field, Schema, Shape, Value};

#[test]
fn a_shape_parses_and_prints() {
    let shape: Shape = " [n,_ , 0, 3,] ".parse().unwrap();
    assert_eq!(shape.axes(), [Axis::named("n"), Axis::Any, Axis::Fixed(0), Axis::Fixed(3)]);
    assert_eq!((shape.to_string().as_str(), shape.sizes()), ("[n, _, 0, 3]", None));
    assert_eq!("[2, 3]".parse::<Shape>().unwrap().sizes(), Some(vec![2, 3]));
    assert_eq!("[ ]".parse::<Shape>().unwrap(), Shape::default());
}

#[test]
fn a_bad_shape_is_an_error() {
    let long_name = format!("[{}]", "n".repeat(47));
    for text in
        ["", "3", "(2, 3)", "[-1]", "[2 3]", "[,]", "[1.5]", "[2n]", "[99999999999999999999]", &long_name]
    {
        assert_eq!(text.parse::<Shape>().unwrap_err().kind(), ErrorKind::Schema, "{text}");
    }
}

#[test]
fn a_run_time_schema_keeps_the_rules_of_the_derive() {
    let tensor = |dtype, shape: &str| Field::tensor("x", dtype, shape.parse().unwrap());
    let nested = |inner| Field::structure("x", Schema::new("S", [inner]).unwrap());
    let scalar = || tensor(DType::U8, "[]");
    for (field, message) in [
        (tensor(DType::F32, "[_, _]").with_codec(Codec::Png), "holds uint8 or uint16, not float32"),
        (tensor(DType::U8, "[0, 4]").with_codec(Codec::Png), "at least one pixel"),
        (tensor(DType::U8, "[_, _]").with_codec(Codec::Jpeg { quality: 0 }), "from 1 to 100, found 0"),
        (tensor(DType::U8, "[_, _]").keep_encoded(true), "needs the codec"),
        (tensor(DType::U8, "[_, _, 3]").convert_to_rgb(), "needs an image field"),
        (tensor(DType::Decimal { precision: 2, scale: 3 }, "[]"), "found 2 and 3"),
        (tensor(DType::Decimal { precision: 3, scale: 2 }, "[]").with_codec(Codec::Npy), "not decimal"),
        (Field::tensor("x", DType::U8, [1; 65].into_iter().collect()), "at most 64 axes, found 65"),
        ((0..17).fold(scalar(), |field, _| field.list(Axis::Any)), "more than 16 deep"),
        ((0..33).fold(scalar(), |field, _| nested(field)), "more than 32 deep"),
        (Field::label("x", ["a", "a"]), "two labels are called \"a\""),
        (scalar().with_default(Value::from(1i8)), "the default does not fit"),
        (scalar().nullable().with_default(Value::from(1u8)), "cannot have a default"),
    ] {
        let error = Schema::new("S", [field]).expect_err(message);
        assert!(error.message().contains(message) && error.path().to_string() == "x", "{error}");
    }
    assert_eq!(
        Schema::new("S", [scalar(), scalar()]).unwrap_err().to_string(),
        "`x`: two fields have this name"
    );
}
