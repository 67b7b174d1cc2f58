//! The Rust side of `test_numpy.py`: `numpy COMMAND PATH...`.

use std::fs;

use dtype::ndarray::{Array2, ArrayD, array};
use dtype::{
    Bytes, Complex, Datetime, Decimal, F8E4M3, F8E5M2, FieldType, Limits, Result, Timedelta, Unischema, bf16,
    f16, npy, unit,
};

#[derive(Unischema, Debug, PartialEq)]
enum Weather {
    Clear,
    Rain,
}

#[derive(Unischema, Debug, PartialEq)]
struct Camera {
    fx: Option<f32>,
}

#[derive(Unischema, Debug, PartialEq)]
struct Particle {
    id: i64,
    position: [f32; 2],
    name: String,
}

/// One field of each element type.
#[derive(Unischema, Debug, PartialEq)]
struct Elements {
    bool: [bool; 2],
    int8: i8,
    int16: i16,
    int32: i32,
    int64: i64,
    uint8: u8,
    uint16: u16,
    uint32: u32,
    uint64: u64,
    float16: f16,
    bfloat16: Vec<bf16>,
    float32: Array2<f32>,
    #[unischema(codec = npz)]
    float64: Vec<f64>,
    complex64: Complex<f32>,
    complex128: Complex<f64>,
    float8_e4m3fn: Vec<F8E4M3>,
    float8_e5m2: Vec<F8E5M2>,
    datetime: [Datetime<unit::Seconds>; 2],
    timedelta: Timedelta<unit::Times<10, unit::Millis>>,
    decimal: Decimal<6, 2>,
    #[unischema(rename = "größe.m")]
    text: String,
    texts: Vec<String>,
    blobs: [Bytes; 2],
    label: Weather,
    absent: Option<u8>,
    camera: Camera,
}

fn elements() -> Result<Elements> {
    Ok(Elements {
        bool: [true, false],
        int8: i8::MIN,
        int16: i16::MIN,
        int32: i32::MIN,
        int64: i64::MIN,
        uint8: u8::MAX - 1,
        uint16: u16::MAX - 1,
        uint32: u32::MAX - 1,
        uint64: u64::MAX - 1,
        float16: f16::from_f32(0.1),
        bfloat16: vec![bf16::from_f32(0.5), bf16::from_f32(-2.)],
        float32: array![[1., 2., 3.], [4., 5., 6.]].reversed_axes(),
        float64: vec![0.1, 1e300],
        complex64: Complex::new(1., -2.),
        complex128: Complex::new(0.1, 1e300),
        float8_e4m3fn: vec![F8E4M3::from_f32(-1.5)],
        float8_e5m2: vec![F8E5M2::from_f32(-1.5)],
        datetime: [Datetime::new(86_400), Datetime::NAT],
        timedelta: Timedelta::new(-3),
        decimal: "12.5".parse()?,
        text: "é😀".into(),
        texts: vec!["a".into(), "bc".into()],
        blobs: [Bytes::from(*b"\0a"), Bytes::default()],
        label: Weather::Rain,
        absent: None,
        camera: Camera { fx: Some(1.5) },
    })
}

#[derive(Unischema, Debug, PartialEq)]
struct Nested {
    key: Bytes,
    rig: Vec<Option<Camera>>,
    particles: Vec<Particle>,
    counts: Vec<Option<u32>>,
}

fn particles() -> Vec<Particle> {
    vec![
        Particle { id: 1, position: [2., 3.], name: "é".into() },
        Particle { id: -4, position: [5., 6.], name: "abc".into() },
    ]
}

fn nested(count: u32) -> Nested {
    let rig = vec![Some(Camera { fx: None }), None, Some(Camera { fx: Some(2.) })];
    Nested { key: [1, 0].into(), rig, particles: particles(), counts: (0..count).map(Some).collect() }
}

fn write(path: &str, encode: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
    let mut out = Vec::new();
    encode(&mut out)?;
    Ok(fs::write(path, out)?)
}

/// Reads and writes an `.npy` or `.npz` in place, without knowing its type.
fn rewrite(path: &str) -> Result<()> {
    let (bytes, limits) = (fs::read(path)?, &Limits::default());
    if path.ends_with(".npy") {
        let (field, value) = npy::decode_value(&bytes, limits)?;
        return write(path, |out| npy::encode_value(&field, &value, out));
    }
    let schema = dtype::infer_schema(&bytes, limits)?;
    write(path, |out| dtype::encode_value(&schema, &dtype::decode_value(&schema, &bytes, limits)?, out))
}

/// Saves an array with its axes reversed.
fn transpose<T: for<'a> FieldType<'a>>(path: &str) -> Result<()> {
    npy::save(path, &npy::load::<ArrayD<T>>(path)?.reversed_axes())
}

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["rewrite", ref paths @ ..] => paths.iter().try_for_each(|path| rewrite(path))?,
        ["transpose", "int16", path] => transpose::<i16>(path)?,
        ["transpose", "complex128", path] => transpose::<Complex<f64>>(path)?,
        ["transpose", "str", path] => transpose::<String>(path)?,
        ["write-elements", path] => write(path, |out| dtype::encode(&elements()?, out))?,
        ["check-elements", path] => assert_eq!(dtype::decode::<Elements>(&fs::read(path)?)?, elements()?),
        ["write-nested", count, path] => {
            write(path, |out| dtype::encode(&nested(count.parse().unwrap()), out))?
        }
        ["check-nested", count, path] => {
            assert_eq!(dtype::decode::<Nested>(&fs::read(path)?)?, nested(count.parse().unwrap()))
        }
        ["write-particles", path] => npy::save(path, &particles())?,
        ["check-particles", path] => assert_eq!(npy::load::<Vec<Particle>>(path)?, particles()),
        ["double-cell", path] => {
            let cell = dtype::decode_field_of(Elements::FIELDS.float64, &fs::read(path)?)?;
            let doubled = cell.iter().map(|number| number * 2.).collect();
            write(path, |out| dtype::encode_field_of(Elements::FIELDS.float64, &doubled, out))?;
        }
        _ => panic!("no such command"),
    }
    Ok(())
}
