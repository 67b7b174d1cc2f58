use dtype::ndarray::Array3;
use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(codec = png(quality = 90))]
    image: Array3<u8>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
