//! Whether a value fits a field.

use dtype_core::ndarray::{ArrayD, arr0};
use dtype_core::{Axis, Codec, Complex, DType, ErrorKind, Field, Schema, Tensor, Value};

fn field(dtype: DType, shape: &str) -> Field {
    Field::tensor("x", dtype, shape.parse().unwrap())
}

fn bytes(shape: &[usize]) -> Value<'static> {
    ArrayD::<u8>::zeros(shape).into()
}

#[test]
fn each_axis_admits_its_sizes() {
    for (declared, fitting, unfit) in [
        ("[_, _, 3]", &[&[2, 4, 3][..], &[5, 1, 3], &[0, 0, 3]][..], &[&[2, 4, 4][..], &[2, 4]][..]),
        ("[0, 3]", &[&[0, 3]], &[&[2, 3], &[0, 0]]),
        ("[3]", &[&[3]], &[&[4], &[1, 3], &[]]),
        ("[n, n]", &[&[2, 2], &[0, 0]], &[&[2, 3]]),
        ("[]", &[&[]], &[&[1]]),
    ] {
        let field = field(DType::U8, declared);
        fitting.iter().for_each(|shape| field.check(&bytes(shape)).unwrap());
        for shape in unfit {
            assert_eq!(field.check(&bytes(shape)).expect_err(declared).kind(), ErrorKind::Shape);
        }
    }
}

#[test]
fn an_error_gives_the_expected_and_the_found() {
    let too_long = 1000i128.to_le_bytes();
    let price = DType::Decimal { precision: 3, scale: 1 };
    let ragged = Value::List(vec![bytes(&[1]), bytes(&[3])]);
    for (field, value, kind, message) in [
        (
            field(DType::F32, "[3]"),
            vec![0f64; 3].into(),
            ErrorKind::DType,
            "expected float32[3], found float64[3]",
        ),
        (
            field(DType::C128, "[]"),
            Complex::new(0f32, 0.).into(),
            ErrorKind::DType,
            "expected complex128, found complex64",
        ),
        (field(DType::I32, "[]"), Value::Null, ErrorKind::Null, "expected int32, found null"),
        (field(DType::Bytes, "[]"), "a".into(), ErrorKind::DType, "expected bytes, found str"),
        (field(DType::U8, "[2, 2]"), ragged, ErrorKind::DType, "expected uint8[2, 2], found a list of 2"),
        (
            field(DType::U8, "[]").list(2.into()),
            Value::List(vec![]),
            ErrorKind::Shape,
            "expected list[2] of uint8, found a list of 0",
        ),
        (
            Field::label("x", ["a"]),
            Value::Label(1),
            ErrorKind::Value,
            "expected label (a), found label number 1",
        ),
        (
            field(price, "[]"),
            Tensor::from_bytes(price, &[], &too_long).unwrap().into(),
            ErrorKind::Value,
            "expected decimal(3, 1), found \"100.0\", which it cannot hold exactly",
        ),
    ] {
        let error = field.check(&value).expect_err(message);
        assert_eq!((error.kind(), error.to_string()), (kind, format!("`x`: {message}")));
    }
}

#[test]
fn a_codec_refuses_what_it_would_change() {
    let text = field(DType::Str, "[]");
    text.check(&"a\0".into()).unwrap();
    assert_eq!(text.with_codec(Codec::Npy).check(&"a\0".into()).unwrap_err().kind(), ErrorKind::Value);

    let jpeg = field(DType::U8, "[_, _, _]").with_codec(Codec::Jpeg { quality: 90 });
    jpeg.check(&bytes(&[1, 65_500, 1])).unwrap();
    for shape in [[1, 65_501, 1], [0, 4, 3], [2, 2, 4]] {
        assert_eq!(jpeg.check(&bytes(&shape)).unwrap_err().kind(), ErrorKind::Shape, "{shape:?}");
    }
    let no_image = field(DType::U8, "[_]").with_codec(Codec::Png);
    assert_eq!(no_image.check(&bytes(&[4])).unwrap_err().kind(), ErrorKind::Shape);
}

#[test]
fn check_stops_at_the_first_violation_and_validate_does_not() {
    let corners = Schema::new("Box", [field(DType::U8, "[4, 2]").with_name("corners")]).unwrap();
    let schema =
        Schema::new("Row", [Field::structure("boxes", corners).list(Axis::Any), field(DType::F64, "[]")])
            .unwrap();
    let boxes = [[3, 2], [4, 2], [4, 1]].map(|shape| Value::Struct(vec![bytes(&shape)]));
    let row = Value::Struct(vec![Value::List(boxes.into()), Value::Null]);

    let paths: Vec<_> = schema.validate(&row).iter().map(|error| error.path().to_string()).collect();
    assert_eq!(paths, ["boxes[0].corners", "boxes[2].corners", "x"]);
    let error = schema.check(&row).unwrap_err();
    assert_eq!(error.to_string(), "`boxes[0].corners`: expected uint8[4, 2], found uint8[3, 2]");
    schema.check(&Value::Struct(vec![Value::List(vec![]), arr0(7f64).into()])).unwrap();
}

#[test]
fn a_row_is_built_by_name() {
    let schema =
        Schema::new("Row", [field(DType::U8, "[]"), Field::label("kind", ["a", "b"]).nullable()]).unwrap();
    let row = schema.row([("kind", "b".into()), ("x", 1u8.into())]).unwrap();
    assert_eq!(row, Value::Struct(vec![1u8.into(), Value::Label(1)]));
    for (values, message) in [
        (vec![], "`x`: expected uint8, found no such field"),
        (vec![("y", 1u8.into())], "`y`: no such field; there are x, kind"),
        (vec![("x", 1u8.into()), ("x", 1u8.into())], "`x`: given twice"),
        (vec![("x", 1u8.into()), ("kind", "c".into())], "`kind`: expected label (a, b), found \"c\""),
    ] {
        assert_eq!(schema.row(values).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_tensor_needs_exactly_its_elements() {
    for (dtype, shape, bytes, kind) in [
        (DType::U16, &[2][..], &[0, 0, 0][..], ErrorKind::Shape),
        (DType::Bool, &[2], &[1, 2], ErrorKind::Value),
        (DType::Str, &[0], &[], ErrorKind::DType),
        (DType::U8, &[1 << 32, 1 << 32], &[], ErrorKind::Limit),
        (DType::U8, &[0, usize::MAX], &[], ErrorKind::Limit),
        (DType::U8, &[1; 65], &[0], ErrorKind::Limit),
    ] {
        assert_eq!(Tensor::from_bytes(dtype, shape, bytes).unwrap_err().kind(), kind, "{dtype}{shape:?}");
    }
}

#[test]
fn many_fields_and_labels_are_found_by_name() {
    let names = || (0..50_000).map(|number| format!("n{number}"));
    let schema = Schema::new("", names().map(|name| Field::scalar(name, DType::U8))).unwrap();
    let label = Field::label("x", names());
    for (index, name) in names().enumerate() {
        assert_eq!(
            (schema.index_of(&name), label.ty().label(&name).unwrap()),
            (Some(index), Value::Label(index))
        );
    }
    assert!(schema.index_of("n").is_none() && label.ty().label("n").is_err());

    let with_axes = |count| {
        Schema::new(
            "",
            names().take(count).map(|name| field(DType::U8, &format!("[{name}]")).with_name(name)),
        )
    };
    assert_eq!((with_axes(1024).is_ok(), with_axes(1025).unwrap_err().kind()), (true, ErrorKind::Limit));
}
