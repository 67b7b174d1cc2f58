use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame(u64, f32);

fn main() {
    println!("{}", Frame::SCHEMA);
}
