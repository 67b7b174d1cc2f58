use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
union Frame {
    id: u64,
    gain: f32,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
