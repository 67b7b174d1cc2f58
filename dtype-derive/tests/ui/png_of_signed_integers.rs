use dtype::ndarray::Array2;
use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(codec = png)]
    pixels: Array2<i32>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
