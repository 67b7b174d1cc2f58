use dtype::ndarray::ArrayD;
use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    any: ArrayD<f32>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
