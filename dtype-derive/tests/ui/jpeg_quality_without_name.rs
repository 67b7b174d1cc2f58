use dtype_core::ndarray::Array3;
use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(codec = jpeg(90))]
    image: Array3<u8>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
