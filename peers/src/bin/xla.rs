//! Reads and writes XLA literals, a job a line:
//!
//! - `decode LITERAL OUT` saves the raw elements.
//! - `encode RAW OUT DTYPE SHAPE ORDER MINOR_TO_MAJOR`
//! - `row LITERAL OUT` reads a `Scan`, prints it and writes it again.
//! - `shape _ OUT` writes the `ShapeProto` of `Scan` and prints its text.

use dtype::ndarray::Array2;
use dtype::xla::{self, XlaShape};
use dtype::{Unischema, bf16};
use dtype_peers::jobs;

#[derive(Unischema, Debug)]
struct Scan {
    id: i64,
    #[unischema(shape = [n, 3])]
    points: Array2<f32>,
    sensor: Sensor,
}

#[derive(Unischema, Debug)]
struct Sensor {
    gains: [bf16; 2],
    on: bool,
}

fn main() {
    jobs::answer_lines(|words| {
        let (bytes, mut made) = (std::fs::read(words[1])?, Vec::new());
        let answer = match *words {
            ["decode", _, out] => return jobs::save_raw(xla::decode_tensor(&bytes)?, out),
            ["encode", _, _, dtype, shape, order, layout] => {
                xla::encode_tensor(
                    &jobs::tensor(dtype, shape, order, &bytes)?,
                    &jobs::numbers(layout),
                    &mut made,
                )?;
                String::new()
            }
            ["row", ..] => {
                let scan: Scan = xla::decode(&bytes)?;
                xla::encode(&scan, &mut made)?;
                format!("{} {:?} {:?}", scan.id, scan.points.iter().collect::<Vec<_>>(), scan.sensor)
            }
            ["shape", ..] => {
                let shape = XlaShape::of_row(Scan::SCHEMA)?;
                made = shape.to_proto();
                shape.to_string()
            }
            _ => panic!("unknown job {words:?}"),
        };
        std::fs::write(words[2], made)?;
        Ok(answer)
    });
}
