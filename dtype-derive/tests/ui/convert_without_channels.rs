use dtype::ndarray::Array3;
use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(codec = image, convert = rgb)]
    image: Array3<u8>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
