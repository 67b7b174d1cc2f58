//! `peers/test_casts.py` compares every pair of numeric types with NumPy.

use dtype_core::ndarray::{Array2, array, s};
use dtype_core::raw::{Buffer, can_cast, cast_elements};
use dtype_core::unit::{Days, Micros, Months, Nanos, Seconds};
use dtype_core::{
    Axis, Cast, Codec, Complex, DType, Datetime, Decimal, ErrorKind, F8E4M3, F8E5M2, Field, Preset, Rounding,
    Schema, Tensor, Timedelta, Value, bf16, f16,
};

#[test]
fn an_error_names_the_value_the_types_and_the_index() {
    for (error, message) in [
        (
            [7, 300, -1].as_slice().cast::<u8>().unwrap_err(),
            "300 from int32 to uint8, which has no such value, at index [1]",
        ),
        (0.1f64.cast::<f32>().unwrap_err(), "0.1 from float64 to float32 exactly"),
        (1e300.cast_nearest::<f32>().unwrap_err(), "1e300 from float64 to float32, which has no such value"),
        (f16::NAN.cast_nearest::<i8>().unwrap_err(), "NaN from float16 to int8, which has no such value"),
        (u64::MAX.cast::<f64>().unwrap_err(), "18446744073709551615 from uint64 to float64 exactly"),
        (
            Complex::new(1f32, -2.).cast_nearest::<f32>().unwrap_err(),
            "1.0-2.0j from complex64 to float32, which has no such value",
        ),
    ] {
        assert_eq!((error.kind(), error.message()), (ErrorKind::Value, &*format!("cannot cast {message}")));
    }
}

#[test]
fn the_first_index_is_the_same_in_any_memory_order() {
    let c_order = array![[1, 2, -3], [-4, 5, 6]];
    let fortran = c_order.t().as_standard_layout().into_owned().reversed_axes();
    let reversed = c_order.slice(s![.., ..;-1]).as_standard_layout().into_owned();
    for view in [c_order.view(), fortran.view(), reversed.slice(s![.., ..;-1])] {
        assert!(view.cast::<u32>().unwrap_err().message().ends_with("at index [0, 2]"));
        assert_eq!(view.cast::<f32>().unwrap(), c_order.mapv(|number| number as f32));
    }
    assert_eq!(Array2::<f32>::zeros((0, 5)).cast::<u8>().unwrap().shape(), [0, 5]);
}

#[test]
fn rounding_goes_to_even_and_never_overflows() {
    assert_eq!([0.5, 1.5, 2.5, -0.5, 255.4].cast_nearest::<u8>().unwrap(), [0, 2, 2, 0, 255]);
    assert_eq!(65519f32.cast_nearest::<f16>().unwrap(), f16::MAX);
    assert_eq!(464f32.cast_nearest::<F8E4M3>().unwrap().to_f32(), 448.);
    assert_eq!(f32::INFINITY.cast::<F8E5M2>().unwrap().to_bits(), 0x7c);
    assert!(255.5.cast_nearest::<u8>().is_err());
    assert!(65520f32.cast_nearest::<f16>().is_err());
    assert!(465f32.cast_nearest::<F8E4M3>().is_err());
    assert!(f32::INFINITY.cast_nearest::<F8E4M3>().is_err());
    assert!((i64::MAX as f64).cast_nearest::<i64>().is_err());
    assert!(2u8.cast_nearest::<bool>().is_err());
    let just_past_a_tie = (1i64 << 62) + (1 << 54) + 1;
    assert_eq!(just_past_a_tie.cast_nearest::<bf16>().unwrap().to_f64(), ((1i64 << 62) + (1 << 55)) as f64);
}

#[test]
fn a_failure_leaves_the_target_as_it_was() {
    let numbers: Vec<i32> = (0..40_000).collect();
    let unaligned = [&[0], bytemuck::cast_slice(&numbers)].concat();
    let mut target = Buffer::copy_of(DType::I16, &[1, 2]);
    let mut cast = |bytes| cast_elements(DType::I32, DType::I16, Rounding::Exact, bytes, &mut target);
    assert_eq!(cast(&unaligned[1..]).unwrap_err().0, 32_768);
    cast(&unaligned[5..9]).unwrap();
    assert_eq!(target.bytes(), [1, 2, 1, 0]);
}

