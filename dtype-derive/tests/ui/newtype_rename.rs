use dtype_core::ndarray::Array1;
use dtype_core::Unischema;
use dtype_derive::Unischema;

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
