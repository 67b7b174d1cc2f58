use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema]
    gain: f32,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