#[test]
fn times_keep_their_instant() {
    let nanos = Datetime::<Nanos>::new;
    assert_eq!(nanos(-3000).cast::<Datetime<Micros>>().unwrap().ticks(), -3);
    assert!(nanos(-2500).cast::<Datetime<Micros>>().is_err());
    assert_eq!(nanos(-2500).cast_nearest::<Datetime<Micros>>().unwrap().ticks(), -2);
    assert!(Datetime::<Seconds>::NAT.cast::<Datetime<Nanos>>().unwrap().is_nat());
    assert!(Datetime::<Seconds>::new(1 << 40).cast::<Datetime<Nanos>>().is_err());
    assert_eq!(Datetime::<Months>::new(362).cast::<Datetime<Days>>().unwrap().ticks(), 11_017);
    assert_eq!(7i64.cast::<Timedelta<Days>>().unwrap().cast::<i64>().unwrap(), 7);
    assert_eq!(Timedelta::<Months>::new(1).cast::<Timedelta<Days>>().unwrap_err().kind(), ErrorKind::DType);
    assert_eq!(nanos(0).cast::<Timedelta<Nanos>>().unwrap_err().kind(), ErrorKind::DType);
}

#[test]
fn decimals_keep_their_number() {
    let wide = u64::MAX.cast::<Decimal<20, 0>>().unwrap();
    assert_eq!(wide.cast::<u64>().unwrap(), u64::MAX);
    assert!(wide.cast::<i64>().is_err() && wide.cast::<Decimal<19, 0>>().is_err());
    let price: Decimal<6, 2> = "-12.50".parse().unwrap();
    assert_eq!(price.cast::<Decimal<3, 1>>().unwrap().to_string(), "-12.5");
    assert_eq!(
        price.cast::<i8>().unwrap_err().message(),
        "cannot cast -12.50 from decimal(6, 2) to int8 exactly"
    );
    assert_eq!(price.cast_nearest::<i8>().unwrap(), -12);
    assert!(price.cast::<Decimal<38, 38>>().is_err());
}

#[test]
fn text_has_no_cast() {
    assert!(!can_cast(DType::Str, DType::I64) && !can_cast(DType::U8, DType::Bytes));
    let error = Tensor::from_texts(&[1], ["7"]).unwrap().cast(DType::I64, Rounding::Exact).unwrap_err();
    assert_eq!(error.message(), "there is no cast from str to int64");
}

#[test]
fn the_hugging_face_preset_casts_a_whole_row() {
    let schema = |integer, float, gain: Value<'static>| {
        let inner = Schema::new("Hit", [Field::scalar("id", integer)]).unwrap();
        let fields = [
            Field::structure("hits", inner).nullable().list(Axis::Any),
            Field::scalar("gain", float).with_default(gain),
            Field::tensor("mask", DType::U8, "[_, _]".parse().unwrap()).with_codec(Codec::Png),
        ];
        Schema::new("Row", fields).unwrap()
    };
    let (before, after) =
        (schema(DType::U64, DType::F64, 0.1f64.into()), schema(DType::I64, DType::F32, 0.1f32.into()));
    let row = |schema: &Schema, id: Value<'static>| {
        let hits = Value::List(vec![Value::Null, Value::Struct(vec![id])]);
        schema.row([("hits", hits), ("mask", array![[1u8]].into())]).unwrap()
    };
    let preset = Preset::HuggingFace;
    assert_eq!(preset.cast_schema(&before).unwrap(), after);
    assert_eq!(preset.cast_row(&before, row(&before, 5u64.into())).unwrap(), row(&after, 5i64.into()));
    let error = preset.cast_row(&before, row(&before, u64::MAX.into())).unwrap_err();
    assert_eq!(error.path().to_string(), "hits[1].id");
}
