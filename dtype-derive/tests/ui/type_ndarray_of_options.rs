use dtype::ndarray::Array1;
use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    gaps: Array1<Option<f32>>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
