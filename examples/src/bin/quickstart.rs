//! Derives a schema, round-trips a row, and shows a row that is refused.

use dtype::Unischema;
use dtype::ndarray::{Array2, array};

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

fn main() -> dtype::Result<()> {
    println!("{}\n", Scan::SCHEMA);

    let scan = Scan {
        id: 7,
        points: array![[0.1, 2.0, 3.5], [4.0, 5.0, 6.0]],
        classes: vec![1, 4],
        weather: Weather::Rain,
        note: None,
    };
    let mut bytes = Vec::new();
    dtype::encode(&scan, &mut bytes)?;
    let decoded: Scan = dtype::decode(&bytes)?;
    assert_eq!(decoded, scan);
    println!("Encoded as an .npz of {} bytes, which np.load opens, and decoded again:", bytes.len());
    dtype::json::stream_row(Scan::SCHEMA, &decoded.to_row(), &mut std::io::stdout())?;

    let unfit = Scan { classes: vec![1, 4, 4], ..scan };
    let error = dtype::encode(&unfit, &mut bytes).expect_err("there are more classes than points");
    println!("\n\nA row with 3 classes for 2 points is refused:\n{error}");
    Ok(())
}
