//! Every field type comes back as it was written.

use dtype::ndarray::{Array, Array1, Array2, Array3, Array4};
use dtype::{Bytes, Complex, Datetime, Decimal, F8E4M3, Result, Timedelta, Unischema, bf16, f16, unit};
use dtype_codec::Encoded;
use dtype_dataset::{Batch, Compression, Dataset, Mode, WriteOptions};

#[derive(Unischema, Clone, Copy, Debug, PartialEq)]
enum Weather {
    Clear,
    Rain,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Object {
    name: Option<String>,
    #[unischema(shape = [_, 2])]
    outline: Array2<i16>,
    seen: Vec<Option<Weather>>,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Everything {
    id: i64,
    flag: bool,
    small: Option<u8>,
    big: u64,
    half: f16,
    ratio: Option<f64>,
    wave: Vec<Complex<f32>>,
    eighth: [F8E4M3; 2],
    brain: Option<[bf16; 40]>,
    at: Datetime<unit::Nanos>,
    took: Timedelta<unit::Millis>,
    price: Decimal<30, 2>,
    cents: Decimal<5, 2>,
    text: String,
    kind: Option<String>,
    blob: Bytes,
    words: Array1<String>,
    tokens: Vec<i32>,
    #[unischema(shape = [n, 3])]
    points: Array2<f32>,
    #[unischema(shape = [n])]
    classes: Vec<u8>,
    any: Option<Array4<u16>>,
    #[unischema(shape = [_, _, 3], codec = png)]
    image: Array3<u8>,
    file: Option<Encoded>,
    #[unischema(codec = npz)]
    depth: Option<Array2<f32>>,
    weather: Weather,
    main: Option<Object>,
    objects: Vec<Object>,
}

fn row(id: usize) -> Everything {
    let object = |n: usize| Object {
        name: (n % 2 == 1).then(|| format!("é{n}")),
        outline: Array::from_shape_fn((n % 3, 2), |(a, b)| (a * 2 + b) as i16 - 3),
        seen: [Some(Weather::Rain), None, Some(Weather::Clear)][..n % 4].to_vec(),
    };
    Everything {
        id: id as i64 * 3,
        flag: id % 3 == 1,
        small: (!id.is_multiple_of(5)).then_some((id % 7) as u8),
        big: u64::MAX - id as u64 % 100,
        half: f16::from_f32(id as f32 / 7.0),
        ratio: (id % 2 == 1).then_some((id % 9) as f64 / 3.0),
        wave: (0..id % 3).map(|n| Complex::new(n as f32, -0.5)).collect(),
        eighth: [F8E4M3::from_bits(id as u8 % 127); 2],
        brain: (!id.is_multiple_of(4)).then(|| std::array::from_fn(|n| bf16::from_f32((id + n) as f32))),
        at: Datetime::new(1_700_000_000_000_000_000 + (id * id) as i64),
        took: if id == 5 { Timedelta::NAT } else { Timedelta::new(id as i64) },
        price: Decimal::new(-(10i128.pow(29)) - id as i128).unwrap(),
        cents: Decimal::new(id as i128 % 999).unwrap(),
        text: format!("row number {id}"),
        kind: (!id.is_multiple_of(6)).then(|| ["a", "", "ccc"][id % 3].into()),
        blob: vec![0; id % 4].into(),
        words: (0..id % 3).map(|n| "w".repeat(n)).collect(),
        tokens: (0..id % 50).map(|n| (id * 31 + n * 977) as i32 % 5000).collect(),
        points: Array::from_shape_fn((id % 20, 3), |(a, b)| (id + a * b) as f32),
        classes: vec![id as u8; id % 20],
        any: (!id.is_multiple_of(7)).then(|| {
            Array::from_shape_fn((id % 3, id % 4, 2, id % 5), |(a, b, c, d)| (id + a + b * c * d) as u16)
        }),
        image: Array::from_shape_fn((1 + id % 2, 2, 3), |(a, b, c)| (id + a + b + c) as u8),
        file: None,
        depth: (id % 100 == 1).then(|| Array2::eye(3)),
        weather: if id % 10 < 7 { Weather::Clear } else { Weather::Rain },
        main: (!id.is_multiple_of(3)).then(|| object(id)),
        objects: (0..id % 4).map(|n| object(id + n)).collect(),
    }
}

#[test]
fn every_type_comes_back_by_every_way_of_reading() -> Result<()> {
    for (count, compression) in [(0, Compression::None), (9, Compression::Zstd(1)), (3000, Compression::None)]
    {
        let (folder, rows): (_, Vec<_>) = (tempfile::tempdir()?, (0..count).map(row).collect());
        let options = WriteOptions::new().compression(compression).row_group_bytes(1 << 20);
        options.open::<Everything>(&folder, Mode::Create)?.write_all(&rows)?;
        let reader = Dataset::open(&folder)?.read::<Everything>()?;

        assert_eq!(reader.rows().collect::<Result<Vec<_>>>()?, rows);
        let indices: Vec<_> = (0..count).rev().step_by(37).collect();
        assert_eq!(reader.take(&indices)?, indices.iter().map(|id| row(*id)).collect::<Vec<_>>());

        let mut shuffled = Vec::new();
        for batch in reader.shuffle(1).shuffle_window(1 << 20).batches(50) {
            shuffled.extend(batch?.to_rows()?);
        }
        shuffled.sort_by_key(|row| row.id);
        assert_eq!(shuffled, rows);

        // Arrow's lists cannot show the sizes behind an empty axis.
        let plain: Vec<_> =
            rows.into_iter().filter(|row| row.any.as_ref().is_none_or(|any| !any.is_empty())).collect();
        let arrow = Batch::<Everything>::from_rows(&plain)?.to_arrow()?;
        assert_eq!(Batch::<Everything>::from_arrow(&arrow)?.to_rows()?, plain);
    }
    Ok(())
}
