use dtype::ndarray::Array3;
use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(shape = [_, _, 3], codec = jpeg(quality = 900))]
    image: Array3<u8>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
