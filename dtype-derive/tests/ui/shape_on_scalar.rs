use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(shape = [1])]
    gain: f32,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
