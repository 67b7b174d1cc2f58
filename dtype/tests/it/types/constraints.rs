//! `finite` and `range`.

use std::f32::consts::PI;

use dtype::ndarray::{Array2, array};
use dtype::{Batch, ColumnValues, Complex, DType, Field, Scalar, Tensor, Value, Writer, f16, npy};

use super::*;

#[derive(Unischema, Debug, PartialEq)]
struct Actions {
    #[unischema(finite, range = -1.0..=1.0, shape = [_, 2])]
    x: Array2<f32>,
}

#[test]
fn every_writer_and_reader_gives_the_index_and_the_value() {
    assert_round_trip(&Actions { x: array![[-1., 1.]] }, r#"{"x":[[-1.0,1.0]]}"#);
    assert_eq!(Actions::FIELDS.x.field().to_string(), "x: float32[_, 2], finite, range = -1.0..=1.0");
    for bad in [array![[0., 0.], [1.5, 0.]], array![[0., 1.5], [0., 0.]].reversed_axes()] {
        let cause = "expected a finite number in -1.0..=1.0, found 1.5";
        assert_unwritable(&Actions { x: bad.clone() }, "x[1][0]", cause);
        assert_unreadable::<Actions>(&One { x: bad.clone() }, "x[1][0]", cause);
        let column =
            ColumnValues::Stacked(Tensor::from_view(bad.view().insert_axis(dtype::ndarray::Axis(0))));
        assert_says(Batch::from_columns(Actions::SCHEMA, vec![column]).err(), "x[1][0]", cause);
    }
}

#[test]
fn a_newtype_brings_its_constraints_and_a_field_narrows_them() {
    #[derive(Unischema, Debug, PartialEq)]
    struct Angle(#[unischema(range = -PI..PI)] f32);
    #[derive(Unischema, Debug, PartialEq)]
    struct Arm {
        #[unischema(range = 0..=5)]
        joints: [Angle; 2],
        #[unischema(range = 5_000_000_000..)]
        id: Option<u64>,
        #[unischema(range = 1..256)]
        gear: u8,
        #[unischema(finite)]
        phase: Complex<f32>,
    }
    let printed =
        Vec::from_iter(Arm::SCHEMA.fields().iter().filter_map(|field| Some(field.range()?.to_string())));
    assert_eq!(printed, ["0.0..3.1415927", "5000000000..", "1..=255"]);
    let arm = || Arm { joints: [Angle(-0.), Angle(3.)], id: None, gear: 255, phase: Complex::new(0., 0.) };
    assert_round_trip(&arm(), r#"{"joints":[-0.0,3.0],"id":null,"gear":255,"phase":[0.0,0.0]}"#);
    assert_unwritable(&Arm { joints: [Angle(PI), Angle(0.)], ..arm() }, "joints[0]", "found 3.1415927");
    assert_unwritable(&Arm { gear: 0, ..arm() }, "gear", "found 0");
    assert_unwritable(&Arm { phase: Complex::new(0., f32::NAN), ..arm() }, "phase", "found 0.0+NaNj");

    let mut bytes = Vec::new();
    assert_says(npy::encode(&vec![Angle(4.)], &mut bytes).err(), "[0]", "found 4.0");
    npy::encode(&vec![One { x: 4f32 }], &mut bytes).unwrap();
    assert_says(npy::decode::<Vec<One<Angle>>>(&bytes).err(), "[0].x", "found 4.0");
}

#[test]
fn an_append_cannot_drop_the_datasets_constraints() {
    #[derive(Unischema)]
    struct Loose {
        #[unischema(shape = [_, 2])]
        x: Array2<f32>,
    }
    let folder = dataset_of(&[Actions { x: array![[0., 0.]] }]).unwrap();
    let mut writer = Writer::<Loose>::append(&folder).unwrap();
    assert_says(writer.write(&Loose { x: array![[0., f32::NAN]] }).err(), "x[0][1]", "found NaN");
    writer.write_all([Loose { x: array![[0., 0.5]] }]).unwrap();
    assert_eq!(Dataset::open(&folder).unwrap().schema(), Actions::SCHEMA);
}

#[test]
fn every_value_of_the_small_dtypes_is_judged_as_its_float64_is() {
    use DType::{BF16, F8E4M3FN, F8E5M2, F16, I8, I16, U8, U16};
    type Rule = (fn(Field) -> Field, fn(f64) -> bool);
    let rules: [Rule; 5] = [
        (|field| field.with_range(2..=96), |x| (2. ..=96.).contains(&x)),
        (|field| field.with_range(-3..0), |x| (-3. ..0.).contains(&x)),
        (|field| field.with_range(0..), |x| x >= 0.),
        (|field| field.with_range(..-0.5).finite(), |x| x < -0.5 && x.is_finite()),
        (Field::finite, f64::is_finite),
    ];
    let mut judged = 0;
    for dtype in [F16, BF16, F8E4M3FN, F8E5M2, I8, I16, U8, U16] {
        let fields = rules.map(|(constrain, admits)| (constrain(Field::scalar("x", dtype)), admits));
        for (field, admits) in fields.iter().filter(|(field, _)| field.check_declaration().is_ok()) {
            let size = dtype.size().unwrap();
            for value in
                (0..1u32 << (8 * size)).map(|bits| Scalar::from_bytes(dtype, &bits.to_le_bytes()[..size]))
            {
                let wide = value.cast(DType::F64, Rounding::Exact).unwrap().get().unwrap();
                assert_eq!(field.check(&Value::Scalar(value)).is_ok(), admits(wide), "{field}: {value}");
            }
            judged += 1;
        }
    }
    assert_eq!(judged, 30);
}

#[test]
fn a_bound_must_be_a_value_of_the_dtype() {
    let with = |dtype: &str, rest: &str| {
        Schema::from_json(&format!(r#"{{"fields": [{{"name": "x", "dtype": "{dtype}", {rest}}}]}}"#))
    };
    for (dtype, max) in [
        ("uint8", "256"),
        ("int8", "0.5"),
        ("float16", "1e5"),
        ("float16", "2049"),
        ("float32", "1e-60"),
        ("float64", "9007199254740993"),
    ] {
        assert_says(with(dtype, &format!("\"max\": {max}")).err(), "x", "cannot hold a bound");
    }
    assert_says(with("int8", r#""min": 1, "below": 1"#).err(), "x", "empty");
    assert_says(with("str", r#""min": 1"#).err(), "x", "only integers and floats");
    assert_says(with("int8", r#""finite": true"#).err(), "x", "only floats");
    assert!(with("float16", r#""max": 0.1"#).unwrap().fields()[0].check(&f16::from_f32(0.1).into()).is_ok());
    for (dtype, max) in [
        ("uint64", "18446744073709551615"),
        ("float32", "1e30"),
        ("float32", "1e15"),
        ("bfloat16", "0.3"),
        ("float64", "1e300"),
        ("float32", "1099511627776"),
    ] {
        let Ok(schema) = with(dtype, &format!("\"max\": {max}")) else { panic!("{max} is refused") };
        assert_eq!(Schema::from_json(&schema.to_json()), Ok(schema));
    }
}
