use dtype_core::ndarray::ArrayD;
use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    any: ArrayD<f32>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
