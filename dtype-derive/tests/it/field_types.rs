//! Every kind of field, in one row each.

use dtype::ndarray::{ArcArray2, Array0, Array1, Array2, Array6, ArrayD, IxDyn, arr0, array};
use dtype::{Bytes, Complex, Datetime, Decimal, F8E4M3, F8E5M2, Timedelta, bf16, f16, unit, validate};
use dtype_derive::Unischema;

use crate::{assert_round_trip, fields};

/// Declares a row, and checks each field's schema and that the values come back.
macro_rules! check_row {
    ($($(#[$attribute:meta])* $name:ident: $type:ty = $value:expr => $printed:literal,)*) => {
        #[derive(Unischema, Debug, PartialEq)]
        struct Row { $($(#[$attribute])* $name: $type),* }

        assert_eq!(fields::<Row>(), [$(concat!(stringify!($name), ": ", $printed)),*]);
        assert_round_trip(&Row { $($name: $value),* });
    };
}

#[test]
fn scalars() {
    check_row! {
        flag: bool = true => "bool",
        a: i8 = i8::MIN => "int8",
        b: i16 = i16::MIN => "int16",
        c: i32 = i32::MIN => "int32",
        d: i64 = i64::MIN => "int64",
        e: u8 = u8::MAX => "uint8",
        f: u16 = u16::MAX => "uint16",
        g: u32 = u32::MAX => "uint32",
        id: u64 = u64::MAX => "uint64",
        half: f16 = f16::from_f32(0.1) => "float16",
        brain: bf16 = bf16::from_f32(-2.) => "bfloat16",
        single: f32 = 0.1 => "float32",
        double: f64 = 1e300 => "float64",
        wave: Complex<f32> = Complex::new(1., -2.) => "complex64",
        wide_wave: Complex<f64> = Complex::new(0.1, 1e300) => "complex128",
        tiny: F8E4M3 = F8E4M3::from_f32(0.5) => "float8_e4m3fn",
        other_tiny: F8E5M2 = F8E5M2::from_f32(-4.) => "float8_e5m2",
        time: Datetime<unit::Nanos> = Datetime::NAT => "datetime64[ns]",
        span: Timedelta<unit::Times<10, unit::Millis>> = Timedelta::new(-3) => "timedelta64[10ms]",
        price: Decimal<6, 2> = "-12.5".parse().unwrap() => "decimal(6, 2)",
        text: String = "größe\0".into() => "str",
        blob: Bytes = b"\xff\0".into() => "bytes",
        note: Option<String> = Some("a".into()) => "optional str",
        no_note: Option<String> = None => "optional str",
    }
}

#[test]
fn tensors() {
    check_row! {
        bytes: Vec<u8> = vec![1, 2] => "uint8[_]",
        flags: [[bool; 2]; 1] = [[true, false]] => "bool[1, 2]",
        points: Vec<[f32; 3]> = vec![[1., 2., 3.], [4., 5., 6.]] => "float32[_, 3]",
        no_points: Vec<[f32; 3]> = vec![] => "float32[_, 3]",
        hollow: Vec<[[u16; 0]; 2]> = vec![[[]; 2]; 3] => "uint16[_, 2, 0]",
        nothing: [i64; 0] = [] => "int64[0]",
        waves: Vec<[Complex<f32>; 2]> = vec![[Complex::new(1., 2.); 2]] => "complex64[_, 2]",
        prices: [Decimal<38, 0>; 1] = [Decimal::new(-7).unwrap()] => "decimal(38, 0)[1]",
        rank_0: Array0<f64> = arr0(7.) => "float64",
        empty: Array2<i32> = Array2::zeros((0, 5)) => "int32[_, _]",
        shared: ArcArray2<i8> = array![[1, 2], [3, 4]].reversed_axes().into() => "int8[_, _]",
        rank_6: Array6<u8> = Array6::ones((1, 2, 1, 2, 1, 2)) => "uint8[_, _, _, _, _, _]",
        #[unischema(shape = [1, 1, 1, 1, 1, 1, 2])]
        rank_7: ArrayD<u8> = ArrayD::ones(IxDyn(&[1, 1, 1, 1, 1, 1, 2])) => "uint8[1, 1, 1, 1, 1, 1, 2]",
        words: Array2<String> = array![["a", "b"], ["c", ""]].mapv(String::from).reversed_axes() => "str[_, _]",
        pairs: [[String; 2]; 1] = [["a".into(), "b".into()]] => "str[1, 2]",
        blobs: Array1<Bytes> = array![b"a".into()] => "bytes[_]",
    }
}

#[derive(Unischema, Debug, PartialEq)]
struct Camera {
    #[unischema(shape = [n])]
    gains: Vec<f32>,
}

#[test]
fn lists_and_structs() {
    let camera = |count| Camera { gains: vec![0.5; count] };
    check_row! {
        main: Camera = camera(1) => "struct Camera",
        spare: Option<Camera> = None => "optional struct Camera",
        // Each struct has an `n` of its own.
        #[unischema(shape = [n])]
        others: Vec<Camera> = vec![camera(0), camera(3)] => "list[n] of struct Camera",
        stereo: [Camera; 2] = [camera(1), camera(2)] => "list[2] of struct Camera",
        tags: Vec<String> = vec![] => "list[_] of str",
        gaps: Vec<Option<i64>> = vec![Some((1 << 53) + 1), None] => "list[_] of optional int64",
        ragged: Vec<Vec<u8>> = vec![vec![5], vec![6, 7]] => "list[_] of uint8[_]",
        scalars: Vec<Array0<u8>> = vec![arr0(1)] => "list[_] of uint8",
        deep: Option<Vec<Option<Vec<String>>>> = Some(vec![None, Some(vec![])])
            => "optional list[_] of optional list[_] of str",
    }
}

#[test]
fn validate_reaches_into_lists() {
    #[derive(Unischema)]
    struct Row {
        #[unischema(shape = [n, 2])]
        matrices: Vec<Array2<u8>>,
        #[unischema(shape = [0, 3])]
        empty: Option<Array2<u8>>,
    }
    let matrices = [(1, 2), (1, 3), (4, 2)].map(Array2::zeros).into();
    let errors = validate(&Row { matrices, empty: Some(Array2::zeros((2, 3))) });
    let paths: Vec<_> = errors.iter().map(|error| error.path().to_string()).collect();
    assert_eq!(paths, ["matrices[1]", "matrices[2]", "empty"]);
}
