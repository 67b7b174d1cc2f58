//! Reads and writes datasets as JSON Lines.
//!
//! - `cat PATH [SCHEMA]` prints the rows, with the dataset's schema or the one in a JSON file.
//! - `schema PATH` prints the fields, and why any column cannot be read.
//! - `write PATH SCHEMA [zstd] [petastorm]` commits the rows on stdin.
//! - `frame-schema` prints the JSON of `Frame`, and `frames PATH` the rows that it reads as.

use std::io::{BufWriter, Write};

use dtype::ndarray::{Array2, Array3};
use dtype::{
    Bytes, Complex, Compression, Dataset, Datetime, Decimal, F8E4M3, F8E5M2, Limits, Mode, Result, Rounding,
    Schema, Timedelta, Unischema, Value, WriteOptions, bf16, f16, image, json, unit,
};

#[derive(Unischema)]
enum Weather {
    Clear,
    Rain,
    Snow,
}

#[derive(Unischema)]
struct Object {
    weather: Weather,
    #[unischema(shape = [_, _, 3], codec = png)]
    crop: Option<Array3<u8>>,
    corner: [u16; 2],
}

/// The types that Spark lacks.
#[derive(Unischema)]
struct Frame {
    id: i64,
    weather: Weather,
    #[unischema(shape = [_, _, 3], codec = png)]
    image: Array3<u8>,
    #[unischema(codec = npz)]
    depth: Array2<f32>,
    #[unischema(shape = [n, 2])]
    small: Array2<u8>,
    #[unischema(shape = [n])]
    big: Vec<u64>,
    count: u32,
    half: Option<[f16; 2]>,
    brain: bf16,
    e4m3: F8E4M3,
    e5m2: F8E5M2,
    wave: Vec<Complex<f32>>,
    phase: Complex<f64>,
    day: Datetime<unit::Days>,
    micros: Datetime<unit::Micros>,
    nanos: Datetime<unit::Nanos>,
    took: Timedelta<unit::Millis>,
    price: Decimal<12, 2>,
    blob: Bytes,
    objects: Vec<Object>,
}

fn decode_images(value: &mut Value<'_>) -> Result<()> {
    match value {
        Value::Encoded(file) => *value = image::pixels(file, &Limits::default())?.into(),
        Value::List(values) | Value::Struct(values) => values.iter_mut().try_for_each(decode_images)?,
        _ => {}
    }
    Ok(())
}

fn print(schema: &Schema, mut row: Value<'_>, out: &mut impl Write) -> Result<()> {
    decode_images(&mut row)?;
    json::stream_row(schema, &row, out)?;
    Ok(writeln!(out)?)
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let schema_at = |path: &str| Schema::from_json(&std::fs::read_to_string(path)?);
    let out = &mut BufWriter::new(std::io::stdout().lock());
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["cat", path, schema @ ..] => {
            let dataset = Dataset::open(path)?;
            let reader = match schema {
                [schema] => dataset.read_with(&schema_at(schema)?)?,
                _ => dataset.read_all()?,
            };
            reader.rows().try_for_each(|row| print(reader.schema(), row?, out))?;
        }
        ["schema", path] => {
            let dataset = Dataset::open(path)?;
            dataset.schema().fields().iter().try_for_each(|field| writeln!(out, "{field}"))?;
            dataset.unsupported().iter().try_for_each(|error| writeln!(out, "{error}"))?;
        }
        ["write", path, schema, flags @ ..] => {
            let (schema, petastorm) = (schema_at(schema)?, flags.contains(&"petastorm"));
            let mut writer = WriteOptions::new()
                .compression(if flags.contains(&"zstd") { Compression::Zstd(1) } else { Compression::None })
                .petastorm(petastorm)
                .open_with(path, if petastorm { Mode::Create } else { Mode::Append }, &schema)?;
            for line in std::io::stdin().lines() {
                writer.write(&json::parse_row(&schema, &line?, Rounding::Exact)?)?;
            }
            writer.finish()?;
        }
        ["frame-schema"] => write!(out, "{}", Frame::SCHEMA.to_json())?,
        ["frames", path] => {
            for frame in Dataset::open(path)?.read::<Frame>()?.rows() {
                print(Frame::SCHEMA, frame?.to_row(), out)?;
            }
        }
        _ => panic!("unknown command"),
    }
    Ok(out.flush()?)
}
