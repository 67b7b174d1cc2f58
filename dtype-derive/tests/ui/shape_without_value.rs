use dtype::ndarray::Array2;
use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(shape)]
    points: Array2<f32>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
