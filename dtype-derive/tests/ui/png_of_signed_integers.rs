use dtype_core::ndarray::Array2;
use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(codec = png)]
    pixels: Array2<i32>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
