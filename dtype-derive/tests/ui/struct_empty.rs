use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame {}

fn main() {
    println!("{}", Frame::SCHEMA);
}
