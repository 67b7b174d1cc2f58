use dtype::ndarray::{Array0, Array1, Array2, Array3, ArrayD};
use dtype::{Bytes, Complex, Datetime, Decimal, Encoded, F8E4M3, F8E5M2, Timedelta, Unischema, bf16, f16, unit};

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct Row {
    #[unischema(rename = "a bool")]
    pub a_bool: bool,
    #[unischema(rename = "a int8")]
    pub a_int8: i8,
    #[unischema(rename = "a int16")]
    pub a_int16: i16,
    #[unischema(rename = "a int32")]
    pub a_int32: i32,
    #[unischema(rename = "a int64")]
    pub a_int64: i64,
    #[unischema(rename = "a uint8")]
    pub a_uint8: u8,
    #[unischema(rename = "a uint16")]
    pub a_uint16: u16,
    #[unischema(rename = "a uint32")]
    pub a_uint32: u32,
    #[unischema(rename = "a uint64")]
    pub a_uint64: u64,
    #[unischema(rename = "a float16")]
    pub a_float16: f16,
    #[unischema(rename = "a bfloat16")]
    pub a_bfloat16: bf16,
    #[unischema(rename = "a float32")]
    pub a_float32: f32,
    #[unischema(rename = "a float64")]
    pub a_float64: f64,
    #[unischema(rename = "a complex64")]
    pub a_complex64: Complex<f32>,
    #[unischema(rename = "a complex128")]
    pub a_complex128: Complex<f64>,
    #[unischema(rename = "a float8_e4m3fn")]
    pub a_float8_e4m3fn: F8E4M3,
    #[unischema(rename = "a float8_e5m2")]
    pub a_float8_e5m2: F8E5M2,
    #[unischema(rename = "a datetime64[ns]")]
    pub a_datetime64_ns: Datetime<unit::Nanos>,
    #[unischema(rename = "a datetime64")]
    pub a_datetime64: Datetime<unit::Generic>,
    #[unischema(rename = "a timedelta64[10ms]")]
    pub a_timedelta64_10ms: Timedelta<unit::Times<10, unit::Millis>>,
    #[unischema(rename = "a decimal(10, 2)")]
    pub a_decimal_10_2: Decimal<10, 2>,
    #[unischema(rename = "a str")]
    pub a_str: String,
    #[unischema(rename = "a bytes")]
    pub a_bytes: Bytes,
    /// Counts from 0.
    ///
    /// Never reused.
    pub id: i64,
    #[unischema(codec = npy)]
    pub cell: Option<f32>,
    pub tokens: Vec<i32>,
    #[unischema(shape = [n])]
    pub classes: Vec<u8>,
    pub embedding: Option<[f32; 768]>,
    #[unischema(shape = [1000000])]
    pub huge: Vec<f32>,
    pub empty: [f32; 0],
    pub pair: [String; 2],
    #[unischema(codec = npz)]
    pub words: Array1<String>,
    #[unischema(codec = png)]
    pub depth: Array2<u16>,
    #[unischema(shape = [n, 3])]
    pub points: Array2<f32>,
    #[unischema(shape = [_, _, _, _, _, _, _])]
    pub rank_7: Vec<ArrayD<bool>>,
    #[unischema(shape = [_, _, 3], codec = image, convert = rgb)]
    pub rgb: Array3<u8>,
    #[unischema(shape = [224, 224, 3], codec = jpeg(quality = 90))]
    pub kept: Encoded<Array3<u8>>,
    // For decoded pixels, use the type `Array3<u8>` with
    // #[unischema(shape = [_, _, 3], codec = image, convert = rgb)]
    pub photo: Option<Encoded>,
    // For decoded pixels, use the type `Array3<u8>` with
    // #[unischema(shape = [_, _, 3], codec = image, convert = rgb)]
    #[unischema(shape = [2], codec = png)]
    pub pngs: Vec<Encoded>,
    pub tags: Vec<String>,
    #[unischema(shape = [3])]
    pub three_tags: Vec<Bytes>,
    #[unischema(shape = [_, n])]
    pub gaps: Option<Vec<Option<Vec<Option<f64>>>>>,
    pub list_of_scalars: Vec<Array0<f32>>,
    #[unischema(shape = [3])]
    pub list_of_tensors: Vec<Vec<f32>>,
    #[unischema(shape = [n, 3])]
    pub list_of_options: Vec<Option<[f32; 3]>>,
    pub weather: Vec<Weather>,
    pub left: Camera,
    #[unischema(shape = [n])]
    pub others: Vec<Camera>,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weather {
    Clear,
    #[unischema(rename = "light rain")]
    LightRain,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct Camera {
    #[unischema(shape = [3, 3])]
    pub k: Array2<f64>,
}
