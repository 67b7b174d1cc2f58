use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    note: Option<Option<String>>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
