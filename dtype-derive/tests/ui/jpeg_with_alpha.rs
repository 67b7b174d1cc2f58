use dtype::ndarray::Array3;
use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(shape = [_, _, 4], codec = jpeg(quality = 90))]
    image: Array3<u8>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
