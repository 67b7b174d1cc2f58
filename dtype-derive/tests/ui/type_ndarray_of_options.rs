use dtype_core::ndarray::Array1;
use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    gaps: Array1<Option<f32>>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
