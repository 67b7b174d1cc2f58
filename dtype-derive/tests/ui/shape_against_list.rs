use dtype_core::ndarray::Array2;
use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(shape = [_])]
    clouds: Vec<Array2<f32>>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
