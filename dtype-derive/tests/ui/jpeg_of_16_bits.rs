use dtype::ndarray::Array2;
use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(codec = jpeg)]
    depth: Array2<u16>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
