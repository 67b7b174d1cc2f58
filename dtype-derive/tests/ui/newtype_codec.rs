use dtype::ndarray::Array2;
use dtype::Unischema;

#[derive(Unischema)]
struct Depth(#[unischema(codec = png)] Array2<f32>);

#[derive(Unischema)]
struct Frame {
    id: u64,
    value: Vec<Depth>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
