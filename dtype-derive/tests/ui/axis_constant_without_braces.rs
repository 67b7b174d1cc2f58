use dtype::ndarray::Array2;
use dtype::Unischema;

const WIDTH: usize = 3;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(shape = [_, WIDTH])]
    points: Array2<f32>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
