//! Derives a schema, round-trips a row, writes a dataset, reads it in batches, and shows a refusal.

use dtype::ndarray::Array2;
use dtype::{Dataset, Unischema, Writer};

const DATASET: &str = "target/scans";

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Scan {
    id: i64,
    #[unischema(shape = [n, 3])]
    points: Array2<f32>,
    /// One for each point.
    #[unischema(shape = [n])]
    classes: Vec<u8>,
    weather: Weather,
    note: Option<String>,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq)]
enum Weather {
    Clear,
    Rain,
}

fn scan(id: i64) -> Scan {
    let count = 2 + id as usize % 3;
    Scan {
        id,
        points: Array2::from_shape_fn((count, 3), |(point, axis)| point as f32 + axis as f32 / 4.0),
        classes: vec![4; count],
        weather: if id % 2 == 0 { Weather::Rain } else { Weather::Clear },
        note: None,
    }
}

fn main() -> dtype::Result<()> {
    println!("{}\n", Scan::SCHEMA);

    let mut bytes = Vec::new();
    dtype::encode(&scan(0), &mut bytes)?;
    let decoded: Scan = dtype::decode(&bytes)?;
    assert_eq!(decoded, scan(0));
    println!("Encoded as an .npz of {} bytes, which np.load opens, and decoded again:", bytes.len());
    dtype::json::stream_row(Scan::SCHEMA, &decoded.to_row(), &mut std::io::stdout())?;

    Writer::<Scan>::replace(DATASET)?.write_all((0..100).map(scan))?;
    let scans = Dataset::open(DATASET)?.read::<Scan>()?;
    println!("\n\nWrote {} rows of Parquet to {DATASET}. In shuffled batches:", scans.len());
    for batch in scans.shuffle(7).batches(32) {
        let batch = batch?;
        let (points, _shapes) = batch.column(Scan::FIELDS.points).padded(0.0);
        let ids = batch.column(Scan::FIELDS.id).values();
        println!("  points padded to {:?}, ids from {:?}", points.shape(), &ids[..4]);
    }

    let unfit = Scan { classes: vec![1, 4, 4], ..scan(0) };
    let error = dtype::encode(&unfit, &mut bytes).expect_err("there are more classes than points");
    println!("\nA row with 3 classes for 2 points is refused:\n{error}");
    Ok(())
}
