use dtype::Rounding::{Exact, Nearest};
use dtype::ndarray::{Array, Array2, array};
use dtype::{DType, ErrorKind, Field, Result, Rounding, Schema, Tensor, Value};
use dtype_codec::json::{parse_row, parse_value, stream_row, stream_value, write_row, write_value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn field(dtype: &str, shape: &str) -> Field {
    Field::tensor("m", dtype.parse().unwrap(), shape.parse().unwrap())
}

fn spell(field: &Field, value: &Value<'_>) -> String {
    let mut text = Vec::new();
    write_value(field.ty(), value, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn respell(dtype: &str, text: &str, rounding: Rounding) -> Result<String> {
    let field = field(dtype, "[]");
    Ok(spell(&field, &parse_value(field.ty(), text, rounding)?))
}

fn element(dtype: DType, bytes: &[u8]) -> Value<'_> {
    Tensor::from_bytes(dtype, &[], &bytes[..dtype.size().unwrap()]).unwrap().into()
}

#[test]
fn elements_are_read_in_any_exact_spelling() {
    for (dtype, given, printed) in [
        ("bool", "true", "true"),
        ("uint64", "18446744073709551615", "18446744073709551615"),
        ("int64", "-9223372036854775808", "-9223372036854775808"),
        ("int64", "9007199254740993.0", "9007199254740993"),
        ("int16", "1e3", "1000"),
        ("uint8", "-0.0", "0"),
        ("float32", "0.1", "0.1"),
        ("float32", "0.10000000149011612", "0.1"),
        ("float32", "0.100000001490116119384765625", "0.1"),
        ("float32", "1.000000014901161194e-01", "0.1"),
        ("float32", "0.100000", "0.1"),
        ("float32", "6.440295e7", "64402952.0"),
        ("float32", "3.14159274", "3.1415927"),
        ("float32", "16777216", "16777216.0"),
        ("float32", "7.038531e-26", "7.0385307e-26"),
        ("float32", "-0", "-0.0"),
        ("float32", "0e99999999999999999999", "0.0"),
        ("float32", "NaN", "\"NaN\""),
        ("float64", "-Infinity", "\"-Infinity\""),
        ("float64", "0.1000000000000000000001", "0.1"),
        ("float64", "1152921504606846976", "1.152921504606847e+18"),
        ("float16", "0.0999755859375", "0.1"),
        ("float16", "65504", "65504.0"),
        ("float16", "0.1563", "0.1562"),
        ("bfloat16", "3.14", "3.14"),
        ("float8_e4m3fn", "448", "448.0"),
        ("float8_e5m2", "\"Infinity\"", "\"Infinity\""),
        ("complex64", "[ 0.1 , NaN ]", "[0.1,\"NaN\"]"),
        ("decimal(6, 2)", "-1.5", "\"-1.50\""),
        ("bytes", "\"AP8=\"", "\"AP8=\""),
        (
            "str",
            r#""\ud83d\ude00\/\u007f\u009b\u001b\u202e\n\"\\é""#,
            r#""😀/\u007f\u009b\u001b\u202e\n\"\\é""#,
        ),
        ("timedelta64[ms]", "-5", "-5"),
        ("timedelta64[ms]", "\"NaT\"", "\"NaT\""),
        ("timedelta64[ms]", "\"PT1.5S\"", "1500"),
        ("timedelta64[ms]", "\"-PT1.5S\"", "-1500"),
        ("timedelta64[ms]", "\"P-1DT23H59M58.5S\"", "-1500"),
        ("timedelta64[m]", "\"P2DT3M\"", "2883"),
        ("timedelta64[W]", "\"P14D\"", "2"),
        ("float32", "90347016483241980.0", "9.034702e+16"),
        ("float32", "126542140.0", "126542144.0"),
        ("float32", "22.669885635375976", "22.669886"),
        ("datetime64[ms]", "\"2024-02-29 13:05:00.25Z\"", "\"2024-02-29T13:05:00.250\""),
        ("datetime64[s]", "\"2024-03-01T01:00Z\"", "\"2024-03-01T01:00:00\""),
        ("datetime64[h]", "\"1969-12-31T23:00:00.000-0000\"", "\"1969-12-31T23\""),
        ("datetime64[M]", "\"2024-03-01\"", "\"2024-03\""),
        ("datetime64[Y]", "\"-001\"", "\"-001\""),
        ("datetime64[W]", "\"1970-01-08\"", "\"1970-01-08\""),
        ("datetime64[ns]", "\"2262-04-11T23:47:16.854775807\"", "\"2262-04-11T23:47:16.854775807\""),
    ] {
        assert_eq!(respell(dtype, given, Exact).expect(given), printed, "{dtype} {given}");
    }
}

#[test]
fn a_float_that_would_change_needs_rounding() {
    for (dtype, given, rounded) in [
        ("float32", "16777217", "16777216.0"),
        ("float32", "16777217.0", "16777216.0"),
        ("float32", "3.14159265", "3.1415927"),
        ("float32", "0.5000000000000000000001", "0.5"),
        ("float32", "64402950.00", "64402952.0"),
        ("float32", "0.100000000000", "0.1"),
        ("float32", "1e-50", "0.0"),
        ("float32", "1e-999999999999", "0.0"),
        ("float64", "9007199254740993", "9007199254740992.0"),
        ("float16", "65500", "65504.0"),
        ("float16", "0.12345", "0.1235"),
        ("bfloat16", "257", "256.0"),
    ] {
        let error = respell(dtype, given, Exact).expect_err(given);
        assert!(error.message().contains("would change to"), "{given}: {error}");
        assert_eq!(respell(dtype, given, Nearest).unwrap(), rounded, "{dtype} {given}");
    }
}

#[test]
fn rounding_excuses_nothing_else() {
    for (dtype, given, message) in [
        ("float32", "1e300", "out of its range"),
        ("float64", "1e400", "out of its range"),
        ("float16", "65520", "out of its range"),
        ("float8_e4m3fn", "Infinity", "out of its range"),
        ("float32", "null", "expected float32, found null"),
        ("float32", "\"1.5\"", "found the string \"1.5\""),
        ("int32", "3.5", "not a whole number"),
        ("uint8", "-1", "out of its range"),
        ("uint64", "18446744073709551616", "out of its range"),
        ("int64", "1e999999999999", "out of its range"),
        ("int32", "true", "expected int32, found true"),
        ("int32", "007", "invalid JSON"),
        ("int32", "1.", "invalid JSON"),
        ("int32", "1 2", "expected the end of the text"),
        ("bool", "1", "expected bool, found 1"),
        ("str", "\"\\ud800\"", "invalid JSON"),
        ("str", "\"a\tb\"", "invalid JSON"),
        ("bytes", "\"é\"", "not Base64"),
        ("complex128", "[1, 2, 3]", "found a list of 3"),
        ("decimal(6, 2)", "\"1.505\"", "cannot hold exactly"),
        ("timedelta64[s]", "-9223372036854775808", "would become NaT"),
        ("timedelta64[s]", "\"PT1.5S\"", "between two of its ticks"),
        ("timedelta64[ns]", "\"P200000D\"", "out of its range"),
        ("timedelta64[D]", "\"P1M\"", "nor an ISO 8601 duration"),
        ("timedelta64[s]", "\"PT\"", "nor an ISO 8601 duration"),
        ("timedelta64[M]", "\"P31D\"", "no length in days"),
        ("datetime64[s]", "1700000000", "as an ISO 8601 string"),
        ("datetime64[s]", "\"2024-01-01T00:00:00.5\"", "between two of its ticks"),
        ("datetime64[D]", "\"2024-01-01T00:00+01:00\"", "between two of its ticks"),
        ("datetime64[10ms]", "\"2024-01-01T00:00:00.015\"", "between two of its ticks"),
        ("datetime64[ns]", "\"2300-01-01\"", "out of its range"),
        ("datetime64[D]", "\"2023-02-29\"", "no ISO 8601 date"),
        ("datetime64[D]", "\"20240229\"", "no ISO 8601 date"),
        ("datetime64[D]", "\"24-02-28\"", "no ISO 8601 date"),
        ("datetime64[s]", "\"2016-12-31T23:59:60\"", "no ISO 8601 date"),
    ] {
        let error = respell(dtype, given, Nearest).expect_err(given);
        assert!(error.message().contains(message), "{dtype} {given}: {error}");
    }
}

#[test]
fn every_small_float_reads_back() {
    for (dtype, patterns) in
        [("float16", u16::MAX), ("bfloat16", u16::MAX), ("float8_e4m3fn", 255), ("float8_e5m2", 255)]
    {
        let field = field(dtype, "[]");
        for bytes in (0..=patterns).map(u16::to_le_bytes) {
            let value = element(field.dtype().unwrap(), &bytes);
            let text = spell(&field, &value);
            let back = parse_value(field.ty(), &text, Exact).unwrap();
            assert!(back == value || (text == "\"NaN\"" && spell(&field, &back) == text), "{value:?} {text}");
        }
    }
}

#[test]
fn every_power_of_two_reads_back_at_either_precision() {
    let field = field("float32", "[]");
    for number in (1..255).map(|exponent| f32::from_bits(exponent << 23)) {
        for text in [spell(&field, &number.into()), format!("{:e}", f64::from(number))] {
            assert_eq!(parse_value(field.ty(), &text, Exact).unwrap(), number.into(), "{text}");
        }
    }
}

#[test]
fn ragged_lists_are_never_regrouped() {
    let schema = Schema::new("Row", [field("int32", "[2, 2]")]).unwrap();
    for (lists, message) in [
        (
            "[[5], [6, 7, 8]]",
            "expected a list of 1 like those before it, found one of 3 (at [1] of int32[2, 2])",
        ),
        ("[5, 6, 7, 8]", "expected a list, found 5"),
        ("[[5, 6], [7, [8]]]", "expected int32, found a list (at [1, 1] of"),
        ("[[5, 6, 7], [8, 9, 0]]", "expected int32[2, 2], found int32[2, 3]"),
        ("5", "expected int32[2, 2], found 5"),
    ] {
        let error = parse_row(&schema, &format!(r#"{{"m": {lists}}}"#), Exact).expect_err(lists);
        assert!(error.message().contains(message), "{lists}: {error}");
        assert_eq!((error.kind(), error.path().to_string().as_str()), (ErrorKind::Shape, "m"), "{lists}");
    }
}

fn nested() -> Schema {
    let text = r#"{"fields": [
        {"name": "id", "dtype": "int64"},
        {"name": "boxes", "lists": ["_"], "nullable_items": [true], "fields": [
            {"name": "kind", "labels": ["car", "bus"]}, {"name": "score", "dtype": "float32", "default": 1}
        ]},
        {"name": "note", "dtype": "str", "nullable": true},
        {"name": "photo", "dtype": "image", "nullable": true}
    ]}"#;
    Schema::from_json(text).unwrap()
}

#[test]
fn keys_come_in_any_order_and_absent_ones_are_filled_in() {
    let given = "\u{feff} {\"boxes\": [null, {\"kind\": \"bus\"}], \"\\u0069d\": 7}\r\n";
    let mut text = Vec::new();
    write_row(&nested(), &parse_row(&nested(), given, Exact).unwrap(), &mut text).unwrap();
    let expected = r#"{"id":7,"boxes":[null,{"kind":"bus","score":1.0}],"note":null,"photo":null}"#;
    assert_eq!(str::from_utf8(&text).unwrap(), expected);
    for end in 0..expected.len() {
        parse_row(&nested(), &expected[..end], Exact).expect_err(&expected[..end]);
    }

    let names = || (0..300i32).map(|number| (format!("f{number}"), number));
    let wide = Schema::new("Wide", names().map(|(name, _)| Field::scalar(name, DType::I32))).unwrap();
    let members: Vec<_> = names().rev().map(|(name, number)| format!("{name:?}: {number}")).collect();
    let row = Value::Struct(names().map(|(_, number)| number.into()).collect());
    assert_eq!(parse_row(&wide, &format!("{{{}}}", members.join(",")), Exact).unwrap(), row);
}

#[test]
fn errors_carry_the_path() {
    for (text, kind, path) in [
        (r#"{"boxes": []}"#, ErrorKind::Missing, "id"),
        (r#"{"id": null, "boxes": []}"#, ErrorKind::Null, "id"),
        (r#"{"id": 1, "id": 1}"#, ErrorKind::Format, "id"),
        (r#"{"id": 1, "boxes": [],}"#, ErrorKind::Format, ""),
        (r#"{"id": 1, "boxes": [null,]}"#, ErrorKind::Format, "boxes[1]"),
        (r#"{"id": 1, "boxes": [null, {"kind": "van"}]}"#, ErrorKind::Value, "boxes[1].kind"),
        (r#"{"id": 1, "boxes": [{"knid": "car"}]}"#, ErrorKind::Missing, "boxes[0].knid"),
        (r#"{"id": 1, "boxes": [], "photo": [[1]]}"#, ErrorKind::Unsupported, "photo"),
    ] {
        let error = parse_row(&nested(), text, Exact).expect_err(text);
        assert_eq!((error.kind(), error.path().to_string().as_str()), (kind, path), "{error}");
    }
}

#[test]
fn axes_behind_an_empty_one_come_from_the_schema_and_the_other_fields() {
    let schema =
        Schema::new("Row", [field("int8", "[_, k, 3, _]"), field("int8", "[k]").with_name("other")]).unwrap();
    let row = parse_row(&schema, r#"{"m": [], "other": [1, 2]}"#, Exact).unwrap();
    assert_eq!(schema.get(&row, "m").unwrap().as_tensor().unwrap().shape(), [0, 2, 3, 0]);
}

#[test]
fn tensors_print_in_c_order() {
    let transposed = array![[[1i8, 2], [3, 4], [5, 6]]].reversed_axes();
    assert_eq!(
        spell(&field("int8", "[_, _, _]"), &transposed.view().into()),
        "[[[1],[3],[5]],[[2],[4],[6]]]"
    );
    assert_eq!(spell(&field("int8", "[_, _]"), &Array2::<i8>::zeros((2, 0)).into()), "[[],[]]");
}

#[test]
fn a_stream_gets_the_same_text_in_small_pieces() {
    struct Pieces(Vec<Vec<u8>>);
    impl std::io::Write for Pieces {
        fn write(&mut self, piece: &[u8]) -> std::io::Result<usize> {
            self.0.push(piece.into());
            Ok(piece.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let numbers = Array::from_iter(0..200_000i32).into_shape_with_order((2, 100_000)).unwrap();
    for (field, value) in [
        (field("int32", "[_, _]"), numbers.into()),
        (field("bytes", "[]"), Value::Bytes(vec![7; 1_000_001].into())),
    ] {
        let mut pieces = Pieces(Vec::new());
        stream_value(field.ty(), &value, &mut pieces).unwrap();
        assert!(pieces.0.iter().all(|piece| piece.len() < 128 << 10));
        let text = String::from_utf8(pieces.0.concat()).unwrap();
        assert!(text == spell(&field, &value) && parse_value(field.ty(), &text, Exact).unwrap() == value);
    }
}

#[test]
fn a_row_that_fails_late_writes_nothing() {
    let schema =
        Schema::new("Row", [field("int32", "[_]").with_name("long"), field("int8", "[_, _]")]).unwrap();
    let row = Value::Struct(vec![vec![1i32; 100_000].into(), Array2::<i8>::zeros((1 << 40, 0)).into()]);
    let mut out = b"kept".to_vec();
    assert_eq!(write_row(&schema, &row, &mut out).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(stream_row(&schema, &row, &mut out).unwrap_err().path().to_string(), "m");
    assert_eq!(out, b"kept");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn text_near_a_float32_is_judged_by_its_digits(number in 1e-12f32..1e12, scale in 0..12, places in 0..20usize, halfway: bool) {
        let number = number / 10f32.powi(2 * scale);
        let near = if halfway { f64::from(number).midpoint(number.next_up().into()) } else { number.into() };
        let (field, text) = (field("float32", "[]"), format!("{near:.places$e}"));
        let stored: f32 = text.parse().unwrap();
        prop_assert_eq!(parse_value(field.ty(), &text, Nearest).unwrap(), stored.into());

        let accepted = parse_value(field.ty(), &text, Exact).is_ok();
        if text == format!("{stored:.places$e}") {
            prop_assert!(accepted, "{text}");
        } else if halfway && places > 9 {
            prop_assert!(!accepted, "{text}");
        }
    }

    #[test]
    fn any_bits_read_back(bits: i128, shift in 0..64, count in prop_oneof![Just(1), 1..=u32::MAX]) {
        let units = ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"];
        let times = units.map(|unit| format!("datetime64[{count}{unit}]"));
        let ticks = i128::from(bits as i64 >> shift);
        let others = ["int8", "int64", "uint64", "float32", "float64", "complex64", "complex128", "datetime64"];
        for (dtype, bits) in times.iter().map(|time| (&**time, ticks)).chain(others.map(|dtype| (dtype, bits))) {
            let (field, bytes) = (field(dtype, "[]"), bits.to_le_bytes());
            let value = element(field.dtype().unwrap(), &bytes);
            let text = spell(&field, &value);
            let back = parse_value(field.ty(), &text, Exact).unwrap();
            prop_assert!(back == value || (text.contains("NaN") && spell(&field, &back) == text), "{dtype} {text}");
        }
    }
}

#[test]
fn a_number_that_is_not_zero_never_becomes_zero_unasked() {
    assert!(respell("float64", "1e-400", Exact).unwrap_err().message().contains("would change to 0.0"));
    assert_eq!(respell("float64", "1e-400", Nearest).unwrap(), "0.0");
    assert_eq!(respell("float64", "0.000000000000000000000e-400", Exact).unwrap(), "0.0");
    assert!(respell("decimal(6, 2)", "\"1,50\"", Exact).unwrap_err().message().ends_with("not a number"));
}

#[test]
fn numbers_of_every_length_are_read_wherever_the_text_ends() {
    let (digits, whole, wide) = ("1234567890123456789012", field("uint64", "[]"), field("float64", "[]"));
    for (len, padding) in
        (1..=digits.len()).flat_map(|len| [0, 3, 9, 20].map(|padding| (len, " ".repeat(padding))))
    {
        let (integer, float) =
            (format!("{}{padding}", &digits[..len]), format!("0.00{}{padding}", &digits[..len]));
        assert_eq!(
            parse_value(whole.ty(), &integer, Exact).ok(),
            integer.trim().parse::<u64>().ok().map(Value::from)
        );
        assert_eq!(
            parse_value(wide.ty(), &float, Exact).unwrap(),
            float.trim().parse::<f64>().unwrap().into()
        );
        let narrow = field("float32", "[]");
        assert_eq!(
            parse_value(narrow.ty(), &float, Nearest).unwrap(),
            float.trim().parse::<f32>().unwrap().into()
        );
    }
}

#[test]
fn a_key_is_matched_by_its_text_and_not_its_spelling() {
    let schema =
        Schema::new("", [Field::scalar(r"a\u0062", DType::U8).nullable(), Field::scalar("ab", DType::U8)])
            .unwrap();
    assert_eq!(
        parse_row(&schema, r#"{"a\u0062":1}"#, Exact).unwrap(),
        Value::Struct(vec![Value::Null, 1u8.into()])
    );
}

#[test]
fn a_lone_value_settles_the_axes_behind_an_empty_one() {
    let list = field("float32", "[_, n]").list("n".parse().unwrap());
    let value = Value::List(vec![Array2::<f32>::zeros((0, 1)).into()]);
    assert_eq!(parse_value(list.ty(), &spell(&list, &value), Exact).unwrap(), value);
}

/// What a field of this JSON prints for `text`, or why it refuses it.
fn reprinted(field: &str, text: &str, rounding: Rounding) -> String {
    let field: Field = serde_json::from_str(&format!(r#"{{"name": "x", {field}}}"#)).unwrap();
    let mut out = Vec::new();
    match dtype_codec::json::parse_value(field.ty(), text, rounding)
        .and_then(|value| dtype_codec::json::write_value(field.ty(), &value, &mut out))
    {
        Ok(()) => String::from_utf8(out).unwrap(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn a_time_keeps_its_zone_and_null_is_no_time() {
    let (naive, zoned) =
        (r#""dtype": "datetime64[m]""#, r#""dtype": "datetime64[m]", "zone": "Asia/Kolkata""#);
    for (field, text, expected) in [
        (zoned, r#""2024-03-01T01:00+05:30""#, r#""2024-02-29T19:30Z""#),
        (zoned, r#""2024-03-01T01:00""#, "lacks the `Z` or offset"),
        (naive, r#""2024-03-01T01:00+05:30""#, "give the field a `zone`"),
        (naive, "null", "found null"),
        (r#""dtype": "timedelta64[s]", "shape": [2]"#, "[1, null]", "found null"),
        (r#""dtype": "datetime64[m]", "nullable": true"#, r#""NaT""#, r#""NaT""#),
    ] {
        let found = reprinted(field, text, Rounding::Exact);
        assert!(found.contains(expected), "{text}: {found}");
    }
}

#[test]
fn a_number_beside_a_tie_is_rounded_once() {
    for (dtype, text, expected) in [
        ("float16", "2049.0000000000000000001", "2050.0"),
        ("float16", "-2050.9999999999999999999", "-2050.0"),
        ("float16", "2049.0", "2048.0"),
        ("float16", "65519.999999999999999999", "65504.0"),
        ("bfloat16", "257.00000000000000000001", "258.0"),
    ] {
        assert_eq!(reprinted(&format!(r#""dtype": "{dtype}""#), text, Rounding::Nearest), expected, "{text}");
    }
}
