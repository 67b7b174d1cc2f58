use dtype::ndarray::Array3;
use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(shape = [3, 224, 224], codec = png)]
    image: Array3<u8>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
