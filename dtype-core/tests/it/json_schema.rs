use dtype_core::ndarray::{Array2, array};
use dtype_core::{
    Axis, Codec, DType, Datetime, EncodedImage, ErrorKind, Field, ImageFormat, ImageHeader, Schema, Tensor,
    TimeStep, TimeUnit, Value, unit,
};

fn tensor(dtype: DType, shape: &str) -> Field {
    Field::tensor("x", dtype, shape.parse().unwrap())
}

#[track_caller]
fn assert_round_trip(field: Field) {
    let schema = Schema::new("Row", [field]).unwrap();
    let text = schema.to_json();
    assert_eq!(Schema::from_json(&text).unwrap(), schema, "{text}");
}

#[test]
fn the_stored_form_is_pinned() {
    let text = r#"{"name": "Frame", "fields": [
  {"name": "points", "dtype": "float32", "shape": ["n", "_", 3], "nullable": true, "codec": "npz"},
  {"name": "photo", "dtype": "uint8", "shape": ["_", "_", 3], "codec": "jpeg", "quality": 90, "convert": "rgb", "encoded": true},
  {"name": "any", "dtype": "image"},
  {"name": "boxes", "struct": "Box", "lists": ["n", 2], "nullable_items": [false, true], "fields": [
    {"name": "kind", "labels": ["car", "bus"], "default": "bus", "description": "What\n\u009bit is"}
  ]},
  {"name": "at", "dtype": "datetime64[10ms]", "default": "NaT"}
]}"#;
    let inner = Field::label("kind", ["car", "bus"])
        .with_default(Value::Label(1))
        .with_description("What\n\u{9b}it is");
    let nat = Datetime::<unit::Times<10, unit::Millis>>::NAT;
    let fields = [
        tensor(DType::F32, "[n, _, 3]").with_name("points").nullable().with_codec(Codec::Npz),
        tensor(DType::U8, "[_, _, 3]")
            .with_name("photo")
            .with_codec(Codec::Jpeg { quality: 90 })
            .convert_to_rgb()
            .keep_encoded(true),
        Field::image("any"),
        Field::structure("boxes", Schema::new("Box", [inner]).unwrap())
            .nullable()
            .list(2.into())
            .list(Axis::named("n")),
        Field::scalar("at", "datetime64[10ms]".parse().unwrap()).with_default(Value::from(nat)),
    ];
    let schema = Schema::new("Frame", fields).unwrap();
    assert_eq!(schema.to_json(), text);
    assert_eq!(Schema::from_json(text).unwrap(), schema);
    assert_eq!(serde_json::from_value::<Schema>(serde_json::to_value(&schema).unwrap()).unwrap(), schema);
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let text = "\u{feff}{\r\n\"fields\": [{\"shape\": [null, 3], \"nullable\": false, \"dtype\": \"int8\", \"name\": \"x\"}]}\r\n";
    assert_eq!(Schema::from_json(text).unwrap(), Schema::new("Row", [tensor(DType::I8, "[_, 3]")]).unwrap());
}

#[test]
fn defaults_that_plain_json_would_change_round_trip() {
    let seconds = DType::Datetime(TimeStep::of(TimeUnit::Seconds));
    let nat_and_null = Value::List(vec![Datetime::<unit::Seconds>::NAT.into(), Value::Null]);
    let no_texts = Tensor::from_texts(&[0, 2], Vec::<String>::new()).unwrap();
    for (field, value) in [
        (tensor(DType::F32, "[]"), f32::from_bits(0xffc0_0123).into()),
        (tensor(DType::F64, "[2, 2]"), array![[0.1, -f64::NAN], [1e300, -0.0]].reversed_axes().into()),
        (tensor(DType::I32, "[_, _]"), Array2::<i32>::zeros((0, 5)).into()),
        (tensor(DType::I32, "[_, _]"), Array2::<i32>::zeros((1 << 40, 0)).into()),
        (tensor(DType::Str, "[_, _]"), no_texts.into()),
        (tensor(seconds, "[]").nullable().list(Axis::Any), nat_and_null),
    ] {
        assert_round_trip(field.with_default(Some(value)));
    }
}

