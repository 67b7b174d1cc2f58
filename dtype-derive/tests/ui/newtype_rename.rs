use dtype::ndarray::Array1;
use dtype::Unischema;

#[derive(Unischema)]
struct Meters(#[unischema(rename = "m")] f64);

#[derive(Unischema)]
struct Frame {
    id: u64,
    value: Array1<Meters>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
