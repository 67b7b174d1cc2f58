use dtype_core::ndarray::Array2;
use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Depth(#[unischema(codec = png)] Array2<f32>);

#[derive(Unischema)]
struct Frame {
    id: u64,
    value: Vec<Depth>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