#[test]
fn no_image_file_comes_from_a_schema() {
    let header = ImageHeader::new(ImageFormat::Png, DType::U8, [1, 2, 3]);
    let file = Value::from(EncodedImage::from_parts(header, vec![1, 2, 3].into()));
    assert!(!Schema::new("", [Field::image("x").with_default(file)]).unwrap().to_json().contains("default"));
    let claim =
        r#"{"fields": [{"name": "x", "dtype": "image", "default": {"shape": [1, 1], "bytes": "AA=="}}]}"#;
    assert_eq!(Schema::from_json(claim).unwrap_err().kind(), ErrorKind::Schema);
}

#[test]
fn the_deepest_schema_round_trips_and_a_deeper_text_is_refused() {
    let lists = |field: Field| (0..16).fold(field, |field, _| field.list(Axis::Any));
    let in_lists = |value| (0..16).fold(value, |value, _| Value::List(vec![value]));
    let mut field = lists(Field::tensor("x", DType::U8, [1; 64].into_iter().collect()));
    let mut value = in_lists(Tensor::from_bytes(DType::U8, &[1; 64], &[7]).unwrap().into());
    for _ in 0..32 {
        field = lists(Field::structure("x", Schema::new("S", [field]).unwrap()));
        value = in_lists(Value::Struct(vec![value]));
    }
    assert_round_trip(field.with_default(value));

    for depth in [33, 100_000] {
        let text = format!("{}{}", r#"{"name": "x", "fields": ["#.repeat(depth + 1), "]}".repeat(depth + 1));
        Schema::from_json(&text).expect_err("too deep");
    }
}

#[test]
fn a_schema_that_would_not_read_back_cannot_be_made() {
    for name in ["_", "3", "a b"] {
        let error = Schema::new("Row", [tensor(DType::U8, "[]").list(Axis::named(name))]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Schema, "{name}");
    }
    let step = TimeStep { unit: TimeUnit::Days, count: 0 };
    Schema::new("Row", [Field::scalar("x", DType::Timedelta(step))]).unwrap_err();
    assert_round_trip(tensor(DType::U8, "[größe, e\u{301}]"));
}

#[test]
fn mistakes_are_named() {
    for (keys, message) in [
        (r#""dtype": "float""#, "`x`: unknown dtype `float`"),
        (r#""dtype": "int8", "nulable": true"#, "unknown field `nulable`"),
        (r#""dtype": "int8", "dtype": "int8""#, "duplicate field `dtype`"),
        (r#""dtype": "int8", "shape": [-1]"#, r#"or "_" or null for any size"#),
        (r#""dtype": "int8", "shape": ["?"]"#, "expected an axis"),
        (r#""shape": [2]"#, "`x`: a field needs exactly one of"),
        (r#""labels": ["a"], "shape": [2]"#, "use `lists`"),
        (r#""labels": ["a", "a"]"#, "two labels"),
        (r#""dtype": "int8", "codec": "png""#, "`x`: the `png` codec holds uint8 or uint16"),
        (r#""dtype": "uint8", "codec": "jpg""#, "unknown codec `jpg`"),
        (r#""dtype": "uint8", "codec": "jpeg", "quality": 900"#, "from 1 to 100"),
        (r#""dtype": "int8", "default": 300"#, "`x`: the default does not fit: expected int8, found 300"),
        (r#""dtype": "int8", "default": 3, "nullable": true"#, "cannot have a default"),
        (r#""dtype": "int8", "nullable_items": [true]"#, "one entry for each"),
        (r#""fields": [{"name": "y", "dtype": "i8"}]"#, "`x.y`: unknown dtype"),
        (r#""fields": [{"name": "y", "dtype": "int8", "default": 1}], "default": {}"#, "every field"),
    ] {
        let error =
            Schema::from_json(&format!(r#"{{"fields": [{{"name": "x", {keys}}}]}}"#)).expect_err(keys);
        assert!(error.to_string().contains(message), "{keys}: {error}");
        assert_eq!(error.kind(), ErrorKind::Schema, "{keys}");
    }
}

#[test]
fn a_stored_default_of_null_is_still_nat() {
    let schema =
        Schema::from_json(r#"{"fields": [{"name": "at", "dtype": "datetime64[s]", "default": null}]}"#);
    assert_eq!(schema.unwrap().fields()[0].default_value(), Some(Datetime::<unit::Seconds>::NAT.into()));
}
