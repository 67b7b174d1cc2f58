use dtype_core::ndarray::Array2;
use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(codec = jpeg)]
    depth: Array2<u16>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
