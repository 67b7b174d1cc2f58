//! A struct with every field type and attribute, for the Python package to exchange rows with.

use dtype::ndarray::{Array1, Array2, Array3};
use dtype::{
    Bytes, Complex, Dataset, Datetime, Decimal, Encoded, F8E4M3, F8E5M2, Position, Timedelta, Unischema,
    Writer, bf16, f16, unit,
};

#[derive(Unischema)]
enum Weather {
    Clear,
    #[unischema(rename = "light rain")]
    Drizzle,
}

#[derive(Unischema)]
struct Corner {
    at: [f32; 2],
    kind: Option<Weather>,
}

#[derive(Unischema)]
struct Every {
    /// Counts from 0.
    id: i64,
    flag: bool,
    i8: i8,
    i16: i16,
    i32: i32,
    u8: u8,
    u16: u16,
    u32: u32,
    u64: u64,
    f16: f16,
    bf16: bf16,
    f32: f32,
    f64: f64,
    c64: Complex<f32>,
    c128: Complex<f64>,
    e4m3: [F8E4M3; 3],
    e5m2: F8E5M2,
    #[unischema(zone = "Asia/Tokyo")]
    at: Datetime<unit::Micros>,
    waits: Vec<Timedelta<unit::Nanos>>,
    price: Decimal<10, 2>,
    #[unischema(rename = "the text")]
    text: String,
    blob: Bytes,
    #[unischema(default = 7)]
    count: u16,
    #[unischema(shape = [n, 3])]
    points: Array2<f32>,
    #[unischema(shape = [n], codec = npz)]
    classes: Vec<u8>,
    #[unischema(codec = npy)]
    raw: Array1<bf16>,
    pose: Option<[[f64; 2]; 2]>,
    #[unischema(shape = [_, _, 3], codec = png, convert = rgb)]
    mask: Array3<u8>,
    file: Option<Encoded>,
    names: [String; 2],
    tags: Vec<Option<String>>,
    tracks: Vec<Vec<i32>>,
    weather: Weather,
    corner: Option<Corner>,
    corners: Vec<Corner>,
    pair: [Corner; 2],
    #[unischema(skip)]
    _cache: u8,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["schema"] => println!("{}", Every::SCHEMA.to_json()),
        // Copies the rows through the struct, and also saves each as an `.npz`.
        ["copy", source, target, files] => {
            let rows = Dataset::open(source)?.read::<Every>()?.rows().collect::<Result<Vec<_>, _>>()?;
            for row in &rows {
                let mut bytes = Vec::new();
                dtype::encode(row, &mut bytes)?;
                std::fs::write(format!("{files}/{}.npz", row.id), bytes)?;
            }
            Writer::<Every>::create(target)?.write_all(rows)?;
        }
        // Prints the ids of `count` batches from `position` on, and then the position.
        ["load", source, count, ref position @ ..] => {
            let mut batches = Dataset::open(source)?.read_all()?.shuffle(7).epoch(2).shard(1, 3).batches(16);
            if let [position] = position {
                batches = batches.resume(&serde_json::from_str::<Position>(position)?)?;
            }
            for batch in batches.by_ref().take(count.parse()?) {
                println!("{:?}", batch?.column_named("id")?.of::<i64>()?.values());
            }
            println!("{}", serde_json::to_string(&batches.position())?);
        }
        _ => panic!("unknown job {args:?}"),
    }
    Ok(())
}
